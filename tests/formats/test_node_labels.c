/* Labels survive packing, and damaged bytes are refused or harmless. */
#include "formats/code/node_labels.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { NODES = 70, EXAMPLES = 6 };

static GByteArray *pack_random(bool positive[EXAMPLES][NODES]) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(km_node_labels) labels = km_node_labels_new(NODES);
    for (int32_t i = 0; i < EXAMPLES; i++) {
        for (size_t node = 0; node < NODES; node++)
            positive[i][node] = g_rand_int_range(random, 0, EXAMPLES - 1) < i;
        km_node_labels_add(labels, (km_node_example){.task = i, .root = 2 * i, .steps = i - 1},
                           positive[i]);
    }
    GByteArray *data = g_byte_array_new();
    km_node_labels_pack(labels, data);
    return data;
}

static void labels_come_back(void **state G_GNUC_UNUSED) {
    bool positive[EXAMPLES][NODES], found[NODES];
    g_autoptr(GByteArray) data = pack_random(positive);
    g_autoptr(km_node_labels) labels =
        km_node_labels_unpack((km_bytes){data->data, data->len}, NULL);
    assert_int_equal(labels->examples->len, EXAMPLES);
    for (size_t i = 0; i < EXAMPLES; i++) {
        km_node_labels_expand(labels, i, found);
        assert_memory_equal(found, positive[i], sizeof found);
        assert_int_equal(km_node_labels_example(labels, i)->root, 2 * i);
    }
    assert_int_equal(km_node_labels_example(labels, EXAMPLES - 1)->run_count, 1);
}

static void damage_stays_within_the_graph(void **state G_GNUC_UNUSED) {
    g_autoptr(GByteArray) data = pack_random((bool[EXAMPLES][NODES]){0});
    for (size_t at = 0; at < data->len; at++) {
        assert_null(km_node_labels_unpack((km_bytes){data->data, at}, NULL));
        data->data[at] ^= 0x80;
        g_autoptr(km_node_labels) labels =
            km_node_labels_unpack((km_bytes){data->data, data->len}, NULL);
        for (size_t i = 0; labels && labels->node_count == NODES && i < EXAMPLES; i++) {
            assert_in_range(km_node_labels_example(labels, i)->root, 0, NODES - 1);
            assert_in_range(km_node_labels_example(labels, i)->task, 0, KM_NODE_TASK_COUNT - 1);
            km_node_labels_expand(labels, i, (bool[NODES]){0});
        }
        data->data[at] ^= 0x80;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_come_back),
        cmocka_unit_test(damage_stays_within_the_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
