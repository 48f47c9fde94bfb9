#include "labeler/passes/quest.h"

#include "base/system.h"
#include "formats/launch/output.h"
#include "formats/program/bitcode.h"

#include <math.h>
#include <string.h>

enum { MOST_LEADERS = 4096, MOST_HELD_ROWS = 100000 };

/* A step is taken as hung after this many times what the baseline's passes took, and a run is
 * abandoned after this many times the baseline's, with some seconds to spare for each. */
static const double hang_factor = 10, hang_spare_s = 1, slow_factor = 4, slow_spare_s = 0.1;

struct km_pass_quest {
    km_pass_plan plan;
    km_pass_terms terms;
    km_pass_findings found;
    km_pass_env *plain, *start;
    GStrv arguments; /* Clang's */
    double began, shown;
    GHashTable *text_bytes; /* from the ids of bitcode */
    /* Sizes that were only counted, by sequence. A run of that sequence gives the better row. */
    GHashTable *held;
    GStringChunk *reasons;
    GError *trouble; /* the bench's */
};

static double budget_clock(const km_pass_quest *quest) {
    if (!quest->plan.processor_time)
        return km_now();
    return km_processor_time() + km_pass_env_processor_s(quest->plain);
}

static double share_spent(const km_pass_quest *quest) {
    const km_pass_plan *plan = &quest->plan;
    if (plan->deadline > 0 && km_now() >= plan->deadline)
        return 1;
    return fmax(plan->most_tries ? (double)quest->found.tries / (double)plan->most_tries : 0,
                plan->budget_s > 0 ? (budget_clock(quest) - quest->began) / plan->budget_s : 0);
}

bool km_pass_quest_over(const km_pass_quest *quest) {
    return quest->trouble || share_spent(quest) >= 1;
}

const km_pass_terms *km_pass_quest_terms(const km_pass_quest *quest) {
    return &quest->terms;
}

km_pass_env *km_pass_quest_start(km_pass_quest *quest) {
    return km_pass_env_fork(quest->start);
}

static void count_try(km_pass_quest *quest, bool failed) {
    quest->found.tries++;
    quest->found.failures += failed;
    if (quest->plan.progress && km_now() > quest->shown + 0.1) {
        km_progress_step(quest->plan.progress, "searching",
                         (size_t)fmin(share_spent(quest) * 100, 99), 100);
        quest->shown = km_now();
    }
}

static km_heat heat_for(const km_pass_quest *quest, km_contender *contender) {
    return (km_heat){.program = quest->plan.program,
                     .input = quest->plan.input,
                     .contenders = contender,
                     .count = 1,
                     .writer = quest->plan.writer};
}

static bool keeps_rows(const km_pass_quest *quest) {
    return quest->plan.writer && quest->plan.input;
}

/* Bitcode is for one processor and one LLVM, so a dataset gets only the recipe. */
static void store_recipe(km_pass_quest *quest, const char *sequence, km_contender *unrun) {
    const km_program *program = quest->plan.program;
    g_autofree char *recipe = km_pass_recipe(program->build, quest->plan.objective, sequence);
    km_build build = {
        .kernel = program->kernel->id, .recipe = recipe, .options = program->build->options};
    build.id = km_build_id(&build);
    km_writer_add(quest->plan.writer, &km_builds, &build);
    if (unrun) {
        km_contender row = *unrun;
        row.build = &build;
        km_heat heat = heat_for(quest, &row);
        km_bench_note(quest->plan.bench, &heat, quest->trouble ? NULL : &quest->trouble);
    }
}

static km_contender note_failure(km_pass_quest *quest, const char *sequence, const GError *why) {
    km_contender failed = {.threads = quest->plan.threads,
                           .outcome = KM_BUILD_FAILED,
                           .reason = g_string_chunk_insert_const(quest->reasons, why->message)};
    if (keeps_rows(quest))
        store_recipe(quest, sequence, &failed);
    return failed;
}

bool km_pass_quest_settle(km_pass_quest *quest, GError **error) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, quest->held);
    for (void *sequence, *counted; g_hash_table_iter_next(&each, &sequence, &counted);)
        store_recipe(quest, sequence, counted);
    g_hash_table_remove_all(quest->held);
    return !quest->trouble || km_fail(error, "%s", quest->trouble->message);
}

static void hold(km_pass_quest *quest, const char *sequence, km_contender counted) {
    if (g_hash_table_size(quest->held) >= MOST_HELD_ROWS && km_pass_quest_settle(quest, NULL))
        km_writer_next_run(quest->plan.writer, &quest->trouble);
    counted.outcome = KM_UNCHECKED;
    counted.time = km_cost_of(NAN, NAN, NAN);
    if (keeps_rows(quest))
        g_hash_table_insert(quest->held, g_strdup(sequence), g_memdup2(&counted, sizeof counted));
}

bool km_pass_quest_step(km_pass_quest *quest, km_pass_env *env, const char *steps) {
    g_autoptr(GError) why = NULL;
    if (km_pass_env_step(env, steps, &why))
        return true;
    g_autofree char *sequence = g_strjoin(" ", km_pass_env_sequence(env), steps, NULL);
    note_failure(quest, g_strstrip(sequence), why);
    count_try(quest, true);
    return false;
}

static bool count_text(km_pass_quest *quest, GBytes *bitcode, int64_t *bytes, GError **error) {
    km_id id = km_id_of_bytes(km_bytes_view(bitcode).data, g_bytes_get_size(bitcode));
    const int64_t *known = g_hash_table_lookup(quest->text_bytes, &id);
    uint64_t counted = known ? (uint64_t)*known : 0;
    if (!known && !km_bitcode_text_bytes(bitcode, quest->arguments, &counted, error))
        return false;
    *bytes = (int64_t)counted;
    g_hash_table_insert(quest->text_bytes, g_memdup2(&id, sizeof id),
                        g_memdup2(bytes, sizeof *bytes));
    return true;
}

/* Its text is counted, and its build is made, only where that is asked for. */
static km_contender describe(km_pass_quest *quest, km_pass_env *env, bool with_text,
                             bool with_build) {
    const char *sequence = km_pass_env_sequence(env);
    km_contender made = {.threads = quest->plan.threads,
                         .instructions = (int64_t)km_pass_env_instructions(env)};
    if (!with_text && !with_build)
        return made;
    g_autoptr(GError) why = NULL;
    g_autoptr(GBytes) bitcode = km_pass_env_bitcode(env, &why);
    if (!bitcode || (with_text && !count_text(quest, bitcode, &made.text_bytes, &why)))
        return note_failure(quest, sequence, why);
    if (!with_build)
        return made;
    g_autofree char *recipe =
        km_pass_recipe(quest->plan.program->build, quest->plan.objective, sequence);
    made.build = km_program_variant(quest->plan.program, recipe, NULL, km_bytes_view(bitcode));
    g_hash_table_remove(quest->held, sequence);
    if (keeps_rows(quest))
        store_recipe(quest, sequence, NULL);
    return made;
}

km_contender km_pass_quest_contender(km_pass_quest *quest, const char *sequence) {
    g_autoptr(km_pass_env) env = km_pass_env_fork(quest->plain);
    g_auto(GStrv) steps = g_strsplit(sequence, " ", -1);
    /* A step at a time, so that each has its own time before it counts as hung. */
    for (char **step = steps; *step; step++) {
        g_autoptr(GError) why = NULL;
        if (!km_pass_env_step(env, *step, &why))
            return note_failure(quest, sequence, why);
    }
    return describe(quest, env, true, true);
}

/* The bench runs the same machine code only once. */
static double time_of(km_pass_quest *quest, km_contender *contender) {
    km_heat heat = heat_for(quest, contender);
    heat.visits = MAX(quest->plan.visits, 1);
    if (isfinite(quest->terms.baseline_cost)) {
        double factor = quest->plan.patience > 0 ? quest->plan.patience : slow_factor;
        heat.limit_s = factor * quest->terms.baseline_cost + slow_spare_s;
        heat.deadline = quest->plan.deadline;
    }
    if (quest->trouble || !km_bench_race(quest->plan.bench, &heat, &quest->trouble))
        return INFINITY;
    return contender->outcome == KM_OK ? contender->time.value : INFINITY;
}

static double measure(km_pass_quest *quest, km_pass_env *env, km_contender *contender) {
    km_pass_objective objective = quest->plan.objective;
    *contender = describe(quest, env, objective == KM_PASS_TEXT, objective == KM_PASS_TIME);
    if (contender->outcome != KM_UNKNOWN)
        return INFINITY;
    if (objective == KM_PASS_TIME)
        return time_of(quest, contender);
    hold(quest, km_pass_env_sequence(env), *contender);
    return (double)(objective == KM_PASS_TEXT ? contender->text_bytes : contender->instructions);
}

static int cheaper_first(const void *first, const void *second) {
    const km_pass_leader *a = first, *b = second;
    if (a->cost != b->cost)
        return a->cost > b->cost ? 1 : -1;
    size_t a_length = strlen(a->sequence), b_length = strlen(b->sequence);
    return (a_length > b_length) - (a_length < b_length);
}

const km_pass_findings *km_pass_quest_findings(km_pass_quest *quest) {
    GArray *leaders = quest->found.leaders;
    g_array_sort(leaders, cheaper_first);
    g_array_set_size(leaders, MIN(leaders->len, MOST_LEADERS));
    return &quest->found;
}

double km_pass_quest_cost(km_pass_quest *quest, km_pass_env *env) {
    km_contender contender;
    double cost = measure(quest, env, &contender);
    count_try(quest, contender.outcome != KM_UNKNOWN && contender.outcome != KM_OK);
    if (cost < quest->terms.baseline_cost) {
        km_pass_leader leader = {g_strdup(km_pass_env_sequence(env)), cost};
        if (g_array_append_val(quest->found.leaders, leader)->len >= 2 * MOST_LEADERS)
            km_pass_quest_findings(quest);
    }
    return cost;
}

double km_pass_quest_try(km_pass_quest *quest, const char *sequence) {
    g_autoptr(km_pass_env) env = km_pass_quest_start(quest);
    return km_pass_quest_step(quest, env, sequence) ? km_pass_quest_cost(quest, env) : INFINITY;
}

bool km_pass_quest_run(km_pass_quest *quest, const km_pass_search *search, GError **error) {
    quest->began = budget_clock(quest);
    bool searched = search->run(quest, error);
    quest->found.seconds = budget_clock(quest) - quest->began;
    km_progress_step(quest->plan.progress, "searching", 100, 100);
    return searched && (!quest->trouble || km_pass_quest_settle(quest, error));
}

static bool try_baseline(km_pass_quest *quest, GError **error) {
    const char *step = km_pass_goals[quest->plan.objective].baseline;
    g_autoptr(km_pass_env) env = km_pass_env_fork(quest->plain);
    double before_s = km_pass_env_processor_s(env);
    if (!km_pass_env_step(env, step, error))
        return false;
    km_pass_env_limit(env,
                      ceil(hang_factor * (km_pass_env_processor_s(env) - before_s)) + hang_spare_s);
    if (quest->plan.objective == KM_PASS_TIME && !quest->plan.input)
        return true;
    km_contender contender;
    quest->terms.baseline_cost = measure(quest, env, &contender);
    return isfinite(quest->terms.baseline_cost) ||
           km_fail(error, "the program fails after %s: %s", step,
                   quest->trouble ? quest->trouble->message : contender.reason);
}

static void clear_leader(void *leader) {
    g_free(((km_pass_leader *)leader)->sequence);
}

km_pass_quest *km_pass_quest_new(const km_pass_plan *plan, GError **error) {
    const char *const *actions = km_grain_actions(plan->grain);
    g_autoptr(km_pass_quest) quest = g_new(km_pass_quest, 1);
    *quest = (km_pass_quest){
        .plan = *plan,
        .terms = {plan->objective, actions, g_strv_length((char **)actions),
                  g_rand_new_with_seed(plan->seed), plan->model, INFINITY, plan->program},
        .found.leaders = g_array_new(false, false, sizeof(km_pass_leader)),
        .plain = km_pass_env_of_program(plan->program, plan->objective, plan->own_options, error),
        .arguments = km_pass_arguments(plan->program->build, plan->objective, NULL),
        .text_bytes = g_hash_table_new_full(km_id_hash, km_id_equal, g_free, g_free),
        .held = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .reasons = g_string_chunk_new(256)};
    g_array_set_clear_func(quest->found.leaders, clear_leader);
    if (!quest->plain)
        return NULL;
    quest->found.start_instructions = km_pass_env_instructions(quest->plain);
    quest->start = km_pass_env_fork(quest->plain);
    return km_pass_env_step(quest->start, plan->internalize ? "internalize" : "", error) &&
                   try_baseline(quest, error)
               ? g_steal_pointer(&quest)
               : NULL;
}

void km_pass_quest_free(km_pass_quest *quest) {
    if (!quest)
        return;
    g_rand_free(quest->terms.random);
    g_array_unref(quest->found.leaders);
    km_pass_env_free(quest->plain);
    km_pass_env_free(quest->start);
    g_strfreev(quest->arguments);
    g_hash_table_unref(quest->text_bytes);
    g_hash_table_unref(quest->held);
    g_string_chunk_free(quest->reasons);
    g_clear_error(&quest->trouble);
    g_free(quest);
}
