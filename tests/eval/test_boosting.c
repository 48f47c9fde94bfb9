/* The boosted trees are those that XGBoost grows, and every simple model survives saving. */
#include "base/library.h"
#include "eval/trees/boosting.h"

#include <setjmp.h>
#include <stdarg.h>
#include <xgboost/c_api.h>

#include <cmocka.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(XGDMatrixCreateFromMat_omp) X(XGDMatrixSetFloatInfo) X(XGDMatrixFree) X(XGBoosterCreate) \
    X(XGBoosterSetParam) X(XGBoosterUpdateOneIter) X(XGBoosterPredict) X(XGBoosterFree)
/* clang-format on */
#define SYMBOL(function) KM_LIBRARY_SYMBOL(xgboost, function)
static struct {
    FUNCTIONS(KM_LIBRARY_POINTER)
} xgboost;
static const km_symbol symbols[] = {FUNCTIONS(SYMBOL)};

enum { KERNELS = 60, SAMPLES = 5 * KERNELS, TRAINED = 240, COUNTS = 6, MOST_CHOICES = 3 };
enum { WIDTH = KM_SIZE_COUNT + COUNTS };

typedef struct {
    double counts[KERNELS][COUNTS];
    km_representation code[KERNELS];
    km_sample samples[SAMPLES];
    km_cell cells[SAMPLES * MOST_CHOICES];
    km_model_input inputs[SAMPLES];
    km_task task;
    km_training training;
} problem;

/* A noisy rule. Some kernels lack their code, and some cases a size. */
static problem *problem_new(size_t choices, uint32_t seed) {
    problem *made = g_new0(problem, 1);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (size_t k = 0; k < KERNELS; k++) {
        for (size_t f = 0; f < COUNTS; f++)
            made->counts[k][f] = g_rand_int_range(random, 0, 4 << f);
        made->code[k].values = (km_reals){made->counts[k], COUNTS};
    }
    for (size_t i = 0; i < SAMPLES; i++) {
        size_t k = (size_t)g_rand_int_range(random, 0, KERNELS);
        double size = g_rand_double_range(random, 0, 20);
        made->inputs[i] =
            (km_model_input){.sizes = {exp2(size), NAN, i % 7 ? g_rand_double(random) : NAN, 64},
                             .code = {k % 9 ? &made->code[k] : NULL}};
        double level = size + made->counts[k][2] + g_rand_double_range(random, 0, 8);
        made->samples[i].best = MIN((size_t)(level * (double)choices / 42), choices - 1);
        for (size_t c = 0; c < choices; c++)
            made->cells[i * choices + c].cost =
                km_cost_of(c == made->samples[i].best ? 1 : 2, NAN, NAN);
    }
    made->task = (km_task){.sample_count = TRAINED,
                           .choice_count = choices,
                           .samples = made->samples,
                           .cells = made->cells};
    made->training = (km_training){.task = &made->task, .inputs = made->inputs};
    return made;
}

static DMatrixHandle matrix_of(const problem *made, size_t count) {
    float values[SAMPLES][WIDTH];
    for (size_t i = 0; i < count; i++)
        for (size_t f = 0; f < WIDTH; f++) {
            const km_model_input *input = &made->inputs[i];
            values[i][f] =
                (float)(f < KM_SIZE_COUNT ? input->sizes[f]
                        : input->code[0]  ? input->code[0]->values.values[f - KM_SIZE_COUNT]
                                          : NAN);
        }
    DMatrixHandle matrix;
    assert_int_equal(xgboost.XGDMatrixCreateFromMat_omp(*values, count, WIDTH, NAN, &matrix, 1), 0);
    return matrix;
}

/* For each sample the probability of each of three choices, or of the second of two. */
static float *ask_xgboost(const problem *made) {
    bool binary = made->task.choice_count == 2;
    const char *const settings[][2] = {
        {"max_depth", "10"},
        {"eta", "0.5"},
        {"tree_method", "exact"},
        {"base_score", "0.5"},
        {"nthread", "1"},
        {"num_class", binary ? "0" : "3"},
        {"objective", binary ? "binary:logistic" : "multi:softprob"}};
    float labels[TRAINED];
    for (size_t i = 0; i < TRAINED; i++)
        labels[i] = (float)made->samples[i].best;
    DMatrixHandle trained = matrix_of(made, TRAINED), all = matrix_of(made, SAMPLES);
    BoosterHandle booster;
    int status = xgboost.XGDMatrixSetFloatInfo(trained, "label", labels, TRAINED);
    status |= xgboost.XGBoosterCreate(&trained, 1, &booster);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        status |= xgboost.XGBoosterSetParam(booster, settings[i][0], settings[i][1]);
    for (int round = 0; round < 70; round++)
        status |= xgboost.XGBoosterUpdateOneIter(booster, round, trained);
    bst_ulong length;
    const float *answer;
    assert_int_equal(status | xgboost.XGBoosterPredict(booster, all, 0, 0, 0, &length, &answer), 0);
    float *copy = g_memdup2(answer, length * sizeof *answer);
    xgboost.XGBoosterFree(booster);
    xgboost.XGDMatrixFree(trained);
    xgboost.XGDMatrixFree(all);
    return copy;
}

static void probabilities_are_xgboosts(void **state) {
    (void)state;
    assert_true(km_library_load("libxgboost.so.0", "this", symbols, G_N_ELEMENTS(symbols), NULL));
    for (uint32_t seed = 0; seed < 6; seed++) {
        size_t choices = 2 + seed % 2;
        g_autofree problem *made = problem_new(choices, seed);
        g_autofree float *expected = ask_xgboost(made);
        void *fitted = km_boosted_model.fit(&made->training, NULL);
        double scores[SAMPLES * MOST_CHOICES] = {0};
        assert_true(km_boosted_model.predict(fitted, made->inputs, SAMPLES, scores, NULL));
        km_boosted_model.release(fitted);
        for (size_t i = 0; i < SAMPLES * (choices == 2 ? 1 : choices); i++)
            assert_float_equal(scores[choices == 2 ? 2 * i + 1 : i], expected[i], 1e-4);
    }
}

/* Whatever a loader accepts must be safe to predict with; the sanitizers watch. */
static void try_damaged(const km_model *model, const problem *made, GVariant *saved) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    gsize size = g_variant_get_size(saved);
    for (int trial = 0; trial < 100; trial++) {
        guint8 *bytes = g_memdup2(g_variant_get_data(saved), size);
        bytes[g_rand_int_range(random, 0, (int)size)] = (guint8)g_rand_int(random);
        g_autoptr(GVariant) damaged = g_variant_ref_sink(
            g_variant_new_from_data(g_variant_get_type(saved), bytes, size, false, g_free, bytes));
        void *loaded = model->load(damaged, MOST_CHOICES, NULL);
        double scores[20 * MOST_CHOICES] = {0};
        if (loaded) {
            assert_true(model->predict(loaded, made->inputs, 20, scores, NULL));
            model->release(loaded);
        }
    }
}

static void a_loaded_model_predicts_the_same(void **state) {
    (void)state;
    g_autofree problem *made = problem_new(MOST_CHOICES, 1);
    const char *const names[] = {"static", "blind", "grewe", "boosted", "mill"};
    for (size_t m = 0; m < G_N_ELEMENTS(names); m++) {
        const km_model *model = km_model_find(names[m]);
        void *fitted = model->fit(&made->training, NULL);
        g_autoptr(GVariant) saved = g_variant_ref_sink(model->save(fitted));
        void *loaded = model->load(saved, MOST_CHOICES, NULL);
        double before[SAMPLES * MOST_CHOICES] = {0}, after[SAMPLES * MOST_CHOICES] = {0};
        assert_true(model->predict(fitted, made->inputs, SAMPLES, before, NULL));
        assert_true(model->predict(loaded, made->inputs, SAMPLES, after, NULL));
        assert_memory_equal(before, after, sizeof before);
        model->release(fitted);
        model->release(loaded);

        g_autoptr(GVariant) foreign = g_variant_ref_sink(g_variant_new_string("trees"));
        assert_null(model->load(foreign, MOST_CHOICES, NULL));
        assert_null(model->load(saved, MOST_CHOICES - 1, NULL));
        try_damaged(model, made, saved);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(probabilities_are_xgboosts),
        cmocka_unit_test(a_loaded_model_predicts_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
