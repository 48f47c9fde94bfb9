/* query KERNEL.cl COUNT [NAME]: the microseconds that the library takes for a query, at many sizes.
 */
#include "api/kernelmill.h"
#include "base/system.h"

#include <math.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    g_autofree char *error = NULL;
    kernelmill_model *model = argc >= 3 ? kernelmill_model_open(NULL, &error) : NULL;
    kernelmill_kernel *kernel =
        model ? kernelmill_analyse_file(model, argv[1], argv[3], NULL, &error) : NULL;
    if (!kernel) {
        g_printerr("%s\n", error ? error : "usage: query KERNEL.cl COUNT [NAME]");
        return 1;
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    long count = strtol(argv[2], NULL, 10);
    double start = km_now();
    for (long i = 0; i < count && !error; i++) {
        kernelmill_launch launch = {.bytes = (size_t)exp2(g_rand_double_range(random, 10, 28))};
        kernelmill_predict(kernel, &launch, &(kernelmill_answer){0}, &error);
    }
    g_print("%.2f\n", (km_now() - start) / (double)count * 1e6);
    kernelmill_kernel_close(kernel);
    kernelmill_model_close(model);
    return error != NULL;
}
