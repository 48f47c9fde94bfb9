/* The training core: its arithmetic, its shortcuts against the plain forms, and its loop. */
#include "eval/nn/lanes.h"
#include "eval/nn/sizes.h"
#include "eval/nn/text.h"
#include "eval/nn/train.h"
#include "tests/support/gradients.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void expect_near(double found, double wanted, double tolerance) {
    if (!(fabs(found - wanted) <= tolerance))
        fail_msg("%.9g is not within %g of %.9g", found, tolerance, wanted);
}

static void test_activations_are_accurate(void **state) {
    (void)state;
    for (int i = -79000; i <= 79000; i += 7) {
        float x = (float)i / 1000;
        double exact = exp((double)x);
        expect_near(km_exp(x) / exact, 1, 3e-7);
        expect_near(km_sigmoid(x), exact / (1 + exact), 2e-7);
        expect_near(km_tanh(x), tanh((double)x), 2e-7);
    }
    assert_true(km_tanh(0) == 0 && km_tanh(1e30F) == 1 && km_tanh(-INFINITY) == -1);
}

static void test_kernels_suit_the_processor(void **state) {
    (void)state;
#ifdef __x86_64__
    if (!g_getenv("OPENBLAS_CORETYPE") && __builtin_cpu_supports("avx2")) {
        assert_true(km_matrix_load(NULL));
        assert_string_equal(km_matrix_kernels(),
                            __builtin_cpu_supports("avx512bw") ? "SkylakeX" : "Haswell");
        assert_null(g_getenv("OPENBLAS_CORETYPE"));
        return;
    }
#endif
    skip();
}

/* A block within a larger matrix. */
static km_matrix random_block(km_network *network, size_t rows, size_t columns) {
    return km_matrix_columns(km_values(km_random_parameter(network, rows, columns + 3)), 2,
                             columns);
}

static double entry(km_matrix matrix, size_t row, size_t column, bool turned) {
    return turned ? km_matrix_row(matrix, column)[row] : km_matrix_row(matrix, row)[column];
}

static void check_product(km_network *network, size_t rows, size_t inner, size_t columns,
                          int flags) {
    bool left_turned = flags & KM_TRANSPOSE_LEFT, right_turned = flags & KM_TRANSPOSE_RIGHT;
    km_matrix left = random_block(network, left_turned ? inner : rows, left_turned ? rows : inner);
    km_matrix right =
        random_block(network, right_turned ? columns : inner, right_turned ? inner : columns);
    km_matrix out = random_block(network, rows, columns);
    km_matrix_fill(out, flags & KM_ADD ? 1 : NAN);
    km_multiply(out, left, right, flags);
    for (size_t i = 0; i < rows * columns; i++) {
        double sum = flags & KM_ADD;
        for (size_t k = 0; k < inner; k++)
            sum += entry(left, i / columns, k, left_turned) *
                   entry(right, k, i % columns, right_turned);
        expect_near(entry(out, i / columns, i % columns, false), sum, 1e-4);
    }
}

static void test_products(void **state) {
    (void)state;
    static const size_t shapes[][3] = {{1, 1, 1},     {0, 3, 2},      {3, 0, 2},      {3, 2, 0},
                                       {7, 19, 33},   {67, 130, 131}, {130, 131, 67}, {19, 16, 48},
                                       {48, 100, 16}, {9, 48, 32},    {3, 0, 16}};
    g_autoptr(km_network) network = km_test_network(1);
    for (size_t s = 0; s < G_N_ELEMENTS(shapes); s++)
        for (int flags = 0; flags < 8; flags++)
            check_product(network, shapes[s][0], shapes[s][1], shapes[s][2], flags);
}

static void test_orthogonal_rows(void **state) {
    (void)state;
    g_autoptr(km_network) network = km_test_network(2);
    km_matrix rows = random_block(network, 20, 80), products = random_block(network, 20, 20);
    km_fill_orthogonal(network, rows);
    km_multiply(products, rows, rows, KM_TRANSPOSE_RIGHT);
    for (size_t i = 0; i < products.rows * products.columns; i++)
        expect_near(entry(products, i / 20, i % 20, false), i / 20 == i % 20, 1e-5);
}

static const km_tensor *drop_and_join(km_network *network, const void *input) {
    static const int32_t rows[] = {2, KM_NO_ROW, 0, 2};
    return km_gather(network, km_join(network, km_dropout(network, input, 0.3F), input), rows, 4);
}

static void test_dropout(void **state) {
    (void)state;
    g_autoptr(km_network) network = km_test_network(3);
    km_check_gradients(network, drop_and_join, km_random_parameter(network, 3, 20));
    km_tensor *ones = km_learned_parameter(network, 100, 200);
    km_matrix_fill(km_values(ones), 1);
    const km_tensor *first = km_dropout(network, ones, 0.25F);
    const km_tensor *second = km_dropout(network, ones, 0.25F);
    double count = (double)km_tensor_size(ones), mean = 0, dropped = 0, twice = 0, in_a_row = 0;
    for (size_t i = 1; i < km_tensor_size(ones); i++) {
        bool is_dropped = first->values[i] == 0;
        mean += first->values[i] / count;
        dropped += is_dropped / count;
        twice += (is_dropped && second->values[i] == 0) / count;
        in_a_row += (is_dropped && first->values[i - 1] == 0) / count;
    }
    expect_near(mean, 1, 0.02);
    expect_near(dropped, 0.25, 0.01);
    expect_near(twice, 0.0625, 0.01);
    expect_near(in_a_row, 0.0625, 0.01);
    km_pass_begin(network, false);
    assert_ptr_equal(km_dropout(network, ones, 0.25F), ones);
}

enum { TEXTS = 7, LONGEST = 400, WORDS = 9 };

typedef struct {
    km_tensor *embedding;
    km_lstm lstm; /* unless its depth is 0 */
    km_convolution convolution;
} text_layer;

static const km_tensor *read_texts(km_network *network, const text_layer *layer, km_texts batch) {
    return layer->lstm.depth
               ? km_lstm_apply(network, &layer->lstm, layer->embedding, batch)
               : km_convolution_apply(network, &layer->convolution, layer->embedding, batch);
}

/* Reads the texts `at_once` at a time, and returns the outputs and then all gradients. */
static GArray *outcome_of(km_network *network, const text_layer *layer, km_texts all,
                          size_t at_once) {
    GArray *values = g_array_new(false, false, sizeof(float));
    for (size_t first = 0; first < all.count; first += at_once) {
        km_texts batch = {all.texts + first, at_once, all.window};
        km_pass_begin(network, false);
        const km_tensor *output = read_texts(network, layer, batch);
        size_t start = values->len, count = km_tensor_size(output);
        g_array_append_vals(values, output->values, (guint)count);
        km_pass_begin(network, true);
        output = read_texts(network, layer, batch);
        for (size_t i = 0; i < count; i++) {
            expect_near(output->values[i], g_array_index(values, float, start + i), 1e-6);
            output->gradients[i] = cosf((float)(start + i));
        }
        km_backward(network);
    }
    for (guint p = 0; p < network->parameters->len; p++) {
        km_tensor *parameter = network->parameters->pdata[p];
        g_array_append_vals(values, parameter->gradients, (guint)km_tensor_size(parameter));
        km_matrix_fill(km_gradients(parameter), 0);
    }
    return values;
}

/* A text that is alone and has its padding written out leaves nothing to share or skip. */
static void check_shortcuts(km_network *network, const text_layer *layer, size_t window) {
    uint32_t words[TEXTS][LONGEST] = {0};
    km_word_ids bare[TEXTS], padded[TEXTS];
    for (size_t t = 0; t < TEXTS; t++) {
        size_t length = (size_t)g_rand_int_range(network->random, 0, (int)window + 1);
        for (size_t i = window - length; i < window; i++)
            words[t][i] = (uint32_t)g_rand_int_range(network->random, 1, WORDS);
        bare[t] = (km_word_ids){words[t] + window - length, length};
        padded[t] = (km_word_ids){words[t], window};
    }
    g_autoptr(GArray) fast = outcome_of(network, layer, (km_texts){bare, TEXTS, window}, TEXTS);
    g_autoptr(GArray) plain = outcome_of(network, layer, (km_texts){padded, TEXTS, window}, 1);
    for (guint i = 0; i < plain->len; i++) {
        double wanted = g_array_index(plain, float, i);
        expect_near(g_array_index(fast, float, i), wanted, 1e-4 * (1 + fabs(wanted)));
    }
}

static void test_shortcuts_change_nothing(void **state) {
    (void)state;
    static const size_t windows[] = {1, 2, 5, 12, 70, LONGEST}, widths[] = {1, 37, 16, 21, 32, 4};
    for (uint32_t seed = 0; seed < 18; seed++) {
        g_autoptr(km_network) network = km_test_network(seed);
        text_layer layer = {.embedding = km_random_parameter(network, WORDS, 5)};
        size_t width = widths[seed / 3];
        if (seed % 3)
            layer.lstm = km_lstm_new(network, 5, width, 1 + seed / 2 % 3, seed % 3 == 1);
        else
            layer.convolution = km_convolution_new(network, 5, width, 4);
        check_shortcuts(network, &layer, windows[seed / 3]);
    }
}

/* The way back may end early only if nothing is remembered. Word 2 comes only at the very start. */
static void test_long_memory_has_a_gradient(void **state) {
    (void)state;
    g_autoptr(km_network) network = km_test_network(4);
    uint32_t words[LONGEST] = {2};
    text_layer layer = {.embedding = km_random_parameter(network, 3, 2)};
    km_texts batch = {&(km_word_ids){words, LONGEST}, 1, LONGEST};
    km_matrix_fill(km_matrix_rows(km_values(layer.embedding), 0, 1), 0);
    layer.lstm = km_lstm_new(network, 2, 1, 1, true);
    km_matrix_fill(km_values(layer.lstm.weights[0]), 0);
    layer.lstm.entry.bias->values[1] = 9;
    km_pass_begin(network, true);
    const km_tensor *output = read_texts(network, &layer, batch);
    float before = output->values[0], *first = km_matrix_row(km_values(layer.embedding), 2);
    output->gradients[0] = 1;
    km_backward(network);
    *first += 1e-2F;
    double slope = (read_texts(network, &layer, batch)->values[0] - before) / 1e-2;
    assert_true(fabs(slope) > 1e-2);
    expect_near(km_matrix_row(km_gradients(layer.embedding), 2)[0], slope, 0.03 * fabs(slope));
}

enum { ITEMS = 21 };

typedef struct {
    km_tensor *value;
    GString *batches; /* their sizes */
    size_t visits[ITEMS], epochs;
    double loss;
} journal;

static double note_batch(void *data, const size_t *items, size_t count) {
    journal *notes = data;
    g_string_append_printf(notes->batches, "%zu ", count);
    for (size_t i = 0; i < count; i++)
        notes->visits[items[i]]++;
    notes->value->gradients[0] = -1;
    return notes->loss;
}

static double best_in_second_epoch(void *data) {
    return ++((journal *)data)->epochs == 1;
}

/* Under a constant gradient, each step of Adam adds the rate to the value. */
static void expect_training(km_schedule schedule, const size_t *loads, const char *batches,
                            double value) {
    g_autoptr(km_network) network = km_test_network(5);
    g_autoptr(GString) sizes = g_string_new(NULL);
    journal notes = {.value = km_learned_parameter(network, 1, 1), .batches = sizes};
    km_course course = {ITEMS, loads, &notes, note_batch, best_in_second_epoch, NULL};
    schedule.adam.rate = 1;
    assert_true(km_train(network, &schedule, &course, NULL));
    assert_string_equal(sizes->str, batches);
    expect_near(notes.value->values[0], value, 1e-3);
    for (size_t i = 0; !schedule.most_steps && schedule.least_gain == 0 && i < ITEMS; i++)
        assert_int_equal(notes.visits[i], schedule.epochs);
    g_autoptr(GError) error = NULL;
    notes.loss = NAN;
    assert_false(km_train(network, &schedule, &course, &error));
    assert_non_null(strstr(error->message, "diverged"));
}

static void test_training_loop(void **state) {
    (void)state;
    size_t loads[ITEMS];
    for (size_t i = 0; i < ITEMS; i++)
        loads[i] = 100;
    expect_training((km_schedule){.epochs = 2, .batch = 8}, NULL, "8 8 5 8 8 5 ", 6);
    expect_training((km_schedule){.epochs = 1, .batch = 10}, NULL, "10 11 ", 2);
    expect_training((km_schedule){.epochs = 1, .batch = 799}, loads, "7 7 7 ", 3);
    expect_training((km_schedule){.epochs = 9, .batch = 50, .most_steps = 2}, loads, "1 1 ", 2);
    expect_training((km_schedule){.epochs = 4, .batch = 99, .anneals = true}, NULL, "21 21 21 21 ",
                    3.5);
    expect_training((km_schedule){.epochs = 9, .batch = 8, .most_steps = 4, .anneals = true}, NULL,
                    "8 8 5 8 ", 3.5);
    expect_training((km_schedule){.epochs = 3, .batch = 99, .keep = KM_KEEP_BEST_VALIDATION}, NULL,
                    "21 21 21 ", 2);
    expect_training((km_schedule){.epochs = 3, .batch = 99, .keep = KM_KEEP_LEAST_LOSS}, NULL,
                    "21 21 21 ", 1);
    expect_training((km_schedule){.epochs = 9, .batch = 99, .least_gain = 1}, NULL, "21 21 21 21 ",
                    4);
}

static size_t admit_more(G_GNUC_UNUSED void *data, double done) {
    return done < 0.5 ? 4 : ITEMS;
}

static void test_curriculum(void **state) {
    (void)state;
    g_autoptr(km_network) network = km_test_network(5);
    g_autoptr(GString) sizes = g_string_new(NULL);
    journal notes = {.value = km_learned_parameter(network, 1, 1), .batches = sizes};
    km_course course = {ITEMS, .data = &notes, .loss = note_batch, .admit = admit_more};
    km_schedule schedule = {.epochs = 2, .batch = 8};
    assert_true(km_train(network, &schedule, &course, NULL));
    for (size_t i = 0; i < ITEMS; i++)
        assert_int_equal(notes.visits[i], i < 4 ? 2 : 1);
    schedule = (km_schedule){.epochs = 4, .batch = 8, .epoch_steps = 2};
    assert_true(km_train(network, &schedule, &course, NULL));
    assert_string_equal(sizes->str, "4 8 8 5 4 4 8 8 8 8 ");
}

static void test_scaling(void **state) {
    (void)state;
    static const double bytes[] = {0, 280, 4096, 65536, 70000, 1e6, 2e6, 3.75e9};
    /* From scikit-learn's PowerTransformer. */
    static const double powered[] = {-1.78554, -0.84607, -0.40379, 0.05094,
                                     0.06172,  0.49514,  0.60768,  1.81992};
    enum { COUNT = G_N_ELEMENTS(bytes) };
    km_model_input inputs[COUNT + 1];
    for (size_t i = 0; i <= COUNT; i++)
        inputs[i] = (km_model_input){.sizes = {64, i < COUNT ? bytes[i] : NAN, NAN, NAN}};
    for (km_scaling scaling = 0; km_scaling_names[scaling]; scaling++) {
        km_scaler fitted = km_scaler_fit(scaling, inputs, COUNT + 1), scaler;
        g_autoptr(GVariant) saved = g_variant_ref_sink(km_scaler_save(&fitted));
        assert_true(km_scaler_load(&scaler, saved, NULL));
        assert_int_equal(scaler.count, 1);
        double mean = 0;
        float value;
        for (size_t i = 0; i < COUNT; i++) {
            double wanted[] = {bytes[i], log1p(bytes[i]), powered[i]};
            km_scaler_apply(&scaler, &inputs[i], &value);
            expect_near(value, wanted[scaling], 5e-3 + 1e-6 * wanted[scaling]);
            mean += value / (double)COUNT;
        }
        km_scaler_apply(&scaler, &inputs[COUNT], &value);
        expect_near(value, mean, 1e-5 * (1 + mean));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_activations_are_accurate),
        cmocka_unit_test(test_kernels_suit_the_processor),
        cmocka_unit_test(test_products),
        cmocka_unit_test(test_orthogonal_rows),
        cmocka_unit_test(test_dropout),
        cmocka_unit_test(test_shortcuts_change_nothing),
        cmocka_unit_test(test_long_memory_has_a_gradient),
        cmocka_unit_test(test_training_loop),
        cmocka_unit_test(test_curriculum),
        cmocka_unit_test(test_scaling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
