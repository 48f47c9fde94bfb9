/* Benchmarks and entries that the harness makes itself. */
#include "api/board/entries.h"

#include "formats/files.h"
#include "formats/text/json_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* One request's findings, a candidate each. */
typedef struct {
    const GPtrArray *findings;
    uint32_t seed;
    double share;
} asking;

bool km_check_own_name(const char *name, GError **error) {
    return !km_model_find(name) ||
           km_fail(error, "'%s' is the name of a built-in model; choose another", name);
}

void km_contest_clear(km_contest *contest) {
    g_clear_pointer(&contest->asked, g_array_unref);
}

static bool ask(km_study *study, km_contest *contest, uint32_t seed, const char *amount,
                GError **error) {
    const km_arena *arena = contest->arena;
    char *end = "%";
    double share = amount ? g_ascii_strtod(amount, &end) / 100 : 1;
    if (strcmp(end, "%") != 0 || !(share > 0 && share <= 1))
        return km_fail_usage(
            error, "on a benchmark, --train-kernels takes shares such as 25%%, not '%s'", amount);
    if (amount && share == 1)
        return true;
    km_evaluate_request request = {.scope.train_kernels = amount,
                                   .candidates = contest->candidates,
                                   .model_seed = seed,
                                   .progress = contest->progress};
    km_arena_ask(contest->arena, &request);
    asking added = {km_study_add(study, &request, error), seed, share};
    if (!added.findings)
        return false;
    g_array_append_val(contest->asked, added);
    const km_finding *first = added.findings->pdata[0];
    return (km_id_same(first->setup.platform->state, arena->platform->state) &&
            first->setup.task->sample_count == arena->task->sample_count) ||
           km_fail(error, "the dataset changed while it was being read");
}

bool km_contest_fill(km_study *study, void *data, GError **error) {
    km_contest *contest = data;
    km_contest_clear(contest);
    contest->asked = g_array_new(false, false, sizeof(asking));
    for (uint32_t i = 0; i < contest->seed_count; i++)
        if (!ask(study, contest, contest->first_seed + i, NULL, error))
            return false;
    g_auto(GStrv) amounts = g_strsplit(contest->curve ? contest->curve : "", ",", -1);
    for (char **amount = amounts; *amount; amount++)
        if (!ask(study, contest, contest->first_seed, g_intern_string(g_strstrip(*amount)), error))
            return false;
    return true;
}

/* Entries get published, so the folders in absolute paths are left out. */
static json_t *without_folders(const char *text) {
    g_autoptr(GRegex) folders =
        g_regex_new("(?<![^\\s='\":])/[^\\s'\":]*/(?=[^\\s/])", G_REGEX_RAW, 0, NULL);
    g_autofree char *short_text = g_regex_replace_literal(folders, text, -1, 0, ".../", 0, NULL);
    return km_json_string(short_text);
}

static void describe_outside(json_t *manifest, const km_outside *outside) {
    const km_sight_request *program = &outside->request.program;
    json_object_set_new(manifest, "command", without_folders(program->command));
    json_object_set_new(manifest, "confinement",
                        json_string(km_confinement_names[outside->confinement]));
    if (!km_id_is_none(outside->scripts))
        json_object_set_new(manifest, "code_hash", json_string(km_hex(outside->scripts).text));
    g_autofree char *allowed =
        program->allowed ? g_strjoinv(", ", (char **)program->allowed) : NULL;
    if (allowed)
        json_object_set_new(manifest, "outside_data", without_folders(allowed));
}

static void describe_model(json_t *manifest, const km_candidate *candidate) {
    const km_model *model = candidate->model;
    json_object_set_new(manifest, "model_version", json_integer(model->version));
    for (const km_setting *setting = model->settings; setting && setting->name; setting++) {
        const char *path = km_config_get(&candidate->config, setting->name);
        if (setting->is_file && path)
            json_object_set_new(manifest, "outside_data", without_folders(path));
    }
}

static km_entry *begin_entry(const char *name, const km_candidate *candidate,
                             const km_outside *outside) {
    g_autoptr(json_t) manifest =
        json_pack("{so ss ss* ss* ss*}", "name", km_json_string(name), "kernelmill", KM_VERSION,
                  "paper", candidate->model->paper, "preset", km_candidate_preset(candidate),
                  "settings", candidate->plan.summary);
    if (outside)
        describe_outside(manifest, outside);
    else
        describe_model(manifest, candidate);
    return km_entry_new(manifest, !outside || outside->confinement != KM_CONFINE_NONE);
}

static km_entry *collect_entry(const km_contest *contest, size_t index) {
    const km_candidate *candidate = contest->candidates[index];
    g_autofree char *name = km_candidate_label(candidate);
    g_autoptr(km_entry) entry = begin_entry(name, candidate, contest->outside);
    for (guint i = 0; i < contest->asked->len; i++) {
        const asking *asked = &g_array_index(contest->asked, asking, i);
        const km_finding *finding = asked->findings->pdata[index];
        if (!finding->picks)
            return NULL;
        km_entry_add_run(entry, contest->arena->task,
                         (km_entry_run){asked->seed, asked->share, finding->picks, NULL});
    }
    return g_steal_pointer(&entry);
}

GPtrArray *km_contest_entries(const km_contest *contest) {
    GPtrArray *entries = g_ptr_array_new_with_free_func((GDestroyNotify)km_entry_free);
    for (size_t i = 0; contest->candidates[i]; i++) {
        km_entry *entry = collect_entry(contest, i);
        if (entry)
            g_ptr_array_add(entries, entry);
    }
    return entries;
}

/* A dataset beside the board is taken to be released with it. */
static json_t *released_path(const km_board *board, const char *dataset) {
    g_autofree char *own = realpath(board->own, NULL), *file = km_resolve_links(dataset);
    g_autofree char *above = g_path_get_dirname(own ? own : "");
    g_autofree char *start = g_strconcat(above, "/", NULL);
    g_autofree char *relative = g_str_has_prefix(file, start)
                                    ? g_build_filename("..", "..", file + strlen(start), NULL)
                                    : NULL;
    return relative ? km_json_string(relative) : NULL;
}

static bool write_benchmark(const km_board *board, json_t *pinned, const char *folder,
                            const km_evaluate_request *request, const km_finding *control,
                            GError **error) {
    g_autofree char *file = g_build_filename(folder, km_benchmark_file, NULL);
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return km_fail_errno(error, "cannot make %s", folder);
    json_object_set_new(pinned, "dataset", released_path(board, request->path));
    g_autoptr(km_roster) roster = km_roster_new(control->setup.task);
    km_benchmark_pin(pinned, &control->setup, roster);
    if (!km_json_write_file(file, pinned, error))
        return false;
    km_progress_note(request->progress, "wrote %s", file);
    g_autoptr(km_benchmark) benchmark = km_benchmark_read(folder, error);
    g_autoptr(km_entry) entry = begin_entry(control->candidate->name, control->candidate, NULL);
    km_entry_add_run(entry, roster->task, (km_entry_run){request->seed, 1, control->picks, NULL});
    return benchmark && km_board_store(board, benchmark, roster, entry, request->progress, error);
}

static bool check_findings(const GPtrArray *findings, GError **error) {
    const km_finding *control = findings->pdata[0];
    size_t all = control->validation.task->sample_count, tested = control->setup.task->sample_count;
    const char *part = km_task_labels_nodes(control->setup.task) ? "analysis" : "platform";
    if (findings->len > 1)
        return km_fail_usage(error, "a benchmark is of one %s; name one, such as --%s '%s'", part,
                             part, control->setup.platform->name);
    if (tested < all)
        return km_fail(error, "a benchmark tests every case, and this split leaves out %zu of %zu",
                       all - tested, all);
    return control->setup.split->fold_count == control->validation.split->fold_count ||
           km_fail(error, "a fold of this split holds none of the dataset's cases");
}

bool km_board_define(const km_board *board, const km_definition *definition, GError **error) {
    int64_t version;
    g_autofree char *name = km_benchmark_parse_title(definition->title, &version, error);
    if (!name)
        return false;
    version = MAX(version, 1);
    g_autofree char *title = g_strdup_printf("%s-v%" G_GINT64_FORMAT, name, version);
    if (km_board_find(board, title, NULL))
        return km_fail(error,
                       "the benchmark %s exists, and never changes; define %s-v%" G_GINT64_FORMAT,
                       title, name, km_board_find(board, name, NULL)->version + 1);

    g_autoptr(km_candidate) blind = km_candidate_new(&km_blind_model, NULL, NULL);
    km_evaluate_request request = definition->request;
    request.candidates = (const km_candidate *[]){blind, NULL};
    km_fold_options options = {.read_only = true, .progress = request.progress};
    g_autoptr(km_study) study = km_study_open(request.path, &options, error);
    const GPtrArray *findings = study ? km_study_add(study, &request, error) : NULL;
    if (!findings || !check_findings(findings, error) || !km_study_run(study, error))
        return false;
    g_autoptr(json_t) pinned =
        json_pack("{ss sI so ss}", "name", name, "version", (json_int_t)version, "description",
                  km_json_string(definition->description), "ranked_by",
                  km_metric_names[definition->ranked_by]);
    g_autofree char *folder = g_build_filename(board->own, title, NULL);
    return write_benchmark(board, pinned, folder, &request, findings->pdata[0], error);
}
