/* The solver agrees with a search of the paths of random graphs. */
#include "base/dataflow.h"
#include "base/draw.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_NODES = 12, MOST_BITS = 150 };

static bool covers(const GArray *ranges, size_t node, size_t bit) {
    for (size_t i = 0; i < ranges->len; i++) {
        km_bit_range range = g_array_index(ranges, km_bit_range, i);
        if (range.node == node && range.first <= bit && bit < range.end)
            return true;
    }
    return false;
}

/* Searches upstream for a path that settles the bit: for a union, one from a node that generates it
 * with no kill after; for an intersection, one from a start or a kill with no generation after. */
static bool finds_witness(const km_dataflow *problem, size_t node, size_t bit, bool *seen) {
    bool is_union = problem->meet == KM_MEET_UNION, is_start = true;
    bool forward = problem->direction == KM_FORWARD;
    seen[node] = true;
    for (size_t i = 0; i < problem->graph.arc_count; i++) {
        km_arc arc = problem->graph.arcs[i];
        if ((forward ? arc.to : arc.from) != node)
            continue;
        is_start = false;
        size_t before = forward ? arc.from : arc.to;
        bool made = covers(problem->gen, before, bit);
        if (made || covers(problem->kill, before, bit)) {
            if (made == is_union)
                return true;
        } else if (!seen[before] && finds_witness(problem, before, bit, seen)) {
            return true;
        }
    }
    return is_start && !is_union;
}

static GArray *random_ranges(GRand *random, size_t nodes, size_t bits) {
    GArray *ranges = g_array_new(false, false, sizeof(km_bit_range));
    for (size_t i = 0; bits && i < 3 * nodes; i++) {
        uint32_t first = km_draw_below(random, bits), length = km_draw_below(random, bits / 4 + 2);
        km_add_range(ranges, km_draw_below(random, nodes), first,
                     (uint32_t)MIN(first + length, bits));
    }
    return ranges;
}

static GArray *random_arcs(GRand *random, size_t nodes, size_t count) {
    GArray *arcs = g_array_new(false, false, sizeof(km_arc));
    while (arcs->len < count) {
        uint32_t from = km_draw_below(random, nodes);
        km_add_arc(arcs, from, km_draw_below(random, nodes));
    }
    return arcs;
}

static void solutions_match_the_paths(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned trial = 0; trial < 400; trial++) {
        size_t nodes = 1 + km_draw_below(random, MOST_NODES);
        size_t bits = km_draw_below(random, MOST_BITS);
        g_autoptr(GArray) arcs = random_arcs(random, nodes, km_draw_below(random, 2 * nodes + 1)),
                          gen = random_ranges(random, nodes, bits),
                          kill = random_ranges(random, nodes, bits);
        km_dataflow problem = {
            km_digraph_of(nodes, arcs), bits, trial % 2, trial / 2 % 2, gen, kill};
        g_autofree km_bit_sets *solution = km_dataflow_solve(&problem);
        for (size_t i = 0; i < nodes * bits; i++) {
            bool witness = finds_witness(&problem, i / bits, i % bits, (bool[MOST_NODES]){0});
            assert_int_equal(km_bits_have(solution, i / bits, i % bits),
                             witness == (problem.meet == KM_MEET_UNION));
        }
    }
}

typedef struct {
    const km_bit_sets *whole;
    size_t slices, bits;
} comparison;

static void compare_slice(const km_bit_sets *slice, size_t offset, void *data) {
    comparison *seen = data;
    assert_int_equal(offset, seen->bits);
    for (size_t node = 0; node < slice->node_count; node++)
        assert_true(memcmp(slice->words + node * slice->stride,
                           seen->whole->words + node * seen->whole->stride + offset / 64,
                           slice->stride * sizeof *slice->words) == 0);
    seen->slices++;
    seen->bits += slice->bit_count;
}

static void slices_make_up_the_whole(void **state G_GNUC_UNUSED) {
    enum { NODES = 4000, BITS = 20011 };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (unsigned trial = 0; trial < 2; trial++) {
        g_autoptr(GArray) arcs = random_arcs(random, NODES, NODES),
                          gen = random_ranges(random, NODES, BITS),
                          kill = random_ranges(random, NODES, BITS);
        km_dataflow problem = {km_digraph_of(NODES, arcs), BITS, trial, trial, gen, kill};
        g_autofree km_bit_sets *whole = km_dataflow_solve(&problem);
        comparison seen = {.whole = whole};
        km_dataflow_solve_in_slices(&problem, compare_slice, &seen);
        assert_int_equal(seen.bits, BITS);
        assert_true(seen.slices > 2);
    }
}

static void ranges_cross_words(void **state G_GNUC_UNUSED) {
    for (size_t first = 0; first < MOST_BITS; first += 7) {
        for (size_t end = first; end <= MOST_BITS; end += 3) {
            g_autofree km_bit_sets *sets = km_bit_sets_new(2, MOST_BITS);
            km_bits_add_range(sets, 1, first, end);
            assert_int_equal(km_bits_next(sets, 0, 0, MOST_BITS), MOST_BITS);
            for (size_t bit = 0; bit < MOST_BITS; bit++) {
                size_t next = bit < end && first < end ? MAX(bit, first) : MOST_BITS;
                assert_int_equal(km_bits_have(sets, 1, bit), first <= bit && bit < end);
                assert_int_equal(km_bits_next(sets, 1, bit, MOST_BITS), next);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(solutions_match_the_paths),
        cmocka_unit_test(slices_make_up_the_whole),
        cmocka_unit_test(ranges_cross_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
