#include "formats/export/node_link.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static km_graph *example(void) {
    km_graph *graph = km_graph_new();
    int32_t function = km_graph_add_function(graph, "f");
    int32_t add = km_graph_add_text(graph, "add"), odd = km_graph_add_text(graph, "\"a\\\n\xff");
    km_graph_add_node(graph, (km_vertex){KM_VERTEX_INSTRUCTION, add, odd, function, 7});
    km_graph_add_node(graph, (km_vertex){KM_VERTEX_CONSTANT, odd, 0, KM_MISSING, KM_MISSING});
    km_graph_add_edge(graph, (km_edge){1, 0, KM_FLOW_DATA, 0});
    km_graph_add_edge(graph, (km_edge){0, 1, KM_FLOW_CALL, 0});
    km_graph_add_edge(graph, (km_edge){1, 0, KM_FLOW_DATA, 1});
    return graph;
}

static GByteArray *packed(const km_graph *graph) {
    GByteArray *data = g_byte_array_new();
    km_graph_pack(graph, data);
    return data;
}

static void test_the_bytes_are_as_documented(G_GNUC_UNUSED void **state) {
    /* clang-format off */
    static const int32_t numbers[] = {
        2, 3, 1,
        0, 2, 3, 0, 7,   2, 3, 0, -1, -1,
        1, 0, 1, 0,   0, 1, 2, 0,   1, 0, 1, 1,
        1};
    /* clang-format on */
    static const char texts[] = "\0f\0add\0\"a\\\n\xef\xbf\xbd";
    g_autoptr(km_graph) graph = example();
    g_autoptr(GByteArray) data = packed(graph);
    assert_int_equal(data->len, 4 + sizeof numbers + sizeof texts);
    assert_memory_equal(data->data, "KMG1", 4);
    assert_memory_equal(data->data + 4, numbers, sizeof numbers);
    assert_memory_equal(data->data + 4 + sizeof numbers, texts, sizeof texts);
}

/* What is accepted must pack to the same bytes, and be fit to print. */
static bool is_accepted(const uint8_t *bytes, size_t size) {
    g_autofree uint8_t *exact = g_memdup2(bytes, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(km_graph) graph = km_graph_unpack((km_bytes){exact, size}, &error);
    assert_true(!graph != !error);
    if (!graph)
        return false;
    g_autoptr(GByteArray) again = packed(graph);
    assert_int_equal(again->len, size);
    assert_memory_equal(again->data, bytes, size);
    g_autoptr(json_t) described = km_graph_describe((km_bytes){exact, size}, NULL);
    assert_non_null(described);
    return true;
}

static void test_damage_is_refused_or_harmless(G_GNUC_UNUSED void **state) {
    g_autoptr(km_graph) graph = example();
    g_autoptr(GByteArray) data = packed(graph);
    assert_true(is_accepted(data->data, data->len));
    for (size_t size = 0; size < data->len; size++)
        assert_false(is_accepted(data->data, size));
    size_t refused = 0;
    for (size_t place = 0; place < data->len; place++) {
        uint8_t held = data->data[place];
        for (unsigned value = 0; value < 256; value += value > 8 ? 19 : 1) {
            data->data[place] = (uint8_t)value;
            refused += !is_accepted(data->data, data->len);
        }
        data->data[place] = held;
    }
    assert_true(refused > 10 * (size_t)data->len);
}

static void test_parallel_edges_have_their_own_keys(G_GNUC_UNUSED void **state) {
    g_autoptr(km_graph) graph = example();
    g_autoptr(GString) text = km_node_link_text(graph, "m", NULL);
    g_autoptr(json_t) whole = json_loads(text->str, 0, NULL);
    const json_t *links = json_object_get(whole, "links");
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(km_json_get_int(json_array_get(links, i), "key"), i == 2);
    assert_string_equal(
        km_json_get_text(json_array_get(json_object_get(whole, "nodes"), 1), "text"),
        "\"a\\\n\xef\xbf\xbd");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_bytes_are_as_documented),
        cmocka_unit_test(test_damage_is_refused_or_harmless),
        cmocka_unit_test(test_parallel_edges_have_their_own_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
