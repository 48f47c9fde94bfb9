#include "eval/split.h"

enum { FOLDS = 10 };

/* NumPy's legacy shuffle, draw for draw, which the published folds were made with. */
static void shuffle(size_t *items, size_t count, GRand *random) {
    for (size_t i = count; i-- > 1;) {
        size_t mask = G_MAXUINT32 >> (32 - g_bit_storage(i)), j;
        do
            j = g_rand_int(random) & mask;
        while (j > i);
        size_t held = items[i];
        items[i] = items[j];
        items[j] = held;
    }
}

/* Renumbers groups from 0 in order of first appearance, and returns how many there are. */
static size_t renumber(size_t *groups, size_t count) {
    size_t highest = 0, used = 0;
    for (size_t i = 0; i < count; i++)
        highest = MAX(highest, groups[i]);
    g_autofree size_t *successor = g_new0(size_t, highest + 1);
    for (size_t i = 0; i < count; i++) {
        if (!successor[groups[i]])
            successor[groups[i]] = ++used;
        groups[i] = successor[groups[i]] - 1;
    }
    return used;
}

static bool require_two(size_t count, const char *things, GError **error) {
    return count >= 2 || km_fail(error,
                                 "this split needs cases from at least two %s, and there is one; "
                                 "add more, or choose another --split",
                                 things);
}

static int larger_first(const void *a, const void *b, void *sizes) {
    size_t first = ((size_t *)sizes)[*(const size_t *)a];
    size_t second = ((size_t *)sizes)[*(const size_t *)b];
    return (first < second) - (first > second);
}

/* Replaces each sample's group by a fold: the largest group first, each to the lightest fold. */
static bool deal_groups(size_t *groups, size_t count, uint32_t seed, const char *things,
                        GError **error) {
    size_t group_count = renumber(groups, count);
    if (!require_two(group_count, things, error))
        return false;
    g_autofree size_t *sizes = g_new0(size_t, group_count);
    g_autofree size_t *order = g_new(size_t, group_count);
    g_autofree size_t *fold_of = g_new(size_t, group_count);
    for (size_t i = 0; i < count; i++)
        sizes[groups[i]]++;
    for (size_t group = 0; group < group_count; group++)
        order[group] = group;
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    shuffle(order, group_count, random);
    g_qsort_with_data(order, (int)group_count, sizeof *order, larger_first, sizes); /* stable */

    size_t loads[FOLDS] = {0};
    for (size_t i = 0; i < group_count; i++) {
        size_t lightest = 0;
        for (size_t fold = 1; fold < FOLDS; fold++)
            lightest = loads[fold] < loads[lightest] ? fold : lightest;
        fold_of[order[i]] = lightest;
        loads[lightest] += sizes[order[i]];
    }
    for (size_t i = 0; i < count; i++)
        groups[i] = fold_of[groups[i]];
    return true;
}

static bool deal_programs(const km_task *task, uint32_t seed, size_t *folds, GError **error) {
    for (size_t i = 0; i < task->sample_count; i++)
        folds[i] = task->samples[i].groups.program;
    return deal_groups(folds, task->sample_count, seed, "programs that share no kernel", error);
}

static bool deal_families(const km_task *task, uint32_t seed, size_t *folds, GError **error) {
    for (size_t i = 0; i < task->sample_count; i++)
        folds[i] = task->samples[i].groups.family;
    return deal_groups(folds, task->sample_count, seed, "kernel families", error);
}

static bool deal_cases(const km_task *task, uint32_t seed, size_t *folds, GError **error) {
    for (size_t i = 0; i < task->sample_count; i++)
        folds[i] = i;
    return deal_groups(folds, task->sample_count, seed, "inputs", error);
}

static bool deal_suites(const km_task *task, uint32_t seed, size_t *folds, GError **error) {
    (void)seed;
    for (size_t i = 0; i < task->sample_count; i++)
        folds[i] = task->samples[i].groups.suites[0];
    return require_two(renumber(folds, task->sample_count), "suites", error);
}

/* scikit-learn 0.18's stratified folds: one stream shuffles each class in turn, which is then cut
 * into ten pieces, the longer ones first. */
static bool deal_published(const km_task *task, uint32_t seed, size_t *folds, GError **error) {
    (void)seed;
    if (!task->published)
        return km_fail(error, "a published protocol exists only for imported DevMap data, with the "
                              "device task and the time objective on all its rows");
    if (task->sample_count < 3)
        return km_fail(error, "the published split needs at least three cases");
    g_autoptr(GRand) random = g_rand_new_with_seed(KM_PUBLISHED_SEED);
    g_autofree size_t *members = g_new(size_t, task->sample_count);
    for (size_t label = 0; label < task->choice_count; label++) {
        size_t count = 0, dealt = 0;
        for (size_t i = 0; i < task->sample_count; i++)
            if (task->samples[i].best == label)
                members[count++] = i;
        shuffle(members, count, random);
        for (size_t fold = 0; fold < FOLDS; fold++)
            for (size_t n = count / FOLDS + (fold < count % FOLDS); n > 0; n--)
                folds[members[dealt++]] = fold;
    }
    return true;
}

const km_split_method *const km_split_methods[] = {
    &(const km_split_method){"program", "unseen programs", KM_APART_FAMILY | KM_APART_PROGRAM,
                             deal_programs},
    &(const km_split_method){"suite", "unseen suites",
                             KM_APART_FAMILY | KM_APART_PROGRAM | KM_APART_SUITE, deal_suites},
    &(const km_split_method){"kernel", "unseen kernels of programs seen in training",
                             KM_APART_FAMILY, deal_families},
    &(const km_split_method){"random", "random cases of kernels seen in training", 0, deal_cases},
    &(const km_split_method){"published", "DevMap's folds, of kernels seen in training", 0,
                             deal_published},
    NULL,
};

GArray *km_split_test(const km_split *split, const km_task *task, size_t fold) {
    GArray *samples = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; i < task->sample_count; i++)
        if (split->folds[i] == fold)
            g_array_append_val(samples, i);
    return samples;
}

/* For each group's number, the kinds of group with that number that occur in a fold. */
static uint8_t *groups_tested(const km_split *split, const km_task *task, size_t fold) {
    size_t highest = 0;
    for (size_t i = 0; i < task->sample_count; i++) {
        const km_groups *groups = &task->samples[i].groups;
        highest = MAX(highest, MAX(groups->family, groups->program));
        highest = MAX(highest, groups->suites[groups->suite_count - 1]);
    }
    uint8_t *tested = g_new0(uint8_t, highest + 1);
    for (size_t i = 0; i < task->sample_count; i++) {
        const km_groups *groups = &task->samples[i].groups;
        if (split->folds[i] != fold)
            continue;
        tested[groups->family] |= KM_APART_FAMILY;
        tested[groups->program] |= KM_APART_PROGRAM;
        tested[groups->suites[0]] |= KM_APART_SUITE;
    }
    return tested;
}

GArray *km_split_training(const km_split *split, const km_task *task, size_t fold) {
    g_autofree uint8_t *tested = groups_tested(split, task, fold);
    GArray *samples = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; i < task->sample_count; i++) {
        const km_groups *groups = &task->samples[i].groups;
        unsigned shared = (tested[groups->family] & KM_APART_FAMILY) |
                          (tested[groups->program] & KM_APART_PROGRAM);
        for (size_t s = 0; s < groups->suite_count; s++)
            shared |= tested[groups->suites[s]] & KM_APART_SUITE;
        if (split->folds[i] != fold && !(shared & split->method->apart))
            g_array_append_val(samples, i);
    }
    return samples;
}

km_split *km_split_new(const km_task *task, const km_split_method *method, uint32_t seed,
                       GError **error) {
    g_autoptr(km_split) split = g_new(km_split, 1);
    *split = (km_split){.method = method, .folds = g_new0(size_t, task->sample_count)};
    if (!method->deal(task, seed, split->folds, error))
        return NULL;
    for (size_t i = 0; i < task->sample_count; i++)
        split->fold_count = MAX(split->fold_count, split->folds[i] + 1);
    for (size_t fold = 0; fold < split->fold_count; fold++) {
        g_autoptr(GArray) test = km_split_test(split, task, fold);
        g_autoptr(GArray) training = km_split_training(split, task, fold);
        if (!training->len) {
            km_fail(
                error,
                "a fold of the %s split has nothing to train on, because every other case is "
                "related to one that it tests; add unrelated kernels, or choose another --split",
                method->name);
            return NULL;
        }
        split->dropped += task->sample_count - test->len - training->len;
    }
    return g_steal_pointer(&split);
}

void km_split_free(km_split *split) {
    g_free(split->folds);
    g_free(split);
}
