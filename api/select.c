#include "api/select.h"

#include "api/inputs.h"
#include "formats/views/selection.h"
#include "labeler/devices.h"
#include "labeler/plan/plan.h"

#include <string.h>

/* Each model sits on the committee several times, trained on other kernels each time. */
enum { SEATS = 3, FEWEST_KERNELS = 8, ROUNDS = 5 };
enum { FOLD_ASKED, FOLD_TAUGHT };

static const km_case *case_at(const km_evidence *evidence, size_t index) {
    return km_batch_row(evidence->rows, &km_cases, index);
}

static int compare_samples(const void *a, const void *b) {
    return memcmp(&((const km_sample *)a)->kernel, &((const km_sample *)b)->kernel, sizeof(km_id));
}

/* The samples of the kernels that the platform has not tried, by kernel. */
static GArray *unlabelled(const km_evidence *evidence, const km_platform *platform,
                          guint *tried_count) {
    g_autoptr(GHashTable) tried = g_hash_table_new(km_id_hash, km_id_equal);
    for (guint i = 0; platform && i < platform->observations->len; i++) {
        size_t index = g_array_index(platform->observations, km_observation, i).case_index;
        g_hash_table_add(tried, (km_id *)&case_at(evidence, index)->kernel);
    }
    *tried_count = g_hash_table_size(tried);
    GArray *samples = g_array_new(false, false, sizeof(km_sample));
    for (size_t i = 0; i < km_batch_count(evidence->rows, &km_cases); i++) {
        const km_case *input = case_at(evidence, i);
        if (input->source == KM_CASE_IMPORTED || g_hash_table_contains(tried, &input->kernel))
            continue;
        km_sample sample =
            km_sample_of(evidence, input, input->transfer_bytes, evidence->question.work_group);
        g_array_append_val(samples, sample);
    }
    g_array_sort(samples, compare_samples);
    return samples;
}

/* They may take any choice, and their costs are never read. */
static void append_samples(km_task *task, const GArray *samples) {
    size_t before = task->sample_count, choices = task->choice_count;
    task->sample_count += samples->len;
    task->samples = g_renew(km_sample, task->samples, task->sample_count);
    task->cells = g_renew(km_cell, task->cells, task->sample_count * choices);
    memcpy(task->samples + before, samples->data, samples->len * sizeof(km_sample));
    for (size_t i = before * choices; i < task->sample_count * choices; i++)
        task->cells[i] = (km_cell){.cost = km_cost_of(1, 1, 1)};
}

/* The labelled programs are dealt to the seats, and each seat does without its own. */
static km_split seat_split(const km_task *task, size_t labelled, size_t seat, uint32_t seed) {
    static const km_split_method method = {.name = "committee"};
    size_t *folds = g_new0(size_t, task->sample_count);
    for (size_t i = 0; i < labelled; i++)
        folds[i] = task->samples[i].groups.program;
    bool one_program = km_deal_groups(folds, labelled, SEATS, seed) < 2;
    for (size_t i = 0; i < labelled; i++)
        folds[i] = folds[i] == seat && !one_program ? KM_NO_FOLD : FOLD_TAUGHT;
    return (km_split){.method = &method, .fold_count = FOLD_ASKED + 1, .folds = folds};
}

static void free_member(void *item) {
    g_free(((km_validation *)item)->picks);
    g_free(item);
}

static double share_differing(const GPtrArray *members, size_t sample) {
    double differing = 0;
    for (guint a = 0; a < members->len; a++)
        for (guint b = 0; b < members->len; b++)
            differing += ((km_validation *)members->pdata[a])->picks[sample] !=
                         ((km_validation *)members->pdata[b])->picks[sample];
    return differing / (members->len * (members->len - 1));
}

static bool vote(const km_evaluate_request *request, km_input_reader *reader, km_task *task,
                 const GArray *asked, double *disagreement, GError **error) {
    size_t labelled = task->sample_count;
    append_samples(task, asked);
    km_split splits[SEATS];
    for (size_t seat = 0; seat < SEATS; seat++)
        splits[seat] = seat_split(task, labelled, seat, request->seed);
    g_autoptr(GPtrArray) members = g_ptr_array_new_with_free_func(free_member);
    bool ok = true;
    for (const km_candidate *const *each = request->candidates; ok && *each; each++) {
        km_validation member = {.task = task, .candidate = *each, .seed = request->seed};
        member.inputs = km_inputs_read(reader, task, *each, error);
        ok = member.inputs;
        for (member.split = splits; member.split < splits + SEATS; member.split++)
            g_ptr_array_add(members, g_memdup2(&member, sizeof member));
    }
    ok =
        ok && km_validate_all((km_validation *const *)members->pdata, members->len,
                              &(km_fold_options){.progress = request->progress}, NULL, NULL, error);
    for (guint i = 0; ok && i < asked->len; i++)
        disagreement[i] = share_differing(members, labelled + i);
    for (size_t seat = 0; seat < SEATS; seat++)
        g_free(splits[seat].folds);
    return ok;
}

static int most_disputed_first(const void *first, const void *second) {
    double a = ((const km_dispute *)first)->disagreement;
    double b = ((const km_dispute *)second)->disagreement;
    return (a < b) - (a > b);
}

static GArray *by_kernel(const GArray *asked, const double *disagreement) {
    GArray *disputes = g_array_new(false, false, sizeof(km_dispute));
    const km_sample *samples = (const void *)asked->data;
    for (guint first = 0, end = 0; first < asked->len; first = end) {
        double sum = 0;
        while (end < asked->len && km_id_same(samples[end].kernel, samples[first].kernel))
            sum += disagreement[end++];
        g_array_append_vals(disputes, &(km_dispute){samples[first].kernel, sum / (end - first)}, 1);
    }
    g_array_sort(disputes, most_disputed_first);
    return disputes;
}

static GArray *select_for(const km_evaluate_request *request, bool labelling, GError **error) {
    if (!km_question_check(&request->question, error) ||
        !km_question_has_cases(&request->question, error))
        return NULL;
    g_autoptr(km_dataset) dataset = km_dataset_open(request->path, error);
    g_autoptr(km_evidence) evidence =
        dataset ? km_evidence_load(dataset, &request->question, error) : NULL;
    const km_platform *platform;
    if (!evidence || !km_platform_find(evidence, request->platform, &platform, error))
        return NULL;
    if (!platform && request->platform && !labelling) {
        km_fail(error, "there is no platform '%s'", request->platform);
        return NULL;
    }
    guint tried;
    g_autoptr(GArray) asked = unlabelled(evidence, platform, &tried);
    g_autofree double *disagreement = g_new(double, asked->len);
    for (guint i = 0; i < asked->len; i++)
        disagreement[i] = NAN;
    if (tried < FEWEST_KERNELS || !asked->len)
        return by_kernel(asked, disagreement);
    g_autoptr(km_task) task = km_task_new(evidence, platform, error);
    g_autoptr(km_writer) cache = labelling ? km_writer_open(request->path, NULL) : NULL;
    g_autoptr(km_input_reader) reader = km_input_reader_new(dataset, cache, request->progress);
    if (!task || !vote(request, reader, task, asked, disagreement, error) ||
        (cache && !km_writer_flush(cache, error)))
        return NULL;
    return by_kernel(asked, disagreement);
}

GArray *km_select_kernels(const km_evaluate_request *request, GError **error) {
    return select_for(request, false, error);
}

static bool label_round(const km_evaluate_request *request, km_label_options options,
                        GHashTable *allowed, size_t *count, km_label_summary *total,
                        GError **error) {
    g_autoptr(GArray) disputes = select_for(request, true, error);
    if (!disputes)
        return false;
    g_autoptr(GPtrArray) ids = g_ptr_array_new_null_terminated(0, g_free, true);
    for (guint i = 0; i < disputes->len && ids->len < *count; i++) {
        km_id kernel = g_array_index(disputes, km_dispute, i).kernel;
        if (g_hash_table_remove(allowed, &kernel))
            g_ptr_array_add(ids, g_strdup(km_hex(kernel).text));
    }
    *count = ids->len;
    options.kernels = (const char *const *)ids->pdata;
    km_label_summary own = {0};
    if (ids->len && !km_label_dataset(request->path, &options, &own, error))
        return false;
    km_label_summary_add(total, &own);
    return true;
}

bool km_label_actively(const km_evaluate_request *request, const km_label_options *options,
                       size_t count, km_label_summary *summary, GError **error) {
    *summary = (km_label_summary){0};
    g_autoptr(km_dataset) dataset = km_dataset_open(request->path, error);
    g_autoptr(GHashTable) allowed =
        dataset ? km_kernels_named(dataset, options->kernels, error) : NULL;
    g_clear_pointer(&dataset, km_dataset_close);
    g_autoptr(km_host) host = allowed ? km_host_discover(options->unconfined, NULL, error) : NULL;
    km_plan_options planning = km_label_planning(options);
    if (!host || !km_plan_dataset(request->path, &planning, error))
        return false;
    g_autofree char *machine = g_strdup(km_hex(host->machine->id).text);
    km_evaluate_request here = *request;
    here.platform = machine;
    size_t step = MAX((count + ROUNDS - 1) / ROUNDS, FEWEST_KERNELS);
    for (size_t taken = 1; count && taken; count -= taken) {
        taken = MIN(step, count);
        if (!label_round(&here, *options, allowed, &taken, summary, error))
            return false;
    }
    return true;
}
