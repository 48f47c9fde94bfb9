/* The intervals and the stopping rule, on simulated devices whose true times are known. */
#include "labeler/label/interval.h"
#include "labeler/label/race.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Noise of 10% either way, and one launch in ten delayed up to threefold. Its median is near 1.01.
 */
static double noisy(GRand *random, double time_s) {
    double delay = g_rand_double(random) < 0.1 ? g_rand_double_range(random, 1, 3) : 1;
    return time_s * delay * g_rand_double_range(random, 0.9, 1.1);
}

static void intervals_hold_the_true_median(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (size_t count = 1; count <= 21; count++) {
        int held = 0;
        double width = 0;
        for (int trial = 0; trial < 400; trial++) {
            double visits[21];
            for (size_t i = 0; i < count; i++)
                visits[i] = noisy(random, 1);
            km_cost cost = km_cost_from_visits(visits, count);
            held += cost.low <= 1.01 && 1.01 <= cost.high;
            width += cost.high / cost.low / 400;
        }
        assert_true(held >= 360);
        assert_true(count < 15 || width < 1.3);
    }
    assert_true(km_median((double[]){4, NAN, 1, 2, 9}, 5) == 3);
}

static void thousands_of_visits_have_an_interval(void **state G_GNUC_UNUSED) {
    double visits[2000];
    for (size_t i = 0; i < G_N_ELEMENTS(visits); i++)
        visits[i] = (double)i;
    /* At most 962 heads in 2,000 tosses has a chance of 4.7%, and at most 963 of 5.1%. */
    assert_true(km_cost_from_visits(visits, G_N_ELEMENTS(visits)).low == 962 / 1.04);
}

/* Two devices with two work-group sizes each. */
static km_trial *race(GRand *random, const double true_s[4]) {
    km_trial *trial = km_trial_new(NULL, NULL, NULL, NULL);
    for (size_t i = 0; i < 4; i++)
        km_trial_enter(trial, i % 2, (km_shape){0}, &(km_choice){0});
    km_trial_reset(trial);
    for (size_t i = 0; i < 4; i++)
        trial->entrants[i].row.outcome = KM_OK;
    for (bool any = true; any;) {
        any = false;
        for (size_t i = 0; i < 4; i++)
            if (km_race_wants(trial, &trial->entrants[i], 0)) {
                km_entrant_add_visit(&trial->entrants[i],
                                     &(km_sample){.time_s = noisy(random, true_s[i])}, 1);
                any = true;
            }
    }
    return trial;
}

static void clear_losers_stop_early_and_equals_tie(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    int decided = 0, false_verdicts = 0;
    guint loser_visits = 0;
    for (int i = 0; i < 300; i++) {
        g_autoptr(km_trial) apart = race(random, (double[]){1, 1.5, 20, 20});
        const km_entrant *winner = km_trial_leader(apart, 0);
        decided += km_cost_beats(winner->cost, km_trial_leader(apart, 1)->cost);
        loser_visits += apart->entrants[2].times->len;
        g_autoptr(km_trial) equal = race(random, (double[]){1, 1, 2, 2});
        false_verdicts += !km_trial_contested(equal, km_trial_leader(equal, 0));
    }
    assert_true(decided >= 295);
    assert_true(loser_visits <= 303);
    assert_true(false_verdicts <= 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(intervals_hold_the_true_median),
                                       cmocka_unit_test(thousands_of_visits_have_an_interval),
                                       cmocka_unit_test(clear_losers_stop_early_and_equals_tie)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
