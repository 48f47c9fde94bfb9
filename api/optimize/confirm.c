/* The last part of api/optimize/tuning.h. The best of many noisy times is too good, so nothing that
 * the search measured counts here. */
#include "api/optimize/tuning.h"

#include "base/system.h"

#include <string.h>

enum { LEAST_VISITS = 3, MOST_VISITS = 15, MOST_TIMINGS = 3 };

/* A team that divides few loops evenly. */
enum { ODD_THREADS = 3 };

/* Visits beyond the usual ones are made while all of them take less than this. */
#define SHORT_TIMING_S 3.0
/* No interval is narrower than this gain, so a finalist that had less cannot be confirmed. */
#define LEAST_GAIN 1.08

/* Places in the final heat. The rivals follow, and then the finalist. */
enum { UNCHANGED, CONTROL, FIRST_RIVAL };

typedef struct {
    km_tuning *tuning;
    GArray *field; /* of km_contender: the last heat that was timed */
    size_t rivals;
    double stretch;
    unsigned timings;
    json_t *rejected;
} confirmation;

static km_contender *entrant(const confirmation *work, size_t place) {
    return &g_array_index(work->field, km_contender, place);
}

static void reject(const confirmation *work, const km_build *finalist, const char *reason) {
    json_array_append_new(work->rejected,
                          json_pack("{so so}", "recipe", km_json_string(finalist->recipe), "reason",
                                    km_json_string(reason)));
}

static km_heat fresh_heat(const km_tuning *tuning, km_contender *contenders, size_t count) {
    km_heat heat = km_tuning_heat(tuning, contenders, count);
    heat.deadline = tuning->deadline;
    heat.afresh = true;
    return heat;
}

static const char *fault_of(const km_contender *contender) {
    return contender->outcome == KM_UNKNOWN ? "the budget ran out" : contender->reason;
}

/* Sets `passed`, and says why if it did not. */
static bool run_check(const confirmation *work, const km_build *finalist, const km_check *check,
                      bool *passed, GError **error) {
    const km_tuning *tuning = work->tuning;
    const km_build *build = check->options
                                ? km_program_with_options(tuning->program, finalist, check->options)
                                : finalist;
    km_contender runs[] = {km_tuning_contender(tuning, build),
                           {.build = build, .threads = ODD_THREADS}};
    /* A program that has threads of its own may depend on their number. */
    bool adds_threads = runs->threads > 1 && !km_program_uses_threads(tuning->program->build);
    km_heat heat = fresh_heat(tuning, runs, adds_threads && runs->threads != ODD_THREADS ? 2 : 1);
    heat.input = check->input;
    heat.visits = 1;
    if (!km_bench_race(tuning->bench, &heat, error))
        return false;
    const km_contender *worst = runs->outcome == KM_OK ? &runs[heat.count - 1] : runs;
    *passed = worst->outcome == KM_OK;
    g_autofree char *reason = g_strdup_printf(
        "with %s: %s", check->options ? check->options : check->input->name, fault_of(worst));
    if (!*passed)
        reject(work, finalist, reason);
    return true;
}

static void line_up(confirmation *work, const km_build *finalist) {
    const km_tuning *tuning = work->tuning;
    g_autoptr(GPtrArray) builds = g_ptr_array_new();
    g_ptr_array_add(builds, (km_build *)tuning->program->build);
    g_ptr_array_add(builds, (km_build *)km_program_variant(tuning->program, KM_CONTROL_RECIPE, NULL,
                                                           (km_bytes){0}));
    for (size_t i = 0; i < work->rivals; i++) {
        g_autofree char *recipe = g_strconcat("flags -- ", tuning->request->rivals[i], NULL);
        g_ptr_array_add(
            builds, (km_build *)km_program_variant(tuning->program, recipe, NULL, (km_bytes){0}));
    }
    if (finalist)
        g_ptr_array_add(builds, (km_build *)finalist);
    g_array_set_size(work->field, builds->len);
    for (guint i = 0; i < builds->len; i++)
        *entrant(work, i) = km_tuning_contender(tuning, builds->pdata[i]);
    if (finalist && entrant(work, builds->len - 1)->threads > 1)
        g_array_append_vals(work->field, &(km_contender){.build = finalist, .threads = 1}, 1);
}

/* Its rows go under a run of their own, which is the newest, and so they count. */
static bool time_field(confirmation *work, unsigned least_visits, GError **error) {
    km_tuning *tuning = work->tuning;
    if (tuning->writer && !km_writer_next_run(tuning->writer, error))
        return false;
    km_heat heat = fresh_heat(tuning, entrant(work, 0), work->field->len);
    if (!km_bench_build(tuning->bench, &heat, error))
        return false;
    double round_s = tuning->run_s * (double)heat.count;
    double visits = CLAMP(SHORT_TIMING_S / round_s, least_visits, MOST_VISITS);
    heat.visits = (size_t)MAX(MIN(visits, (tuning->deadline - km_now()) / round_s), LEAST_VISITS);
    work->timings++;
    bool ran = km_bench_race(tuning->bench, &heat, error);
    work->stretch = heat.stretch;
    return ran;
}

static bool is_faster(const confirmation *work, const km_contender *finalist) {
    for (size_t place = UNCHANGED; place <= CONTROL; place++) {
        km_cost rival = entrant(work, place)->time;
        rival.low /= work->stretch;
        if (entrant(work, place)->outcome != KM_OK || !km_cost_beats(finalist->time, rival))
            return false;
    }
    return true;
}

/* Whether more runs, or a quieter moment, might still show the finalist to be faster. */
static bool is_open(const confirmation *work) {
    const km_contender *finalist = entrant(work, FIRST_RIVAL + work->rivals);
    return finalist->outcome == KM_OK && entrant(work, work->field->len - 1)->outcome == KM_OK &&
           !is_faster(work, finalist) &&
           finalist->time.value * LEAST_GAIN < entrant(work, UNCHANGED)->time.value * work->stretch;
}

/* Why the finalist that was last timed is not the winner; NULL if it is. */
static const char *flaw_of(const confirmation *work) {
    const km_contender *finalist = entrant(work, FIRST_RIVAL + work->rivals);
    for (const km_contender *each = finalist; each < entrant(work, work->field->len); each++)
        if (each->outcome != KM_OK)
            return fault_of(each);
    if (is_faster(work, finalist))
        return NULL;
    return work->stretch > 1 ? "on a busy machine, it was not clearly faster"
                             : "on fresh runs, it was not clearly faster";
}

static bool try_finalist(confirmation *work, const km_build *finalist, bool *passed,
                         GError **error) {
    const km_tuning *tuning = work->tuning;
    *passed = true;
    for (guint i = 0; *passed && i < tuning->checks->len; i++)
        if (!run_check(work, finalist, &g_array_index(tuning->checks, km_check, i), passed, error))
            return false;
    if (!*passed)
        return true;
    line_up(work, finalist);
    double began = km_now();
    if (!time_field(work, KM_CONFIRMING_VISITS, error))
        return false;
    bool has_time = tuning->deadline - km_now() > 2 * (km_now() - began);
    if (has_time && is_open(work) && !time_field(work, MOST_VISITS, error))
        return false;
    const char *flaw = flaw_of(work);
    *passed = !flaw;
    if (flaw)
        reject(work, finalist, flaw);
    return true;
}

static json_t *timing_json(const confirmation *work, const km_contender *contender) {
    bool timed = contender->outcome == KM_OK;
    km_cost time = timed ? contender->time : km_cost_of(NAN, NAN, NAN);
    return json_pack("{ss so si sI so so so so}", "outcome", km_outcome_names[contender->outcome],
                     "reason", km_json_string(timed ? "" : fault_of(contender)), "threads",
                     contender->threads, "runs", (json_int_t)contender->visits, "time_s",
                     km_json_real(time.value), "low_s", km_json_real(time.low / work->stretch),
                     "high_s", km_json_real(time.high), "cut",
                     km_json_real(1 - time.value / entrant(work, UNCHANGED)->time.value));
}

static json_t *summarize(const confirmation *work, const km_build *winner) {
    const km_tuning *tuning = work->tuning;
    json_t *rivals = json_array(), *checks = json_array();
    for (size_t i = 0; i < work->rivals; i++) {
        json_t *rival = timing_json(work, entrant(work, FIRST_RIVAL + i));
        json_object_set_new(rival, "options", km_json_string(tuning->request->rivals[i]));
        json_array_append_new(rivals, rival);
    }
    for (guint i = 0; i < tuning->checks->len; i++) {
        const km_check *check = &g_array_index(tuning->checks, km_check, i);
        if (!check->silent)
            json_array_append_new(
                checks, km_json_string(check->options ? check->options : check->input->name));
    }
    const km_contender *result = entrant(work, winner ? FIRST_RIVAL + work->rivals : UNCHANGED);
    const km_contender *alone = winner ? entrant(work, work->field->len - 1) : result;
    double gain_s = winner ? entrant(work, CONTROL)->time.value - result->time.value : 0;
    return json_pack("{so sb so so so so so so so so sO sb so}", "file",
                     km_json_string(tuning->request->program.path), "improved", winner != NULL,
                     "recipe", km_json_string(winner ? winner->recipe : ""), "net_cut",
                     km_json_real(gain_s / entrant(work, UNCHANGED)->time.value), "unchanged",
                     timing_json(work, entrant(work, UNCHANGED)), "control",
                     timing_json(work, entrant(work, CONTROL)), "result", timing_json(work, result),
                     "one_thread", timing_json(work, alone), "compared", rivals, "checks", checks,
                     "rejected", work->rejected, "busy", work->stretch > 1, "seconds",
                     km_json_real(km_now() - tuning->began));
}

/* If this fails, the reference is not what the program does, and nothing can be said. */
static bool check_unchanged(const confirmation *work, GError **error) {
    for (size_t place = UNCHANGED; place <= CONTROL; place++) {
        const km_contender *own = entrant(work, place);
        if (own->outcome != KM_OK && own->outcome != KM_UNKNOWN)
            return km_fail(
                error, "%s does not behave as it did at first: %s%s",
                work->tuning->request->program.path, own->reason,
                own->threads > 1 ? "; it first ran on one thread, as --threads 1 keeps it" : "");
    }
    return true;
}

json_t *km_tuning_confirm(km_tuning *tuning, const km_contender *finalists, size_t count,
                          const km_build **winner, GError **error) {
    g_autoptr(GArray) field = g_array_new(false, true, sizeof(km_contender));
    g_autoptr(json_t) rejected = json_array();
    char **rivals = tuning->request->rivals;
    confirmation work = {tuning, field, rivals ? g_strv_length(rivals) : 0, 1, 0, rejected};
    *winner = NULL;
    for (size_t i = 0;
         !*winner && i < count && work.timings < MOST_TIMINGS && km_now() < tuning->deadline; i++) {
        bool passed;
        if (work.timings &&
            finalists[i].time.value * LEAST_GAIN > entrant(&work, UNCHANGED)->time.value)
            break;
        if (!try_finalist(&work, finalists[i].build, &passed, error))
            return NULL;
        *winner = passed ? finalists[i].build : NULL;
    }
    if (!work.timings)
        line_up(&work, NULL);
    if ((!work.timings && !time_field(&work, KM_CONFIRMING_VISITS, error)) ||
        (tuning->writer && !km_writer_finish(tuning->writer, error)) ||
        !check_unchanged(&work, error))
        return NULL;
    return summarize(&work, *winner);
}
