/* The search goes in epochs: a few choices are drawn, built side by side and run once or twice, and
 * those that seem faster than the leader meet it on fresh runs. */
#include "api/optimize/optimize.h"

#include "base/system.h"
#include "synth/edits/distribution.h"
#include "synth/edits/editing.h"

#include <string.h>

enum { LEAST_DRAWS = 4, MOST_DRAWS = 8, MOST_CHALLENGERS = 2, LEAST_DUEL = 3, MOST_DUEL = 7 };

/* The search ends after so many variants in a row that gain nothing. */
enum { PATIENCE = 48 };

/* A run is abandoned once it has taken this many times the leader's, and a moment for noise. */
#define LIMIT_RATIO 1.4
#define LIMIT_SLACK_S 0.01
/* A variant must take less than this share of the leader's time to take its place. */
#define LEAST_GAIN 0.98
/* Runs are repeated while they take less than this together, for a build costs more. */
#define SCREENING_S 0.1
#define DUEL_S 0.4

typedef struct {
    km_contender run;
    const bool *choice;
} variant;

typedef struct {
    km_tuning *tuning;
    km_editing *editing;
    km_distribution *distribution;
    variant leader;
    double speedup;
    double stretch; /* of the last runs, by a busy machine */
    GArray
        *finalists; /* of variant: every leader, and every guess that beat the unchanged program */
    GHashTable *codes; /* of the executables that have been met */
    size_t tried, stale, identical, outcomes[KM_OUTCOME_COUNT];
    bool converged;
} search;

static int compare_variants(const void *first, const void *second) {
    const km_contender *a = first, *b = second;
    double x = a->outcome == KM_OK ? a->time.value : INFINITY;
    double y = b->outcome == KM_OK ? b->time.value : INFINITY;
    return (x > y) - (x < y);
}

static bool race(search *state, variant *variants, size_t count, km_heat heat, GError **error) {
    g_autofree km_contender *runs = heat.contenders = g_new(km_contender, count);
    heat.count = count;
    for (size_t i = 0; i < count; i++)
        runs[i] = variants[i].run;
    bool ran = km_bench_race(state->tuning->bench, &heat, error);
    for (size_t i = 0; i < count; i++)
        variants[i].run = runs[i];
    state->stretch = heat.stretch;
    return ran;
}

static size_t visits_within(double seconds, const search *state, double least, double most) {
    return (size_t)CLAMP(seconds / state->leader.run.time.value, least, most);
}

static bool draw(search *state, GArray *drawn, size_t count, GError **error) {
    while (drawn->len < count) {
        const bool *choice = km_distribution_draw(state->distribution);
        if (!choice)
            break;
        const km_build *build = km_editing_variant(state->editing, choice, NULL, error);
        if (!build)
            return false;
        g_array_append_vals(drawn, &(variant){km_tuning_contender(state->tuning, build), choice},
                            1);
    }
    return true;
}

static void count_outcome(search *state, const km_contender *run) {
    if (run->outcome == KM_UNKNOWN)
        return;
    state->tried++;
    state->stale++;
    state->outcomes[run->outcome]++;
    state->identical += !km_id_is_none(run->code) &&
                        !g_hash_table_add(state->codes, g_memdup2(&run->code, sizeof run->code));
}

static double ratio_of(const km_contender *run, const km_contender *leader) {
    return run->outcome == KM_OK ? run->time.value / leader->time.value : INFINITY;
}

static void crown(search *state, const variant *winner) {
    state->speedup /= ratio_of(&winner->run, &state->leader.run);
    state->leader = *winner;
    state->stale = 0;
    km_distribution_move(state->distribution, winner->choice, state->speedup);
}

static bool has_failed(const km_contender *run) {
    return run->outcome != KM_OK && run->outcome != KM_UNKNOWN;
}

/* The first of the variants meet the leader in turns, which also keeps its time up to date. */
static bool duel(search *state, variant *sorted, size_t challengers, GError **error) {
    variant field[MOST_CHALLENGERS + 1];
    memcpy(field, sorted, challengers * sizeof *field);
    field[challengers] = state->leader;
    km_heat heat = km_tuning_heat(state->tuning, NULL, 0);
    heat.visits = visits_within(DUEL_S, state, LEAST_DUEL, MOST_DUEL);
    heat.afresh = true;
    if (!race(state, field, challengers + 1, heat, error))
        return false;
    /* At the deadline, the first runs are all there is to go by, but a failure always counts. */
    const km_contender *leader = &field[challengers].run;
    bool complete = leader->outcome == KM_OK && leader->visits == heat.visits;
    for (size_t i = 0; i < challengers; i++)
        if (complete || has_failed(&field[i].run))
            sorted[i] = field[i];
    qsort(sorted, challengers, sizeof *sorted, compare_variants);
    if (complete)
        state->leader = field[challengers];
    /* A leader that misbehaves only now and then might pass the confirmation. */
    if (has_failed(leader) && state->finalists->len &&
        g_array_index(state->finalists, variant, 0).run.build == leader->build)
        g_array_remove_index(state->finalists, 0);
    return true;
}

static bool judge(search *state, variant *drawn, size_t count, GError **error) {
    qsort(drawn, count, sizeof *drawn, compare_variants);
    km_contender before = state->leader.run;
    size_t challengers = 0;
    while (challengers < MIN(count, MOST_CHALLENGERS) &&
           ratio_of(&drawn[challengers].run, &before) < LEAST_GAIN * state->stretch &&
           !km_id_same(drawn[challengers].run.code, before.code))
        challengers++;
    if (challengers && !duel(state, drawn, challengers, error))
        return false;
    for (size_t i = count; i-- > 0;) {
        double ratio = ratio_of(&drawn[i].run, i < challengers ? &state->leader.run : &before);
        km_distribution_learn(state->distribution, drawn[i].choice,
                              km_id_same(drawn[i].run.code, before.code) ? 1 : ratio);
        if (i >= challengers || ratio >= LEAST_GAIN)
            continue;
        if (i == 0 || !state->leader.choice)
            g_array_prepend_val(state->finalists, drawn[i]);
        if (i == 0)
            crown(state, drawn);
    }
    return true;
}

static bool run_epoch(search *state, size_t count, GError **error) {
    g_autoptr(GArray) drawn = g_array_new(false, false, sizeof(variant));
    if (!draw(state, drawn, count, error))
        return false;
    state->converged = !drawn->len || state->stale >= PATIENCE;
    if (state->converged)
        return true;
    km_heat heat = km_tuning_heat(state->tuning, NULL, 0);
    heat.visits = visits_within(SCREENING_S, state, 1, LEAST_DUEL);
    heat.limit_s = state->leader.run.time.value * LIMIT_RATIO * state->stretch + LIMIT_SLACK_S;
    variant *variants = &g_array_index(drawn, variant, 0);
    if (!race(state, variants, drawn->len, heat, error))
        return false;
    for (guint i = 0; i < drawn->len; i++)
        count_outcome(state, &variants[i].run);
    return judge(state, variants, drawn->len, error);
}

static bool run_search(search *state, GError **error) {
    const km_tuning *tuning = state->tuning;
    const km_progress *progress = tuning->request->bench.progress;
    state->leader.run = km_tuning_contender(tuning, tuning->program->build);
    km_heat heat = km_tuning_heat(tuning, &state->leader.run, 1);
    heat.visits = LEAST_DUEL;
    heat.afresh = true;
    if (!km_bench_race(tuning->bench, &heat, error))
        return false;
    state->stretch = heat.stretch;
    g_hash_table_add(state->codes, g_memdup2(&state->leader.run.code, sizeof(km_id)));
    /* The two guesses come alone, since most draws are better made around one of them. */
    size_t count = 2, seconds = (size_t)ceil(tuning->request->budget_s);
    while (state->leader.run.outcome == KM_OK && !state->converged &&
           km_now() < tuning->search_deadline) {
        km_progress_step(progress, "searching",
                         MIN((size_t)(km_now() - tuning->began), seconds - 1), seconds);
        if (!run_epoch(state, count, error))
            return false;
        count = CLAMP(km_processor_count(), LEAST_DRAWS, MOST_DRAWS);
    }
    km_progress_step(progress, "searching", 1, 1);
    return true;
}

static void describe_search(const search *state, const km_build *winner, json_t *summary) {
    const km_edit_graph *graph = km_editing_graph(state->editing);
    const bool *choice = NULL;
    for (guint i = 0; i < state->finalists->len; i++)
        if (g_array_index(state->finalists, variant, i).run.build == winner)
            choice = g_array_index(state->finalists, variant, i).choice;
    json_t *edits = json_array(), *outcomes = json_object();
    for (unsigned i = 0; choice && i < graph->count; i++)
        if (choice[i])
            json_array_append_new(edits, json_pack("{ss si so}", "kind", graph->edits[i].kind,
                                                   "line", (int)graph->edits[i].line, "description",
                                                   km_json_string(graph->edits[i].description)));
    for (size_t outcome = 0; outcome < KM_OUTCOME_COUNT; outcome++)
        if (state->outcomes[outcome])
            json_object_set_new(outcomes, km_outcome_names[outcome],
                                json_integer((json_int_t)state->outcomes[outcome]));
    json_object_update_new(summary,
                           json_pack("{so sb si sI sI so sb}", "edits", edits, "needs_openmp",
                                     winner && km_program_uses_threads(winner), "candidates",
                                     (int)graph->count, "variants", (json_int_t)state->tried,
                                     "identical", (json_int_t)state->identical, "outcomes",
                                     outcomes, "converged", state->converged));
}

GBytes *km_optimize(const km_tuning_request *request, json_t **summary, GError **error) {
    g_autoptr(km_tuning) tuning = km_tuning_open(request, error);
    g_autoptr(km_editing) editing = tuning ? km_editing_open(tuning->program, tuning->threads == 1,
                                                             tuning->deadline - km_now(), error)
                                           : NULL;
    if (!editing || !km_tuning_observe(tuning, error))
        return NULL;
    g_autoptr(km_distribution) distribution =
        km_distribution_new(km_editing_graph(editing), request->inputs.seed);
    g_autoptr(GArray) finalists = g_array_new(false, false, sizeof(variant));
    g_autoptr(GHashTable) codes = g_hash_table_new_full(km_id_hash, km_id_equal, g_free, NULL);
    search state = {.tuning = tuning,
                    .editing = editing,
                    .distribution = distribution,
                    .speedup = 1,
                    .finalists = finalists,
                    .codes = codes};
    if (!run_search(&state, error))
        return NULL;
    g_autofree km_contender *best = g_new(km_contender, finalists->len);
    for (guint i = 0; i < finalists->len; i++)
        best[i] = g_array_index(finalists, variant, i).run;
    const km_build *winner;
    *summary = km_tuning_confirm(tuning, best, finalists->len, &winner, error);
    if (!*summary)
        return NULL;
    describe_search(&state, winner, *summary);
    char *source =
        km_program_text(tuning->program->kernel, winner ? winner : tuning->program->build);
    return g_bytes_new_take(source, strlen(source));
}
