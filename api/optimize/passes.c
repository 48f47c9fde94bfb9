#include "api/optimize/passes.h"

#include "api/optimize/agents.h"
#include "base/named.h"
#include "formats/files.h"
#include "formats/program/bitcode.h"
#include "labeler/passes/quest.h"

#include <string.h>
#include <sys/stat.h>

const km_pass_search *const km_pass_searches[] = {
    &km_tune_search,
    &km_climb_search,
    &km_random_search,
    &km_greedy_search,
    &km_choice_search,
    &km_corl_search,
    NULL,
};

enum { MOST_FINALISTS = 4 };

/* Where the budget is not for running the program. */
static const double endless_s = 1e7;

typedef struct {
    const km_passes_request *request;
    km_tuning *tuning;
    km_pass_quest *quest;
    json_t *summary;
    char *sequence; /* the result */
    km_contender result;
} campaign;

static double cost_of(const campaign *work, const km_contender *contender) {
    km_pass_objective objective = work->request->objective;
    return objective == KM_PASS_TIME   ? contender->time.value
           : objective == KM_PASS_TEXT ? (double)contender->text_bytes
                                       : (double)contender->instructions;
}

/* Runs it on every input, and leaves it with the first fault, or with its time on the first. */
static bool check(const campaign *work, km_contender *candidate, GError **error) {
    km_tuning *tuning = work->tuning;
    if (candidate->outcome != KM_UNKNOWN || work->request->unchecked)
        return true;
    km_heat heat = km_tuning_heat(tuning, candidate, 1);
    heat.visits = 1;
    heat.afresh = true;
    bool ran = km_bench_race(tuning->bench, &heat, error);
    for (guint i = 0; ran && candidate->outcome == KM_OK && i < tuning->checks->len; i++) {
        const km_check *each = &g_array_index(tuning->checks, km_check, i);
        km_contender other = km_tuning_contender(
            tuning, each->options
                        ? km_program_with_options(tuning->program, candidate->build, each->options)
                        : candidate->build);
        heat.contenders = &other;
        heat.input = each->input;
        ran = km_bench_race(tuning->bench, &heat, error);
        candidate->outcome = other.outcome;
        candidate->reason = other.reason;
    }
    return ran;
}

static bool passed(const campaign *work, const km_contender *candidate) {
    return candidate->outcome == (work->request->unchecked ? KM_UNKNOWN : KM_OK);
}

static char *first_steps(char **steps, guint count) {
    char *cut = g_steal_pointer(&steps[count]), *sequence = g_strjoinv(" ", steps);
    steps[count] = cut;
    return sequence;
}

/* The start of a faulty sequence up to the step that brings the fault. */
static char *find_fault(const campaign *work, const char *sequence, GError **error) {
    g_auto(GStrv) steps = g_strsplit(sequence, " ", -1);
    guint good = 0, bad = g_strv_length(steps);
    while (bad - good > 1) {
        guint middle = (good + bad) / 2;
        g_autofree char *start = first_steps(steps, middle);
        km_contender candidate = km_pass_quest_contender(work->quest, start);
        if (!check(work, &candidate, error))
            return NULL;
        *(passed(work, &candidate) ? &good : &bad) = middle;
    }
    return first_steps(steps, bad);
}

static bool starts_with_any(const char *sequence, const json_t *rejected) {
    for (size_t i = 0; i < json_array_size(rejected); i++) {
        const char *start = km_json_get_text(json_array_get(rejected, i), "sequence");
        if (g_str_has_prefix(sequence, start) && strchr(" ", sequence[strlen(start)]))
            return true;
    }
    return false;
}

/* The next best sequences mostly share the best one's steps, and so its fault if it has one. */
static bool choose_smallest(campaign *work, GError **error) {
    const GArray *leaders = km_pass_quest_findings(work->quest)->leaders;
    double baseline = km_pass_quest_terms(work->quest)->baseline_cost;
    json_t *rejected = json_object_get(work->summary, "rejected");
    for (guint i = 0, tried = 0; i < leaders->len && tried < MOST_FINALISTS; i++) {
        const char *sequence = g_array_index(leaders, km_pass_leader, i).sequence;
        if (starts_with_any(sequence, rejected))
            continue;
        tried++;
        km_contender candidate = km_pass_quest_contender(work->quest, sequence);
        if (!check(work, &candidate, error))
            return false;
        if (passed(work, &candidate) && cost_of(work, &candidate) < baseline) {
            work->sequence = g_strdup(sequence);
            work->result = candidate;
            break;
        }
        if (passed(work, &candidate))
            continue;
        g_autofree char *start = find_fault(work, sequence, error);
        if (!start)
            return false;
        json_array_append_new(rejected, json_pack("{ssso}", "sequence", start, "reason",
                                                  km_json_string(candidate.reason)));
    }
    return true;
}

/* It saves the dataset. */
static bool choose_fastest(campaign *work, GError **error) {
    const GArray *leaders = km_pass_quest_findings(work->quest)->leaders;
    const char *sequences[MOST_FINALISTS];
    km_contender finalists[MOST_FINALISTS];
    size_t count = 0;
    for (guint i = 0; i < leaders->len && count < MOST_FINALISTS; i++) {
        const km_pass_leader *leader = &g_array_index(leaders, km_pass_leader, i);
        /* The same time is the same code. */
        if (i && leader->cost == leader[-1].cost)
            continue;
        finalists[count] = km_pass_quest_contender(work->quest, leader->sequence);
        finalists[count].time.value = leader->cost;
        sequences[count] = leader->sequence;
        count += finalists[count].build != NULL;
    }
    const km_build *winner;
    json_t *confirmation = km_tuning_confirm(work->tuning, finalists, count, &winner, error);
    for (size_t i = 0; confirmation && i < count; i++) {
        if (finalists[i].build == winner) {
            work->sequence = g_strdup(sequences[i]);
            work->result = finalists[i];
        }
    }
    return confirmation && json_object_update_new(work->summary, confirmation) == 0;
}

/* A result that was not chosen for its cost: the user's sequence, or the baseline. */
static bool take(campaign *work, const char *sequence, GError **error) {
    g_auto(GStrv) steps = km_passes_split(sequence, NULL);
    work->sequence = g_strjoinv(" ", steps);
    work->result = km_pass_quest_contender(work->quest, work->sequence);
    return check(work, &work->result, error) &&
           (passed(work, &work->result) ||
            km_fail(error, "the sequence fails: %s", work->result.reason));
}

static bool write_output(const campaign *work, GError **error) {
    const char *path = work->request->output;
    km_tuning *tuning = work->tuning;
    if (g_str_has_suffix(path, ".o") || g_str_has_suffix(path, ".bc")) {
        g_auto(GStrv) arguments =
            km_pass_arguments(tuning->program->build, work->request->objective, NULL);
        km_bytes binary = work->result.build->binary;
        g_autoptr(GBytes) bitcode = g_bytes_new_static(binary.data, binary.size);
        return km_bitcode_write(bitcode, arguments, path, error);
    }
    if (!tuning->bench)
        tuning->bench = km_bench_new(&tuning->request->bench, error);
    km_contender linked = {.build = work->result.build};
    km_heat heat = {.program = tuning->program, .contenders = &linked, .count = 1};
    if (!tuning->bench || !km_bench_build(tuning->bench, &heat, error))
        return false;
    GBytes *program = km_bench_executable(tuning->bench, linked.build);
    if (!program)
        return km_fail(error, "cannot link the program: %s", linked.reason);
    struct stat file;
    /* Whoever may read it may run it. */
    return km_file_write(path, km_write_bytes, program, error) &&
           (stat(path, &file) != 0 || !S_ISREG(file.st_mode) ||
            chmod(path, file.st_mode | (file.st_mode & 0444) >> 2) == 0 ||
            km_fail_errno(error, "cannot make %s executable", path));
}

static json_t *sizes_json(const km_contender *contender) {
    return json_pack("{sIsI}", "instructions", (json_int_t)contender->instructions, "text_bytes",
                     (json_int_t)contender->text_bytes);
}

static void summarize(const campaign *work, const km_contender *baseline) {
    const km_passes_request *request = work->request;
    const km_pass_findings *found = km_pass_quest_findings(work->quest);
    const km_pass_goal *goal = &km_pass_goals[request->objective];
    double start = (double)found->start_instructions, fall = start - (double)baseline->instructions;
    json_object_update_new(
        work->summary,
        json_pack("{ss ss ss sI sI sf sI so so sb}", "objective", goal->name, "baseline",
                  goal->baseline, "sequence", work->sequence, "tries", (json_int_t)found->tries,
                  "failures", (json_int_t)found->failures, "search_s", found->seconds,
                  "start_instructions", (json_int_t)start, "baseline_size", sizes_json(baseline),
                  "size", sizes_json(&work->result), "checked", !request->unchecked));
    if (request->objective == KM_PASS_SIZE)
        json_object_set_new(
            work->summary, "score",
            km_json_real(fall > 0 ? (start - (double)work->result.instructions) / fall : NAN));
    if (work->result.outcome == KM_OK)
        json_object_update_new(work->summary,
                               json_pack("{sf sf si}", "run_s", work->result.time.value,
                                         "unchanged_run_s", work->tuning->run_s, "inputs",
                                         (int)work->tuning->checks->len + 1));
}

static bool races_for_time(const km_passes_request *request) {
    return request->objective == KM_PASS_TIME && !request->sequence;
}

static bool settle(campaign *work, GError **error) {
    km_writer *writer = work->tuning->writer;
    return km_pass_quest_settle(work->quest, error) && (!writer || km_writer_finish(writer, error));
}

static bool decide(campaign *work, const km_pass_search *search, GError **error) {
    const km_passes_request *request = work->request;
    const char *usual = km_pass_goals[request->objective].baseline;
    km_contender baseline = km_pass_quest_contender(work->quest, usual);
    if (!baseline.build)
        return km_fail(error, "%s fails: %s", usual, baseline.reason);
    bool decided;
    if (races_for_time(request)) {
        decided = km_pass_quest_run(work->quest, search, error) && choose_fastest(work, error);
        if (!work->sequence) {
            work->sequence = g_strdup(usual);
            work->result = baseline;
        }
    } else {
        decided = request->sequence ? take(work, request->sequence, error)
                                    : km_pass_quest_run(work->quest, search, error) &&
                                          choose_smallest(work, error) &&
                                          (work->sequence || take(work, usual, error));
        /* A sequence that fails is a row too. */
        decided = settle(work, decided ? error : NULL) && decided;
    }
    if (decided)
        summarize(work, &baseline);
    return decided && (!request->output || write_output(work, error));
}

static const km_pass_search *find_search(const km_passes_request *request, km_grain *grain,
                                         GError **error) {
    const km_pass_search *search =
        request->objective == KM_PASS_TIME ? &km_tune_search : &km_climb_search;
    if (request->search)
        search = km_named_find(km_pass_searches, "search", request->search, error);
    if (!search)
        return NULL;
    if (request->model && search != &km_choice_search && search != &km_corl_search) {
        km_fail_usage(error, "the search %s takes no --model", search->name);
        return NULL;
    }
    if (request->grain && search == &km_tune_search) {
        km_fail_usage(error, "the search %s takes no --grain", search->name);
        return NULL;
    }
    *grain = search->grain;
    return !request->grain || km_grain_parse(request->grain, grain, error) ? search : NULL;
}

static bool observe(const km_passes_request *request, km_tuning *tuning, GError **error) {
    g_autoptr(GError) failure = NULL;
    return request->unchecked || km_tuning_observe(tuning, &failure) ||
           km_fail(error, "%s%s", failure->message,
                   races_for_time(request) ? "" : " (--unchecked does without running it)");
}

json_t *km_optimize_passes(const km_passes_request *request, GError **error) {
    km_pass_plan plan = {.objective = request->objective,
                         .seed = request->tuning->inputs.seed,
                         .model = request->model,
                         .own_options = true,
                         .internalize = request->internalize,
                         .budget_s = request->tuning->budget_s,
                         .processor_time = request->processor_time,
                         .most_tries = request->most_tries,
                         .progress = request->tuning->bench.progress};
    const km_pass_search *search = find_search(request, &plan.grain, error);
    g_auto(GStrv) steps =
        search ? km_passes_split(request->sequence ? request->sequence : "", error) : NULL;
    if (!steps)
        return NULL;
    km_tuning_request running = *request->tuning;
    bool shares_budget = races_for_time(request) && running.budget_s > 0;
    if (!shares_budget) {
        running.budget_s = endless_s;
        running.bench.timeout_s =
            running.bench.timeout_s > 0 ? running.bench.timeout_s : KM_DEFAULT_TUNING_S;
    }
    g_autoptr(km_tuning) tuning = km_tuning_open(&running, error);
    if (!tuning || !observe(request, tuning, error))
        return NULL;
    plan.program = tuning->program;
    plan.bench = tuning->bench;
    plan.input = tuning->timed;
    plan.writer = tuning->writer;
    plan.threads = km_tuning_contender(tuning, tuning->program->build).threads;
    plan.visits = request->unchecked ? 0 : (size_t)CLAMP(0.1 / tuning->run_s, 1, 5);
    /* Only `tune` keeps close to O3. The others must see their way through slow code. */
    plan.patience = search == &km_tune_search ? 0 : 100;
    plan.deadline = shares_budget ? tuning->search_deadline : 0;
    g_autoptr(km_pass_quest) quest = km_pass_quest_new(&plan, error);
    g_autoptr(json_t) summary =
        json_pack("{sss[]}", "search", request->sequence ? "" : search->name, "rejected");
    campaign work = {.request = request, .tuning = tuning, .quest = quest, .summary = summary};
    bool decided = quest && decide(&work, search, error);
    g_free(work.sequence);
    return decided ? g_steal_pointer(&summary) : NULL;
}
