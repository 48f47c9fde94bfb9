#include "eval/splits/split.h"

void km_shuffle(size_t *items, size_t count, GRand *random) {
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

size_t km_deal_groups(size_t *groups, size_t count, size_t parts, uint32_t seed) {
    size_t group_count = km_groups_renumber(groups, count);
    g_autofree size_t *sizes = g_new0(size_t, group_count);
    g_autofree size_t *order = g_new(size_t, group_count);
    g_autofree size_t *fold_of = g_new(size_t, group_count);
    for (size_t i = 0; i < count; i++)
        sizes[groups[i]]++;
    for (size_t group = 0; group < group_count; group++)
        order[group] = group;
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    km_shuffle(order, group_count, random);
    g_qsort_with_data(order, (int)group_count, sizeof *order, larger_first, sizes); /* stable */

    g_autofree size_t *loads = g_new0(size_t, parts);
    for (size_t i = 0; i < group_count; i++) {
        size_t lightest = 0;
        for (size_t fold = 1; fold < parts; fold++)
            lightest = loads[fold] < loads[lightest] ? fold : lightest;
        fold_of[order[i]] = lightest;
        loads[lightest] += sizes[order[i]];
    }
    for (size_t i = 0; i < count; i++)
        groups[i] = fold_of[groups[i]];
    return group_count;
}

static bool deal_groups(size_t *groups, size_t count, uint32_t seed, const char *things,
                        GError **error) {
    return require_two(km_deal_groups(groups, count, KM_FOLDS, seed), things, error);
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
    return require_two(km_groups_renumber(folds, task->sample_count), "suites", error);
}

bool km_deal_kernels(const km_task *task, uint32_t seed, size_t *folds, GError **error) {
    (void)seed;
    g_autoptr(GHashTable) places = g_hash_table_new(km_id_hash, km_id_equal);
    for (size_t i = 0; i < task->sample_count; i++) {
        km_id *kernel = &task->samples[i].kernel;
        const size_t *first = g_hash_table_lookup(places, kernel);
        folds[i] = first ? *first : g_hash_table_size(places);
        g_hash_table_insert(places, kernel, &folds[i]);
    }
    return require_two(g_hash_table_size(places), "kernels", error);
}

extern const km_split_method km_published_split, km_ir2vec_split, km_programl_split;

const km_split_method *const km_split_methods[] = {
    &(const km_split_method){.name = "program",
                             .summary = "unseen programs",
                             .apart = KM_APART_FAMILY | KM_APART_PROGRAM,
                             .deal = deal_programs},
    &(const km_split_method){.name = "suite",
                             .summary = "unseen suites",
                             .apart = KM_APART_FAMILY | KM_APART_PROGRAM | KM_APART_SUITE,
                             .deal = deal_suites},
    &(const km_split_method){.name = "kernel",
                             .summary = "unseen kernels of programs seen in training",
                             .apart = KM_APART_FAMILY,
                             .deal = deal_families},
    &(const km_split_method){.name = "each-kernel",
                             .summary = "one unseen kernel at a time",
                             .apart = KM_APART_FAMILY,
                             .deal = km_deal_kernels},
    &(const km_split_method){.name = "random",
                             .summary = "random cases of kernels seen in training",
                             .deal = deal_cases},
    &km_published_split,
    &km_ir2vec_split,
    &km_programl_split,
    NULL,
};

static GArray *new_samples(void) {
    return g_array_new(false, false, sizeof(size_t));
}

GArray *km_split_test(const km_split *split, const km_task *task, size_t fold) {
    GArray *samples = new_samples();
    for (size_t i = 0; i < task->sample_count; i++)
        if (split->folds[i] == fold && km_limits_may_test(split->limits, i))
            g_array_append_val(samples, i);
    return samples;
}

GArray *km_split_tested(const km_split *split, const km_task *task) {
    GArray *samples = new_samples();
    for (size_t i = 0; i < task->sample_count; i++)
        if (split->folds[i] != KM_NO_FOLD && km_limits_may_test(split->limits, i))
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

static bool is_relative(const km_split *split, const uint8_t *tested, const km_groups *groups) {
    unsigned shared =
        (tested[groups->family] & KM_APART_FAMILY) | (tested[groups->program] & KM_APART_PROGRAM);
    for (size_t s = 0; s < groups->suite_count; s++)
        shared |= tested[groups->suites[s]] & KM_APART_SUITE;
    return shared & split->method->apart;
}

/* The samples that train a fold's model, or that validate it. Relatives are counted. */
static GArray *others(const km_split *split, const km_task *task, size_t fold, bool validating,
                      size_t *dropped) {
    g_autofree uint8_t *tested = groups_tested(split, task, fold);
    size_t next = split->method->validates ? (fold + 1) % split->fold_count : KM_NO_FOLD;
    GArray *samples = new_samples();
    for (size_t i = 0; i < task->sample_count; i++) {
        size_t own = split->folds[i];
        if (own == fold || own == KM_NO_FOLD || (own == next) != validating ||
            !km_limits_may_train(split->limits, i))
            continue;
        if (is_relative(split, tested, &task->samples[i].groups))
            ++*dropped;
        else
            g_array_append_val(samples, i);
    }
    km_limits_thin(split->limits, samples);
    return samples;
}

GArray *km_split_training(const km_split *split, const km_task *task, size_t fold) {
    return others(split, task, fold, false, &(size_t){0});
}

GArray *km_split_validation(const km_split *split, const km_task *task, size_t fold) {
    return others(split, task, fold, true, &(size_t){0});
}

static guint count_kernels(const km_task *task, const GArray *samples) {
    g_autoptr(GHashTable) kernels = g_hash_table_new(km_id_hash, km_id_equal);
    for (guint i = 0; i < samples->len; i++)
        g_hash_table_add(kernels, &task->samples[g_array_index(samples, size_t, i)].kernel);
    return g_hash_table_size(kernels);
}

static bool survey_folds(km_split *split, const km_task *task, GError **error) {
    double used = 0;
    for (size_t fold = 0; fold < split->fold_count; fold++) {
        g_autoptr(GArray) test = km_split_test(split, task, fold);
        if (!test->len)
            continue;
        g_autoptr(GArray) training = others(split, task, fold, false, &split->dropped);
        if (!training->len)
            return km_fail(error,
                           "a fold of the %s split has nothing to train on, because every other "
                           "case is %srelated to one that it tests; add unrelated kernels, or "
                           "choose another --split",
                           split->method->name, split->limits ? "ruled out or " : "");
        used++;
        split->training_samples += training->len;
        split->training_kernels += count_kernels(task, training);
    }
    if (used == 0)
        return km_fail(error, "no case is left to test");
    split->training_samples /= used;
    split->training_kernels /= used;
    return true;
}

static bool deal(const km_split_method *method, const km_task *task, uint32_t seed, size_t *folds,
                 GError **error) {
    if (!method->given)
        return method->deal(task, seed, folds, error);
    for (size_t i = 0; i < task->sample_count; i++) {
        const size_t *fold = g_hash_table_lookup(method->given, &task->samples[i].case_id);
        folds[i] = fold ? *fold : KM_NO_FOLD;
    }
    return true;
}

km_split *km_split_within(const km_task *task, const km_split_method *method, const km_scope *scope,
                          uint32_t seed, GError **error) {
    g_autoptr(km_split) split = g_new(km_split, 1);
    *split = (km_split){.method = method, .folds = g_new0(size_t, task->sample_count)};
    bool limited = scope->test_suites || scope->train_suites || scope->train_kernels;
    split->limits = limited ? km_limits_new(task, scope, seed, error) : NULL;
    if ((limited && !split->limits) || !deal(method, task, seed, split->folds, error))
        return NULL;
    for (size_t i = 0; i < task->sample_count; i++)
        if (split->folds[i] != KM_NO_FOLD)
            split->fold_count = MAX(split->fold_count, split->folds[i] + 1);
    return survey_folds(split, task, error) ? g_steal_pointer(&split) : NULL;
}

km_split *km_split_new(const km_task *task, const km_split_method *method, uint32_t seed,
                       GError **error) {
    return km_split_within(task, method, &(km_scope){0}, seed, error);
}

void km_split_free(km_split *split) {
    g_clear_pointer(&split->limits, km_limits_free);
    g_free(split->folds);
    g_free(split);
}
