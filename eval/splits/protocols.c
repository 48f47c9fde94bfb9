/* The splits that papers used. They leak, and are here for reproduction. */
#include "eval/splits/split.h"

#include <string.h>

/* scikit-learn's stratified folds before 0.22, over the given samples in their order. Each class is
 * shuffled and cut into ten pieces, the longer ones first. Version 0.18 has one stream for all
 * classes, and 0.20 seeds it again for each. */
static void stratify(const km_task *task, const size_t *order, size_t total, uint32_t seed,
                     bool reseeds, size_t *folds) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autofree size_t *members = g_new(size_t, total);
    for (size_t label = 0; label < task->choice_count; label++) {
        size_t count = 0, dealt = 0;
        for (size_t i = 0; i < total; i++)
            if (task->samples[order[i]].best == label)
                members[count++] = order[i];
        if (reseeds)
            g_rand_set_seed(random, seed);
        km_shuffle(members, count, random);
        for (size_t fold = 0; fold < KM_FOLDS; fold++)
            for (size_t n = count / KM_FOLDS + (fold < count % KM_FOLDS); n > 0; n--)
                folds[members[dealt++]] = fold;
    }
}

static bool deal_stratified(const km_task *task, uint32_t seed, size_t *folds, GError **error) {
    if (task->sample_count < 3)
        return km_fail(error, "stratified folds need at least three cases");
    g_autofree size_t *order = g_new(size_t, task->sample_count);
    for (size_t i = 0; i < task->sample_count; i++)
        order[i] = i;
    stratify(task, order, task->sample_count, seed, false, folds);
    return true;
}

static bool deal_published(const km_task *task, uint32_t seed, size_t *folds, GError **error) {
    if (task->published == KM_PUBLISHED_COARSENING)
        return km_deal_kernels(task, seed, folds, error);
    if (task->published == KM_PUBLISHED_DEVMAP)
        return deal_stratified(task, KM_PUBLISHED_SEED, folds, error);
    return km_fail(error, "a published protocol exists only for imported DevMap or coarsening "
                          "data, with its own task and the time objective on all its rows");
}

/* A row's benchmark and input, in lower case and without punctuation. */
static char *collation_key(const km_sample *sample) {
    const km_origin *origin = sample->groups.origins[0];
    char *key = g_strconcat(origin->suite, origin->program, origin->name, sample->name, NULL);
    char *end = key;
    for (const char *next = key; *next; next++)
        if (g_ascii_isalnum(*next))
            *end++ = g_ascii_tolower(*next);
    *end = 0;
    return key;
}

static int compare_keys(const void *a, const void *b, void *keys) {
    return strcmp(((char **)keys)[*(const size_t *)a], ((char **)keys)[*(const size_t *)b]);
}

/* IR2Vec's authors keep one row for each file of IR, in the order in which the files are listed. */
static bool deal_ir2vec(const km_task *task, uint32_t seed, size_t *folds, GError **error) {
    (void)seed;
    enum { ROWS = 680, SEED = 104 };
    static const size_t repeats[] = {556, 557, 558, 560, 562, 564, 566, 568, 570, 571, 573};
    if (task->published != KM_PUBLISHED_DEVMAP || task->sample_count != ROWS)
        return km_fail(error,
                       "IR2Vec's protocol exists only for the %d rows of imported DevMap "
                       "data, with the device task and the time objective",
                       ROWS);
    for (size_t i = 0; i < G_N_ELEMENTS(repeats); i++)
        folds[repeats[i]] = KM_NO_FOLD;
    g_auto(GStrv) keys = g_new0(char *, ROWS + 1);
    size_t order[ROWS], count = 0;
    for (size_t i = 0; i < ROWS; i++) {
        keys[i] = task->samples[i].groups.origins ? collation_key(&task->samples[i]) : g_strdup("");
        if (folds[i] != KM_NO_FOLD)
            order[count++] = i;
    }
    g_qsort_with_data(order, (int)count, sizeof *order, compare_keys, keys);
    stratify(task, order, count, SEED, true, folds);
    return true;
}

const km_split_method km_published_split = {
    .name = "published",
    .summary = "the PACT 2017 folds, which keep no relatives out of training",
    .deal = deal_published};

const km_split_method km_ir2vec_split = {.name = "ir2vec",
                                         .summary = "IR2Vec's folds, of kernels seen in training",
                                         .deal = deal_ir2vec};

const km_split_method km_programl_split = {
    .name = "programl",
    .summary = "ProGraML's rotating 80/10/10, of kernels seen in training",
    .deal = deal_stratified,
    .validates = true};
