#include "base/diagnostics.h"
#include "base/scratch.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

static void a_folder_goes_with_all_that_it_holds(void **state G_GNUC_UNUSED) {
    km_scratch *folder = km_scratch_new(NULL);
    g_autofree char *path = g_strdup(folder), *inner = g_build_filename(folder, "a", "b", NULL);
    assert_int_equal(g_mkdir_with_parents(inner, 0700), 0);
    km_scratch_free(folder);
    assert_false(g_file_test(path, G_FILE_TEST_EXISTS));
}

static void a_tail_is_at_most_the_whole_log(void **state G_GNUC_UNUSED) {
    g_autoptr(km_scratch) folder = km_scratch_new(NULL);
    g_autofree char *path = g_build_filename(folder, "log", NULL);
    assert_true(g_file_set_contents(path, "one two", -1, NULL));
    int log = open(path, O_RDONLY | O_CLOEXEC);
    g_autofree char *end = km_log_tail(log, 3), *whole = km_log_tail(log, 99);
    close(log);
    assert_string_equal(end, "two");
    assert_string_equal(whole, "one two");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_folder_goes_with_all_that_it_holds),
                                       cmocka_unit_test(a_tail_is_at_most_the_whole_log)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
