#include "formats/launch/contents.h"
#include "formats/launch/output.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const char example[] =
    "{\"version\":1,\"global\":[64,8],\"work_groups\":[[16,4],[0,0]],\"arguments\":["
    "{\"name\":\"n\",\"kind\":\"value\",\"type\":\"int\",\"value\":\"QAAAAA==\"},"
    "{\"name\":\"a\",\"kind\":\"buffer\",\"allocation\":0,\"offset\":128},"
    "{\"name\":\"none\",\"kind\":\"buffer\",\"allocation\":-1},"
    "{\"name\":\"tile\",\"kind\":\"local\",\"bytes\":8,\"bytes_per_item\":4}],\"allocations\":["
    "{\"bytes\":2400,\"stride\":24,\"read\":true,\"written\":true,\"fields\":["
    "{\"type\":\"float\",\"count\":3,\"fill\":\"uniform\",\"low\":1.0,\"high\":2.0},"
    "{\"type\":\"int\",\"count\":1,\"fill\":\"ragged\",\"offset\":16,\"high\":500.0,\"step\":7.0}],"
    "\"seed\":-3}],\"global_offset\":[1,0]}";

static void text_survives_parsing_and_copying(void **state G_GNUC_UNUSED) {
    g_autoptr(km_launch) launch = km_launch_parse(example, NULL);
    assert_non_null(launch);
    assert_int_equal(km_shape_items(launch->global), 512);
    assert_int_equal(km_argument_local_bytes(&launch->arguments[3], launch->work_groups[0]), 264);
    assert_int_equal(km_launch_transfer(launch), 4800);
    g_autoptr(km_launch) copy = km_launch_copy(launch);
    g_autofree char *text = km_launch_to_text(copy);
    assert_string_equal(text, example);
}

static void references_out_of_range_are_refused(void **state G_GNUC_UNUSED) {
    static const char *const edits[][2] = {{"\"allocation\":0", "\"allocation\":1"},
                                           {"\"offset\":128", "\"offset\":2401"},
                                           {"\"offset\":16", "\"offset\":21"},
                                           {"\"stride\":24", "\"stride\":0"},
                                           {"[64,8]", "[64,0]"},
                                           {"[16,4]", "[16]"},
                                           {"ragged", "jagged"},
                                           {"\"version\":1", "\"version\":2"},
                                           {"\"bytes\":2400", "\"bytes\":-1"}};
    for (size_t i = 0; i < G_N_ELEMENTS(edits); i++) {
        g_autoptr(GString) text = g_string_new(example);
        assert_int_equal(g_string_replace(text, edits[i][0], edits[i][1], 1), 1);
        assert_null(km_launch_parse(text->str, NULL));
    }
}

static void any_range_matches_the_whole(void **state G_GNUC_UNUSED) {
    g_autoptr(km_launch) launch = km_launch_parse(example, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint8_t whole[2400], part[2400];
    km_contents_fill(launch->allocations, 0, sizeof whole, whole);
    for (int trial = 0; trial < 200; trial++) {
        int from = g_rand_int_range(random, 0, 2399);
        size_t size = (size_t)g_rand_int_range(random, 1, 2400 - from);
        km_contents_fill(launch->allocations, (uint64_t)from, size, part);
        assert_memory_equal(part, whole + from, size);
    }
    double before = 0;
    for (size_t at = 0; at < sizeof whole; at += 24) {
        double real = km_scalar_load(KM_F32, whole + at + 8);
        double offset = km_scalar_load(KM_I32, whole + at + 16);
        assert_true(real >= 1 && real <= 2 && offset >= before && offset <= 500);
        assert_true(km_scalar_load(KM_U32, whole + at + 12) == 0);
        before = offset;
    }
    assert_true(before == 500);
}

static void shuffling_gives_each_index_once(void **state G_GNUC_UNUSED) {
    for (int count = 1; count <= 600; count += 13) {
        km_field field = {.count = 1, .type = KM_I32, .fill = KM_FILL_SHUFFLED, .high = count - 1};
        km_allocation allocation = {.stride = 4, .field_count = 1, .fields = &field, .seed = 9};
        int32_t values[600];
        bool seen[600] = {0};
        km_contents_fill(&allocation, 0, (size_t)count * 4, values);
        int in_place = 0;
        for (int i = 0; i < count; i++) {
            assert_in_range(values[i], 0, count - 1);
            assert_false(seen[values[i]]);
            seen[values[i]] = true;
            in_place += values[i] == i;
        }
        assert_true(in_place < 10);
    }
}

enum { COUNT = 4096 };

static double error_between(const float *a, const float *b, km_compare compare) {
    km_field field = {.count = 1, .type = KM_F32};
    km_allocation allocation = {.bytes = COUNT * sizeof *a,
                                .stride = 4,
                                .field_count = 1,
                                .fields = &field,
                                .written = true,
                                .compare = compare};
    km_launch launch = {.allocation_count = 1, .allocations = &allocation};
    g_autoptr(GBytes) first = km_output_digest(&launch, (const void *[]){a});
    g_autoptr(GBytes) second = km_output_digest_again(&launch, (const void *[]){b}, first);
    return km_output_error(km_bytes_view(first), km_bytes_view(second));
}

static void digests_estimate_the_true_error(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    float a[COUNT], b[COUNT];
    for (int trial = 0; trial < 40; trial++) {
        double noise = pow(10, -1 - trial % 4), gaps = 0, squares = 0;
        for (int i = 0; i < COUNT; i++) {
            a[i] = (float)g_rand_double_range(random, 1, 2);
            b[i] = a[i] + (i % (1 + trial * 16) ? 0 : (float)noise * 20);
            gaps += pow(a[i] - b[i], 2);
            squares += pow(MAX(a[i], b[i]), 2);
        }
        double ratio = error_between(a, b, KM_COMPARE_ORDERED) / sqrt(gaps / squares);
        assert_true(ratio > 0.33 && ratio < 3);
    }
    assert_true(error_between(a, a, KM_COMPARE_ORDERED) == 0);
    for (int i = 0; i < COUNT; i++)
        b[i] = a[COUNT - 1 - i];
    assert_true(error_between(a, b, KM_COMPARE_ORDERED) > 0.1);
    assert_true(error_between(a, b, KM_COMPARE_UNORDERED) == 0);
    b[7] = NAN;
    assert_true(isinf(error_between(a, b, KM_COMPARE_UNORDERED)));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(text_survives_parsing_and_copying),
                                       cmocka_unit_test(references_out_of_range_are_refused),
                                       cmocka_unit_test(any_range_matches_the_whole),
                                       cmocka_unit_test(shuffling_gives_each_index_once),
                                       cmocka_unit_test(digests_estimate_the_true_error)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
