/* The shortlist, and the choice among it, on made-up tables whose answers are known. */
#include "eval/agents/shortlist.h"
#include "eval/model.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { RISKY, STEADY, USUAL, COPY, HARMFUL, CHOICES };
enum { SAMPLES = 90, COUNTS = 16 };

typedef struct {
    km_sample samples[SAMPLES];
    km_cell cells[SAMPLES][CHOICES];
    double counts[SAMPLES][COUNTS];
    km_representation rows[SAMPLES];
    km_model_input inputs[SAMPLES];
    km_task task;
} table;

/* Of three kinds of program, RISKY is best for the first and bad for the others; STEADY helps the
 * first two, and harms the third a little. The code shows the kind only if it is `telling`. */
static table *new_table(bool telling, uint32_t seed) {
    static const double costs[][CHOICES] = {
        {0.6, 0.8, 1, 0.81, 1.1}, {1.5, 0.8, 1, 0.81, 1.1}, {1.5, 1.1, 1, 1.11, 1.1}};
    static char *names[] = {"risky", "steady", "usual", "copy", "harmful", NULL};
    table *made = g_new0(table, 1);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (size_t i = 0; i < SAMPLES; i++) {
        size_t kind = i % 3;
        double size = g_rand_double_range(random, 100, 10000);
        made->samples[i] = (km_sample){.groups = {i, i}, .best = kind};
        for (size_t c = 0; c < CHOICES; c++)
            made->cells[i][c].cost = km_cost_of(size * costs[kind][c], NAN, NAN);
        made->counts[i][0] = size;
        for (size_t c = 1; c < COUNTS; c++)
            made->counts[i][c] =
                size * (g_rand_double(random) + (telling && c % 2 ? 2. * (double)kind : 0)) / 9;
        made->rows[i].values = (km_reals){made->counts[i], COUNTS};
        made->inputs[i].code[0] = made->inputs[i].code[1] = &made->rows[i];
    }
    made->task = (km_task){.sample_count = SAMPLES,
                           .choice_count = CHOICES,
                           .samples = made->samples,
                           .cells = made->cells[0],
                           .choice_names = names,
                           .baseline = names[USUAL]};
    return made;
}

static void the_shortlist_has_only_what_adds_something(void **unused) {
    (void)unused;
    g_autofree table *made = new_table(true, 1);
    g_autofree float *gains = km_gains_over(&made->task, USUAL);
    g_autoptr(GArray) all = km_shortlist(gains, SAMPLES, CHOICES, CHOICES);
    g_autoptr(GArray) one = km_shortlist(gains, SAMPLES, CHOICES, 1);
    assert_int_equal(all->len, 2);
    assert_memory_equal(all->data, ((uint32_t[]){STEADY, RISKY}), 2 * sizeof(uint32_t));
    assert_int_equal(one->len, 1);
}

static void a_windfall_is_cut_off_and_a_loss_is_not(void **unused) {
    (void)unused;
    g_autofree table *made = new_table(true, 1);
    made->cells[0][RISKY].cost.value *= 1e-9;
    made->cells[0][COPY].cost.value = NAN;
    made->cells[0][HARMFUL].cost.value *= 100;
    g_autofree float *gains = km_gains_over(&made->task, USUAL);
    assert_true(gains[RISKY] == (float)G_LN2 && gains[COPY] == (float)-G_LN2 && gains[USUAL] == 0);
    assert_true(fabs(gains[HARMFUL] + log(110)) < 1e-5);
}

/* How often each choice is picked for each kind of new program, by a model that was saved. */
static void count_picks(const table *training, bool telling, size_t times[3][CHOICES]) {
    const km_model *model = km_model_find("coreset");
    g_autoptr(km_candidate) candidate = km_candidate_new(model, NULL, NULL);
    km_training given = {&training->task, training->inputs, 7, candidate->config, NULL};
    void *fitted = model->fit(&given, NULL);
    g_autoptr(GVariant) saved = g_variant_ref_sink(model->save(fitted));
    model->release(fitted);
    assert_null(model->load(saved, CHOICES - 1, NULL));
    fitted = model->load(saved, CHOICES, NULL);
    g_autofree table *tests = new_table(telling, 2);
    double scores[SAMPLES][CHOICES] = {0};
    assert_true(model->predict(fitted, tests->inputs, SAMPLES, scores[0], NULL));
    model->release(fitted);
    for (size_t i = 0; i < SAMPLES; i++)
        times[i % 3][km_task_pick(&tests->task, i, scores[i])]++;
}

static void it_leaves_the_baseline_only_for_a_gain(void **unused) {
    (void)unused;
    g_autofree table *training = new_table(true, 1);
    size_t times[3][CHOICES] = {0};
    count_picks(training, true, times);
    assert_in_range(times[0][RISKY], 25, 30);
    assert_in_range(times[1][STEADY], 25, 30);
    assert_in_range(times[2][USUAL], 25, 30);
}

static void code_that_tells_nothing_gets_the_best_fixed_choice(void **unused) {
    (void)unused;
    g_autofree table *training = new_table(false, 1);
    size_t times[3][CHOICES] = {0};
    count_picks(training, false, times);
    assert_in_range(times[0][STEADY] + times[1][STEADY] + times[2][STEADY], 85, SAMPLES);
}

static void where_nothing_gains_it_keeps_the_baseline(void **unused) {
    (void)unused;
    g_autofree table *training = new_table(true, 1);
    for (size_t i = 0; i < SAMPLES; i++) {
        training->cells[i][USUAL].cost.value /= 2;
        training->samples[i].best = USUAL;
    }
    size_t times[3][CHOICES] = {0};
    count_picks(training, true, times);
    assert_int_equal(times[0][USUAL] + times[1][USUAL] + times[2][USUAL], SAMPLES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shortlist_has_only_what_adds_something),
        cmocka_unit_test(a_windfall_is_cut_off_and_a_loss_is_not),
        cmocka_unit_test(it_leaves_the_baseline_only_for_a_gain),
        cmocka_unit_test(code_that_tells_nothing_gets_the_best_fixed_choice),
        cmocka_unit_test(where_nothing_gains_it_keeps_the_baseline)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
