/* Small datasets whose tasks and scores can be worked out by hand. */
#include "base/system.h"
#include "eval/evidence.h"
#include "eval/scores/metrics.h"
#include "formats/writer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

typedef struct {
    char *folder, *path;
    GArray *measurements;
    km_batch *rows;
    const char *machine; /* the one that is measured on next */
    km_question question;
    km_evidence *evidence;
    km_task *task;
    GError *error;
} bench;

static int set_up(void **state) {
    bench *b = *state = g_new0(bench, 1);
    b->folder = g_dir_make_tmp(NULL, NULL);
    b->path = g_build_filename(b->folder, "data.h5", NULL);
    b->measurements = g_array_new(false, false, sizeof(km_measurement));
    b->rows = km_batch_new();
    b->machine = "first";
    b->question = km_question_default();
    return 0;
}

static void forget_task(bench *b) {
    g_clear_pointer(&b->task, km_task_free);
    g_clear_pointer(&b->evidence, km_evidence_free);
    g_clear_error(&b->error);
}

static int tear_down(void **state) {
    bench *b = *state;
    forget_task(b);
    km_remove_tree(b->folder);
    g_free(b->folder);
    g_free(b->path);
    g_array_unref(b->measurements);
    km_batch_free(b->rows);
    g_free(b);
    return 0;
}

/* Each call is a new run. The row may be changed until the next call. */
static km_measurement *measure(bench *b, const char *name, const char *device_name, int64_t local,
                               double time_s) {
    km_machine machine = {.id = km_id_of(b->machine, NULL), .name = b->machine};
    km_device device = {.id = km_id_of(b->machine, device_name, NULL),
                        .machine = machine.id,
                        .name = device_name,
                        .compute_units = device_name[0]};
    km_choice choice = {.device = device.id, .local_x = local, .local_y = 1, .local_z = 1};
    choice.id = km_choice_id(&choice);
    km_case input = {
        .id = km_id_of(name, NULL), .kernel = km_id_of("kernel", name, NULL), .transfer_bytes = 9};
    km_batch_add(b->rows, &km_machines, &machine);
    km_batch_add(b->rows, &km_devices, &device);
    km_batch_add(b->rows, &km_choices, &choice);
    km_batch_add(b->rows, &km_cases, &input);
    km_measurement row;
    km_row_clear(&km_measurements, &row);
    row.case_id = input.id;
    row.choice = choice.id;
    row.run = km_id_of_bytes(&b->measurements->len, sizeof b->measurements->len);
    g_autofree char *started = g_strdup_printf("%04u", b->measurements->len);
    km_batch_add(b->rows, &km_runs, &(km_run){.id = row.run, .started = started});
    row.outcome = KM_OK;
    row.time_s = time_s;
    g_array_append_val(b->measurements, row);
    return &g_array_index(b->measurements, km_measurement, b->measurements->len - 1);
}

static void spread(km_measurement *row, double margin) {
    row->time_low_s = row->time_s - margin;
    row->time_high_s = row->time_s + margin;
}

static void time_out(km_measurement *row) {
    row->outcome = KM_TIMEOUT;
    row->time_low_s = row->time_s;
    row->time_s = NAN;
}

static void choose_objective(bench *b, const char *name) {
    const km_objective *const *objective = km_objectives;
    while (strcmp((*objective)->name, name) != 0)
        objective++;
    b->question.objective = *objective;
}

static const km_task *view(bench *b, size_t platform) {
    forget_task(b);
    g_autoptr(km_writer) writer = km_writer_open(b->path, NULL);
    km_writer_add_batch(writer, b->rows);
    for (guint i = 0; i < b->measurements->len; i++)
        km_writer_add(writer, &km_measurements, &g_array_index(b->measurements, km_measurement, i));
    assert_true(km_writer_finish(writer, NULL));
    g_autoptr(km_dataset) dataset = km_dataset_open(b->path, NULL);
    b->evidence = km_evidence_load(dataset, &b->question, NULL);
    b->task = km_task_new(b->evidence, &b->evidence->platforms[platform], &b->error);
    return b->task;
}

static void assert_near(double value, double expected) {
    if (!(fabs(value - expected) < 1e-12))
        fail_msg("%.15g is not %.15g", value, expected);
}

static double cost(const km_task *task, size_t sample, size_t choice) {
    return km_task_row(task, sample)[choice].cost.value;
}

static void any_tied_choice_is_right(void **state) {
    bench *b = *state;
    spread(measure(b, "tie", "a", 1, 10), 1);
    spread(measure(b, "tie", "b", 1, 11), 1);
    spread(measure(b, "tie", "c", 1, 12.5), 1); /* overlaps b, but not the best */
    spread(measure(b, "clear", "a", 1, 8), 1);
    spread(measure(b, "clear", "b", 1, 2), 1);
    spread(measure(b, "clear", "c", 1, 4), 0.5);
    const km_task *task = view(b, 0);
    size_t fixed_choice;
    g_autofree size_t *fixed = km_picks_best_fixed(task, &fixed_choice);
    assert_int_equal(fixed_choice, 1);

    km_scores scores = km_score(task, (const size_t[]){1, 0}, fixed);
    assert_int_equal(scores.correct, 1);
    assert_int_equal(scores.decided, 1);
    assert_int_equal(scores.decided_correct, 0);
    assert_near(scores.regret, sqrt(1.1 * 4) - 1);
    assert_near(scores.mean_speedup, (1 + 0.25) / 2);
    assert_near(scores.geometric_speedup, 0.5);
    assert_false(km_task_is_right(task, 0, 2));
}

static void a_timeout_is_a_lower_bound(void **state) {
    bench *b = *state;
    measure(b, "lost", "a", 1, 1);
    time_out(measure(b, "lost", "b", 1, 4));
    time_out(measure(b, "unknown", "a", 1, 1));
    measure(b, "unknown", "b", 1, 3);
    time_out(measure(b, "both", "a", 1, 1));
    time_out(measure(b, "both", "b", 1, 2));
    const km_task *task = view(b, 0);
    assert_int_equal(task->left_out, 1);
    assert_int_equal(task->samples[1].best, 1);
    const size_t timeouts[] = {1, 0};
    km_scores scores = km_score(task, timeouts, timeouts);
    assert_int_equal(scores.correct, 1);
    assert_int_equal(scores.timeouts, 2);
    assert_near(scores.regret, sqrt(4 * 1) - 1);
}

static void illegal_choices_are_masked(void **state) {
    bench *b = *state;
    measure(b, "two", "a", 1, 0.5)->outcome = KM_WRONG_OUTPUT;
    measure(b, "two", "b", 1, 3);
    measure(b, "two", "c", 1, 2);
    measure(b, "one", "a", 1, 1);
    measure(b, "one", "b", 1, 1)->outcome = KM_CRASHED;
    const km_task *task = view(b, 0);
    assert_int_equal(task->sample_count, 1);
    assert_int_equal(task->left_out, 1);
    assert_int_equal(task->samples[0].best, 2);
    assert_int_equal(km_task_pick(task, 0, (const double[]){9, 5, 1}), 1);
}

static void work_groups_are_an_input_only_when_fixed(void **state) {
    bench *b = *state;
    measure(b, "case", "a", 64, 1);
    measure(b, "case", "a", 8, 5);
    measure(b, "case", "b", 64, 3);
    measure(b, "case", "b", 8, 2);
    const km_task *task = view(b, 0);
    assert_near(cost(task, 0, 0), 1);
    assert_near(cost(task, 0, 1), 2);
    assert_true(isnan(task->samples[0].sizes[KM_SIZE_WORK_GROUP]));

    b->question.work_group = 8;
    task = view(b, 0);
    assert_int_equal(task->samples[0].best, 1);
    assert_near(task->samples[0].sizes[KM_SIZE_WORK_GROUP], 8);

    b->question.work_group = KM_MISSING;
    b->question.axis = km_axes[1];
    task = view(b, 0);
    assert_string_equal(task->device, "b");
    assert_string_equal(task->choice_names[task->samples[0].best], "8");
    assert_true(isnan(task->samples[0].sizes[KM_SIZE_WORK_GROUP]));
    b->question.device = "A";
    task = view(b, 0);
    assert_string_equal(task->choice_names[task->samples[0].best], "64");
    b->question.device = "cpu";
    assert_null(view(b, 0));
    assert_non_null(strstr(b->error->message, "more than one"));
}

static void platforms_are_not_mixed(void **state) {
    bench *b = *state;
    measure(b, "case", "a", 1, 1);
    measure(b, "case", "b", 1, 2);
    b->machine = "second";
    measure(b, "case", "a", 1, 0.1);
    assert_near(cost(view(b, 0), 0, 0), 1);
    assert_null(view(b, 1));
}

static void a_later_run_replaces_an_earlier_one(void **state) {
    bench *b = *state;
    measure(b, "case", "a", 1, 1)->energy_j = 7;
    measure(b, "case", "b", 1, 2)->energy_j = 8;
    view(b, 0);
    km_id before = b->evidence->platforms[0].state;
    measure(b, "case", "a", 1, 3);
    assert_near(cost(view(b, 0), 0, 0), 3);
    km_id after = b->evidence->platforms[0].state;
    assert_false(km_id_same(before, after));
    choose_objective(b, "energy");
    assert_near(cost(view(b, 0), 0, 0), 7);
    assert_true(km_id_same(after, b->evidence->platforms[0].state));
}

static void each_objective_has_its_own_cost(void **state) {
    bench *b = *state;
    km_measurement *row = measure(b, "case", "a", 1, 2);
    row->kernel_time_s = 1.5, row->energy_j = 10, row->peak_power_w = 30, row->memory_bytes = 64;
    measure(b, "case", "c", 1, 1); /* nothing but its time was measured */
    const char *const names[] = {"kernel-time", "energy", "edp", "peak-power", "memory"};
    const double expected[] = {1.5, 10, 20, 30, 64};
    row = measure(b, "case", "b", 1, 1);
    row->kernel_time_s = 1, row->energy_j = 1, row->peak_power_w = 1, row->memory_bytes = 1;
    b->machine = "second";
    measure(b, "case", "a", 1, 1);
    measure(b, "case", "b", 1, 2);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        choose_objective(b, names[i]);
        assert_near(cost(view(b, 0), 0, 0), expected[i]);
        assert_int_equal(b->task->choice_count, 2);
        assert_null(view(b, 1));
        assert_non_null(strstr(b->error->message, names[i]));
    }
}

static void a_late_choice_loses_but_stays_legal(void **state) {
    bench *b = *state;
    measure(b, "case", "a", 1, 4)->energy_j = 1;
    measure(b, "case", "b", 1, 1)->energy_j = 5;
    measure(b, "case", "c", 1, 0.5)->energy_j = 6;
    measure(b, "all late", "a", 1, 8)->energy_j = 1;
    measure(b, "all late", "b", 1, 4)->energy_j = 9;
    time_out(measure(b, "all late", "c", 1, 20));
    choose_objective(b, "energy");
    b->question.deadline_s = 2;
    const km_task *task = view(b, 0);
    assert_int_equal(task->samples[0].best, 1);
    assert_near(cost(task, 0, 0), 6 * 2);
    assert_int_equal(task->samples[1].best, 1);
    assert_near(cost(task, 1, 2) / cost(task, 1, 1), 5);
}

static void launches_share_the_transfers(void **state) {
    bench *b = *state;
    measure(b, "case", "a", 1, 3)->transfer_bytes = 0;
    km_measurement *row = measure(b, "case", "b", 1, 9);
    row->upload_s = 5, row->download_s = 3, row->transfer_bytes = 100;
    b->machine = "second";
    measure(b, "case", "a", 1, 1);
    assert_int_equal(view(b, 0)->samples[0].best, 0);
    b->question.launches = 8;
    assert_near(cost(view(b, 0), 0, 0), 3);
    assert_near(cost(b->task, 0, 1), 1 + 8.0 / 8);
    assert_null(view(b, 1));
    assert_non_null(strstr(b->error->message, "--launches"));
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(any_tied_choice_is_right),        TEST(a_timeout_is_a_lower_bound),
        TEST(illegal_choices_are_masked),      TEST(work_groups_are_an_input_only_when_fixed),
        TEST(platforms_are_not_mixed),         TEST(a_later_run_replaces_an_earlier_one),
        TEST(each_objective_has_its_own_cost), TEST(a_late_choice_loses_but_stays_legal),
        TEST(launches_share_the_transfers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
