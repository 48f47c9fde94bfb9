#include "synth/edits/distribution.h"

#include <math.h>
#include <string.h>

enum { GUESSES = 2 };

/* The editor's weights are estimates, so no edit counts for less than this. */
#define LEAST_WEIGHT 0.1
/* A flip with less belief times weight is not worth a build. */
#define LEAST_PROMISE 0.012
/* The mean number of flips beside the one that a draw must have. */
#define MORE_FLIPS 0.3
/* What remains of a belief after its flip lost, or changed nothing. */
#define AFTER_LOSS 0.04
#define AFTER_TIE 0.1
#define TIE_RATIO 1.03
/* What a belief returns to, as a share of its prior, when its site has changed. */
#define RENEWAL 0.5

struct km_distribution {
    const km_edit_graph *graph;
    GRand *random;
    GHashTable *drawn; /* of GBytes */
    unsigned guessed;
    bool *centre;
    double *beliefs;
    double speedup;
};

static double first_belief(const km_distribution *distribution, unsigned edit) {
    double prior = distribution->graph->edits[edit].prior;
    /* An edit that the editor was against, and that won, has been weighed already. */
    return !distribution->centre[edit] ? prior : MIN(prior, 1 - prior);
}

/* Takes the choice. NULL if it was drawn before. */
static const bool *remember(km_distribution *distribution, bool *choice) {
    g_autoptr(GBytes) key = g_bytes_new_take(choice, distribution->graph->count * sizeof *choice);
    if (g_hash_table_contains(distribution->drawn, key))
        return NULL;
    g_hash_table_add(distribution->drawn, g_steal_pointer(&key));
    return choice;
}

km_distribution *km_distribution_new(const km_edit_graph *graph, uint32_t seed) {
    km_distribution *distribution = g_new(km_distribution, 1);
    *distribution =
        (km_distribution){.graph = graph,
                          .random = g_rand_new_with_seed(seed),
                          .drawn = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                         (GDestroyNotify)g_bytes_unref, NULL),
                          .centre = g_new0(bool, graph->count),
                          .beliefs = g_new(double, graph->count),
                          .speedup = 1};
    for (unsigned i = 0; i < graph->count; i++)
        distribution->beliefs[i] = first_belief(distribution, i);
    remember(distribution, g_new0(bool, graph->count));
    return distribution;
}

void km_distribution_free(km_distribution *distribution) {
    if (!distribution)
        return;
    g_rand_free(distribution->random);
    g_hash_table_unref(distribution->drawn);
    g_free(distribution->centre);
    g_free(distribution->beliefs);
    g_free(distribution);
}

/* Without this, a repair would put back the edits that were taken out. Needs are earlier edits. */
static void drop_orphans(const km_edit_graph *graph, const bool *removed, bool *choice) {
    g_autofree bool *gone = g_memdup2(removed, graph->count * sizeof *removed);
    for (unsigned i = 0; i < graph->count; i++) {
        const GArray *needs = graph->edits[i].needs;
        for (unsigned k = 0; k < needs->len; k++)
            gone[i] |= gone[g_array_index(needs, unsigned, k)];
        choice[i] &= !gone[i];
    }
}

bool *km_best_guess(const km_edit_graph *graph, bool with_threads) {
    bool *choice = g_new(bool, graph->count);
    g_autofree bool *barred = g_new(bool, graph->count);
    for (unsigned i = 0; i < graph->count; i++) {
        choice[i] = graph->edits[i].prior > 0.5;
        barred[i] = graph->edits[i].uses_threads && !with_threads;
    }
    drop_orphans(graph, barred, choice);
    km_edit_graph_repair(graph, NULL, choice);
    return choice;
}

/* As the hot code gets faster, the rest takes a larger share of the time. */
static double promise_of(const km_distribution *distribution, unsigned edit) {
    double weight = distribution->graph->edits[edit].weight * distribution->speedup;
    double promise = distribution->beliefs[edit] * CLAMP(weight, LEAST_WEIGHT, 1);
    return promise < LEAST_PROMISE ? 0 : promise;
}

/* The square favours the most promising flips, which may leave no time for the others. */
static bool draw_flips(km_distribution *distribution, bool *flips) {
    unsigned count = distribution->graph->count;
    g_autofree double *odds = g_new(double, count);
    double total = 0;
    for (unsigned i = 0; i < count; i++)
        total += odds[i] = pow(promise_of(distribution, i), 2);
    double pointer = g_rand_double(distribution->random) * total;
    for (unsigned i = 0; total > 0 && i < count; pointer -= odds[i++])
        flips[i] = (pointer >= 0 && pointer < odds[i]) ||
                   g_rand_double(distribution->random) < MORE_FLIPS * odds[i] / total;
    return total > 0;
}

/* A bit that was just set wins over those it conflicts with. */
static bool *flipped(const km_distribution *distribution, const bool *flips) {
    const km_edit_graph *graph = distribution->graph;
    bool *choice = g_new(bool, graph->count);
    g_autofree bool *removed = g_new(bool, graph->count);
    g_autofree double *ranks = g_new(double, graph->count);
    for (unsigned i = 0; i < graph->count; i++) {
        choice[i] = distribution->centre[i] != flips[i];
        removed[i] = distribution->centre[i] && flips[i];
        ranks[i] = distribution->centre[i] + 1 - distribution->beliefs[i];
    }
    drop_orphans(graph, removed, choice);
    km_edit_graph_repair(graph, ranks, choice);
    return choice;
}

const bool *km_distribution_draw(km_distribution *distribution) {
    const km_edit_graph *graph = distribution->graph;
    const bool *choice = NULL;
    while (!choice && distribution->guessed < GUESSES)
        choice = remember(distribution, km_best_guess(graph, distribution->guessed++ == 0));
    g_autofree bool *flips = g_new(bool, graph->count);
    while (!choice && draw_flips(distribution, flips)) {
        choice = remember(distribution, flipped(distribution, flips));
        for (unsigned i = 0; !choice && i < graph->count; i++)
            distribution->beliefs[i] *= flips[i] ? 0.5 : 1;
    }
    return choice;
}

/* The bits in which a choice differs from the centre, but for those that only follow from others:
 * what a new edit needs, and what it drives out. */
static unsigned find_moves(const km_distribution *distribution, const bool *choice, bool *moves) {
    const km_edit_graph *graph = distribution->graph;
    const bool *centre = distribution->centre;
    for (unsigned i = 0; i < graph->count; i++)
        moves[i] = choice[i] != centre[i];
    for (unsigned i = 0; i < graph->count; i++) {
        const GArray *needs = graph->edits[i].needs, *conflicts = graph->edits[i].conflicts;
        bool added = choice[i] && !centre[i];
        for (unsigned k = 0; k < needs->len; k++) {
            unsigned needed = g_array_index(needs, unsigned, k);
            moves[needed] &= !added;
            moves[i] &= choice[i] || choice[needed];
        }
        for (unsigned k = 0; added && k < conflicts->len; k++)
            moves[g_array_index(conflicts, unsigned, k)] = false;
    }
    unsigned count = 0;
    for (unsigned i = 0; i < graph->count; i++)
        count += moves[i];
    return count;
}

/* Flips that lost share the blame. Those that won, though perhaps not the most, come again soon on
 * top of the next centre. */
void km_distribution_learn(km_distribution *distribution, const bool *choice, double ratio) {
    g_autofree bool *moves = g_new(bool, distribution->graph->count);
    unsigned count = find_moves(distribution, choice, moves);
    for (unsigned i = 0; i < distribution->graph->count; i++) {
        double *belief = &distribution->beliefs[i];
        if (moves[i] && ratio < 1 / TIE_RATIO)
            *belief = MAX(*belief, 1.0 / count);
        else if (moves[i])
            *belief *= pow(ratio > TIE_RATIO ? AFTER_LOSS : AFTER_TIE, 1.0 / count);
    }
}

void km_distribution_move(km_distribution *distribution, const bool *choice, double speedup) {
    const km_edit_graph *graph = distribution->graph;
    g_autofree bool *changed = g_new0(bool, graph->count);
    g_autoptr(GHashTable) sites = g_hash_table_new(g_int_hash, g_int_equal);
    for (unsigned i = 0; i < graph->count; i++) {
        changed[i] = choice[i] != distribution->centre[i];
        distribution->centre[i] = choice[i];
        if (changed[i])
            g_hash_table_add(sites, &graph->edits[i].site);
    }
    for (unsigned i = 0; i < graph->count; i++) {
        double *belief = &distribution->beliefs[i], first = first_belief(distribution, i);
        if (changed[i])
            *belief = first;
        else if (g_hash_table_contains(sites, &graph->edits[i].site))
            *belief = MAX(*belief, RENEWAL * first);
    }
    distribution->speedup = speedup;
}
