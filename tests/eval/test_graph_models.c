/* The graph models, on invented graphs that have the same labels and differ in their edges alone.
 */
#include "api/represent.h"
#include "eval/nn/graph_words.h"
#include "formats/code/sequence.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { CHOICES = 3, TRAINED = 30, GRAPHS = 45 };

#define SMALL ":width=8:depth=2:epochs=100"

typedef struct {
    km_batch *rows;
    km_model_input inputs[GRAPHS];
    km_sample samples[GRAPHS];
    km_cell cells[GRAPHS][CHOICES];
} problem;

/* The best choice is the opcode that feeds the store. */
static const km_representation *invent_graph(km_batch *rows, GRand *random, size_t number) {
    static const char *const opcodes[] = {"add", "mul", "xor", "store"};
    g_autoptr(km_graph) graph = km_graph_new();
    int32_t count = CHOICES + 1 + g_rand_int_range(random, 1, 6);
    for (int32_t node = 0; node < count; node++) {
        int32_t text = km_graph_add_text(graph, node <= CHOICES ? opcodes[node] : "load");
        km_graph_add_node(graph, (km_vertex){KM_VERTEX_INSTRUCTION, text, 0, KM_MISSING, 0});
        if (node > CHOICES)
            km_graph_add_edge(
                graph, (km_edge){node, g_rand_int_range(random, 0, CHOICES), KM_FLOW_DATA, 0});
    }
    km_graph_add_edge(graph, (km_edge){(int32_t)(number % CHOICES), CHOICES, KM_FLOW_DATA, 0});
    g_autoptr(GByteArray) data = g_byte_array_new();
    km_graph_pack(graph, data);
    km_representation row = {.build = {{(uint8_t)number}}, .data = {data->data, data->len}};
    return km_batch_add(rows, &km_representations, &row);
}

static int set_up(void **state) {
    problem *made = *state = g_new0(problem, 1);
    made->rows = km_batch_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(0);
    for (size_t i = 0; i < GRAPHS; i++) {
        made->inputs[i] = (km_model_input){.sizes = {NAN, NAN, NAN, NAN},
                                           .code = {invent_graph(made->rows, random, i)}};
        made->samples[i] = (km_sample){.groups = {.family = i, .program = i}, .best = i % CHOICES};
        for (size_t c = 0; c < CHOICES; c++)
            made->cells[i][c].cost = km_cost_of(1 + (c != i % CHOICES), NAN, NAN);
    }
    return 0;
}

static int tear_down(void **state) {
    km_batch_free(((problem *)*state)->rows);
    g_free(*state);
    return 0;
}

static km_task task_of(problem *made) {
    return (km_task){.sample_count = TRAINED,
                     .choice_count = CHOICES,
                     .samples = made->samples,
                     .cells = made->cells[0]};
}

/* It must get new graphs right, and rate them the same after it has been saved and loaded. */
static void expect_to_learn(problem *made, const char *name, km_preset preset) {
    g_autoptr(km_candidate) candidate =
        km_candidate_parse(name, &(km_config){.preset = preset}, NULL);
    const km_model *model = candidate->model;
    km_task task = task_of(made);
    km_training training = {&task, made->inputs, 0, candidate->config, NULL};
    void *fitted = model->fit(&training, NULL);
    assert_non_null(fitted);
    g_autoptr(GVariant) saved = g_variant_ref_sink(model->save(fitted));
    void *both[] = {fitted, model->load(saved, CHOICES, NULL)};
    double scores[2][GRAPHS - TRAINED][CHOICES] = {0};
    for (size_t i = 0; i < 2; i++) {
        assert_true(
            model->predict(both[i], made->inputs + TRAINED, GRAPHS - TRAINED, scores[i][0], NULL));
        model->release(both[i]);
    }
    assert_memory_equal(scores[0], scores[1], sizeof scores[0]);
    for (size_t i = TRAINED; i < GRAPHS; i++)
        if (km_task_pick(&task, i, scores[0][i - TRAINED]) != i % CHOICES)
            fail_msg("%s got graph %zu wrong", name, i);
}

static void test_edges_are_read(void **state) {
    static const char *const names[] = {"cdfg", "ast", "programl", "siamese:cdfg",
                                        "siamese:programl"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *name = g_strconcat(names[i], SMALL, ":batch=80:rate=0.01", NULL);
        expect_to_learn(*state, name, KM_PRESET_QUICK);
    }
    expect_to_learn(*state, "cdfg" SMALL ":batch=10:rate=0.002", KM_PRESET_PAPER);
    expect_to_learn(*state, "ast" SMALL ":batch=10:rate=0.002", KM_PRESET_PAPER);
}

static void test_a_damaged_graph_is_an_error(void **state) {
    problem *made = *state;
    km_representation damaged = *made->inputs[0].code[0];
    damaged.data.size--;
    made->inputs[0].code[0] = &damaged;
    km_task task = task_of(made);
    g_autoptr(GError) error = NULL;
    assert_null(
        km_model_find("cdfg")->fit(&(km_training){.task = &task, .inputs = made->inputs}, &error));
    assert_non_null(strstr(error->message, "damaged"));
}

static void test_instructions_get_their_statements(G_GNUC_UNUSED void **state) {
    km_code code = {.source = "constant int table[] = {3, 1, 4};\n"
                              "__attribute__((noinline)) int look(int i) { return table[i]; }\n"
                              "kernel void k(global int *a) {\n"
                              "    switch (a[1]) { case 1: a[2] = 1; break; case 5: a[3] = 7; }\n"
                              "    a[0] = look(get_global_id(0));\n"
                              "}\n",
                    .entry = "k"};
    g_autoptr(km_batch) rows = km_batch_new();
    km_id build = {{1}};
    assert_true(km_represent_code(&code, "programl,inst2vec", build, rows, NULL));
    g_autoptr(km_graph) graph =
        km_graph_unpack(km_represented(rows, "programl", build)->data, NULL);
    const km_representation *statements = km_represented(rows, "inst2vec", build);
    g_autoptr(GByteArray) data = km_graph_words(graph, statements, NULL);
    assert_non_null(data);
    g_autoptr(km_sequence) words = km_sequence_read((km_bytes){data->data, data->len}, NULL);
    assert_int_equal(words->length, graph->nodes->len);
    for (size_t i = 0; i < words->length; i++) {
        const km_vertex *node = km_graph_node(graph, i);
        const char *word = words->words[words->items[i]];
        if (node->kind == KM_VERTEX_INSTRUCTION)
            assert_non_null(strstr(word, km_graph_text(graph, node->text)));
        else
            assert_string_equal(word, node->kind == KM_VERTEX_VARIABLE ? "%" : "#");
    }
    km_graph_add_node(graph, (km_vertex){KM_VERTEX_INSTRUCTION, 0, 0, 0, 0});
    assert_null(km_graph_words(graph, statements, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_edges_are_read, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_a_damaged_graph_is_an_error, set_up, tear_down),
        cmocka_unit_test(test_instructions_get_their_statements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
