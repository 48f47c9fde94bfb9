#include "api/reproduce.h"
#include "base/named.h"
#include "base/system.h"
#include "cli/command.h"
#include "cli/grid.h"
#include "cli/study.h"
#include "formats/text/json_file.h"
#include "reports/reproduction.h"

#include <stdio.h>
#include <string.h>

static char *ways, *folder, *dataset, *format, *keep, *rescore;
static gboolean stored_only, as_json;

static const GOptionEntry options[] = {
    KM_MODEL_OPTIONS("Only these models, with commas between (default: those of the tables)"),
    {"runs", 0, 0, G_OPTION_ARG_STRING, &ways, "Only these runs (default: all)", "RUN[,..]"},
    KM_FOLD_OPTIONS,
    {"data", 0, 0, G_OPTION_ARG_FILENAME, &folder,
     "Read the published files from this folder, instead of downloading them", "DIR"},
    {"dataset", 0, 0, G_OPTION_ARG_FILENAME, &dataset,
     "Keep the data and the folds here (default: in the user's cache)", "FILE"},
    {"stored", 0, 0, G_OPTION_ARG_NONE, &stored_only, "Train nothing; show what has been run",
     NULL},
    {"keep", 0, 0, G_OPTION_ARG_FILENAME, &keep, "Add the predictions to this file", "FILE"},
    {"rescore", 0, 0, G_OPTION_ARG_FILENAME, &rescore,
     "Train nothing; score the predictions that this file keeps", "FILE"},
    {"format", 0, 0, G_OPTION_ARG_STRING, &format, "How to print the tables (default: text)",
     "text|markdown|latex"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print an object for each table", NULL},
    G_OPTION_ENTRY_NULL,
};

static bool read_ways(bool *wanted, GError **error) {
    g_auto(GStrv) names = ways ? g_strsplit(ways, ",", -1) : g_strdupv((char **)km_way_names);
    for (char **name = names; *name; name++) {
        size_t way = 0;
        while (way < KM_RUN_COUNT && g_ascii_strcasecmp(g_strstrip(*name), km_way_names[way]) != 0)
            way++;
        if (way == KM_RUN_COUNT)
            return km_fail_usage(
                error, "--runs takes published, no-sizes, program or suite, not '%s'", *name);
        wanted[way] = true;
    }
    return *names || km_fail_usage(error, "--runs names no run");
}

static GPtrArray *read_candidates(const km_published_table *wanted, GError **error) {
    g_autoptr(GString) names = g_string_new(km_static_model.name);
    for (const km_published_table *const *table = km_published_tables; *table; table++)
        for (const km_published_row *row = (*table)->rows; row && row->model; row++)
            if (!wanted || wanted == *table)
                g_string_append_printf(names, ",%s", row->model);
    return km_read_candidates(names->str, error);
}

static char *dataset_path(GError **error) {
    if (dataset)
        return g_canonicalize_filename(dataset, NULL);
    char *path = km_cache_path("published.h5", error);
    if (!path)
        g_prefix_error(error, "give --dataset FILE: ");
    return path;
}

static void print_tables(json_t *tables, const km_medium *medium) {
    if (as_json) {
        km_print_json(tables);
        return;
    }
    km_print_tables(km_reproduction_layout(tables), medium);
    json_decref(tables);
}

static json_t *read_kept(const char *path, GError **error) {
    g_autoptr(json_t) kept = km_json_read_file(path, error);
    bool sound = json_is_array(kept);
    for (size_t i = 0; i < json_array_size(kept); i++)
        sound &= json_is_array(json_object_get(json_array_get(kept, i), "runs"));
    if (kept && !sound)
        km_fail(error, "%s is not a file of kept predictions", path);
    return sound ? g_steal_pointer(&kept) : NULL;
}

static bool keep_predictions(const km_reproduction *reproduction, GError **error) {
    g_autoptr(json_t) kept =
        g_file_test(keep, G_FILE_TEST_EXISTS) ? read_kept(keep, error) : json_array();
    return kept && km_reproduction_keep(reproduction, kept, error) &&
           km_json_write_file(keep, kept, error);
}

static bool reproduce(const km_reproduce_request *request, const km_medium *medium,
                      GError **error) {
    g_autoptr(km_reproduction) reproduction = km_reproduction_new(request, error);
    g_autofree char *path = reproduction ? dataset_path(error) : NULL;
    if (!path || !km_reproduction_import(reproduction, path, folder, error))
        return false;
    const char *table = request->table ? request->table->name : NULL;
    km_study_command command = {.path = path,
                                .words =
                                    (const char *[]){"reproduce", "--dataset", path, table, NULL},
                                .options = options,
                                .fill = km_reproduction_fill,
                                .data = reproduction,
                                .stored_only = stored_only || rescore,
                                .read_only = rescore};
    g_autoptr(km_study) study = km_run_study(&command, error);
    if (!study || km_sharding.shard)
        return study;
    print_tables(km_reproduction_tables(reproduction), medium);
    return !keep || keep_predictions(reproduction, error);
}

static bool run(char **operands, GError **error) {
    km_evaluate_request seeded = km_evaluate_defaults(NULL, NULL);
    km_reproduce_request request = {.with_composition = !km_given.models, .progress = &km_terminal};
    if ((stored_only || rescore) && (km_given.again || km_sharding.text || km_sharding.slurm))
        return km_fail_usage(error,
                             "--stored and --rescore go with none of --again, --shard and --slurm");
    if (keep && (rescore || km_sharding.text))
        return km_fail_usage(error, "--keep goes with neither --rescore nor --shard");
    if (operands[0])
        request.table = km_named_find(km_published_tables, "table", operands[0], error);
    if ((operands[0] && !request.table) || !read_ways(request.ways, error) ||
        !km_read_request(&seeded, error))
        return false;
    const km_medium *medium = format ? km_named_find(km_media, "format", format, error) : *km_media;
    g_autoptr(GPtrArray) candidates = medium ? read_candidates(request.table, error) : NULL;
    g_autoptr(json_t) kept = candidates && rescore ? read_kept(rescore, error) : NULL;
    if (!candidates || (rescore && !kept))
        return false;
    request.kept = kept;
    request.candidates = (const km_candidate *const *)candidates->pdata;
    request.seed = seeded.seed;
    return reproduce(&request, medium, error);
}

const km_command km_reproduce_command = {
    .name = "reproduce",
    .operands = "[TABLE]",
    .summary = "Rerun the published tables, and print published beside reproduced",
    .details =
        "The survey is Table 5 of Barchi et al., 2022; the other tables are of Cummins et\n"
        "al., PACT 2017. The default is all of them. The data is downloaded by pinned hash.\n"
        "Folds are kept, so an interrupted command is repeated.",
    .options = options,
    .most_operands = 1,
    .run = run,
};
