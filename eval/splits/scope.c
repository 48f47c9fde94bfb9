#include "eval/splits/scope.h"

#include <string.h>

#define EXCLUDE "not:"

struct km_limits {
    bool *tested, *trained, *thinned; /* for each sample */
    size_t kernel_count, *places;     /* each sample's kernel's, in the seeded order */
    double share;                     /* NaN if there is a number */
    guint64 most_kernels;
};

static const char *suite_name(const km_groups *groups, size_t index) {
    return groups->origins ? groups->origins[index]->suite : "";
}

/* For each sample, whether the pattern matches one of its kernel's first `most` suites. */
static bool *match(const km_task *task, const char *pattern, size_t most, GError **error) {
    g_autofree char *lower = g_ascii_strdown(pattern, -1);
    g_autofree bool *matches = g_new0(bool, task->sample_count);
    g_autoptr(GHashTable) verdicts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) names = g_string_new(NULL);
    bool found = false;
    for (size_t i = 0; i < task->sample_count; i++) {
        const km_groups *groups = &task->samples[i].groups;
        for (size_t s = 0; s < groups->suite_count; s++) {
            const char *name = suite_name(groups, s);
            if (!g_hash_table_contains(verdicts, name)) {
                g_autofree char *own = g_ascii_strdown(name, -1);
                g_hash_table_insert(verdicts, (void *)name,
                                    g_pattern_match_simple(lower, own) ? verdicts : NULL);
                g_string_append_printf(names, "%s'%s'", names->len ? ", " : "", name);
            }
            bool same = g_hash_table_lookup(verdicts, name);
            found |= same;
            matches[i] |= same && s < most;
        }
    }
    if (found)
        return g_steal_pointer(&matches);
    km_fail(error, "no measured suite is called '%s'; there are %s", pattern, names->str);
    return NULL;
}

static bool *select_suites(const km_task *task, const char *list, size_t most, GError **error) {
    g_auto(GStrv) patterns = g_strsplit(list ? list : "*", ",", -1);
    g_autofree bool *named = g_new0(bool, task->sample_count);
    g_autofree bool *barred = g_new0(bool, task->sample_count);
    bool names_any = !*patterns;
    for (char **pattern = patterns; *pattern; pattern++) {
        bool excludes = g_str_has_prefix(g_strstrip(*pattern), EXCLUDE);
        g_autofree bool *matches = excludes
                                       ? match(task, *pattern + strlen(EXCLUDE), SIZE_MAX, error)
                                       : match(task, *pattern, most, error);
        if (!matches)
            return NULL;
        names_any |= !excludes;
        for (size_t i = 0; i < task->sample_count; i++)
            (excludes ? barred : named)[i] |= matches[i];
    }
    for (size_t i = 0; i < task->sample_count; i++)
        named[i] = (named[i] || !names_any) && !barred[i];
    return g_steal_pointer(&named);
}

static bool read_amount(km_limits *limits, const char *text, GError **error) {
    char *end;
    double percent = g_ascii_strtod(text, &end);
    bool is_share = end != text && strcmp(end, "%") == 0 && percent >= 0 && percent <= 100;
    limits->share = is_share ? percent / 100 : NAN;
    return is_share ||
           g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32, &limits->most_kernels, NULL) ||
           km_fail_usage(error, "--train-kernels takes a number or a share such as 25%%, not '%s'",
                         text);
}

static int compare_draws(const void *a, const void *b, void *draws) {
    return memcmp((km_id *)draws + *(const size_t *)a, (km_id *)draws + *(const size_t *)b,
                  sizeof(km_id));
}

/* A kernel's draw depends on nothing but its id and the seed. */
static void order_kernels(km_limits *limits, const km_task *task, uint32_t seed) {
    size_t count = task->sample_count;
    g_autofree char *salt = g_strdup_printf("%" G_GUINT32_FORMAT, seed);
    g_autofree km_id *draws = g_new(km_id, count);
    g_autofree size_t *order = g_new(size_t, count);
    for (size_t i = 0; i < count; i++) {
        draws[i] = km_id_of(salt, km_hex(task->samples[i].kernel).text, NULL);
        order[i] = i;
    }
    g_qsort_with_data(order, (int)count, sizeof *order, compare_draws, draws);
    limits->places = g_new(size_t, count);
    for (size_t i = 0; i < count; i++) {
        limits->kernel_count += !i || !km_id_same(draws[order[i]], draws[order[i - 1]]);
        limits->places[order[i]] = limits->kernel_count - 1;
    }
}

static bool fill_limits(km_limits *limits, const km_task *task, const km_scope *scope,
                        uint32_t seed, GError **error) {
    /* A kernel of several suites is tested with the first. */
    limits->tested = select_suites(task, scope->test_suites, 1, error);
    if (limits->tested)
        limits->trained = select_suites(task, scope->train_suites, SIZE_MAX, error);
    if (!limits->trained || !scope->train_kernels)
        return limits->trained;
    order_kernels(limits, task, seed);
    limits->thinned = select_suites(task, scope->thinned_suites, SIZE_MAX, error);
    return limits->thinned && read_amount(limits, scope->train_kernels, error);
}

km_limits *km_limits_new(const km_task *task, const km_scope *scope, uint32_t seed,
                         GError **error) {
    km_limits *limits = g_new0(km_limits, 1);
    if (!fill_limits(limits, task, scope, seed, error))
        g_clear_pointer(&limits, km_limits_free);
    return limits;
}

void km_limits_free(km_limits *limits) {
    g_free(limits->tested);
    g_free(limits->trained);
    g_free(limits->thinned);
    g_free(limits->places);
    g_free(limits);
}

bool km_limits_may_test(const km_limits *limits, size_t sample) {
    return !limits || limits->tested[sample];
}

bool km_limits_may_train(const km_limits *limits, size_t sample) {
    return !limits || limits->trained[sample];
}

void km_limits_thin(const km_limits *limits, GArray *samples) {
    if (!limits || !limits->thinned)
        return;
    size_t *all = (void *)samples->data, available = 0, end = 0;
    g_autofree bool *present = g_new0(bool, limits->kernel_count);
    for (guint i = 0; i < samples->len; i++)
        if (limits->thinned[all[i]] && !present[limits->places[all[i]]]) {
            present[limits->places[all[i]]] = true;
            available++;
        }
    size_t wanted = isnan(limits->share) ? MIN(limits->most_kernels, available)
                                         : (size_t)round(limits->share * (double)available);
    for (; wanted; end++)
        wanted -= present[end];
    guint kept = 0;
    for (guint i = 0; i < samples->len; i++)
        if (!limits->thinned[all[i]] || limits->places[all[i]] < end)
            all[kept++] = all[i];
    g_array_set_size(samples, kept);
}

void km_scope_describe(const km_scope *scope, GString *text) {
    if (scope->test_suites)
        g_string_append_printf(text, "; tested on %s", scope->test_suites);
    if (scope->train_suites)
        g_string_append_printf(text, "; trained on %s", scope->train_suites);
    if (scope->train_kernels)
        g_string_append_printf(text, "; %s of the training kernels", scope->train_kernels);
    if (scope->thinned_suites)
        g_string_append_printf(text, " of %s", scope->thinned_suites);
}
