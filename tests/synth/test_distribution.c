/* The search is run on made-up graphs whose costs are known. */
#include "synth/edits/distribution.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SITES = 4, RIVALS = 5, PER_SITE = RIVALS + 2, EDITS = SITES * PER_SITE };

/* Each site has a preparation, rivals that need it, and a thread edit that needs it too. The priors
 * favour the first rival, and each edit multiplies the time by a random factor. */
static km_edit_graph *make_graph(GRand *random, double *factors) {
    km_edit_graph *graph = km_edit_graph_new();
    for (unsigned i = 0; i < EDITS; i++) {
        unsigned place = i % PER_SITE, first = i - place;
        bool is_rival = place >= 1 && place <= RIVALS;
        km_edit_graph_add(graph, (km_edit){.kind = "made-up",
                                           .description = g_strdup(""),
                                           .prior = place == 1 || place > RIVALS ? 0.85 : 0.12,
                                           .weight = 1,
                                           .uses_threads = place > RIVALS});
        factors[i] = place ? pow(1.1, g_rand_int_range(random, -6, 4)) : 1;
        if (place)
            km_edit_graph_need(graph, i, first);
        for (unsigned other = first + 1; is_rival && other < i; other++)
            km_edit_graph_conflict(graph, i, other);
    }
    km_edit_graph_join_sites(graph);
    return graph;
}

static double cost_of(const bool *choice, const double *factors) {
    double cost = 1;
    for (unsigned i = 0; i < EDITS; i++)
        cost *= choice[i] ? factors[i] : 1;
    return cost;
}

static double least_cost(const double *factors) {
    double cost = 1;
    for (const double *site = factors; site < factors + EDITS; site += PER_SITE) {
        double rival = 1;
        for (unsigned i = 1; i <= RIVALS; i++)
            rival = fmin(rival, site[i]);
        cost *= rival * fmin(site[RIVALS + 1], 1);
    }
    return cost;
}

static void assert_valid(const bool *choice) {
    for (const bool *site = choice; site < choice + EDITS; site += PER_SITE) {
        unsigned rivals = 0;
        for (unsigned i = 1; i <= RIVALS; i++)
            rivals += site[i];
        assert_true(rivals <= 1 && (site[0] || !(rivals || site[RIVALS + 1])));
    }
}

/* Returns the least cost that it found, and counts the draws. */
static double search(const km_edit_graph *graph, const double *factors, uint32_t seed,
                     unsigned *draws) {
    g_autoptr(km_distribution) distribution = km_distribution_new(graph, seed);
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    double least = 1;
    for (const bool *choice; (choice = km_distribution_draw(distribution)); ++*draws) {
        assert_valid(choice);
        assert_true(g_hash_table_add(seen, g_bytes_new(choice, EDITS)));
        double cost = cost_of(choice, factors);
        km_distribution_learn(distribution, choice, cost / least);
        if (cost < 0.98 * least) {
            least = cost;
            km_distribution_move(distribution, choice, 1 / least);
        }
    }
    return least;
}

/* There are over 28,000 valid choices. */
static void it_finds_the_best_choice_in_few_draws(void **state G_GNUC_UNUSED) {
    enum { GRAPHS = 100 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned found = 0, draws = 0;
    for (uint32_t seed = 0; seed < GRAPHS; seed++) {
        double factors[EDITS];
        g_autoptr(km_edit_graph) graph = make_graph(random, factors);
        found += search(graph, factors, seed, &draws) < 1.001 * least_cost(factors);
    }
    assert_in_range(found, 85, GRAPHS);
    assert_in_range(draws / GRAPHS, SITES * RIVALS, 90);
}

static void the_first_draws_are_the_guesses(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    double factors[EDITS];
    g_autoptr(km_edit_graph) graph = make_graph(random, factors);
    g_autoptr(km_distribution) distribution = km_distribution_new(graph, 0);
    const bool with[PER_SITE] = {true, true, [RIVALS + 1] = true}, without[PER_SITE] = {true, true};
    assert_memory_equal(km_distribution_draw(distribution), with, sizeof with);
    assert_memory_equal(km_distribution_draw(distribution), without, sizeof without);
}

static void no_edits_give_no_draw(void **state G_GNUC_UNUSED) {
    g_autoptr(km_edit_graph) graph = km_edit_graph_new();
    g_autoptr(km_distribution) distribution = km_distribution_new(graph, 0);
    assert_null(km_distribution_draw(distribution));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_finds_the_best_choice_in_few_draws),
                                       cmocka_unit_test(the_first_draws_are_the_guesses),
                                       cmocka_unit_test(no_edits_give_no_draw)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
