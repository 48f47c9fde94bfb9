/* Makes a platform's task from the evidence: picks its choices, and fills its cost matrix. */
#include "eval/evidence.h"

#include "eval/examples.h"
#include "formats/hardware.h"
#include "formats/program/program.h"

#include <string.h>

static const size_t no_column = SIZE_MAX;

typedef struct {
    const km_evidence *evidence;
    const km_question *question;
    const km_platform *platform;
    size_t *column_of; /* for each row of `choices` */
    km_task *task;
    GArray *samples, *cells;
} view;

static const km_observation *observation_at(const km_platform *platform, guint index) {
    return &g_array_index(platform->observations, km_observation, index);
}

static bool is_finished(km_cost cost) {
    return isfinite(cost.high);
}

static bool has_objective(const km_platform *platform) {
    bool ran = false;
    for (guint i = 0; i < platform->observations->len; i++) {
        const km_observation *observation = observation_at(platform, i);
        if (is_finished(observation->cost))
            return true;
        ran |= observation->seen == KM_SEEN_NOTHING;
    }
    return !ran;
}

/* The task's rows of `choices` that have a cost somewhere. */
static GArray *list_options(const view *making) {
    g_autofree bool *listed = g_new0(bool, km_batch_count(making->evidence->rows, &km_choices));
    GArray *options = g_array_new(false, false, sizeof(uint32_t));
    for (guint i = 0; i < making->platform->observations->len; i++) {
        const km_observation *observation = observation_at(making->platform, i);
        if (isnan(observation->cost.value) || listed[observation->choice_index])
            continue;
        listed[observation->choice_index] = true;
        km_option option = km_evidence_option(making->evidence, observation->choice_index);
        int64_t wanted = making->question->work_group;
        const km_axis *axis = making->question->axis;
        if (axis->whole_programs == km_device_runs_programs(option.device) &&
            axis->offers(&option) && (!axis->suits || axis->suits(&option, making->question)) &&
            (wanted == KM_MISSING || wanted == km_choice_items(option.choice)))
            g_array_append_val(options, observation->choice_index);
    }
    return options;
}

static km_option option_at(const view *making, const GArray *options, guint index) {
    return km_evidence_option(making->evidence, g_array_index(options, uint32_t, index));
}

static bool is_called(const km_device *device, const char *wanted, bool exactly) {
    if (exactly)
        return strcmp(device->name, wanted) == 0;
    g_autofree char *name = g_utf8_casefold(device->name, -1), *part = g_utf8_casefold(wanted, -1);
    return strstr(name, part) || strcmp(km_device_type_names[device->type], part) == 0;
}

static const km_device *find_named(const GPtrArray *devices, const char *wanted, GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    const km_device *found = NULL;
    size_t matches = 0;
    for (guint i = 0; i < devices->len; i++) {
        const km_device *device = devices->pdata[i];
        if (is_called(device, wanted, true))
            return device;
        if (is_called(device, wanted, false)) {
            found = device;
            matches++;
        }
        g_string_append_printf(names, "%s'%s'", i ? ", " : "", device->name);
    }
    if (matches == 1)
        return found;
    km_fail(error, "'%s' names %s of the measured devices: %s", wanted,
            matches ? "more than one" : "none", names->str);
    return NULL;
}

static bool keep_one_device(view *making, GArray *options, GError **error) {
    g_autoptr(GPtrArray) devices = g_ptr_array_new();
    for (guint i = 0; i < options->len; i++)
        if (!g_ptr_array_find(devices, option_at(making, options, i).device, NULL))
            g_ptr_array_add(devices, (void *)option_at(making, options, i).device);
    g_ptr_array_sort(devices, km_larger_device_first);
    const char *wanted = making->question->device;
    const km_device *device = wanted ? find_named(devices, wanted, error) : devices->pdata[0];
    if (!device)
        return false;
    for (guint i = options->len; i-- > 0;)
        if (option_at(making, options, i).device != device)
            g_array_remove_index_fast(options, i);
    making->task->device = device->name;
    return true;
}

static int compare_options(const void *first, const void *second, void *data) {
    const view *making = data;
    km_option a = km_evidence_option(making->evidence, *(const uint32_t *)first);
    km_option b = km_evidence_option(making->evidence, *(const uint32_t *)second);
    return making->question->axis->compare(&a, &b);
}

/* Keeps, of sorted options, the choices that worked on over half as many cases as the commonest. */
static void keep_common(view *making, GArray *options) {
    g_autofree size_t *cases = g_new0(size_t, km_batch_count(making->evidence->rows, &km_choices));
    for (guint i = 0; i < making->platform->observations->len; i++) {
        const km_observation *observation = observation_at(making->platform, i);
        cases[observation->choice_index] += isnan(observation->cost.value) ? 0 : 1;
    }
    uint32_t *rows = (void *)options->data;
    size_t most = 0;
    for (guint first = 0, end = 0; first < options->len; first = end) {
        size_t sum = 0;
        while (end < options->len && compare_options(&rows[first], &rows[end], making) == 0)
            sum += cases[rows[end++]];
        for (guint i = first; i < end; i++)
            cases[rows[i]] = sum;
        most = MAX(most, sum);
    }
    guint kept = 0;
    for (guint i = 0; i < options->len; i++)
        if (2 * cases[rows[i]] > most)
            rows[kept++] = rows[i];
    g_array_set_size(options, kept);
}

static km_task_choice describe_option(const km_option *option) {
    const km_choice *choice = option->choice;
    return (km_task_choice){
        .device = option->device,
        .local = {choice->local_x, choice->local_y, choice->local_z},
        .work_group = km_choice_items(choice),
        .threads = choice->threads,
        .settings = choice->settings,
        .variant = option->variant,
    };
}

static void keep_shared(km_task_choice *shared, km_task_choice other) {
    bool same_shape = memcmp(shared->local, other.local, sizeof other.local) == 0;
    for (size_t side = 0; side < G_N_ELEMENTS(other.local) && !same_shape; side++)
        shared->local[side] = KM_MISSING;
    shared->device = shared->device == other.device ? other.device : NULL;
    shared->work_group = shared->work_group == other.work_group ? other.work_group : KM_MISSING;
    shared->threads = shared->threads == other.threads ? other.threads : KM_MISSING;
    shared->settings = g_strcmp0(shared->settings, other.settings) == 0 ? other.settings : NULL;
    shared->variant = g_strcmp0(shared->variant, other.variant) == 0 ? other.variant : NULL;
}

static bool make_columns(view *making, GError **error) {
    g_autoptr(GArray) options = list_options(making);
    if (!options->len && making->question->work_group != KM_MISSING)
        return km_fail(error, "nothing was measured at that work-group size");
    if (!options->len)
        return km_fail(error, "no case has been measured successfully for the %s task",
                       making->question->axis->name);
    if (making->question->axis->one_device && !keep_one_device(making, options, error))
        return false;
    g_array_sort_with_data(options, compare_options, making);
    if (making->question->axis->only_common)
        keep_common(making, options);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    const uint32_t *rows = (void *)options->data;
    km_task *task = making->task;
    task->choices = g_new(km_task_choice, options->len);
    for (guint i = 0; i < options->len; i++) {
        km_option option = option_at(making, options, i);
        if (i == 0 || compare_options(&rows[i - 1], &rows[i], making) != 0) {
            g_autofree char *name = making->question->axis->label(&option);
            g_strv_builder_add(names, name);
            task->choices[task->choice_count++] = describe_option(&option);
        }
        keep_shared(&task->choices[task->choice_count - 1], describe_option(&option));
        making->column_of[rows[i]] = task->choice_count - 1;
    }
    task->choice_names = g_strv_builder_end(names);
    return true;
}

/* Any finished run is preferred to a timeout, whose cost is not known. */
static bool is_better(km_cost cost, km_cost other) {
    if (isnan(cost.value) || isnan(other.value))
        return !isnan(cost.value);
    return is_finished(cost) == is_finished(other) ? cost.value < other.value : is_finished(cost);
}

/* A choice that misses the deadline loses to all that meet it: it is charged the case's highest
 * energy, or 1 J if none is on time, times its lateness. */
static void fill_row(const view *making, const km_observation *observations, size_t count,
                     int64_t work_group, km_cell *row) {
    double highest = NAN;
    for (size_t i = 0; i < count; i++)
        if (observations[i].seen == KM_SEEN_COST &&
            making->column_of[observations[i].choice_index] != no_column)
            highest = fmax(highest, observations[i].cost.value);
    for (size_t c = 0; c < making->task->choice_count; c++)
        row[c] = (km_cell){.cost = km_cost_of(NAN, NAN, NAN)};
    for (size_t i = 0; i < count; i++) {
        size_t column = making->column_of[observations[i].choice_index];
        const km_choice *choice =
            km_batch_row(making->evidence->rows, &km_choices, observations[i].choice_index);
        if (column == no_column ||
            (work_group != KM_MISSING && work_group != km_choice_items(choice)))
            continue;
        km_cost cost = observations[i].cost;
        if (observations[i].seen == KM_SEEN_LATE && !isnan(highest))
            cost = km_cost_scaled(cost, highest);
        if (is_better(cost, row[column].cost))
            row[column] = (km_cell){cost, choice->id};
    }
}

static bool find_best(const km_cell *row, size_t choice_count, size_t *best) {
    size_t legal = 0;
    *best = 0;
    for (size_t c = 0; c < choice_count; c++) {
        legal += km_cell_is_legal(&row[c]);
        *best = is_better(row[c].cost, row[*best].cost) ? c : *best;
    }
    return legal >= 2 && is_finished(row[*best].cost);
}

static double known(int64_t value) {
    return value == KM_MISSING ? NAN : (double)value;
}

km_sample km_sample_of(const km_evidence *evidence, const km_case *input, int64_t transfer_bytes,
                       int64_t work_group) {
    return (km_sample){
        .case_id = input->id,
        .kernel = input->kernel,
        .build = input->build,
        .name = input->name,
        .sizes = {[KM_SIZE_TRANSFER] = known(transfer_bytes),
                  [KM_SIZE_WORK_GROUP] = known(work_group),
                  [KM_SIZE_PAYLOAD] = known(input->payload_bytes),
                  [KM_SIZE_WORK_ITEMS] = known(input->work_items)},
        .groups = km_grouping_find(evidence->grouping, input->kernel),
    };
}

static void add_case(view *making, const km_observation *observations, size_t count, km_cell *row) {
    const km_batch *rows = making->evidence->rows;
    const km_case *measured = km_batch_row(rows, &km_cases, observations->case_index);
    km_input own = {measured->id, making->platform->machine->id, measured->transfer_bytes,
                    KM_MISSING};
    const km_input *stored = km_batch_find(rows, &km_inputs, km_row_key(&km_inputs, &own));
    const km_input *input = stored ? stored : &own;
    int64_t work_group = making->question->work_group;
    if (work_group == KM_MISSING && !making->question->axis->one_device)
        work_group = input->work_group;

    km_sample sample = km_sample_of(making->evidence, measured, input->transfer_bytes, work_group);
    if (measured->source != KM_CASE_IMPORTED)
        making->task->published = KM_UNPUBLISHED;
    fill_row(making, observations, count, work_group, row);
    if (!find_best(row, making->task->choice_count, &sample.best)) {
        making->task->left_out++;
        return;
    }
    g_array_append_val(making->samples, sample);
    g_array_append_vals(making->cells, row, (guint)making->task->choice_count);
}

static void add_cases(view *making) {
    const km_platform *platform = making->platform;
    g_autofree km_cell *row = g_new(km_cell, making->task->choice_count);
    for (guint first = 0, end = 0; first < platform->observations->len; first = end) {
        uint32_t case_index = observation_at(platform, first)->case_index;
        while (end < platform->observations->len &&
               observation_at(platform, end)->case_index == case_index)
            end++;
        add_case(making, observation_at(platform, first), end - first, row);
    }
}

static km_task *task_of_measurements(const km_evidence *evidence, const km_platform *platform,
                                     GError **error) {
    const km_question *question = &evidence->question;
    if (!has_objective(platform)) {
        km_fail(error, "the measurements lack what the objective '%s' needs: %s",
                question->objective->name, question->objective->lacking);
        return NULL;
    }
    size_t option_count = km_batch_count(evidence->rows, &km_choices);
    g_autofree size_t *column_of = g_new(size_t, option_count);
    for (size_t i = 0; i < option_count; i++)
        column_of[i] = no_column;
    g_autoptr(km_task) task = g_new0(km_task, 1);
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(km_sample));
    g_autoptr(GArray) cells = g_array_new(false, false, sizeof(km_cell));
    view making = {evidence, question, platform, column_of, task, samples, cells};
    if (!make_columns(&making, error))
        return NULL;
    if (question->objective == km_objectives[0] && question->work_group == KM_MISSING)
        task->published = question->axis->published;
    const char *baseline = question->axis->baseline ? question->axis->baseline(question) : NULL;
    if (baseline && g_strv_contains((const char **)task->choice_names, baseline))
        task->baseline = baseline;
    task->replayed = km_question_is_replayed(question);
    add_cases(&making);
    task->samples = g_array_steal(samples, &task->sample_count);
    task->cells = g_array_steal(cells, NULL);
    if (!task->sample_count) {
        km_fail(error, "none of the %zu measured cases has two choices of %s to compare",
                task->left_out, question->axis->name);
        return NULL;
    }
    return g_steal_pointer(&task);
}

/* A task that offers no decision is mostly the default one, on data that was made for another. */
static char *name_other_tasks(km_evidence evidence, const km_platform *platform) {
    GString *names = g_string_new(NULL);
    const km_question asked = evidence.question;
    bool is_plain = !asked.device && asked.work_group == KM_MISSING && !asked.axis->annotation;
    for (const km_axis *const *axis = km_axes; is_plain && *axis; axis++) {
        if (*axis == asked.axis || (*axis)->labels_nodes || (*axis)->annotation)
            continue;
        evidence.question.axis = *axis;
        g_autoptr(km_task) task = task_of_measurements(&evidence, platform, NULL);
        if (task)
            g_string_append_printf(names, "%s%s", names->len ? " or " : "; try --task ",
                                   (*axis)->name);
    }
    return g_string_free(names, false);
}

km_task *km_task_new(const km_evidence *evidence, const km_platform *platform, GError **error) {
    if (platform->examples)
        return km_task_of_examples(evidence, platform, error);
    g_autoptr(GError) why = NULL;
    km_task *task = task_of_measurements(evidence, platform, &why);
    if (!task && error) {
        g_autofree char *others = name_other_tasks(*evidence, platform);
        km_fail(error, "%s%s", why->message, others);
    }
    return task;
}
