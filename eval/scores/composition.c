#include "eval/scores/composition.h"

static json_t *suite_named(json_t *suites, const char *name, size_t task_count) {
    json_t *suite = json_object_get(suites, name);
    if (suite)
        return suite;
    json_t *wins = json_array();
    for (size_t t = 0; t < task_count; t++)
        json_array_append_new(wins, json_integer(0));
    suite = json_pack("{sosisisiso}", "suite", km_json_string(name), "programs", 0, "kernels", 0,
                      "cases", 0, "gpu_wins", wins);
    json_object_set_new_nocheck(suites, name, suite);
    return suite;
}

static void add_to(json_t *number, bool counts) {
    json_integer_set(number, json_integer_value(number) + counts);
}

json_t *km_composition(const km_task *const *tasks, size_t count,
                       const km_published_suite *published) {
    g_autoptr(json_t) suites = json_object();
    for (; published->suite; published++) {
        json_t *suite = suite_named(suites, published->suite, count);
        json_object_set_new(suite, "published_programs", json_integer(published->programs));
        json_object_set_new(suite, "published_kernels", json_integer(published->kernels));
    }
    g_autoptr(GHashTable) kernels = g_hash_table_new(km_id_hash, km_id_equal);
    g_autoptr(GHashTable) programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t t = 0; t < count; t++)
        for (size_t i = 0; i < tasks[t]->sample_count; i++) {
            km_sample *sample = &tasks[t]->samples[i];
            const km_origin *origin = sample->groups.origins ? sample->groups.origins[0] : NULL;
            json_t *suite = suite_named(suites, origin ? origin->suite : "", count);
            add_to(json_array_get(json_object_get(suite, "gpu_wins"), t),
                   tasks[t]->choices[sample->best].device->type == KM_DEVICE_GPU);
            if (t)
                continue;
            add_to(json_object_get(suite, "cases"), true);
            add_to(json_object_get(suite, "kernels"), g_hash_table_add(kernels, &sample->kernel));
            add_to(json_object_get(suite, "programs"),
                   origin && g_hash_table_add(programs, g_strconcat(origin->suite, "\n",
                                                                    origin->program, NULL)));
        }
    json_t *rows = json_array();
    for (void *at = json_object_iter(suites); at; at = json_object_iter_next(suites, at))
        json_array_append(rows, json_object_iter_value(at));
    return rows;
}
