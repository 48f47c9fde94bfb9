/* Every model learns a rule that it can see, and falls to chance when the labels are shuffled. */
#include "eval/scores/metrics.h"
#include "eval/validate.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { SAMPLES = 240, FOLDS = 3, COUNTS = 6, CHOICES = 4 };

typedef enum { BY_SIZE, BY_CODE, BY_CHANCE } rule;

typedef struct {
    km_sample samples[SAMPLES];
    km_cell cells[SAMPLES][CHOICES];
    double counts[SAMPLES][COUNTS];
    km_representation rows[SAMPLES];
    const km_representation *code[SAMPLES];
    size_t folds[SAMPLES];
    km_task task;
    km_split split;
} problem;

/* The choices from 1 to `winners` win equally often; choice 0 never does. */
static problem *problem_new(rule by, size_t winners) {
    static const size_t suite = 0;
    static const km_split_method plain = {.name = "plain"};
    problem *made = g_new0(problem, 1);
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (size_t i = 0; i < SAMPLES; i++) {
        size_t levels[3];
        for (size_t n = 0; n < G_N_ELEMENTS(levels); n++)
            levels[n] = (size_t)g_rand_int_range(random, 0, (int)winners);
        made->samples[i] = (km_sample){
            .sizes = {pow(1000, (double)levels[BY_SIZE] + 1) * g_rand_double_range(random, 1, 2),
                      NAN, NAN, NAN},
            .groups = {i, i, 1, &suite, NULL},
            .best = 1 + levels[by],
        };
        for (size_t c = 0; c < CHOICES; c++)
            made->cells[i][c].cost = km_cost_of(c == made->samples[i].best ? 1 : 2, NAN, NAN);
        const double counts[COUNTS] = {20, 1, 8, 0, (double)levels[BY_CODE], 0};
        memcpy(made->counts[i], counts, sizeof counts);
        made->rows[i].values = (km_reals){made->counts[i], COUNTS};
        made->code[i] = &made->rows[i];
        made->folds[i] = i % FOLDS;
    }
    made->task = (km_task){.sample_count = SAMPLES,
                           .choice_count = CHOICES,
                           .samples = made->samples,
                           .cells = made->cells[0]};
    made->split = (km_split){.method = &plain, .fold_count = FOLDS, .folds = made->folds};
    return made;
}

static size_t *validate(const problem *made, const km_model *model, GError **error) {
    g_autoptr(km_candidate) candidate = km_candidate_new(model, NULL, NULL);
    km_model_input inputs[SAMPLES] = {0};
    for (size_t i = 0; i < SAMPLES; i++) {
        memcpy(inputs[i].sizes, made->samples[i].sizes, sizeof inputs[i].sizes);
        inputs[i].code[0] = candidate->plan.representations[0] ? made->code[i] : NULL;
    }
    km_validation validation = {
        .task = &made->task, .split = &made->split, .candidate = candidate, .inputs = inputs};
    return km_validate(&validation, error);
}

static double accuracy(const km_model *model, rule by, size_t winners) {
    g_autofree problem *made = problem_new(by, winners);
    g_autofree size_t *picks = validate(made, model, NULL);
    assert_non_null(picks);
    return (double)km_score(&made->task, picks, picks).correct / SAMPLES;
}

static void models_learn_what_they_can_see(void **state) {
    (void)state;
    for (size_t winners = 1; winners <= 3; winners++) {
        assert_true(accuracy(&km_blind_model, BY_SIZE, winners) == 1);
        assert_true(accuracy(&km_grewe_model, BY_SIZE, winners) == 1);
        assert_true(accuracy(&km_grewe_model, BY_CODE, winners) == 1);
        assert_true(accuracy(&km_boosted_model, BY_CODE, winners) == 1);
    }
    assert_true(accuracy(&km_blind_model, BY_CODE, 2) < 0.6);
}

/* Chance is one half, and its standard error here is 0.032. */
static void shuffled_labels_leave_chance(void **state) {
    (void)state;
    for (const km_model *const *model = km_default_models; *model; model++)
        assert_true(fabs(accuracy(*model, BY_CHANCE, 2) - 0.5) < 0.1);
}

static void test_costs_do_not_reach_a_model(void **state) {
    (void)state;
    for (const km_model *const *model = km_default_models; *model; model++) {
        g_autofree problem *made = problem_new(BY_CHANCE, 2);
        g_autofree size_t *before = validate(made, *model, NULL);
        for (size_t i = 0; i < SAMPLES; i += FOLDS) {
            made->samples[i].best = 0;
            made->cells[i][0].cost = km_cost_of(0.1, NAN, NAN);
        }
        g_autofree size_t *after = validate(made, *model, NULL);
        for (size_t i = 0; i < SAMPLES; i += FOLDS)
            assert_int_equal(before[i], after[i]);
    }
}

static void no_model_picks_an_illegal_choice(void **state) {
    (void)state;
    g_autofree problem *made = problem_new(BY_SIZE, 2);
    /* The rule's answer is illegal here, and the only other choice that ever wins is the best. */
    size_t barred = made->samples[0].best;
    made->cells[0][barred].cost.value = NAN;
    made->samples[0].best = 3 - barred;
    made->code[1] = NULL;
    for (const km_model *const *model = km_default_models; *model; model++) {
        g_autofree size_t *picks = validate(made, *model, NULL);
        assert_int_equal(picks[0], 3 - barred);
    }
}

static void *fit_and_reload(const km_training *training, GError **error) {
    const km_model *forest = km_model_find("forest");
    void *fitted = forest->fit(training, error);
    g_autoptr(GVariant) saved = g_variant_ref_sink(forest->save(fitted));
    forest->release(fitted);
    assert_null(forest->load(saved, CHOICES + 1, NULL));
    return forest->load(saved, CHOICES, error);
}

static void a_forest_learns_and_is_saved_whole(void **state) {
    (void)state;
    const km_model *forest = km_model_find("forest");
    assert_true(accuracy(forest, BY_SIZE, 3) == 1 && accuracy(forest, BY_CODE, 3) == 1);
    km_model reloaded = *forest;
    reloaded.fit = fit_and_reload;
    g_autofree problem *made = problem_new(BY_CHANCE, 3);
    g_autofree size_t *before = validate(made, forest, NULL);
    g_autofree size_t *after = validate(made, &reloaded, NULL);
    assert_memory_equal(before, after, SAMPLES * sizeof *before);
}

/* Nothing tells which choice wins, but one that never does is always within 3% of it. */
static void a_tolerant_forest_learns_the_safe_choice(void **state) {
    (void)state;
    g_autofree problem *made = problem_new(BY_CHANCE, 3);
    for (size_t i = 0; i < SAMPLES; i++)
        made->cells[i][0].cost = km_cost_of(1.03, NAN, NAN);
    km_model tolerant = *km_model_find("forest");
    tolerant.settings = (km_setting[]){{.name = "tolerance", .fallback = "0.05"}, {0}};
    g_autofree size_t *strict_picks = validate(made, km_model_find("forest"), NULL);
    g_autofree size_t *picks = validate(made, &tolerant, NULL);
    size_t safe = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        assert_int_not_equal(strict_picks[i], 0);
        safe += picks[i] == 0;
    }
    assert_true(safe > SAMPLES * 3 / 4);
}

static void *refuse(const km_training *training, GError **error) {
    km_fail(error, "%zu is too few", training->task->sample_count);
    return NULL;
}

static void a_failing_model_is_an_error(void **state) {
    (void)state;
    g_autofree problem *made = problem_new(BY_SIZE, 2);
    g_autoptr(GError) error = NULL;
    assert_null(validate(made, &(km_model){.name = "fussy", .fit = refuse}, &error));
    assert_string_equal(error->message, "the model 'fussy' failed on fold 0: 160 is too few");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(models_learn_what_they_can_see),
        cmocka_unit_test(shuffled_labels_leave_chance),
        cmocka_unit_test(test_costs_do_not_reach_a_model),
        cmocka_unit_test(no_model_picks_an_illegal_choice),
        cmocka_unit_test(a_forest_learns_and_is_saved_whole),
        cmocka_unit_test(a_tolerant_forest_learns_the_safe_choice),
        cmocka_unit_test(a_failing_model_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
