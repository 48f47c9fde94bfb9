/* A confidence is the chance of being right, as made-up picks with known chances show. */
#include "eval/advice/calibration.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { PICKS = 20000 };

static double true_chance(double lead) {
    return 0.4 + 0.55 * lead * lead;
}

static void it_finds_the_true_chances_and_never_falls(void **state) {
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autofree km_lead_record *picks = g_new(km_lead_record, PICKS);
    for (size_t i = 0; i < PICKS; i++) {
        double lead = g_rand_double(random);
        picks[i] = (km_lead_record){lead, g_rand_double(random) < true_chance(lead)};
    }
    km_calibration made = km_calibrate(picks, PICKS);
    g_autoptr(json_t) saved = km_calibration_to_json(&made);
    km_calibration read = km_calibration_from_json(saved);
    for (int step = 0; step <= 100; step++) {
        double lead = step / 100.0, confidence = km_confidence(&read, lead);
        assert_true(fabs(confidence - true_chance(lead)) < 0.05);
        assert_true(confidence >= km_confidence(&read, lead - 0.01));
    }
}

static void little_evidence_gives_no_certainty(void **state) {
    (void)state;
    km_lead_record picks[100];
    for (size_t i = 0; i < G_N_ELEMENTS(picks); i++)
        picks[i] = (km_lead_record){1, 1};
    km_calibration few = km_calibrate(picks, 10), all_right = km_calibrate(picks, 100);
    assert_true(isnan(km_confidence(&few, 1)));
    assert_true(km_confidence(&all_right, 1) > 0.98 && km_confidence(&all_right, 1) < 1);
}

static void the_lead_is_over_the_next_allowed_choice(void **state) {
    (void)state;
    double lead;
    assert_int_equal(km_pick_with_lead((double[]){1, NAN, 6, 3, -5}, 5, &lead), 2);
    assert_true(fabs(lead - 0.3) < 1e-12);
    assert_int_equal(km_pick_with_lead((double[]){NAN}, 1, &lead), SIZE_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_finds_the_true_chances_and_never_falls),
        cmocka_unit_test(little_evidence_gives_no_certainty),
        cmocka_unit_test(the_lead_is_over_the_next_allowed_choice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
