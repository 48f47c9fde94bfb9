#include "api/board/replay.h"

#include "api/optimize/sequences.h"
#include "base/words.h"
#include "eval/board/predictions.h"
#include "eval/board/standings.h"
#include "formats/files.h"
#include "formats/text/csv.h"
#include "labeler/passes/program.h"

#include <string.h>

enum { TIMED_VISITS = 9 };

typedef struct {
    const km_arena *arena;
    km_pass_objective objective;
    GPtrArray *programs;
    GHashTable *owners; /* from a case's id to its program */
} stage;

static void clear_stage(stage *on) {
    g_clear_pointer(&on->owners, g_hash_table_unref);
    g_clear_pointer(&on->programs, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(stage, clear_stage)

static km_program *program_of(const stage *on, size_t sample) {
    return g_hash_table_lookup(on->owners, &on->arena->task->samples[sample].case_id);
}

static bool open_stage(stage *on, const km_arena *arena, GError **error) {
    *on = (stage){arena, .owners = g_hash_table_new(km_id_hash, km_id_equal)};
    if (!km_pass_objective_parse(arena->benchmark->question.objective->name, &on->objective, error))
        return false;
    g_autoptr(km_dataset) dataset = km_dataset_open(arena->path, error);
    on->programs = dataset ? km_programs_require(dataset, NULL, error) : NULL;
    for (guint p = 0; on->programs && p < on->programs->len; p++) {
        km_program *program = on->programs->pdata[p];
        for (size_t i = 0; i < km_batch_count(program->rows, &km_cases); i++)
            g_hash_table_insert(on->owners, (void *)km_batch_row(program->rows, &km_cases, i),
                                program);
    }
    for (size_t i = 0; on->programs && i < arena->task->sample_count; i++)
        if (!program_of(on, i))
            return km_fail(error, "%s lacks the program of a case", arena->path);
    return on->programs;
}

/* A task with a choice for each run of each entry, after one for the baseline. */
typedef struct {
    km_task *task;
    GPtrArray *answers; /* for each choice, its sequences; NULL for the baseline */
    GPtrArray *faults;  /* for each choice, its first failure or NULL */
} field;

static void clear_field(field *all) {
    km_task_free(all->task);
    g_ptr_array_unref(all->answers);
    g_ptr_array_unref(all->faults);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(field, clear_field)

static field new_field(const stage *on, const GPtrArray *entries) {
    const km_task *table = on->arena->task;
    const char *baseline = km_pass_goals[on->objective].baseline;
    field all = {g_new(km_task, 1), g_ptr_array_new(), g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_strv_builder_add(names, baseline);
    g_ptr_array_add(all.answers, NULL);
    for (guint e = 0; e < entries->len; e++) {
        const km_entry *entry = entries->pdata[e];
        for (guint r = 0; r < entry->runs->len; r++) {
            g_ptr_array_add(all.answers, g_array_index(entry->runs, km_entry_run, r).sequences);
            g_strv_builder_add(names, km_entry_name(entry));
        }
    }
    g_ptr_array_set_size(all.faults, (gint)all.answers->len);
    *all.task = (km_task){
        .sample_count = table->sample_count,
        .choice_count = all.answers->len,
        .samples = g_memdup2(table->samples, table->sample_count * sizeof *table->samples),
        .cells = g_malloc0_n(table->sample_count, all.answers->len * sizeof(km_cell)),
        .choice_names = g_strv_builder_end(names),
        .baseline = baseline};
    return all;
}

/* A sequence that several entries name is run once. */
static bool replay_case(const stage *on, km_bench *bench, size_t sample, field *all,
                        GError **error) {
    g_autoptr(GPtrArray) distinct = g_ptr_array_new();
    g_autofree guint *places = g_new(guint, all->answers->len);
    for (guint c = 0; c < all->answers->len; c++) {
        char **answers = all->answers->pdata[c];
        const char *sequence = answers ? answers[sample] : all->task->baseline;
        places[c] = distinct->len;
        guint earlier;
        if (g_ptr_array_find_with_equal_func(distinct, sequence, g_str_equal, &earlier))
            places[c] = earlier;
        else
            g_ptr_array_add(distinct, (char *)sequence);
    }
    g_ptr_array_add(distinct, NULL);
    km_program *program = program_of(on, sample);
    km_sequence_heat heat = {
        program,
        km_batch_find(program->rows, &km_cases, all->task->samples[sample].case_id),
        on->objective,
        (char **)distinct->pdata,
        on->objective == KM_PASS_TIME ? TIMED_VISITS : 1,
        NULL};
    g_autofree km_contender *results = km_sequences_race(bench, &heat, error);
    for (guint c = 0; results && c < all->answers->len; c++) {
        const km_contender *result = &results[places[c]];
        all->task->cells[sample * all->answers->len + c].cost =
            km_contender_cost(result, on->objective);
        if (result->outcome != KM_OK && !all->faults->pdata[c])
            all->faults->pdata[c] =
                g_strdup_printf("its sequence for %s fails (%s): %s", km_program_name(program),
                                km_outcome_names[result->outcome], result->reason);
    }
    return results;
}

static bool replay(const stage *on, const km_progress *progress, field *all, GError **error) {
    g_autoptr(km_bench) bench = km_bench_new(&(km_bench_options){.progress = progress}, error);
    for (size_t i = 0; bench && i < all->task->sample_count; i++) {
        if (!replay_case(on, bench, i, all, error))
            return false;
        if (all->faults->pdata[0])
            return km_fail(error, "%s cannot be replayed here: %s", all->task->baseline,
                           (char *)all->faults->pdata[0]);
        km_progress_step(progress, "replaying", i + 1, all->task->sample_count);
    }
    return bench;
}

/* The entry as one that picks its own choices, from `first` on. If one of those failed it is NULL,
 * and they all become illegal. */
static km_entry *as_picks(field *all, const km_entry *entry, size_t first, GString *faults) {
    km_task *task = all->task;
    const char *fault = NULL;
    for (guint r = 0; r < entry->runs->len && !fault; r++)
        fault = all->faults->pdata[first + r];
    g_autoptr(km_entry) picking = km_entry_new(entry->manifest, entry->by_harness);
    g_autofree size_t *picks = g_new(size_t, task->sample_count);
    for (guint r = 0; r < entry->runs->len; r++) {
        const km_entry_run *run = &g_array_index(entry->runs, km_entry_run, r);
        for (size_t i = 0; i < task->sample_count; i++) {
            picks[i] = first + r;
            if (fault)
                task->cells[i * task->choice_count + first + r].cost = km_cost_of(NAN, NAN, NAN);
        }
        km_entry_add_run(picking, task, (km_entry_run){run->seed, run->share, picks, NULL});
    }
    if (fault)
        g_string_append_printf(faults, "%srefused the entry '%s': %s", faults->len ? "\n" : "",
                               km_entry_name(entry), fault);
    return fault ? NULL : g_steal_pointer(&picking);
}

static void find_best(km_task *task) {
    for (size_t i = 0; i < task->sample_count; i++) {
        const km_cell *row = km_task_row(task, i);
        size_t best = 0;
        for (size_t c = 1; c < task->choice_count; c++)
            best = row[c].cost.value < row[best].cost.value ? c : best;
        task->samples[i].best = best;
    }
}

json_t *km_replay_standings(const km_arena *arena, const GPtrArray *entries,
                            const km_progress *progress, GString *faults, GError **error) {
    g_auto(stage) on = {0};
    if (!open_stage(&on, arena, error))
        return NULL;
    g_auto(field) all = new_field(&on, entries);
    if (!replay(&on, progress, &all, error))
        return NULL;
    g_autoptr(GPtrArray) sound = g_ptr_array_new_with_free_func((GDestroyNotify)km_entry_free);
    for (size_t e = 0, first = 1; e < entries->len; e++) {
        const km_entry *entry = entries->pdata[e];
        km_entry *picking = as_picks(&all, entry, first, faults);
        if (picking)
            g_ptr_array_add(sound, picking);
        first += entry->runs->len;
    }
    find_best(all.task);
    json_t *standings = km_standings(all.task, sound, arena->benchmark->ranked_by);
    /* The choices are the entries themselves, so of the controls only the oracle means anything. */
    json_array_remove(json_object_get(standings, "controls"), 0);
    json_object_del(standings, "choices");
    json_object_del(standings, "best_fixed");
    json_object_set_new(standings, "replayed_with", json_string("LLVM " KM_LLVM_VERSION));
    return standings;
}

static bool write_list(FILE *stream, void *data, GError **error) {
    const stage *on = data;
    km_csv csv = {.stream = stream};
    (void)fputs("id,program,fold,folder,file,compile,launch\n", stream);
    for (size_t i = 0; i < on->arena->task->sample_count; i++) {
        size_t sample = on->arena->roster->order[i];
        const km_program *program = program_of(on, sample);
        const km_case *input =
            km_batch_find(program->rows, &km_cases, on->arena->task->samples[sample].case_id);
        g_auto(GStrv) arguments = km_pass_arguments(program->build, on->objective, error);
        if (!arguments)
            return false;
        g_autofree char *options = km_words_join((const char *const *)arguments);
        g_autofree char *compile = g_strconcat("clang ", options, NULL);
        g_autofree char *folder =
            g_build_filename("programs", km_hex(program->kernel->id).text, NULL);
        km_csv_text(&csv, km_name_case(input->id).text);
        km_csv_text(&csv, km_program_name(program));
        km_csv_int(&csv, (int64_t)on->arena->folds[sample]);
        km_csv_text(&csv, folder);
        km_csv_text(&csv, km_program_main_file(program->kernel));
        km_csv_text(&csv, compile);
        km_csv_text(&csv, input->launch);
        km_csv_end_row(&csv);
    }
    return true;
}

bool km_replay_export(const km_arena *arena, const char *folder, GError **error) {
    g_auto(stage) on = {0};
    if (!open_stage(&on, arena, error))
        return false;
    for (size_t i = 0; i < arena->task->sample_count; i++) {
        const km_program *program = program_of(&on, i);
        g_autofree char *tree =
            g_build_filename(folder, "programs", km_hex(program->kernel->id).text, NULL);
        if (!km_program_unpack(program->kernel, program->build, tree, error))
            return false;
    }
    g_autofree char *path = g_build_filename(folder, "programs.csv", NULL);
    return km_file_write(path, write_list, &on, error);
}
