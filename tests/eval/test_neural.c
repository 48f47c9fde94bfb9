/* The sequence models, from training samples to saved weights, on invented words. */
#include "eval/nn/classifier.h"
#include "eval/nn/reader.h"
#include "formats/code/sequence.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { KERNELS = 36, SIZES = 4, SAMPLES = KERNELS * SIZES, TRAINED = SAMPLES * 2 / 3, CHOICES = 4 };

#define SMALL ":width=8:length=12:steps=80:batch=16:rate=0.02"
static const char *const models[] = {
    "deeptune" SMALL,         "inst2vec" SMALL,        "llvm-lstm:gates=logistic" SMALL,
    "deepllvm:depth=2" SMALL, "siamese:depth=2" SMALL, "siamese:deeptune" SMALL,
};

typedef enum { BY_CODE, BY_SIZE } rule;

typedef struct {
    km_representation rows[KERNELS];
    km_sample samples[SAMPLES];
    km_cell cells[SAMPLES][CHOICES];
    km_model_input inputs[SAMPLES];
    km_task task; /* the first samples; the others have other kernels, and are for testing */
} problem;

static void problem_free(problem *made) {
    for (size_t k = 0; k < KERNELS; k++)
        g_free((void *)made->rows[k].data.data);
    g_free(made);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(problem, problem_free)

/* Every second word tells the kind, and the others are noise. */
static km_representation invent_code(GRand *random, size_t kernel, size_t kind) {
    static const char *const telling[] = {"load", "store", "call"}, *const noise[] = {"a", "b",
                                                                                      "c"};
    g_autoptr(km_sequence_builder) builder = km_sequence_builder_new();
    for (uint32_t left = (uint32_t)g_rand_int_range(random, 6, 16); left > 0; left--) {
        const char *word = left % 2 ? noise[g_rand_int_range(random, 0, 3)] : telling[kind];
        km_sequence_link(builder, (km_link){left, left - 1, km_sequence_add(builder, word)});
    }
    GByteArray *data = g_byte_array_new();
    km_sequence_write(builder, data);
    km_representation row = {.data = {data->data, data->len}};
    memcpy(&row.build, &kernel, sizeof kernel);
    g_byte_array_free(data, false);
    return row;
}

/* The choices from 1 to 3 win equally often; choice 0 never does. */
static problem *problem_new(rule by) {
    problem *made = g_new0(problem, 1);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < SAMPLES; i++) {
        size_t kernel = i / SIZES, size = (size_t)g_rand_int_range(random, 0, 3);
        if (i % SIZES == 0)
            made->rows[kernel] = invent_code(random, kernel, kernel % 3);
        made->samples[i] = (km_sample){.groups = {.family = kernel, .program = kernel},
                                       .best = 1 + (by == BY_CODE ? kernel % 3 : size)};
        for (size_t c = 0; c < CHOICES; c++)
            made->cells[i][c].cost = km_cost_of(c == made->samples[i].best ? 1 : 2, NAN, NAN);
        made->inputs[i] = (km_model_input){.sizes = {1e9 * (double)(size + 1), NAN, NAN, 64},
                                           .code = {&made->rows[kernel]}};
    }
    made->task = (km_task){.sample_count = TRAINED,
                           .choice_count = CHOICES,
                           .samples = made->samples,
                           .cells = made->cells[0]};
    return made;
}

typedef struct {
    double of[SAMPLES][CHOICES];
} scores;

static void predict(const km_model *model, const void *fitted, const problem *made, scores *found) {
    assert_non_null(fitted);
    assert_true(model->predict(fitted, made->inputs, SAMPLES, found->of[0], NULL));
    for (size_t i = 0; i < SAMPLES; i++) {
        double sum = 0;
        for (size_t c = 0; c < CHOICES; c++)
            sum += found->of[i][c];
        assert_true(fabs(sum - 1) < 1e-9);
    }
}

/* Returns the saved model. */
static GVariant *fit_and_predict(const char *name, const problem *made, uint32_t seed,
                                 const km_training *validation, scores *found) {
    g_autoptr(km_candidate) candidate = km_candidate_parse(name, NULL, NULL);
    const km_model *model = candidate->model;
    km_training training = {&made->task, made->inputs, seed, candidate->config, validation};
    void *fitted = model->fit(&training, NULL);
    predict(model, fitted, made, found);
    GVariant *saved = g_variant_ref_sink(model->save(fitted));
    model->release(fitted);
    return saved;
}

static double accuracy_of(const problem *made, const scores *found) {
    double right = 0;
    for (size_t i = TRAINED; i < SAMPLES; i++)
        right += km_task_pick(&made->task, i, found->of[i]) == made->samples[i].best;
    return right / (SAMPLES - TRAINED);
}

static void expect_to_learn(const char *name, const problem *made) {
    scores found;
    g_variant_unref(fit_and_predict(name, made, 0, NULL, &found));
    if (accuracy_of(made, &found) < 0.9)
        fail_msg("%s got %.2f right", name, accuracy_of(made, &found));
}

static void test_code_alone_is_read(void **state) {
    (void)state;
    g_autoptr(problem) made = problem_new(BY_CODE);
    for (size_t i = 0; i < SAMPLES; i++)
        made->inputs[i].sizes[KM_SIZE_TRANSFER] = NAN;
    for (size_t m = 0; m < G_N_ELEMENTS(models); m++)
        expect_to_learn(models[m], made);
}

static void test_sizes_serve_where_code_is_missing(void **state) {
    (void)state;
    for (size_t every = 1; every <= 2; every++) {
        g_autoptr(problem) made = problem_new(BY_SIZE);
        for (size_t i = 0; i < SAMPLES; i += every)
            made->inputs[i].code[0] = NULL;
        for (size_t m = 0; m < G_N_ELEMENTS(models); m += every)
            expect_to_learn(models[m], made);
    }
}

/* Choice 0 is the best wherever it is legal, which no input reveals, and is mostly illegal. A model
 * that took "illegal" for "loses" would not pick it. */
static void test_illegal_choices_do_not_lose(void **state) {
    (void)state;
    g_autoptr(problem) made = problem_new(BY_CODE);
    for (size_t i = 0; i < SAMPLES; i++) {
        made->cells[i][0].cost = km_cost_of(i % SIZES ? NAN : 0.5, NAN, NAN);
        made->samples[i].best *= i % SIZES != 0;
    }
    expect_to_learn("deepllvm:depth=2" SMALL, made);
}

static void test_seeds_and_saved_models_repeat(void **state) {
    (void)state;
    g_autoptr(problem) made = problem_new(BY_SIZE);
    for (size_t m = 0; m < G_N_ELEMENTS(models); m++) {
        g_autofree char *name = g_strconcat(models[m], ":epochs=1", NULL);
        g_autoptr(km_candidate) candidate = km_candidate_parse(name, NULL, NULL);
        scores first, again;
        g_autoptr(GVariant) saved = fit_and_predict(name, made, 1, NULL, &first);
        for (uint32_t seed = 1; seed <= 2; seed++) {
            g_autoptr(GVariant) other = fit_and_predict(name, made, seed, NULL, &again);
            assert_int_equal(g_variant_equal(saved, other), seed == 1);
        }
        void *loaded = candidate->model->load(saved, CHOICES, NULL);
        predict(candidate->model, loaded, made, &again);
        candidate->model->release(loaded);
        assert_memory_equal(&first, &again, sizeof first);
        assert_null(candidate->model->load(saved, CHOICES + 1, NULL));
    }
}

static void test_damaged_models_are_refused(void **state) {
    (void)state;
    static const struct {
        size_t part;
        const char *text;
    } faults[] = {
        {1, "['width=9']"},
        {1, "['width=0']"},
        {1, "['depth=9']"},
        {2, "<5>"},
        {2, "<(<'{'>, @q 64, true)>"},
        {3, "<'raw'>"},
        {4, "<[[1.0]]>"},
        {3, "<[(@u 9, 0.0, 0.0, 0.0, 1.0, 0.0)]>"},
        {0, "'paper'"},
        {5, "'LSTM'"},
        {3, "<[(@u 0, nan, 0.0, 0.0, 1.0, 0.0)]>"},
    };
    g_autoptr(problem) made = problem_new(BY_SIZE);
    scores found;
    g_autoptr(GVariant) saved = fit_and_predict("deeptune:epochs=1" SMALL, made, 0, NULL, &found);
    for (size_t f = 0; f < G_N_ELEMENTS(faults); f++) {
        GVariantBuilder parts;
        g_variant_builder_init(&parts, G_VARIANT_TYPE_TUPLE);
        for (size_t p = 0; p < g_variant_n_children(saved); p++) {
            g_autoptr(GVariant) part = p == faults[f].part
                                           ? g_variant_parse(NULL, faults[f].text, NULL, NULL, NULL)
                                           : g_variant_get_child_value(saved, p);
            g_variant_builder_add_value(&parts, part);
        }
        g_autoptr(GVariant) damaged = g_variant_ref_sink(g_variant_builder_end(&parts));
        g_autoptr(GError) error = NULL;
        assert_null(km_model_find("deeptune")->load(damaged, CHOICES, &error));
        assert_non_null(error);
    }
}

/* Validation samples whose answers contradict the training samples prefer a model that has not yet
 * learned. */
static void test_validation_chooses_the_epoch(void **state) {
    (void)state;
    g_autoptr(problem) made = problem_new(BY_CODE), contrary = problem_new(BY_CODE);
    for (size_t i = 0; i < SAMPLES; i++) {
        for (size_t c = 0; c < CHOICES; c++)
            contrary->cells[i][c].cost = km_cost_of(c == made->samples[i].best ? 2 : 1, NAN, NAN);
        contrary->samples[i].best = 0;
    }
    for (int agrees = 0; agrees <= 1; agrees++) {
        const problem *judge = agrees ? made : contrary;
        km_task all = judge->task;
        all.sample_count = SAMPLES;
        scores found;
        g_variant_unref(fit_and_predict(
            "deepllvm:width=8:length=12:depth=2:epochs=60:batch=96:bundle=1:rate=0.01", made, 0,
            &(km_training){.task = &all, .inputs = judge->inputs}, &found));
        assert_int_equal(accuracy_of(made, &found) > 0.9, agrees);
    }
}

/* Makes the code of a kernel's samples differ, so that each is encoded by itself. */
static GBytes *prepare_apart(const void *encoder, const km_model_input *input, GError **error) {
    static uint32_t serial;
    GByteArray *words = g_bytes_unref_to_array(km_lstm_encoder.prepare(encoder, input, error));
    /* Padding that is written out changes the bytes, and not the text. */
    for (uint32_t pads = serial++ % SIZES; pads > 0; pads--)
        g_byte_array_prepend(words, (const guint8 *)&(uint32_t){KM_WORD_PADDING}, sizeof(uint32_t));
    return g_byte_array_free_to_bytes(words);
}

static void test_recurring_code_is_as_if_repeated(void **state) {
    (void)state;
    g_autoptr(problem) made = problem_new(BY_CODE);
    km_representation copies[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++) {
        copies[i] = *made->inputs[i].code[0];
        made->inputs[i].code[0] = &copies[i];
    }
    km_encoder apart = km_lstm_encoder;
    apart.prepare = prepare_apart;
    km_training training = {.task = &made->task, .inputs = made->inputs};
    scores found[2];
    for (size_t run = 0; run < 2; run++) {
        km_design design;
        assert_true(
            km_design_make(km_model_find("deeptune")->design, &training.config, &design, NULL));
        design.shape.width = 4, design.shape.length = 20;
        design.schedule = (km_schedule){.epochs = 3, .batch = TRAINED, .adam.rate = 0.01F};
        design.encoder = run ? &apart : &km_lstm_encoder;
        g_autoptr(GVariant) survey =
            g_variant_ref_sink(apart.survey(&design.shape, &training, NULL));
        g_autoptr(km_classifier) classifier =
            km_classifier_new(&design, survey, &(km_scaler){0}, CHOICES, 0, NULL);
        g_autoptr(km_samples) samples =
            km_classifier_prepare(classifier, made->inputs, TRAINED, &made->task, NULL);
        assert_int_equal(samples->codes->len, run ? TRAINED : TRAINED / SIZES);
        assert_true(km_classifier_train(classifier, samples, NULL, NULL));
        km_classifier_score(classifier, samples, found[run].of[0]);
    }
    for (size_t i = 0; i < TRAINED; i++)
        for (size_t c = 0; c < CHOICES; c++)
            assert_true(fabs(found[0].of[i][c] - found[1].of[i][c]) < 1e-4);
}

static void test_bundles_hold_each_sample_once(void **state) {
    (void)state;
    int32_t codes[] = {1, KM_NO_ROW, 1, 0, 1, 1, KM_NO_ROW, 1};
    km_samples samples = {.count = G_N_ELEMENTS(codes), .code_of = codes};
    g_autoptr(GRand) random = g_rand_new_with_seed(0);
    g_autoptr(km_bundles) bundles = km_bundles_new(&samples, 4, random);
    static const size_t starts[] = {0, 2, 3, 5, 8};
    assert_int_equal(bundles->count, 4);
    assert_memory_equal(bundles->starts, starts, sizeof starts);
    unsigned seen = 0;
    for (size_t i = 0; i < samples.count; i++) {
        seen |= 1U << bundles->members[i];
        assert_int_equal(codes[bundles->members[i]], i < 2 ? KM_NO_ROW : i > 2);
    }
    assert_int_equal(seen, 255);
}

/* Vectors that tell the words apart let the model learn, and equal ones do not. */
static void test_given_vectors_are_used(void **state) {
    (void)state;
    static const char *const files[] = {"load:[1, 0],\nstore:[0, 1],\ncall:[-1, -1],\n",
                                        "load:[1, 1],\nstore:[1, 1],\ncall:[1, 1],\n",
                                        "other:[1, 0],\n"};
    g_autoptr(problem) made = problem_new(BY_CODE);
    g_autofree char *path = NULL;
    g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
    g_autofree char *name = g_strconcat("inst2vec" SMALL ":vectors=", path, NULL);
    for (size_t f = 0; f < 2; f++) {
        g_file_set_contents(path, files[f], -1, NULL);
        scores found;
        g_autoptr(GVariant) saved = fit_and_predict(name, made, 0, NULL, &found);
        assert_int_equal(accuracy_of(made, &found) > 0.9, f == 0);
        g_remove(path);
        km_model_find("inst2vec")->release(km_model_find("inst2vec")->load(saved, CHOICES, NULL));
    }
    g_file_set_contents(path, files[2], -1, NULL);
    g_autoptr(km_candidate) candidate = km_candidate_parse(name, NULL, NULL);
    g_autoptr(GError) error = NULL;
    km_training training = {
        .task = &made->task, .inputs = made->inputs, .config = candidate->config};
    assert_null(candidate->model->fit(&training, &error));
    assert_non_null(strstr(error->message, "no vector for any statement"));
    g_remove(path);
}

static void test_only_large_datasets_are_hurried(void **state) {
    (void)state;
    km_config config = {.settings = (char *[]){"rate=0.5", NULL}};
    for (config.preset = KM_PRESET_QUICK; config.preset <= KM_PRESET_PAPER; config.preset++) {
        km_design design;
        assert_true(km_design_make(km_model_find("deeptune")->design, &config, &design, NULL));
        km_design small = km_design_for(&design, 680), large = km_design_for(&design, 25000);
        assert_true(small.schedule.batch == 64 && small.bundle <= 1 && !small.schedule.anneals);
        assert_int_equal(large.bundle > 1, config.preset == KM_PRESET_QUICK);
        assert_true(large.schedule.adam.rate == 0.5F);
    }
}

static void test_bad_settings_are_named(void **state) {
    (void)state;
    static const char *const refusals[][2] = {
        {"deeptune:epochs=0", "epochs"},  {"deeptune:width=big", "width"},
        {"deepllvm:length=-1", "length"}, {"deepllvm:rate=nan", "rate"},
        {"deepllvm:rate=0.1x", "rate"},   {"inst2vec:scaling=cubic", "scaling"},
        {"siamese:boosted", "boosted"},   {"siamese:siamese", "another"},
        {"siamese:nothing", "nothing"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(km_candidate_parse(refusals[i][0], NULL, &error));
        assert_true(g_error_matches(error, KM_ERROR, KM_ERROR_USAGE));
        assert_non_null(strstr(error->message, refusals[i][1]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_code_alone_is_read),
        cmocka_unit_test(test_sizes_serve_where_code_is_missing),
        cmocka_unit_test(test_illegal_choices_do_not_lose),
        cmocka_unit_test(test_seeds_and_saved_models_repeat),
        cmocka_unit_test(test_damaged_models_are_refused),
        cmocka_unit_test(test_validation_chooses_the_epoch),
        cmocka_unit_test(test_recurring_code_is_as_if_repeated),
        cmocka_unit_test(test_bundles_hold_each_sample_once),
        cmocka_unit_test(test_given_vectors_are_used),
        cmocka_unit_test(test_only_large_datasets_are_hurried),
        cmocka_unit_test(test_bad_settings_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
