#include "synth/generate/fitting.h"
#include "synth/generate/genomes.h"
#include "synth/generate/values.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void assert_stream(km_intensity intensity, const char *hash) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for (uint64_t i = 0; i < 2000; i++) {
        g_auto(km_generated) kernel = km_generate(0, i, 0, intensity);
        g_checksum_update(sum, (guchar *)kernel.source, -1);
    }
    assert_string_equal(g_checksum_get_string(sum), hash);
}

/* Released datasets are rebuilt from their seeds, so these may never change. */
static void a_seed_keeps_its_kernels(void **state G_GNUC_UNUSED) {
    assert_stream(KM_INTENSITY_HEAVY,
                  "84cd5aaec58501373314aff875d5759a54977fd5b345c3291aef4d99ccefc664");
    assert_stream(KM_INTENSITY_LIGHT,
                  "23f4ee64b0a8db81a112fd4766846fc8a6479629f36bd5add38ebe8d91460090");
}

static void a_mixed_stream_takes_from_both(void **state G_GNUC_UNUSED) {
    unsigned light_count = 0;
    for (uint64_t i = 0; i < 400; i++) {
        g_auto(km_generated) mixed = km_generate(1, i, 0, KM_INTENSITY_MIXED);
        g_auto(km_generated) heavy = km_generate(1, i, 0, KM_INTENSITY_HEAVY);
        g_auto(km_generated) light = km_generate(1, i, 0, KM_INTENSITY_LIGHT);
        bool is_light = g_str_equal(mixed.source, light.source);
        assert_true(is_light != g_str_equal(mixed.source, heavy.source));
        light_count += is_light;
    }
    assert_in_range(light_count, 70, 130);
}

/* With effects that are exact, and independent, the solver must find the counts that were used. */
static void fitting_recovers_known_touches(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autofree double *effects = g_malloc0_n(KM_TOUCH_COUNT, sizeof(double[KM_TOUCH_COUNT]));
    double scales[KM_TOUCH_COUNT], place[KM_TOUCH_COUNT], target[KM_TOUCH_COUNT];
    km_touches wanted = {0}, allowed = {0}, found = {0};
    for (size_t t = 0; t < KM_TOUCH_COUNT; t++) {
        effects[t * KM_TOUCH_COUNT + t] = 2;
        scales[t] = 10;
        wanted.counts[t] = (uint16_t)g_rand_int_range(random, 0, 20);
        allowed.counts[t] = t % 7 ? 100 : 3;
        place[t] = log1p(1);
        target[t] = log1p(1 + 2 * wanted.counts[t]);
    }
    km_fit_touches(&(km_feature_space){KM_TOUCH_COUNT, scales, effects}, place, target, &allowed, 1,
                   random, &found);
    for (size_t t = 0; t < KM_TOUCH_COUNT; t++)
        assert_int_equal(found.counts[t], MIN(wanted.counts[t], allowed.counts[t]));
}

static void every_family_survives_mutation(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GRegex) broken = g_regex_new("\\b(nan|inf)(\\.0)?f?\\b|\\(null\\)", 0, 0, NULL);
    for (unsigned family = 0; km_family_names[family]; family++) {
        km_genome genome = km_genome_random(random);
        for (int i = 0; i < 200; i++) {
            genome = km_genome_mutate(genome, random);
            g_auto(km_generated) kernel = km_generate_from(&genome, 1U << family);
            assert_string_equal(kernel.family, km_family_names[family]);
            assert_false(g_regex_match(broken, kernel.source, 0, NULL));
        }
    }
}

static km_value around(GRand *random, const char *text, double sample) {
    km_value value = km_datum(text, true);
    value.low = sample - g_rand_double(random) * fabs(sample);
    value.high = sample + g_rand_double(random) * 3;
    return value;
}

static void assert_holds(km_value value, double sample) {
    assert_true(value.low <= sample && sample <= value.high);
}

static void bounds_hold_what_is_computed(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_auto(km_draft) draft;
    km_draft_init(&draft, 0);
    draft.element = (km_element){"float", "f", 4, 1, true};
    for (int i = 0; i < 2000; i++) {
        double x = g_rand_double_range(random, -50, 50),
               y = exp(g_rand_double_range(random, -9, 9));
        km_value a = around(random, "a", x), b = around(random, "b", y);
        assert_holds(km_plus(&draft, a, b), x + y);
        assert_holds(km_minus(&draft, a, b), x - y);
        assert_holds(km_times(&draft, a, b), x * y);
        assert_holds(km_times(&draft, a, a), x * x);
        assert_holds(km_over(&draft, a, b), x / y);
        assert_holds(km_smaller(&draft, a, b), fmin(x, y));
        assert_holds(km_monotone(&draft, "log", log, b), log(y));
        b.typical = y;
        b.error = y * g_rand_double(random) * 1e-3;
        km_value settled = km_settle(&draft, b);
        assert_true(settled.low >= KM_LEAST_VALUE && settled.high <= KM_MOST_VALUE);
        assert_true(settled.error <= 1.01 * KM_MOST_ERROR * settled.typical);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_seed_keeps_its_kernels),
                                       cmocka_unit_test(a_mixed_stream_takes_from_both),
                                       cmocka_unit_test(fitting_recovers_known_touches),
                                       cmocka_unit_test(every_family_survives_mutation),
                                       cmocka_unit_test(bounds_hold_what_is_computed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
