#include "api/board/board.h"

#include "api/board/replay.h"
#include "api/evidence.h"
#include "base/compare.h"
#include "base/system.h"
#include "eval/board/standings.h"
#include "formats/merge.h"
#include "formats/text/json_file.h"

#include <errno.h>
#include <unistd.h>

static const char usual_folder[] = "datasets/leaderboard";

/* The paths in a folder, in order; none if it cannot be read. */
static GPtrArray *list_folder(const char *folder) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (*name != '.')
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, km_compare_strings);
    return paths;
}

static int compare_benchmarks(const void *first, const void *second) {
    const km_benchmark *a = *(km_benchmark *const *)first, *b = *(km_benchmark *const *)second;
    int order = strcmp(a->name, b->name);
    return order ? order : (a->version > b->version) - (a->version < b->version);
}

static gboolean is_same_benchmark(const void *a, const void *b) {
    return compare_benchmarks(&a, &b) == 0;
}

static bool add_benchmarks(km_board *board, const char *root, GError **error) {
    g_autoptr(GPtrArray) folders = list_folder(root);
    for (guint i = 0; i < folders->len; i++) {
        g_autofree char *file = g_build_filename(folders->pdata[i], km_benchmark_file, NULL);
        if (access(file, F_OK) != 0)
            continue;
        g_autoptr(km_benchmark) benchmark = km_benchmark_read(folders->pdata[i], error);
        if (!benchmark)
            return false;
        if (!g_ptr_array_find_with_equal_func(board->benchmarks, benchmark, is_same_benchmark,
                                              NULL))
            g_ptr_array_add(board->benchmarks, g_steal_pointer(&benchmark));
    }
    return true;
}

km_board *km_board_open(const char *folder, GError **error) {
    g_autoptr(km_board) board = g_new(km_board, 1);
    *board = (km_board){g_strdup(folder ? folder : usual_folder), km_resource_path(usual_folder),
                        folder, g_ptr_array_new_with_free_func((GDestroyNotify)km_benchmark_free)};
    if (!add_benchmarks(board, board->own, error) || !add_benchmarks(board, board->released, error))
        return NULL;
    g_ptr_array_sort(board->benchmarks, compare_benchmarks);
    return g_steal_pointer(&board);
}

void km_board_free(km_board *board) {
    g_ptr_array_unref(board->benchmarks);
    g_free(board->released);
    g_free(board->own);
    g_free(board);
}

const km_benchmark *km_board_find(const km_board *board, const char *title, GError **error) {
    const km_benchmark *found = NULL;
    g_autoptr(GString) titles = g_string_new(NULL);
    for (guint i = 0; i < board->benchmarks->len; i++) {
        const km_benchmark *benchmark = board->benchmarks->pdata[i];
        if (!g_ascii_strcasecmp(benchmark->name, title) ||
            !g_ascii_strcasecmp(benchmark->title, title))
            found = benchmark;
        g_string_append_printf(titles, "%s%s", i ? ", " : "", benchmark->title);
    }
    if (!found)
        km_fail(error, "there is no benchmark '%s'; the board has %s", title,
                titles->len ? titles->str : "none");
    return found;
}

void km_arena_free(km_arena *arena) {
    km_split_method_clear(&arena->method);
    g_free(arena->folds);
    g_free(arena->path);
    g_clear_pointer(&arena->roster, km_roster_free);
    g_clear_pointer(&arena->task, km_task_free);
    g_clear_pointer(&arena->evidence, km_evidence_free);
    g_free(arena);
}

static bool try_platform(km_arena *arena, const km_platform *platform, GString *hashes) {
    g_autoptr(km_task) task = km_task_new(arena->evidence, platform, NULL);
    g_autoptr(km_roster) roster = task ? km_roster_new(task) : NULL;
    if (roster && km_id_same(roster->hash, arena->benchmark->hash)) {
        arena->platform = platform;
        arena->task = g_steal_pointer(&task);
        arena->roster = g_steal_pointer(&roster);
    } else if (roster && hashes) {
        g_string_append_printf(hashes, "%s%s (%zu cases on %s)", hashes->len ? ", " : "",
                               km_hex(roster->hash).text, task->sample_count, platform->name);
    }
    return arena->task;
}

/* Other data is no failure: `arena` is then NULL, and `hashes` gets what the dataset has. */
static bool try_dataset(const km_benchmark *benchmark, km_dataset *dataset, km_arena **arena,
                        GString *hashes, GError **error) {
    g_autoptr(km_arena) tried = g_new(km_arena, 1);
    *tried = (km_arena){benchmark, .evidence = km_evidence_gather(dataset, &benchmark->question,
                                                                  NULL, NULL, error)};
    *arena = NULL;
    for (size_t i = 0; tried->evidence && i < tried->evidence->platform_count; i++) {
        if (try_platform(tried, &tried->evidence->platforms[i], hashes)) {
            tried->folds = km_benchmark_folds(benchmark, tried->roster, error);
            *arena = tried->folds ? g_steal_pointer(&tried) : NULL;
            return *arena;
        }
    }
    return tried->evidence;
}

char *km_benchmark_file_for(const km_benchmark *benchmark, const char *given, GError **error) {
    if (given)
        return g_strdup(given);
    g_autofree char *released = km_benchmark_dataset(benchmark);
    if (!released) {
        km_fail_usage(error, "the data of %s does not come with it, so name its FILE",
                      benchmark->title);
        return NULL;
    }
    g_autofree char *name = g_strconcat(km_hex(benchmark->hash).text, ".h5", NULL);
    g_autofree char *copy = km_cache_path(name, error);
    return copy && (g_file_test(copy, G_FILE_TEST_EXISTS) ||
                    km_merge((const char *[]){released, NULL}, copy, false, error))
               ? g_steal_pointer(&copy)
               : NULL;
}

km_arena *km_arena_open(const km_benchmark *benchmark, const char *path, GError **error) {
    g_autoptr(km_dataset) dataset = km_dataset_open(path, error);
    g_autoptr(GString) hashes = g_string_new(NULL);
    km_arena *arena = NULL;
    if (dataset && try_dataset(benchmark, dataset, &arena, hashes, error) && !arena)
        km_fail(error,
                "wrong dataset hash: the benchmark %s needs %s (%" G_GINT64_FORMAT
                " cases on %s), and %s has %s",
                benchmark->title, km_hex(benchmark->hash).text,
                km_json_get_int(benchmark->definition, "cases"),
                km_json_get_text(benchmark->definition, "platform"), path,
                hashes->len ? hashes->str : "no such measurements");
    if (arena)
        arena->path = g_strdup(path);
    return arena;
}

void km_arena_ask(km_arena *arena, km_evaluate_request *request) {
    if (!arena->method.given) {
        arena->method = *arena->benchmark->method;
        arena->method.given = km_folds_by_case(arena->task, arena->folds);
        arena->machine = km_hex(arena->platform->machine->id);
    }
    request->question = arena->benchmark->question;
    request->split = &arena->method;
    request->platform = arena->machine.text;
    request->seed = arena->benchmark->seed;
}

/* A name's letters and digits in lower case, with hyphens for the rest. */
static char *entry_path(const char *root, const km_benchmark *benchmark, const char *name) {
    enum { LONGEST_STEM = 200 };
    g_autoptr(GString) stem = g_string_new(NULL);
    for (bool gap = false; *name && stem->len < LONGEST_STEM; name = g_utf8_next_char(name)) {
        gunichar c = g_utf8_get_char(name);
        if (g_unichar_isalnum(c))
            g_string_append_unichar(g_string_append(stem, gap ? "-" : ""), g_unichar_tolower(c));
        gap = stem->len && !g_unichar_isalnum(c);
    }
    return g_build_filename(root, benchmark->title, "entries", g_string_append(stem, ".json")->str,
                            NULL);
}

static km_entry *read_entry(const char *root, const char *path, const km_arena *arena,
                            GError **error) {
    const km_benchmark *benchmark = arena->benchmark;
    g_autoptr(json_t) packed = km_json_read_file(path, error);
    if (!packed)
        return NULL;
    g_autoptr(km_entry) entry = km_entry_unpack(packed, arena->roster, error);
    g_autofree char *proper = entry ? entry_path(root, benchmark, km_entry_name(entry)) : NULL;
    if (entry && (strcmp(km_json_get_text(packed, "benchmark"), benchmark->title) != 0 ||
                  !json_equal(json_object_get(packed, "folds_hash"),
                              json_object_get(benchmark->definition, "folds_hash"))))
        km_fail(error, "its benchmark or folds_hash is not that of %s", benchmark->title);
    else if (entry && strcmp(path, proper) != 0)
        km_fail(error, "its name calls for the file %s", proper);
    else if (entry)
        return g_steal_pointer(&entry);
    g_prefix_error(error, "%s: ", path);
    return NULL;
}

GPtrArray *km_board_entries(const km_board *board, const km_arena *arena, GString *faults) {
    GPtrArray *entries = g_ptr_array_new_with_free_func((GDestroyNotify)km_entry_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *const roots[] = {board->own, board->released};
    /* The entries of a released benchmark do not belong to a namesake of the user's. */
    g_autofree char *home = g_build_filename(board->released, arena->benchmark->title, NULL);
    g_autoptr(km_benchmark) released = km_benchmark_read(home, NULL);
    bool both = released && json_equal(released->definition, arena->benchmark->definition);
    for (size_t r = 0; r < (both ? 2 : 1); r++) {
        g_autofree char *folder =
            g_build_filename(roots[r], arena->benchmark->title, "entries", NULL);
        g_autoptr(GPtrArray) paths = list_folder(folder);
        for (guint i = 0; i < paths->len; i++) {
            if (!g_hash_table_add(seen, g_path_get_basename(paths->pdata[i])))
                continue;
            g_autoptr(GError) why = NULL;
            km_entry *entry = read_entry(roots[r], paths->pdata[i], arena, &why);
            if (entry)
                g_ptr_array_add(entries, entry);
            else
                g_string_append_printf(faults, "%srefused %s", faults->len ? "\n" : "",
                                       why->message);
        }
    }
    return entries;
}

/* Found out before a model is trained for hours. */
static bool check_writable(const char *path, GError **error) {
    g_autofree char *folder = g_path_get_dirname(path);
    if (access(folder, W_OK) == 0)
        return true;
    if (errno == ENOENT && strcmp(folder, path) != 0)
        return check_writable(folder, error);
    return km_fail_errno(error, "name another board with --board; cannot write in %s", folder);
}

bool km_board_check_name(const km_board *board, const km_benchmark *benchmark, const char *name,
                         bool replace, GError **error) {
    g_autoptr(json_t) manifest = json_pack("{so}", "name", km_json_string(name));
    if (!km_manifest_check(manifest, error))
        return false;
    const char *const roots[] = {board->own, board->released};
    for (size_t r = 0; !replace && r < G_N_ELEMENTS(roots); r++) {
        g_autofree char *path = entry_path(roots[r], benchmark, km_json_get_text(manifest, "name"));
        if (access(path, F_OK) == 0)
            return km_fail(error, "the name '%s' is taken by %s; choose another, or add --replace",
                           name, path);
    }
    g_autofree char *own = entry_path(board->own, benchmark, km_json_get_text(manifest, "name"));
    return check_writable(own, error);
}

bool km_board_store(const km_board *board, const km_benchmark *benchmark, const km_roster *roster,
                    const km_entry *entry, const km_progress *progress, GError **error) {
    json_object_set_new(entry->manifest, "benchmark", json_string(benchmark->title));
    json_object_set(entry->manifest, "folds_hash",
                    json_object_get(benchmark->definition, "folds_hash"));
    g_autoptr(json_t) packed = km_entry_pack(entry, roster);
    g_autofree char *path = entry_path(board->own, benchmark, km_entry_name(entry));
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return km_fail_errno(error, "cannot make %s", folder);
    if (!km_json_write_file(path, packed, error))
        return false;
    km_progress_note(progress, "wrote %s", path);
    return true;
}

json_t *km_board_standings(const km_board *board, const km_arena *arena, const GPtrArray *newcomers,
                           const km_progress *progress, GString *faults, GError **error) {
    const km_benchmark *benchmark = arena->benchmark;
    bool replayed = arena->task->replayed;
    g_autoptr(GPtrArray) stored =
        replayed && newcomers ? g_ptr_array_new() : km_board_entries(board, arena, faults);
    g_autoptr(GPtrArray) field = g_ptr_array_new();
    if (newcomers)
        g_ptr_array_extend(field, (GPtrArray *)newcomers, NULL, NULL);
    for (guint i = 0; i < stored->len; i++)
        if (!km_entry_find(field, km_entry_name(stored->pdata[i])))
            g_ptr_array_add(field, stored->pdata[i]);
    json_t *scores = replayed ? km_replay_standings(arena, field, progress, faults, error)
                              : km_standings(arena->task, field, benchmark->ranked_by);
    if (!scores)
        return NULL;
    if (replayed && newcomers)
        km_progress_note(progress, "'kernelmill leaderboard --benchmark %s' replays all entries",
                         benchmark->title);
    g_autofree char *question =
        km_record_describe(&benchmark->question, arena->task->device, benchmark->method);
    json_t *standings = json_pack("{ss ss so ss ss}", "benchmark", benchmark->title, "description",
                                  km_json_get_text(benchmark->definition, "description"),
                                  "question", km_json_string(question), "platform",
                                  km_json_get_text(benchmark->definition, "platform"),
                                  "dataset_hash", km_hex(benchmark->hash).text);
    json_object_update_new(standings, scores);
    return standings;
}

/* Leaves `arena` NULL if the dataset is another. One that lacks the benchmark's platform, or the
 * stored labels that a benchmark of nodes needs, is passed over unread. */
static bool look_in(const km_benchmark *benchmark, const char *path, km_arena **arena,
                    GError **error) {
    g_autoptr(km_dataset) dataset = km_dataset_open(path, error);
    g_autoptr(km_batch) rows = km_batch_new();
    bool has;
    if (dataset && benchmark->question.axis->labels_nodes)
        return km_has_examples(dataset, &has, error) &&
               (!has || try_dataset(benchmark, dataset, arena, NULL, error));
    if (!dataset || !km_dataset_load(dataset, &km_machines, "name", rows, error))
        return false;
    for (size_t i = 0; i < km_batch_count(rows, &km_machines); i++) {
        const km_machine *machine = km_batch_row(rows, &km_machines, i);
        if (g_str_has_prefix(km_json_get_text(benchmark->definition, "platform"), machine->name))
            return try_dataset(benchmark, dataset, arena, NULL, error);
    }
    return true;
}

static bool find_arena(const km_benchmark *benchmark, const km_board_query *query, km_arena **arena,
                       GError **error) {
    g_autofree char *released = *query->datasets ? NULL : km_benchmark_dataset(benchmark);
    const char *only =
        query->benchmark && *query->datasets && !query->datasets[1] ? *query->datasets : released;
    if (only)
        return (*arena = km_arena_open(benchmark, only, error));
    for (char *const *path = query->datasets; *path && !*arena; path++) {
        if (!look_in(benchmark, *path, arena, error))
            return false;
        if (*arena)
            (*arena)->path = g_strdup(*path);
    }
    return true;
}

static bool is_listed(const km_board *board, const km_benchmark *benchmark,
                      const km_board_query *query) {
    g_autofree char *own = g_build_filename(board->own, benchmark->title, NULL);
    return *query->datasets || !board->named || access(own, F_OK) == 0;
}

static void add_title(GString *titles, const km_benchmark *benchmark) {
    g_string_append_printf(titles, "%s%s", titles->len ? ", " : "", benchmark->title);
}

json_t *km_board_survey(const km_board *board, const km_board_query *query, GString *faults,
                        GError **error) {
    const km_benchmark *wanted =
        query->benchmark ? km_board_find(board, query->benchmark, error) : NULL;
    if (query->benchmark && !wanted)
        return NULL;
    g_autoptr(json_t) all = json_array();
    g_autoptr(GString) unscored = g_string_new(NULL), unplayed = g_string_new(NULL);
    for (guint i = 0; i < board->benchmarks->len; i++) {
        const km_benchmark *benchmark = board->benchmarks->pdata[i];
        g_autoptr(km_arena) arena = NULL;
        if (wanted ? benchmark != wanted : !is_listed(board, benchmark, query))
            continue;
        if (!find_arena(benchmark, query, &arena, error))
            return NULL;
        if (!arena && !*query->datasets)
            add_title(unscored, benchmark);
        else if (arena && arena->task->replayed && !wanted)
            add_title(unplayed, benchmark);
        else if (arena &&
                 json_array_append_new(all, km_board_standings(board, arena, NULL, query->progress,
                                                               faults, error)) != 0)
            return NULL;
    }
    if (unplayed->len)
        km_progress_note(
            query->progress,
            "their entries are built and run, so name these with 'leaderboard --benchmark': %s",
            unplayed->str);
    if (unscored->len)
        km_progress_note(
            query->progress,
            "scores are always recomputed, so these need their dataset as an operand: %s",
            unscored->str);
    return g_steal_pointer(&all);
}
