/* Prints the `ir-counts` of every build in a dataset: its kernel's id, then the counts. */
#include "api/represent.h"

#include <stdio.h>

static bool print_counts(const char *path, GError **error) {
    g_autoptr(km_dataset) dataset = km_dataset_open(path, error);
    g_autoptr(km_batch) rows = km_batch_new();
    if (!dataset || !km_dataset_load(dataset, &km_builds, "kernel", rows, error))
        return false;
    size_t count = km_batch_count(rows, &km_builds);
    g_autofree km_id *builds = g_new(km_id, count);
    for (size_t i = 0; i < count; i++)
        builds[i] = ((const km_build *)km_batch_row(rows, &km_builds, i))->id;
    if (!km_represent(dataset, &(km_represent_request){"ir-counts", builds, count, NULL, NULL},
                      rows, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        km_reals counts = km_represented(rows, "ir-counts", builds[i])->values;
        printf("%s", km_hex(((const km_build *)km_batch_row(rows, &km_builds, i))->kernel).text);
        for (size_t f = 0; f < counts.count; f++)
            printf(" %g", counts.values[f]);
        putchar('\n');
    }
    return true;
}

int main(int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    if (argc == 2 && print_counts(argv[1], &error))
        return 0;
    (void)fprintf(stderr, "%s\n", error ? error->message : "usage: ir-counts FILE");
    return 1;
}
