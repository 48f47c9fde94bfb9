/* Sheets, JSON, vocabularies and the values of options. */
#include "tests/fuzz/targets.h"

#include "eval/board/benchmark.h"
#include "eval/board/entry.h"
#include "eval/board/predictions.h"
#include "eval/model.h"
#include "eval/splits/scope.h"
#include "formats/code/embedding.h"
#include "formats/code/vocabulary.h"
#include "formats/import/import.h"
#include "formats/launch/contents.h"
#include "formats/program/passes.h"
#include "formats/text/shapes.h"
#include "formats/text/sheet.h"
#include "formats/variant.h"
#include "labeler/label/teams.h"
#include "labeler/plan/plan.h"

#include <glib/gstdio.h>

static void fuzz_sheet(km_fuzz_input input) {
    static const km_sheet_column columns[] = {
        {"a", true, false}, {"b_c", true, true}, {"d", false, true}};
    g_autoptr(GBytes) contents = g_bytes_new_static(input.bytes.data, input.bytes.size);
    g_autoptr(GError) error = NULL;
    g_autoptr(km_sheet) sheet = km_sheet_parse("s", contents, columns, 3, &error);
    g_assert_true(!sheet != !error);
    for (size_t row = 0; sheet && row < km_sheet_row_count(sheet); row++) {
        double number = 0;
        size_t whole = 0;
        g_assert_true(!km_sheet_number(sheet, row, 0, &number, NULL) || !isinf(number));
        km_sheet_whole(sheet, row, 1, &whole, NULL);
        g_assert_true(g_utf8_validate(km_sheet_text(sheet, row, 2), -1, NULL));
    }
}

/* The first line is the file's name. */
static void fuzz_import(km_fuzz_input input) {
    g_auto(GStrv) parts = g_strsplit(input.text, "\n", 2);
    if (g_strv_length(parts) < 2)
        return;
    g_autoptr(GBytes) contents = g_bytes_new(parts[1], strlen(parts[1]));
    for (const km_importer *const *importer = km_importers; *importer; importer++) {
        g_autoptr(km_ir_files) ir = km_ir_files_new();
        g_autoptr(km_batch) rows = km_batch_new();
        g_autoptr(GError) error = NULL;
        if ((*importer)->wants(parts[0]))
            g_assert_true((*importer)->read(parts[0], contents, ir, rows, &error) == !error);
    }
}

static void take_scores(size_t seed, size_t index, const double *scores, void *data G_GNUC_UNUSED) {
    g_assert_true(seed < 2 && index < 2 && !isnan(scores[0]) && !isnan(scores[1]));
}

static void take_sequence(size_t seed, size_t index, char *sequence, void *data G_GNUC_UNUSED) {
    g_assert_true(seed < 2 && index < 2 && *sequence);
    g_free(sequence);
}

static void fuzz_predictions(km_fuzz_input input) {
    g_autofree char *path = km_fuzz_file("predictions.csv", input.bytes.data, input.bytes.size);
    km_prediction_form form = {.cases = (km_id[]){{{1}}, {{2}}},
                               .folds = (size_t[]){0, 1},
                               .case_count = 2,
                               .choice_names = (char *[]){"CPU", "GPU", NULL},
                               .seeds = (uint32_t[]){0, 7},
                               .seed_count = 2,
                               .take = take_scores};
    g_autoptr(GError) error = NULL;
    g_assert_true(km_predictions_read(&form, (const char *[]){path, NULL}, NULL, &error) == !error);
    form.starts = (size_t[]){0, 3, 8};
    km_predictions_read(&form, (const char *[]){path, NULL}, NULL, NULL);
    form.starts = NULL;
    form.take_sequence = take_sequence;
    km_predictions_read(&form, (const char *[]){path, NULL}, NULL, NULL);
    g_autoptr(GHashTable) folds = km_folds_read(path, NULL);
}

static km_task *small_task(void) {
    static km_sample samples[] = {{.case_id = {{1}}, .name = ""}, {.case_id = {{2}}, .name = ""}};
    static km_cell cells[] = {
        {.cost = {1, 1, 1}}, {.cost = {2, 2, 2}}, {.cost = {1, 1, 1}}, {.cost = {NAN, NAN, NAN}}};
    static char *names[] = {"CPU", "GPU", NULL};
    static km_task task = {2, 2, samples, cells, names, .published = KM_UNPUBLISHED};
    return &task;
}

/* The text is taken for a benchmark's definition, and for an entry that has the task's hash. */
static void fuzz_board(km_fuzz_input input) {
    g_autoptr(json_t) json = json_loads(input.text, 0, NULL);
    if (!json)
        return;
    g_autoptr(km_roster) roster = km_roster_new(small_task());
    json_object_set_new(json, "dataset_hash", json_string(km_hex(roster->hash).text));
    for (int replayed = 1; replayed >= 0; replayed--) {
        small_task()->replayed = replayed;
        g_autoptr(km_entry) entry = km_entry_unpack(json, roster, NULL);
        if (entry)
            json_decref(km_entry_pack(entry, roster));
    }

    g_autofree char *folder = g_build_filename(km_fuzz_folder(), "b-v1", NULL);
    g_mkdir(folder, 0700);
    g_free(km_fuzz_file("b-v1/benchmark.json", input.bytes.data, input.bytes.size));
    g_autoptr(km_benchmark) benchmark = km_benchmark_read(folder, NULL);
    if (benchmark && !benchmark->method->deal)
        g_free(km_benchmark_folds(benchmark, roster, NULL));
}

static void fuzz_launch(km_fuzz_input input) {
    g_autoptr(km_launch) launch = km_launch_parse(input.text, NULL);
    if (!launch)
        return;
    g_autofree char *text = km_launch_to_text(launch);
    g_autoptr(km_launch) again = km_launch_parse(text, NULL);
    g_assert_nonnull(again);
    g_autofree char *text_again = km_launch_to_text(again);
    g_assert_cmpstr(text, ==, text_again);
    g_autoptr(km_launch) coarse = km_variant_launch("coarsen 2", launch);
    km_launch_transfer(launch);
    for (size_t i = 0; i < launch->work_group_count; i++)
        km_shape_divides(launch->work_groups[i], launch->global);
    for (size_t i = 0; i < launch->argument_count; i++)
        km_launch_extent(launch, i);
    for (size_t i = 0; i < launch->allocation_count; i++) {
        char some[40];
        if (launch->allocations[i].stride <= 4096)
            km_contents_fill(&launch->allocations[i], launch->allocations[i].bytes / 2, sizeof some,
                             some);
    }
}

static void fuzz_vocabulary(km_fuzz_input input) {
    g_autoptr(km_embedding) embedding = km_embedding_parse("v", input.text, NULL);
    if (embedding)
        g_free(km_embedding_text(embedding));
    g_autoptr(json_t) json = json_loads(input.text, 0, NULL);
    g_autoptr(km_vocabulary) words = json ? km_vocabulary_load(json, NULL) : NULL;
    for (uint32_t id = KM_FIRST_WORD; words && id < km_vocabulary_size(words); id++)
        g_assert_cmpuint(km_vocabulary_id(words, km_vocabulary_word(words, id)), ==, id);
}

static void fuzz_options(km_fuzz_input input) {
    g_autoptr(GArray) sizes = km_plan_parse_sizes(input.text, NULL);
    for (guint i = 0; sizes && i < sizes->len; i++)
        g_assert_cmpint(g_array_index(sizes, int64_t, i), >, 0);
    g_autoptr(GArray) shapes = km_shapes_parse(input.text);
    for (guint i = 0; shapes && i < shapes->len; i++) {
        const km_written_shape *written = &g_array_index(shapes, km_written_shape, i);
        g_assert_true(km_shape_matches(written, written->shape));
    }
    g_autoptr(GArray) counts = km_teams_parse(input.text, "static", NULL);
    g_autoptr(GArray) schedules = km_teams_parse("2", input.text, NULL);
    g_free(km_settings_schedule(input.text));
    km_coarsening_factor(input.text);
    int64_t version;
    g_free(km_benchmark_parse_title(input.text, &version, NULL));
    /* Some settings name a file to read. */
    g_autoptr(km_candidate) model =
        strchr(input.text, '/') ? NULL : km_candidate_parse(input.text, NULL, NULL);
    km_limits *limits =
        km_limits_new(small_task(), &(km_scope){.train_kernels = input.text}, 0, NULL);
    if (limits)
        km_limits_free(limits);
}

static void fuzz_passes(km_fuzz_input input) {
    g_auto(GStrv) steps = km_passes_split(input.text, NULL);
    for (char **text = steps; text && *text; text++) {
        g_autoptr(km_step) step = km_step_parse(*text, NULL);
        g_assert_true(step && (step->slice >= 0 || step->pipeline));
    }
}

const km_fuzz_target km_fuzz_text_targets[] = {
    {"sheet", fuzz_sheet},     {"import", fuzz_import}, {"predictions", fuzz_predictions},
    {"board", fuzz_board},     {"launch", fuzz_launch}, {"vocabulary", fuzz_vocabulary},
    {"options", fuzz_options}, {"passes", fuzz_passes}, {0},
};
