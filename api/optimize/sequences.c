#include "api/optimize/sequences.h"

#include "base/pool.h"
#include "base/system.h"
#include "eval/agents/corl.h"
#include "eval/board/predictions.h"
#include "eval/board/sequences.h"
#include "formats/launch/output.h"
#include "formats/program/bitcode.h"
#include "formats/program/programs.h"
#include "formats/text/text.h"
#include "formats/variant.h"
#include "labeler/passes/quest.h"

#include <string.h>

enum { MOST_SEQUENCES = 10000, MOST_MEBIBYTES = 16 };

/* Distinct sequences, in the order of their first mention. */
typedef struct {
    GStrvBuilder *ordered;
    GHashTable *seen;
} sequence_list;

static sequence_list new_list(void) {
    return (sequence_list){g_strv_builder_new(),
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

static void clear_list(sequence_list *list) {
    g_strv_builder_unref(list->ordered);
    g_hash_table_unref(list->seen);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sequence_list, clear_list)

static guint length_of(const sequence_list *list) {
    return g_hash_table_size(list->seen);
}

static void add_once(const sequence_list *list, const char *sequence) {
    if (g_hash_table_add(list->seen, g_strdup(sequence)))
        g_strv_builder_add(list->ordered, sequence);
}

GStrv km_sequences_read(const char *path, km_pass_objective objective, GError **error) {
    g_autofree char *own = km_resource_path(
        objective == KM_PASS_TIME ? "suites/sequences/time.txt" : "suites/sequences/size.txt");
    path = path ? path : own;
    g_autoptr(GBytes) contents = km_read_file(path, MOST_MEBIBYTES, error);
    g_autofree char *text = contents ? km_plain_text(path, contents, error) : NULL;
    if (!text)
        return NULL;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_auto(sequence_list) sequences = new_list();
    for (size_t i = 0; lines[i] && length_of(&sequences) <= MOST_SEQUENCES; i++) {
        lines[i][strcspn(lines[i], "#")] = '\0';
        g_autoptr(GError) why = NULL;
        g_autofree char *sequence = km_sequence_tidy(lines[i], &why);
        if (!sequence) {
            km_fail(error, "%s, line %zu: %s", path, i + 1, why->message);
            return NULL;
        }
        if (*sequence)
            add_once(&sequences, sequence);
    }
    if (length_of(&sequences) && length_of(&sequences) <= MOST_SEQUENCES)
        return g_strv_builder_end(sequences.ordered);
    km_fail(error, "%s must hold 1 to %d sequences, one on each line", path, MOST_SEQUENCES);
    return NULL;
}

const char *km_program_name(const km_program *program) {
    return km_batch_count(program->rows, &km_origins)
               ? ((const km_origin *)km_batch_row(program->rows, &km_origins, 0))->name
               : km_program_main_file(program->kernel);
}

static const km_build *add_variant(km_program *program, km_pass_objective objective,
                                   const char *sequence, km_bytes object) {
    g_autofree char *recipe = km_pass_recipe(program->build, objective, sequence);
    return km_program_variant(program, recipe, NULL, object);
}

km_cost km_contender_cost(const km_contender *contender, km_pass_objective objective) {
    if (objective == KM_PASS_TIME && contender->outcome == KM_OK)
        return contender->time;
    int64_t size = objective == KM_PASS_SIZE ? contender->instructions : contender->text_bytes;
    return km_cost_of(contender->outcome == KM_OK ? (double)size : NAN, NAN, NAN);
}

/* A variant that is only to be timed is built by the workers, side by side. */
static bool enter(km_bench *bench, const km_sequence_heat *heat, km_contender *contenders,
                  GError **error) {
    km_pass_plan plan = {.program = heat->program,
                         .bench = bench,
                         .input = heat->input,
                         .writer = heat->writer,
                         .objective = heat->objective};
    g_autoptr(km_pass_quest) quest =
        heat->objective == KM_PASS_TIME ? NULL : km_pass_quest_new(&plan, error);
    if (!quest && heat->objective != KM_PASS_TIME)
        return false;
    for (size_t i = 0; heat->sequences[i]; i++)
        contenders[i] =
            quest ? km_pass_quest_contender(quest, heat->sequences[i])
                  : (km_contender){.build = add_variant(heat->program, KM_PASS_TIME,
                                                        heat->sequences[i], (km_bytes){0})};
    return !quest || km_pass_quest_settle(quest, error);
}

km_contender *km_sequences_race(km_bench *bench, const km_sequence_heat *heat, GError **error) {
    size_t count = g_strv_length(heat->sequences);
    g_autofree km_contender *all = g_new0(km_contender, count), *built = g_new(km_contender, count);
    if (!enter(bench, heat, all, error))
        return NULL;
    km_heat race = {heat->program,          heat->input,    built,
                    .visits = heat->visits, .afresh = true, .writer = heat->writer};
    for (size_t i = 0; i < count; i++)
        if (all[i].outcome == KM_UNKNOWN)
            built[race.count++] = all[i];
    if (!km_bench_race(bench, &race, error))
        return NULL;
    for (size_t i = 0, next = 0; i < count; i++)
        if (all[i].outcome == KM_UNKNOWN)
            all[i] = built[next++];
    return g_steal_pointer(&all);
}

typedef struct {
    const km_sequences_request *request;
    GPtrArray *programs;
    GPtrArray *lists; /* for each program, the sequences that it lacks */
    km_batch *stored; /* the ids of the dataset's builds */
    km_writer *writer;
    json_t *chosen;
    size_t added, failed;
} addition;

static char *ask_agent(addition *work, km_corl *agent, const km_program *program, GError **error) {
    g_autoptr(km_pass_env) env =
        km_pass_env_of_program(program, work->request->objective, false, error);
    if (!env || !km_corl_act(agent, env, error)) {
        g_prefix_error(error, "%s: ", km_program_name(program));
        return NULL;
    }
    for (size_t i = 0; i < km_batch_count(program->rows, &km_cases); i++) {
        const km_case *input = km_batch_row(program->rows, &km_cases, i);
        json_array_append_new(work->chosen,
                              json_pack("{sssoss}", "id", km_name_case(input->id).text, "program",
                                        km_json_string(km_program_name(program)), "sequence",
                                        km_pass_env_sequence(env)));
    }
    return g_strdup(km_pass_env_sequence(env));
}

static void want(const addition *work, const km_program *program, const char *sequence,
                 const sequence_list *list) {
    km_pass_objective objective = work->request->objective;
    g_autofree char *recipe = km_pass_recipe(program->build, objective, sequence);
    bool is_own_build =
        objective == KM_PASS_TIME && strcmp(sequence, km_pass_goals[objective].baseline) == 0;
    /* A size search leaves builds that it counted and never ran, so sizes are always taken anew. */
    if (!is_own_build &&
        (objective != KM_PASS_TIME ||
         !km_batch_find(work->stored, &km_builds, km_variant_id(program->build, recipe))))
        add_once(list, sequence);
}

static bool make_lists(addition *work, GError **error) {
    const km_sequences_request *request = work->request;
    g_autoptr(km_corl) agent =
        request->agent ? km_corl_read(request->agent, request->objective, error) : NULL;
    if (request->agent && !agent)
        return false;
    for (guint p = 0; p < work->programs->len; p++) {
        const km_program *program = work->programs->pdata[p];
        g_autofree char *own = agent ? ask_agent(work, agent, program, error) : NULL;
        if (agent && !own)
            return false;
        g_auto(sequence_list) list = new_list();
        want(work, program, km_pass_goals[request->objective].baseline, &list);
        for (char **each = request->sequences; each && *each; each++)
            want(work, program, *each, &list);
        if (own)
            want(work, program, own, &list);
        work->added += length_of(&list);
        g_ptr_array_add(work->lists, g_strv_builder_end(list.ordered));
        km_progress_step(agent ? request->bench.progress : NULL, "asking the agent", p + 1,
                         work->programs->len);
    }
    return true;
}

/* NULL if that fails; `label` then finds out why. Equal IR goes through the code generator once. */
static GBytes *object_of(km_pass_env *start, const char *sequence, char **arguments,
                         GHashTable *made) {
    g_autoptr(km_pass_env) env = km_pass_env_fork(start);
    g_autoptr(GBytes) bitcode =
        km_pass_env_step(env, sequence, NULL) ? km_pass_env_bitcode(env, NULL) : NULL;
    GBytes *object = bitcode ? g_hash_table_lookup(made, bitcode) : NULL;
    if (!bitcode || object)
        return object;
    object = km_bitcode_object(bitcode, arguments, NULL);
    if (object)
        g_hash_table_insert(made, g_steal_pointer(&bitcode), object);
    return object;
}

static GBytes *make_variants(size_t job, void *data) {
    const addition *work = data;
    km_program *program = work->programs->pdata[job];
    char **sequences = work->lists->pdata[job];
    g_auto(GStrv) arguments = km_pass_arguments(program->build, KM_PASS_TIME, NULL);
    g_autoptr(km_pass_env) start = work->request->compile && *sequences
                                       ? km_pass_env_of_program(program, KM_PASS_TIME, false, NULL)
                                       : NULL;
    g_autoptr(GHashTable) made = g_hash_table_new_full(
        g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, (GDestroyNotify)g_bytes_unref);
    g_autoptr(km_batch) rows = km_batch_new();
    km_batch_add(rows, &km_builds,
                 km_program_variant(program, KM_CONTROL_RECIPE, NULL, (km_bytes){0}));
    for (; *sequences; sequences++) {
        GBytes *object = start ? object_of(start, *sequences, arguments, made) : NULL;
        km_batch_add(rows, &km_builds,
                     add_variant(program, KM_PASS_TIME, *sequences,
                                 object ? km_bytes_view(object) : (km_bytes){0}));
    }
    return km_batch_pack(rows);
}

static bool store_variants(size_t job, const km_job_end *end, void *data, GError **error) {
    const addition *work = data;
    g_autoptr(km_batch) rows = end->result ? km_batch_unpack(end->result) : NULL;
    if (!rows)
        return km_fail(error, "%s: compiling %s", km_program_name(work->programs->pdata[job]),
                       end->failure);
    km_writer_add_batch(work->writer, rows);
    return km_writer_checkpoint(work->writer, error);
}

static bool add_for_label(addition *work, GError **error) {
    return km_pool_run(&(km_pool){.jobs = work->programs->len,
                                  .any_order = true,
                                  .stage = "adding variants",
                                  .progress = work->request->bench.progress,
                                  .data = work,
                                  .work = make_variants,
                                  .collect = store_variants},
                       error);
}

static bool measure_sizes(addition *work, GError **error) {
    const km_sequences_request *request = work->request;
    g_autoptr(km_bench) bench = km_bench_new(&request->bench, error);
    for (guint p = 0; bench && p < work->programs->len; p++) {
        km_program *program = work->programs->pdata[p];
        km_sequence_heat heat = {program, NULL,        request->objective, work->lists->pdata[p],
                                 1,       work->writer};
        for (size_t i = 0; i < km_batch_count(program->rows, &km_cases); i++) {
            heat.input = km_batch_row(program->rows, &km_cases, i);
            g_autofree km_contender *results = km_sequences_race(bench, &heat, error);
            if (!results) {
                g_prefix_error(error, "%s: ", km_program_name(program));
                return false;
            }
            for (size_t s = 0; heat.sequences[s]; s++)
                work->failed += results[s].outcome != KM_OK;
        }
        km_progress_step(request->bench.progress, "measuring", p + 1, work->programs->len);
    }
    return bench;
}

GPtrArray *km_programs_require(km_dataset *dataset, const char *const *names, GError **error) {
    g_autoptr(GPtrArray) programs = km_programs_load(dataset, names, error);
    if (!programs || programs->len)
        return g_steal_pointer(&programs);
    km_fail(error, "there is no whole program with a case; 'kernelmill harvest --kind program' "
                   "adds them");
    return NULL;
}

json_t *km_sequences_add(const km_sequences_request *request, GError **error) {
    g_autoptr(km_dataset) dataset = km_dataset_open(request->dataset, error);
    g_autoptr(GPtrArray) programs =
        dataset ? km_programs_require(dataset, request->programs, error) : NULL;
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(km_batch) stored = km_batch_new();
    g_autoptr(json_t) chosen = json_array();
    addition work = {request, programs, lists, stored, .chosen = chosen};
    if (!programs || !km_dataset_load(dataset, &km_builds, "id", stored, error) ||
        !make_lists(&work, error))
        return NULL;
    g_autoptr(km_writer) writer = work.writer = km_writer_open(request->dataset, error);
    bool is_timed = request->objective == KM_PASS_TIME;
    if (!writer || !(is_timed ? add_for_label : measure_sizes)(&work, error) ||
        !km_writer_finish(writer, error))
        return NULL;
    return json_pack("{sI sI so* sO*}", "programs", (json_int_t)programs->len, "variants",
                     (json_int_t)work.added, "failed",
                     is_timed ? NULL : json_integer((json_int_t)work.failed), "chosen",
                     request->agent ? chosen : NULL);
}
