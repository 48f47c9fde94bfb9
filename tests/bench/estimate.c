/* estimate FILE: a line for each planned case with its kernel, its payload, the instructions that
 * the planner's interpreter counted, the operations that are estimated without running anything,
 * the microseconds that took, and the estimate from the payload alone. work_estimate.py sums them
 * up. */
#include "eval/mill/estimate.h"

#include "api/represent.h"
#include "base/system.h"

#include <inttypes.h>

enum { REPEATS = 3 };

static void print_case(const km_batch *rows, const km_case *planned) {
    g_autoptr(km_launch) launch = km_launch_parse(planned->launch, NULL);
    const km_kernel *kernel = km_batch_find(rows, &km_kernels, planned->kernel);
    if (!launch || !kernel || !(planned->steps > 0))
        return;
    km_model_input input = {.sizes = {NAN, NAN, NAN, NAN},
                            .code = {km_represented(rows, "work", planned->build)},
                            .launch = launch};
    km_workload work;
    double least = INFINITY;
    for (int i = 0; i < REPEATS; i++) {
        double start = km_now();
        work = km_estimate_work(&input);
        least = fmin(least, km_now() - start);
    }
    input.launch = NULL;
    input.sizes[KM_SIZE_PAYLOAD] = (double)planned->payload_bytes;
    km_workload guessed = km_estimate_work(&input);
    g_print("%s/%.8s %" PRId64 " %g %g %.2f %g\n", kernel->entry, km_hex(kernel->id).text,
            planned->payload_bytes, planned->steps, work.total * work.items, least * 1e6,
            guessed.total * guessed.items);
}

static bool compare(const char *path, GError **error) {
    g_autoptr(km_batch) rows = km_batch_new();
    g_autoptr(km_dataset) dataset = km_dataset_open(path, error);
    if (!dataset || !km_dataset_load(dataset, &km_kernels, "entry", rows, error) ||
        !km_dataset_load(dataset, &km_cases, "kernel build launch steps payload_bytes", rows,
                         error))
        return false;
    size_t count = km_batch_count(rows, &km_cases);
    g_autofree km_id *builds = g_new(km_id, count);
    for (size_t i = 0; i < count; i++)
        builds[i] = ((const km_case *)km_batch_row(rows, &km_cases, i))->build;
    if (!km_represent(dataset, &(km_represent_request){"work", builds, count, NULL, NULL}, rows,
                      error))
        return false;
    for (size_t i = 0; i < count; i++)
        print_case(rows, km_batch_row(rows, &km_cases, i));
    return true;
}

int main(int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    if (argc == 2 && compare(argv[1], &error))
        return 0;
    g_printerr("%s\n", error ? error->message : "usage: estimate FILE");
    return 1;
}
