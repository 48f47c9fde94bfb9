#include "formats/text/shapes.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static bool selects(const char *text, km_shape shape) {
    km_written_shape written;
    assert_true(km_shape_parse(text, &written));
    return km_shape_matches(&written, shape);
}

static void test_spellings_mean_the_same(void **state G_GNUC_UNUSED) {
    const char *const spellings[] = {"16x4", "16X4", " 16 x 4 ", "16×4", "16*4", "16x4x1", "64"};
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        assert_true(selects(spellings[i], (km_shape){{16, 4, 1}}));
        assert_false(selects(spellings[i], (km_shape){{16, 8, 1}}));
        assert_false(selects(spellings[i], (km_shape){{0}}));
    }
    assert_false(selects("64x1", (km_shape){{16, 4, 1}}));
    assert_true(selects("Auto", (km_shape){{0}}));
    assert_false(selects("auto", (km_shape){{1, 1, 1}}));
}

static void test_unclear_lists_are_refused(void **state G_GNUC_UNUSED) {
    const char *const lists[] = {"",      "0",     "4x",  "x4", "1x2x3x4", "16 16",
                                 "1,024", "64;32", "64,", "-4", "6.4",     "2000000x2000000"};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        assert_null(km_shapes_parse(lists[i]));
    g_autoptr(GArray) shapes = km_shapes_parse("64, 8x8");
    assert_int_equal(shapes->len, 2);
}

static void test_the_drivers_choice_divides_any_size(void **state G_GNUC_UNUSED) {
    assert_true(km_shape_divides((km_shape){{0}}, (km_shape){{7, 1, 1}}));
    assert_false(km_shape_divides((km_shape){{2, 1, 1}}, (km_shape){{7, 1, 1}}));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_spellings_mean_the_same),
                                       cmocka_unit_test(test_unclear_lists_are_refused),
                                       cmocka_unit_test(test_the_drivers_choice_divides_any_size)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
