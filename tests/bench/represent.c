/* Caches one representation of every build in a dataset: represent FILE NAME. */
#include "api/represent.h"

static bool cache_all(const char *path, const char *name, GError **error) {
    g_autoptr(km_batch) rows = km_batch_new();
    g_autoptr(km_dataset) dataset = km_dataset_open(path, error);
    if (!dataset || !km_dataset_load(dataset, &km_builds, "id", rows, error))
        return false;
    size_t count = km_batch_count(rows, &km_builds);
    g_autofree km_id *builds = g_new(km_id, count);
    for (size_t i = 0; i < count; i++)
        builds[i] = ((const km_build *)km_batch_row(rows, &km_builds, i))->id;
    g_autoptr(km_writer) cache = km_writer_open(path, error);
    km_represent_request request = {name, builds, count, cache, NULL};
    return cache && km_represent(dataset, &request, rows, error) && km_writer_finish(cache, error);
}

int main(int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    if (argc == 3 && cache_all(argv[1], argv[2], &error))
        return 0;
    g_printerr("%s\n", error ? error->message : "usage: represent FILE NAME");
    return 1;
}
