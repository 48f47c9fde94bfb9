/* Runs each target on its seeds, which include every input that once broke it. */
#include "tests/fuzz/targets.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static const char seeds[] = "tests/fuzz/seeds";

static unsigned run_seeds(const km_fuzz_target *target) {
    g_autofree char *folder = g_build_filename(seeds, target->name, NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    unsigned count = 0;
    for (const char *name; (name = g_dir_read_name(listing)); count++) {
        g_autofree char *path = g_build_filename(folder, name, NULL), *contents = NULL;
        size_t size;
        assert_true(g_file_get_contents(path, &contents, &size, NULL));
        g_autofree void *exact = g_memdup2(contents, size);
        km_fuzz_run(target, (km_bytes){exact, size});
    }
    return count;
}

static void test_no_seed_breaks_its_target(void **state G_GNUC_UNUSED) {
    g_autoptr(GDir) listing = g_dir_open(seeds, 0, NULL);
    assert_non_null(listing);
    for (const char *name; (name = g_dir_read_name(listing));) {
        const km_fuzz_target *target = km_fuzz_find(name);
        assert_non_null(target);
        assert_true(run_seeds(target) > 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_no_seed_breaks_its_target)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
