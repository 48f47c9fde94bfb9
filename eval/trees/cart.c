#include "eval/trees/cart.h"

#include "base/arrays.h"

#include <math.h>
#include <string.h>

/* scikit-learn does not split between values this close. */
static const float least_gap = 1e-7F;

typedef struct {
    double threshold; /* values up to it go low */
    uint32_t feature;
    uint32_t low; /* the high child follows it; 0 in a leaf */
} node;

struct km_cart {
    size_t class_count;
    GArray *nodes, *scores; /* a row of scores for each node */
};

typedef struct {
    float value;
    size_t sample;
} entry;

typedef struct {
    size_t feature, low_count;
    double threshold, disorder;
} cut;

static int compare_entries(const void *a, const void *b) {
    float first = ((const entry *)a)->value, second = ((const entry *)b)->value;
    return (first > second) - (first < second);
}

static void sort_by(const km_cart_problem *problem, entry *entries, size_t count, size_t feature) {
    for (size_t i = 0; i < count; i++)
        entries[i].value = problem->features[entries[i].sample * problem->feature_count + feature];
    qsort(entries, count, sizeof *entries, compare_entries);
}

/* The entropy of some samples, times their number. */
static double disorder(const size_t *counts, size_t class_count, size_t total) {
    double sum = 0;
    for (size_t c = 0; c < class_count; c++)
        if (counts[c])
            sum -= (double)counts[c] * log((double)counts[c] / (double)total);
    return sum;
}

static void try_feature(const km_cart_problem *problem, entry *entries, size_t count,
                        const size_t *counts, size_t feature, cut *best) {
    sort_by(problem, entries, count, feature);
    size_t classes = problem->class_count, least = problem->least_leaf_samples;
    g_autofree size_t *low = g_new0(size_t, classes);
    g_autofree size_t *high = g_memdup2(counts, classes * sizeof *counts);
    for (size_t i = 1; i + least <= count; i++) {
        size_t moved = problem->labels[entries[i - 1].sample];
        low[moved]++;
        high[moved]--;
        if (i < least || entries[i].value <= entries[i - 1].value + least_gap)
            continue;
        double left = disorder(low, classes, i) + disorder(high, classes, count - i);
        if (left < best->disorder)
            *best = (cut){feature, i, entries[i - 1].value / 2.0 + entries[i].value / 2.0, left};
    }
}

static cut find_cut(const km_cart_problem *problem, entry *entries, size_t count,
                    const size_t *counts) {
    size_t total = problem->feature_count, drawn = problem->drawn_features;
    g_autofree size_t *order = g_new(size_t, total);
    for (size_t i = 0; i < total; i++)
        order[i] = i;
    cut best = {.disorder = INFINITY};
    for (size_t i = 0; i < total && !(drawn && i >= drawn && best.low_count); i++) {
        size_t at = drawn ? (size_t)g_rand_int_range(problem->random, (int)i, (int)total) : i;
        try_feature(problem, entries, count, counts, order[at], &best);
        order[at] = order[i];
    }
    return best;
}

static double *scores_of(const km_cart *tree, size_t place) {
    return &g_array_index(tree->scores, double, place * tree->class_count);
}

static void resize(km_cart *tree, guint node_count) {
    g_array_set_size(tree->nodes, node_count);
    g_array_set_size(tree->scores, node_count * (guint)tree->class_count);
}

/* The node holds its parent's scores at first. */
static void grow(const km_cart_problem *problem, km_cart *tree, guint place, entry *entries,
                 size_t count, size_t depth) {
    size_t classes = problem->class_count;
    g_autofree size_t *counts = g_new0(size_t, classes);
    for (size_t i = 0; i < count; i++)
        counts[problem->labels[entries[i].sample]]++;
    double *scores = scores_of(tree, place);
    for (size_t c = 0; c < classes; c++)
        scores[c] = counts[c] ? (double)counts[c] : scores[c] / (double)(problem->sample_count + 1);
    if (depth == problem->most_depth || disorder(counts, classes, count) == 0)
        return;

    cut best = find_cut(problem, entries, count, counts);
    if (!best.low_count)
        return;
    sort_by(problem, entries, count, best.feature);
    guint low = tree->nodes->len;
    resize(tree, low + 2);
    g_array_index(tree->nodes, node, place) = (node){best.threshold, (uint32_t)best.feature, low};
    for (guint child = low; child < low + 2; child++)
        memcpy(scores_of(tree, child), scores_of(tree, place), classes * sizeof(double));
    grow(problem, tree, low, entries, best.low_count, depth + 1);
    grow(problem, tree, low + 1, entries + best.low_count, count - best.low_count, depth + 1);
}

static km_cart *cart_new(size_t class_count) {
    km_cart *tree = g_new(km_cart, 1);
    *tree = (km_cart){class_count, g_array_new(false, true, sizeof(node)),
                      g_array_new(false, true, sizeof(double))};
    return tree;
}

km_cart *km_cart_grow(const km_cart_problem *problem) {
    g_autofree entry *entries = g_new0(entry, problem->sample_count);
    for (size_t i = 0; i < problem->sample_count; i++)
        entries[i].sample = i;
    km_cart *tree = cart_new(problem->class_count);
    resize(tree, 1);
    grow(problem, tree, 0, entries, problem->sample_count, 0);
    return tree;
}

void km_cart_free(km_cart *tree) {
    g_array_unref(tree->nodes);
    g_array_unref(tree->scores);
    g_free(tree);
}

void km_cart_rate(const km_cart *tree, const float *features, double *scores) {
    const node *nodes = (void *)tree->nodes->data;
    size_t at = 0;
    while (nodes[at].low)
        at = nodes[at].low + !(features[nodes[at].feature] <= nodes[at].threshold);
    memcpy(scores, scores_of(tree, at), tree->class_count * sizeof *scores);
}

GVariant *km_cart_save(const km_cart *tree) {
    return g_variant_new("(@a(duu)@ad)", km_array_save("(duu)", tree->nodes),
                         km_array_save("d", tree->scores));
}

km_cart *km_cart_load(GVariant *saved, size_t feature_count, size_t class_count) {
    if (!g_variant_is_of_type(saved, G_VARIANT_TYPE(KM_CART_TYPE)))
        return NULL;
    g_autoptr(km_cart) tree = cart_new(class_count);
    km_array_load(saved, 0, tree->nodes);
    km_array_load(saved, 1, tree->scores);
    guint count = tree->nodes->len;
    bool sound = count > 0 && tree->scores->len == count * class_count;
    for (guint i = 0; i < count; i++) {
        const node *at = &g_array_index(tree->nodes, node, i);
        sound &= !at->low || (at->low > i && at->low < count - 1 && at->feature < feature_count);
    }
    return sound ? g_steal_pointer(&tree) : NULL;
}
