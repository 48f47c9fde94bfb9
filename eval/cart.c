#include "eval/cart.h"

#include <math.h>
#include <string.h>

/* scikit-learn does not split between values this close. */
static const float least_gap = 1e-7F;

struct km_cart {
    km_cart *low, *high; /* NULL in a leaf */
    size_t feature;
    double threshold; /* values up to it go low */
    size_t class_count;
    double scores[];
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

static km_cart *grow(const km_cart_problem *problem, entry *entries, size_t count, size_t depth,
                     const km_cart *parent) {
    size_t classes = problem->class_count;
    g_autofree size_t *counts = g_new0(size_t, classes);
    for (size_t i = 0; i < count; i++)
        counts[problem->labels[entries[i].sample]]++;
    km_cart *node = g_malloc0(sizeof *node + classes * sizeof *node->scores);
    node->class_count = classes;
    for (size_t c = 0; c < classes; c++)
        node->scores[c] = counts[c] || !parent
                              ? (double)counts[c]
                              : parent->scores[c] / (double)(problem->sample_count + 1);
    if (depth == problem->most_depth || disorder(counts, classes, count) == 0)
        return node;

    cut best = {.disorder = INFINITY};
    for (size_t feature = 0; feature < problem->feature_count; feature++)
        try_feature(problem, entries, count, counts, feature, &best);
    if (!best.low_count)
        return node;
    sort_by(problem, entries, count, best.feature);
    node->feature = best.feature;
    node->threshold = best.threshold;
    node->low = grow(problem, entries, best.low_count, depth + 1, node);
    node->high = grow(problem, entries + best.low_count, count - best.low_count, depth + 1, node);
    return node;
}

km_cart *km_cart_grow(const km_cart_problem *problem) {
    g_autofree entry *entries = g_new0(entry, problem->sample_count);
    for (size_t i = 0; i < problem->sample_count; i++)
        entries[i].sample = i;
    return grow(problem, entries, problem->sample_count, 0, NULL);
}

void km_cart_free(km_cart *tree) {
    if (tree->low) {
        km_cart_free(tree->low);
        km_cart_free(tree->high);
    }
    g_free(tree);
}

void km_cart_rate(const km_cart *tree, const float *features, double *scores) {
    while (tree->low)
        tree = features[tree->feature] <= tree->threshold ? tree->low : tree->high;
    memcpy(scores, tree->scores, tree->class_count * sizeof *scores);
}
