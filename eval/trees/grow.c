#include "eval/trees/grow.h"

#include "formats/launch/contents.h"

#include <math.h>
#include <string.h>

#define INLINED static inline __attribute__((always_inline))

/* Columns are tallied a few at a time: neighbouring rows often add to the same rank of one column,
 * and then wait for each other. Ranks are marked singly and by the page, to find the few in use. */
enum { TOGETHER = 4, PAGE = 64 };

typedef double sum __attribute__((vector_size(16))); /* of slopes, and of curvatures */

typedef struct {
    sum *sums;
    uint8_t *marks, *pages;
} tally;

/* The rows of one node, or its groups. */
typedef struct {
    const uint32_t *places;
    const sum *sums;
    size_t count;
} entries;

typedef struct {
    float gain, threshold;
    size_t feature;
    bool missing_goes_high;
} cut;

struct km_grower {
    const km_ranks *ranks;
    km_trees *trees;
    km_growth growth;
    const km_gradient *gradients;
    uint32_t *by_group, *rows, *spare, *groups, *used_ranks;
    size_t *columns;
    sum *row_sums, *group_sums, *total, *side;
    tally tallies[TOGETHER];
    float whole_gain; /* of the node that is being searched */
    uint64_t salt;
};

static int compare_groups(const void *a, const void *b, void *data) {
    const uint32_t *groups = data;
    uint32_t first = groups[*(const uint32_t *)a], second = groups[*(const uint32_t *)b];
    return (first > second) - (first < second);
}

km_grower *km_grower_new(const km_ranks *ranks, km_trees *trees, km_growth growth) {
    size_t count = ranks->features.row_count, leaf = trees->leaf_width;
    size_t pages = ranks->most_ranks / PAGE + 1;
    km_grower *grower = g_new(km_grower, 1);
    *grower = (km_grower){
        .ranks = ranks,
        .trees = trees,
        .growth = growth,
        .by_group = g_new(uint32_t, count),
        .rows = g_new(uint32_t, count),
        .spare = g_new(uint32_t, count),
        .groups = g_new(uint32_t, count),
        .used_ranks = g_new(uint32_t, ranks->most_ranks),
        .columns = g_new(size_t, ranks->features.width),
        .row_sums = g_new(sum, (count * leaf)),
        .group_sums = g_new(sum, (count * leaf)),
        .total = g_new(sum, leaf),
        .side = g_new(sum, leaf),
    };
    for (size_t t = 0; t < TOGETHER; t++)
        grower->tallies[t] = (tally){g_new0(sum, (ranks->most_ranks * leaf)),
                                     g_new0(uint8_t, (pages * PAGE)), g_new0(uint8_t, pages)};
    for (uint32_t row = 0; row < count; row++)
        grower->by_group[row] = row;
    if (ranks->features.groups)
        g_qsort_with_data(grower->by_group, (gint)count, sizeof(uint32_t), compare_groups,
                          (void *)ranks->features.groups);
    return grower;
}

void km_grower_free(km_grower *grower) {
    void *arrays[] = {grower->by_group,   grower->rows,    grower->spare,    grower->groups,
                      grower->used_ranks, grower->columns, grower->row_sums, grower->group_sums,
                      grower->total,      grower->side};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_free(arrays[i]);
    for (size_t t = 0; t < TOGETHER; t++) {
        g_free(grower->tallies[t].sums);
        g_free(grower->tallies[t].marks);
        g_free(grower->tallies[t].pages);
    }
    g_free(grower);
}

INLINED bool draw(km_grower *grower, double chance) {
    return !grower->growth.random || (double)(uint32_t)km_mix(grower->salt++) * 0x1p-32 < chance;
}

/* In single precision, as XGBoost has it, so that equal cuts are equal here too. */
INLINED float gain_of(sum part, double ridge) {
    return (float)(part[0] * part[0]) / (float)(part[1] + ridge);
}

/* What parting the node into `side` and the rest gains; 0 if either would be too light. */
INLINED float gain_of_cut(const km_grower *grower, const sum *side, size_t leaf) {
    float gain = 0;
    double near = 0, far = 0;
    for (size_t k = 0; k < leaf; k++) {
        sum rest = grower->total[k] - side[k];
        gain += gain_of(side[k], grower->growth.ridge) + gain_of(rest, grower->growth.ridge);
        near += side[k][1];
        far += rest[1];
    }
    return MIN(near, far) < grower->growth.least_curvature ? 0 : gain - grower->whole_gain;
}

/* Lists the marked ranks in ascending order, and clears the marks. */
static size_t take_marks(tally *marked, uint32_t rank_count, uint32_t *ranks) {
    size_t count = 0;
    for (uint32_t page = 0; page * PAGE < rank_count; page++) {
        if (!marked->pages[page])
            continue;
        marked->pages[page] = 0;
        for (uint32_t rank = page * PAGE; rank < MIN(rank_count, (page + 1) * PAGE); rank++) {
            ranks[count] = rank;
            count += marked->marks[rank];
        }
        memset(marked->marks + (size_t)page * PAGE, 0, PAGE);
    }
    return count;
}

/* Between two ranks; past the last one, which is 0 here, only missing values lie. */
static float threshold_between(const km_ranked_column *column, uint32_t low, uint32_t high) {
    if (!low || !high) {
        float edge = low ? column->highest[low] : column->lowest[high];
        return edge + (low ? 1.F : -1.F) * (fabsf(edge) + 1e-6F);
    }
    float middle = (column->highest[low] + column->lowest[high]) * 0.5F;
    return middle > column->highest[low] ? middle : column->lowest[high];
}

/* Moves ranks to one side in turn; missing values stay on the other. */
INLINED void sweep(km_grower *grower, size_t feature, const sum *sums, const uint32_t *ranks,
                   size_t count, bool upward, size_t leaf, cut *best) {
    const km_ranked_column *column = &grower->ranks->columns[feature];
    sum narrow[3], *side = leaf <= G_N_ELEMENTS(narrow) ? narrow : grower->side;
    memset(side, 0, leaf * sizeof *side);
    for (size_t i = 0; i < count - !column->has_missing; i++) {
        size_t at = upward ? i : count - 1 - i;
        for (size_t k = 0; k < leaf; k++)
            side[k] += sums[ranks[at] * leaf + k];
        if (feature >= grower->growth.chief_columns && !draw(grower, grower->growth.cut_share))
            continue;
        float gain = gain_of_cut(grower, side, leaf);
        if (gain <= best->gain)
            continue;
        uint32_t beyond = i + 1 == count ? 0 : ranks[upward ? at + 1 : at - 1];
        *best = (cut){gain,
                      upward ? threshold_between(column, ranks[at], beyond)
                             : threshold_between(column, beyond, ranks[at]),
                      feature, upward};
    }
}

INLINED void try_column(km_grower *grower, size_t feature, tally *own, size_t leaf, cut *best) {
    const km_ranked_column *column = &grower->ranks->columns[feature];
    const uint32_t *ranks = grower->used_ranks;
    size_t count = take_marks(own, column->rank_count, grower->used_ranks), skipped = !ranks[0];
    if (count > 1 && column->has_missing && column->rank_count > 2)
        sweep(grower, feature, own->sums, ranks + skipped, count - skipped, true, leaf, best);
    if (count > 1)
        sweep(grower, feature, own->sums, ranks + skipped, count - skipped, false, leaf, best);
    for (size_t i = 0; i < count; i++)
        memset(own->sums + ranks[i] * leaf, 0, leaf * sizeof(sum));
}

INLINED void add_up(km_grower *grower, const size_t *columns, size_t count, entries node,
                    size_t leaf) {
    const uint32_t *ranks[TOGETHER];
    tally tallies[TOGETHER];
    for (size_t t = 0; t < count; t++) {
        ranks[t] = grower->ranks->columns[columns[t]].ranks;
        tallies[t] = grower->tallies[t];
    }
    for (size_t i = 0; i < node.count; i++) {
        uint32_t place = node.places[i];
#pragma GCC unroll 4
        for (size_t t = 0; t < count; t++) {
            size_t rank = ranks[t][place];
#pragma GCC unroll 3
            for (size_t k = 0; k < leaf; k++)
                tallies[t].sums[rank * leaf + k] += node.sums[i * leaf + k];
            tallies[t].marks[rank] = tallies[t].pages[rank / PAGE] = 1;
        }
    }
}

INLINED void try_columns(km_grower *grower, size_t from, size_t to, entries node, size_t leaf,
                         cut *best) {
    size_t count = 0;
    for (size_t c = from; c < to && node.count > 1; c++) {
        const km_ranked_column *column = &grower->ranks->columns[c];
        if (column->rank_count + column->has_missing > 2 &&
            draw(grower, c < grower->growth.chief_columns ? grower->growth.chief_share
                                                          : grower->growth.column_share))
            grower->columns[count++] = c;
    }
    for (size_t first = 0; first < count; first += TOGETHER) {
        size_t now = MIN(TOGETHER, count - first);
        if (now == TOGETHER)
            add_up(grower, grower->columns + first, TOGETHER, node, leaf);
        else
            add_up(grower, grower->columns + first, now, node, leaf);
        for (size_t t = 0; t < now; t++)
            try_column(grower, grower->columns[first + t], &grower->tallies[t], leaf, best);
    }
}

/* A node's rows are in the order of their groups. */
INLINED entries merge_groups(km_grower *grower, entries rows, size_t leaf) {
    const uint32_t *groups = grower->ranks->features.groups;
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        uint32_t group = groups[rows.places[i]];
        if (!count || grower->groups[count - 1] != group) {
            memset(grower->group_sums + count * leaf, 0, leaf * sizeof(sum));
            grower->groups[count++] = group;
        }
        for (size_t k = 0; k < leaf; k++)
            grower->group_sums[(count - 1) * leaf + k] += rows.sums[i * leaf + k];
    }
    return (entries){grower->groups, grower->group_sums, count};
}

/* Leaves the node's sums in `total`. */
INLINED cut search(km_grower *grower, const uint32_t *rows, size_t count, bool may_cut,
                   size_t leaf) {
    double curvature = 0;
    grower->whole_gain = 0;
    for (size_t k = 0; k < leaf; k++) {
        sum total = {0, 0};
        for (size_t i = 0; i < count; i++) {
            km_gradient own = grower->gradients[rows[i] * leaf + k];
            total += grower->row_sums[i * leaf + k] = (sum){own.slope, own.curvature};
        }
        grower->total[k] = total;
        grower->whole_gain += gain_of(total, grower->growth.ridge);
        curvature += total[1];
    }
    cut best = {.gain = 0};
    if (!may_cut || curvature < 2 * grower->growth.least_curvature)
        return best;
    const km_features *features = &grower->ranks->features;
    entries node = {rows, grower->row_sums, count};
    try_columns(grower, 0, features->own_width, node, leaf, &best);
    if (features->own_width < features->width)
        try_columns(grower, features->own_width, features->width, merge_groups(grower, node, leaf),
                    leaf, &best);
    return best;
}

/* The commonest widths get code of their own, with their sums in registers. */
static cut find_cut(km_grower *grower, const uint32_t *rows, size_t count, bool may_cut) {
    switch (grower->trees->leaf_width) {
    case 1:
        return search(grower, rows, count, may_cut, 1);
    case 2:
        return search(grower, rows, count, may_cut, 2);
    case 3:
        return search(grower, rows, count, may_cut, 3);
    default:
        return search(grower, rows, count, may_cut, grower->trees->leaf_width);
    }
}

static km_tree_node make_leaf(const km_grower *grower) {
    km_trees *trees = grower->trees;
    km_tree_node node = {.is_leaf = 1, .next = trees->values->len};
    double curvature = 0;
    for (size_t k = 0; k < trees->leaf_width; k++)
        curvature += grower->total[k][1];
    for (size_t k = 0; k < trees->leaf_width; k++) {
        float step = (float)(-grower->total[k][0] / (grower->total[k][1] + grower->growth.ridge));
        float value = curvature < grower->growth.least_curvature ? 0 : step * grower->growth.rate;
        g_array_append_val(trees->values, value);
    }
    return node;
}

/* Keeps the order on each side, and returns how many rows go low. */
static size_t part_rows(km_grower *grower, uint32_t *rows, size_t count, cut by) {
    const km_features *features = &grower->ranks->features;
    const km_ranked_column *column = &grower->ranks->columns[by.feature];
    const uint32_t *groups = by.feature < features->own_width ? NULL : features->groups;
    size_t low = 0, high = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t row = rows[i], rank = column->ranks[groups ? groups[row] : row];
        bool goes_high = rank ? column->lowest[rank] >= by.threshold : by.missing_goes_high;
        rows[low] = grower->spare[high] = row;
        low += !goes_high;
        high += goes_high;
    }
    memcpy(rows + low, grower->spare, high * sizeof *rows);
    return low;
}

static void grow_node(km_grower *grower, guint place, uint32_t *rows, size_t count, size_t depth) {
    GArray *nodes = grower->trees->nodes;
    cut best = find_cut(grower, rows, count, depth < grower->growth.most_depth);
    if (best.gain <= grower->growth.least_gain) {
        g_array_index(nodes, km_tree_node, place) = make_leaf(grower);
        return;
    }
    guint next = nodes->len;
    g_array_set_size(nodes, next + 2);
    g_array_index(nodes, km_tree_node, place) =
        (km_tree_node){best.threshold, (uint16_t)best.feature, best.missing_goes_high, 0, next};
    size_t low = part_rows(grower, rows, count, best);
    grow_node(grower, next, rows, low, depth + 1);
    grow_node(grower, next + 1, rows + low, count - low, depth + 1);
}

void km_grower_grow(km_grower *grower, const km_gradient *gradients, const bool *used,
                    float *outputs) {
    const km_features *features = &grower->ranks->features;
    size_t count = 0;
    for (size_t i = 0; i < features->row_count; i++)
        if (!used || used[grower->by_group[i]])
            grower->rows[count++] = grower->by_group[i];
    grower->gradients = gradients;
    if (grower->growth.random)
        grower->salt = km_mix(g_rand_int(grower->growth.random));
    km_trees *trees = grower->trees;
    guint root = trees->nodes->len;
    g_array_append_val(trees->roots, root);
    g_array_set_size(trees->nodes, root + 1);
    grow_node(grower, root, grower->rows, count, 0);
    km_trees_add_newest(trees, features->values, features->width, features->row_count, outputs);
}
