#include "api/report.h"

#include "api/evaluate.h"
#include "eval/record.h"
#include "formats/files.h"
#include "formats/hardware.h"
#include "formats/summary.h"
#include "reports/page.h"

#include <string.h>

static void clear_platform(void *item) {
    km_page_platform *platform = item;
    g_ptr_array_unref(platform->wins.devices);
    g_array_unref(platform->wins.cases);
    json_decref(platform->evaluations);
    g_free(platform->unscored);
}

static double payload_of(const km_batch *rows, const km_verdict *verdict) {
    const km_case *measured = km_batch_find(rows, &km_cases, verdict->case_id);
    km_input key = {.case_id = verdict->case_id, .machine = verdict->machine};
    const km_input *input = km_batch_find(rows, &km_inputs, km_row_key(&km_inputs, &key));
    int64_t bytes = input ? input->transfer_bytes : measured ? measured->payload_bytes : KM_MISSING;
    return bytes == KM_MISSING ? NAN : (double)bytes;
}

static int smaller_device_first(const void *first, const void *second) {
    return -km_larger_device_first(first, second);
}

static km_wins find_wins(const km_batch *rows, const km_ranking *ranking, km_id machine) {
    km_wins wins = {g_ptr_array_new(), g_array_new(false, false, sizeof(km_win))};
    for (size_t i = 0; i < km_batch_count(rows, &km_devices); i++) {
        const km_device *device = km_batch_row(rows, &km_devices, i);
        if (km_id_same(device->machine, machine))
            g_ptr_array_add(wins.devices, (void *)device);
    }
    g_ptr_array_sort(wins.devices, smaller_device_first);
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

static bool is_repeat(const json_t *a, const json_t *b) {
    return json_equal(json_object_get(a, "setup"), json_object_get(b, "setup")) &&
           json_equal(json_object_get(a, "model"), json_object_get(b, "model"));
}

/* The latest of each model under each setup, in the order of the first. */
static json_t *current_evaluations(const km_batch *stored, const km_platform *platform) {
    json_t *list = json_array();
    for (size_t i = 0; i < km_batch_count(stored, &km_evaluations); i++) {
        const km_evaluation *row = km_batch_row(stored, &km_evaluations, i);
        g_autoptr(json_t) scores = json_loads(row->scores, 0, NULL);
        if (!scores || !km_record_is_current(scores, platform))
            continue;
        size_t place = 0;
        while (place < json_array_size(list) && !is_repeat(json_array_get(list, place), scores))
            place++;
        json_array_remove(list, place);
        json_array_insert(list, place, scores);
    }
    return list;
}

/* Data that cannot be scored still gets its report, with the reason. */
static void evaluate(km_page_platform *platform, const char *path, const km_progress *progress) {
    km_id_hex machine = km_hex(platform->machine->id);
    km_evaluate_request request = km_evaluate_defaults(path, progress);
    request.platform = machine.text;
    g_autoptr(GError) error = NULL;
    json_decref(platform->evaluations);
    platform->evaluations = km_evaluate_dataset(&request, &error);
    if (error) {
        platform->unscored = g_strdup(error->message);
        km_progress_note(progress, "%s", error->message);
    }
}

static bool write_page(FILE *stream, void *report, GError **error) {
    (void)error;
    g_autoptr(GString) page = km_page_render(report);
    (void)fwrite(page->str, 1, page->len, stream);
    return true;
}

bool km_report_write(const char *dataset_path, const char *page_path, FILE *stream,
                     const km_progress *progress, GError **error) {
    g_autoptr(km_dataset) dataset = km_dataset_open(dataset_path, error);
    if (!dataset || (page_path && !km_dataset_check_output(dataset, page_path, error)))
        return false;
    km_question question = km_question_default();
    g_autoptr(km_evidence) evidence = km_evidence_load(dataset, &question, error);
    g_autoptr(km_ranking) ranking = evidence ? km_ranking_read(dataset, NULL, error) : NULL;
    g_autoptr(json_t) summary = ranking ? km_summarize(dataset, NULL, false, error) : NULL;
    g_autoptr(km_batch) stored = km_batch_new();
    if (!summary || !km_dataset_load(dataset, &km_evaluations, "scores", stored, error))
        return false;

    g_autoptr(GArray) platforms = g_array_new(false, false, sizeof(km_page_platform));
    g_array_set_clear_func(platforms, clear_platform);
    for (size_t i = 0; i < evidence->platform_count; i++) {
        const km_platform *measured = &evidence->platforms[i];
        km_page_platform platform = {
            .machine = measured->machine,
            .name = measured->name,
            .wins = find_wins(evidence->rows, ranking, measured->machine->id),
            .evaluations = current_evaluations(stored, measured),
        };
        if (json_array_size(platform.evaluations) == 0)
            evaluate(&platform, dataset_path, progress);
        g_array_append_val(platforms, platform);
    }
    g_autofree char *title = g_filename_display_basename(dataset_path);
    km_page report = {title, summary, (const km_page_platform *)platforms->data, platforms->len};
    return page_path ? km_file_write(page_path, write_page, &report, error)
                     : write_page(stream, &report, error);
}
