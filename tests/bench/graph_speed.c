/* Prints the processor seconds that it takes to parse IR files, verify them and build their
 * ProGraML graphs, in one process and without the loading of LLVM. */
#include "analysis/load.h"
#include "api/represent.h"

#include <stdio.h>
#include <time.h>

static bool build(const char *path, GError **error) {
    g_autofree char *text = NULL;
    km_code code = {.source = ""};
    if (!g_file_get_contents(path, &text, &code.ir.size, error))
        return false;
    code.ir.data = text;
    g_autoptr(km_batch) rows = km_batch_new();
    return km_represent_here(&code, "programl", (km_id){0}, rows, error);
}

int main(int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    bool built = km_analysis_load("km_subjects", &error) != NULL;
    clock_t start = clock();
    for (int i = 1; built && i < argc; i++)
        built = build(argv[i], &error);
    if (built)
        printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
    else
        (void)fprintf(stderr, "%s\n", error->message);
    return !built;
}
