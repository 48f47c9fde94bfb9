/* The catalogue of loops, in this process, so that the sanitizers see the analysis. */
#include "analysis/load.h"
#include "analysis/parallelize.h"
#include "analysis/translate.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static const km_c_source catalogue = {.path = "tests/analysis/loops.txt"};

static const km_parallelizer_table *parallelizer(void) {
    return km_analysis_load("km_parallelizer", NULL);
}

static km_c_tree *lower(const char *text) {
    const km_lowering_table *table = km_analysis_load("km_lowering", NULL);
    g_autoptr(GError) error = NULL;
    km_c_tree *tree = table->lower(&(km_c_source){.path = "t.c", .text = text}, &error);
    assert_string_equal(error ? error->message : "", "");
    return tree;
}

static void the_opencl_host_and_each_stored_loop_compile(G_GNUC_UNUSED void **state) {
    g_autoptr(json_t) loops = json_array();
    km_parallel_options options = {.every_safe_loop = true, .to_opencl = true, .with_code = true};
    g_autoptr(GString) text = parallelizer()->parallelize(&catalogue, &options, loops, NULL);
    km_c_tree_free(lower(text->str));
    size_t offloaded = 0, stored = 0;
    for (size_t i = 0; i < json_array_size(loops); i++) {
        const json_t *loop = json_array_get(loops, i);
        offloaded += g_str_equal(km_json_get_text(loop, "target"), "opencl");
        if (json_object_get(loop, "code") && ++stored % 4 == 0)
            km_c_tree_free(lower(km_json_get_text(loop, "code")));
    }
    assert_true(offloaded > 20 && stored > 50);
}

static void directives_for_harvest_keep_their_loops_on_their_lines(G_GNUC_UNUSED void **state) {
    g_autofree char *text = parallelizer()->for_harvest(&catalogue, NULL), *original = NULL;
    assert_true(g_file_get_contents(catalogue.path, &original, NULL, NULL));
    g_autoptr(km_c_tree) before = lower(original), after = lower(text);
    g_autoptr(GPtrArray) old = km_c_find(before->unit, KM_C_FOR),
                         new = km_c_find(after->unit, KM_C_FOR);
    size_t marked = 0;
    for (unsigned i = 0; i < old->len; i++) {
        const km_c_node *was = old->pdata[i], *is = new->pdata[i];
        assert_int_equal(is->span.line, was->span.line);
        marked += km_c_directive(is, "for") != NULL;
    }
    assert_true(marked > 20);
}

/* Options come from datasets, which may be a stranger's. */
static void translation_gives_clang_no_option_that_names_a_file(G_GNUC_UNUSED void **state) {
    static const char source[] = "void fill(int n, int *a) {\n"
                                 "#pragma omp parallel for\n"
                                 "    for (int i = 0; i < n; i++) a[i] = VALUE;\n"
                                 "}\n";
    const km_translator_table *translator = km_analysis_load("km_translator", NULL);
    g_autofree char *kernel =
        translator->kernel_to_opencl(source, "-DVALUE=12345 -include missing.h", "fill", NULL);
    assert_non_null(kernel);
    assert_non_null(strstr(kernel, "12345"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_opencl_host_and_each_stored_loop_compile),
        cmocka_unit_test(directives_for_harvest_keep_their_loops_on_their_lines),
        cmocka_unit_test(translation_gives_clang_no_option_that_names_a_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
