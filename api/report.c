#include "api/report.h"

#include "api/board/board.h"
#include "api/results.h"
#include "formats/files.h"
#include "formats/views/summary.h"
#include "reports/page.h"

#include <string.h>

static void clear_platform(void *item) {
    km_page_platform *platform = item;
    g_ptr_array_unref(platform->wins.devices);
    g_array_unref(platform->wins.cases);
    json_decref(platform->results);
    g_free(platform->unscored);
}

static double payload_of(const km_batch *rows, const km_verdict *verdict) {
    const km_case *measured = km_batch_find(rows, &km_cases, verdict->case_id);
    km_input key = {.case_id = verdict->case_id, .machine = verdict->machine};
    const km_input *input = km_batch_find(rows, &km_inputs, km_row_key(&km_inputs, &key));
    int64_t bytes = input ? input->transfer_bytes : measured ? measured->payload_bytes : KM_MISSING;
    return bytes == KM_MISSING ? NAN : (double)bytes;
}

static km_wins find_wins(const km_batch *rows, const km_ranking *ranking, km_id machine) {
    km_wins wins = {km_machine_devices(rows, machine), g_array_new(false, false, sizeof(km_win))};
    for (size_t i = 0; i < km_ranking_count(ranking); i++) {
        const km_verdict *verdict = km_ranking_verdict(ranking, i);
        if (verdict->count < 2 || !km_id_same(verdict->machine, machine))
            continue;
        guint winner = wins.devices->len;
        if (verdict->decided)
            g_ptr_array_find(wins.devices,
                             km_batch_find(rows, &km_devices, verdict->standings[0].device),
                             &winner);
        km_win win = {payload_of(rows, verdict), winner};
        g_array_append_val(wins.cases, win);
    }
    return wins;
}

/* Data that cannot be scored still gets its report, with the reason. */
static void evaluate(km_page_platform *platform, const km_report_request *asked) {
    km_id_hex machine = km_hex(platform->machine->id);
    km_evaluate_request request = km_evaluate_defaults(asked->dataset, asked->progress);
    request.platform = machine.text;
    g_autoptr(GError) error = NULL;
    g_autoptr(km_study) study =
        km_study_open(asked->dataset, &(km_fold_options){.progress = asked->progress}, &error);
    const GPtrArray *findings = study ? km_study_add(study, &request, &error) : NULL;
    if (findings && km_study_run(study, &error)) {
        json_array_append_new(platform->results, km_fresh_standings(findings));
        return;
    }
    platform->unscored = g_strdup(error->message);
    km_progress_note(asked->progress, "%s", error->message);
}

static bool has_board(const json_t *boards, const km_platform *platform) {
    for (size_t i = 0; i < json_array_size(boards); i++)
        if (strcmp(km_json_get_text(json_array_get(boards, i), "platform"), platform->name) == 0)
            return true;
    return false;
}

static GArray *describe_platforms(const km_report_request *request, km_dataset *dataset,
                                  const km_evidence *evidence, const km_ranking *ranking,
                                  const json_t *boards, GError **error) {
    g_autoptr(GArray) platforms = g_array_new(false, false, sizeof(km_page_platform));
    g_array_set_clear_func(platforms, clear_platform);
    for (size_t i = 0; i < evidence->platform_count; i++) {
        const km_platform *measured = &evidence->platforms[i];
        km_page_platform platform = {
            .machine = measured->machine,
            .name = measured->name,
            .wins = find_wins(evidence->rows, ranking, measured->machine->id),
            .results = km_stored_standings(dataset, measured, error),
        };
        if (platform.results && !json_array_size(platform.results) && !has_board(boards, measured))
            evaluate(&platform, request);
        g_array_append_val(platforms, platform);
        if (!platform.results)
            return NULL;
    }
    return g_steal_pointer(&platforms);
}

/* The kernels that get a page, with their origins and timed cases by kernel id. */
typedef struct {
    km_batch *rows;
    GHashTable *origins, *cases;
    size_t most, room, left_out; /* `room` is for those that were not timed */
    GArray *pages;
} shelf;

static void clear_shelf(shelf *held) {
    km_batch_free(held->rows);
    g_hash_table_unref(held->origins);
    g_hash_table_unref(held->cases);
    g_array_unref(held->pages);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(shelf, clear_shelf)

static bool take_kernel(const void *row, void *data, G_GNUC_UNUSED GError **error) {
    shelf *held = data;
    const GArray *cases = g_hash_table_lookup(held->cases, &((const km_kernel *)row)->id);
    if (held->pages->len == held->most || (!cases && !held->room)) {
        held->left_out++;
        return true;
    }
    held->room -= !cases;
    const km_kernel *kernel = km_batch_add(held->rows, &km_kernels, row);
    km_kernel_page page = {kernel, g_hash_table_lookup(held->origins, &kernel->id), cases};
    g_array_append_val(held->pages, page);
    return true;
}

static bool fill_shelf(shelf *held, km_dataset *dataset, const km_batch *rows,
                       const km_ranking *ranking, GError **error) {
    if (!km_dataset_load(dataset, &km_origins, NULL, held->rows, error))
        return false;
    for (size_t i = 0; i < km_batch_count(held->rows, &km_origins); i++) {
        const km_origin *origin = km_batch_row(held->rows, &km_origins, i);
        if (!g_hash_table_contains(held->origins, &origin->kernel))
            g_hash_table_insert(held->origins, (km_id *)&origin->kernel, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(held->origins, &origin->kernel), (void *)origin);
    }
    for (size_t i = 0; i < km_ranking_count(ranking); i++) {
        const km_verdict *verdict = km_ranking_verdict(ranking, i);
        const km_case *measured = km_batch_find(rows, &km_cases, verdict->case_id);
        if (!measured)
            continue;
        if (!g_hash_table_contains(held->cases, &measured->kernel))
            g_hash_table_insert(held->cases, (km_id *)&measured->kernel,
                                g_array_new(false, false, sizeof(km_timed_case)));
        km_timed_case timed = {verdict, payload_of(rows, verdict)};
        g_array_append_val(g_hash_table_lookup(held->cases, &measured->kernel), timed);
    }
    held->room = held->most - MIN(held->most, g_hash_table_size(held->cases));
    return km_dataset_scan(dataset, &km_kernels, NULL, take_kernel, held, error);
}

static bool write_page(FILE *stream, void *report, G_GNUC_UNUSED GError **error) {
    g_autoptr(GString) page = km_page_render(report);
    (void)fwrite(page->str, 1, page->len, stream);
    return true;
}

void km_report_boards(const json_t *boards, FILE *stream) {
    write_page(stream, &(km_page){.title = "Leaderboard", .boards = boards}, NULL);
}

static json_t *find_boards(const km_report_request *request, GError **error) {
    g_autoptr(km_board) board = km_board_open(request->board, error);
    g_autoptr(GString) faults = g_string_new(NULL);
    km_board_query query = {(char *[]){(char *)request->dataset, NULL}, NULL, request->progress};
    json_t *boards = board ? km_board_survey(board, &query, faults, error) : NULL;
    if (faults->len)
        km_progress_note(request->progress, "%s", faults->str);
    return boards;
}

bool km_report_write(const km_report_request *request, GError **error) {
    g_autoptr(km_dataset) dataset = km_dataset_open(request->dataset, error);
    if (!dataset || (request->page && !km_dataset_check_output(dataset, request->page, error)))
        return false;
    km_question question = km_question_default();
    g_autoptr(km_evidence) evidence = km_evidence_load(dataset, &question, error);
    g_autoptr(km_ranking) ranking = evidence ? km_ranking_read(dataset, NULL, error) : NULL;
    g_autoptr(json_t) summary = ranking ? km_summarize(dataset, NULL, false, error) : NULL;
    g_autoptr(json_t) boards = summary ? find_boards(request, error) : NULL;
    g_autoptr(GArray) platforms =
        boards ? describe_platforms(request, dataset, evidence, ranking, boards, error) : NULL;
    g_auto(shelf) held = {.rows = km_batch_new(),
                          .origins = g_hash_table_new_full(km_id_hash, km_id_equal, NULL,
                                                           (GDestroyNotify)g_ptr_array_unref),
                          .cases = g_hash_table_new_full(km_id_hash, km_id_equal, NULL,
                                                         (GDestroyNotify)g_array_unref),
                          .most = request->most_kernels,
                          .pages = g_array_new(false, false, sizeof(km_kernel_page))};
    g_autoptr(json_t) analyses = platforms ? km_stored_node_standings(dataset, error) : NULL;
    if (!analyses || !fill_shelf(&held, dataset, evidence->rows, ranking, error))
        return false;
    g_autofree char *title = g_filename_display_basename(request->dataset);
    km_page report = {
        title,
        boards,
        summary,
        (const km_page_platform *)platforms->data,
        platforms->len,
        {evidence->rows, (const km_kernel_page *)held.pages->data, held.pages->len, held.left_out},
        analyses};
    return request->page ? km_file_write(request->page, write_page, &report, error)
                         : write_page(request->stream, &report, error);
}
