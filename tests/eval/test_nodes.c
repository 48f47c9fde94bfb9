/* The layers of the network that labels nodes, against plain forms and finite differences. */
#include "eval/nn/loss.h"
#include "eval/nn/node_network.h"
#include "tests/support/gradients.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { NODES = 12, CHANNELS = 40, GROUPS = 2, WIDTH = GROUPS * KM_FLOOD_GROUP, ROUNDS = 3 };

typedef struct {
    km_channel channels[CHANNELS];
    km_tensor *sources, *gates; /* logits */
} waterway;

static waterway random_waterway(km_network *network) {
    waterway made = {.sources = km_random_parameter(network, NODES, WIDTH)};
    made.gates = km_random_parameter(network, NODES, WIDTH);
    for (size_t i = 0; i < (size_t)NODES * WIDTH; i++) {
        made.sources->values[i] *= 4;
        made.gates->values[i] += 2;
    }
    for (km_channel *way = made.channels; way < made.channels + CHANNELS; way++) {
        way->sender = g_rand_int_range(network->random, 0, NODES);
        way->receiver = g_rand_int_range(network->random, 0, NODES);
        way->group = g_rand_int_range(network->random, 0, GROUPS);
    }
    return made;
}

static km_tensor *shares_of(km_network *network, const km_tensor *logits) {
    km_tensor *shares = km_output(network, logits->rows, logits->columns);
    km_matrix_fill(km_values(shares), 0);
    km_add_to(network, shares, logits);
    km_activate(network, KM_SIGMOID, shares);
    return shares;
}

static const km_tensor *flood_thrice(km_network *network, const void *data) {
    const waterway *ways = data;
    const km_tensor *levels = shares_of(network, ways->sources);
    km_flood flood = {ways->channels, CHANNELS, levels, shares_of(network, ways->gates)};
    for (size_t round = 0; round < ROUNDS; round++)
        levels = km_flood_apply(network, &flood, levels);
    return levels;
}

static double share_at(const km_tensor *logits, int32_t node, size_t column) {
    return 1 / (1 + exp((double)-km_matrix_row(km_values(logits), (size_t)node)[column]));
}

/* The best, over all paths that end at the node, of their source times their gates. */
static double best_path(const waterway *ways, int32_t node, size_t column, size_t length) {
    double best = share_at(ways->sources, node, column);
    for (const km_channel *way = ways->channels; length && way < ways->channels + CHANNELS; way++)
        if (way->receiver == node && (size_t)way->group == column / KM_FLOOD_GROUP)
            best = fmax(best, share_at(ways->gates, node, column) *
                                  best_path(ways, way->sender, column, length - 1));
    return best;
}

static void test_a_flood_finds_the_best_paths(G_GNUC_UNUSED void **state) {
    g_autoptr(km_network) network = km_test_network(1);
    waterway ways = random_waterway(network);
    km_pass_begin(network, false);
    const km_tensor *levels = flood_thrice(network, &ways);
    for (int32_t node = 0; node < NODES; node++)
        for (size_t column = 0; column < WIDTH; column++)
            assert_float_equal(km_matrix_row(km_values(levels), (size_t)node)[column],
                               best_path(&ways, node, column, ROUNDS), 1e-5);
    km_check_gradients(network, flood_thrice, &ways);
}

typedef struct {
    km_messages layer;
    km_tensor *states;
} post;

/* Receiver 0 gets a pool of three by type 0 and one sender by type 1; receiver 1 a pool that holds
 * one sender twice. */
static const km_tensor *send_pools(km_network *network, const void *data) {
    static const int32_t senders[] = {0, 1, 2, 3, 3, 1, 2};
    static const size_t pools[] = {0, 3, 6, 7}, inboxes[] = {0, 2, 3};
    static const km_term terms[] = {{0, 1}, {2, 1}, {1, 1}};
    static const km_routes routes = {senders, pools, {0, 2, 3}, {2, inboxes, terms}};
    const post *office = data;
    const km_tensor *received =
        km_messages_apply(network, &office->layer, office->states, &routes, 0);
    return km_product(network, received, received);
}

static void test_pools_send_the_greatest_state(G_GNUC_UNUSED void **state) {
    g_autoptr(km_network) network = km_test_network(2);
    post office = {km_messages_new(network, 2, 2, false), km_learned_parameter(network, 4, 2)};
    memcpy(office.states->values, (float[]){1, -3, -1, 0.5F, 0.25F, -2, 0, 1}, 8 * sizeof(float));
    memcpy(office.layer.weights->values, (float[]){1, 0, 0, 1, 0, 1, 2, 0}, 8 * sizeof(float));
    km_pass_begin(network, false);
    /* The squares of (1, 0.5) + (-4, 0.25), and of (0, 1). */
    assert_memory_equal(send_pools(network, &office)->values, ((float[]){9, 0.5625F, 0, 1}),
                        4 * sizeof(float));
    km_check_gradients(network, send_pools, &office);
}

enum { INSTRUCTIONS = 5, GRAPH_NODES = 2 * INSTRUCTIONS, ROOTS = 2 };

typedef struct {
    km_network *network;
    GByteArray *packed;
    km_representation code;
    km_model_input inputs[ROOTS];
    km_node_reader *reader;
    km_node_network layers;
} fixture;

/* A loop of instructions, each of which uses the results of all before it. */
static GByteArray *pack_loop(void) {
    g_autoptr(km_graph) graph = km_graph_new();
    for (int32_t i = 0; i < GRAPH_NODES; i++) {
        km_vertex node = {i < INSTRUCTIONS ? KM_VERTEX_INSTRUCTION : KM_VERTEX_VARIABLE,
                          km_graph_add_text(graph, i % 2 ? "odd" : "even"), 0, KM_MISSING,
                          KM_MISSING};
        km_graph_add_node(graph, node);
    }
    for (int32_t i = 0; i < INSTRUCTIONS; i++) {
        km_graph_add_edge(graph,
                          (km_edge){i, i + 1 < INSTRUCTIONS ? i + 1 : 1, KM_FLOW_CONTROL, 0});
        km_graph_add_edge(graph, (km_edge){i, INSTRUCTIONS + i, KM_FLOW_DATA, 0});
        for (int32_t used = 0; used < i; used++)
            km_graph_add_edge(graph, (km_edge){INSTRUCTIONS + used, i, KM_FLOW_DATA, used});
    }
    km_graph_add_edge(graph, (km_edge){GRAPH_NODES - 2, INSTRUCTIONS - 1, KM_FLOW_INCOMING, 0});
    GByteArray *packed = g_byte_array_new();
    km_graph_pack(graph, packed);
    return packed;
}

static void set_up(fixture *test, size_t width, km_node_details details) {
    *test = (fixture){.network = km_test_network(3), .packed = pack_loop()};
    test->code = (km_representation){.name = "", .data = {test->packed->data, test->packed->len}};
    for (size_t i = 0; i < ROOTS; i++)
        test->inputs[i] =
            (km_model_input){.code = {&test->code}, .node_count = GRAPH_NODES, .root = 2 + i};
    km_training training = {.task = &(km_task){.sample_count = ROOTS}, .inputs = test->inputs};
    test->reader = km_node_reader_new(&training, 0, NULL);
    assert_true(km_node_reader_add(test->reader, test->inputs, ROOTS, NULL));
    test->layers =
        km_node_network_new(test->network, km_node_reader_features(test->reader), width, details);
}

static void tear_down(fixture *test) {
    km_node_reader_free(test->reader);
    g_byte_array_unref(test->packed);
    km_network_free(test->network);
}

static km_node_pass *begin(const fixture *test, size_t first, size_t count) {
    return km_node_pass_begin(test->network, &test->layers, test->reader, test->inputs + first,
                              count);
}

static double read_twice(G_GNUC_UNUSED km_network *network, const void *test) {
    uint8_t marks[ROOTS * GRAPH_NODES * KM_NODE_CHOICES];
    for (size_t i = 0; i < sizeof marks; i++)
        marks[i] = (i / KM_NODE_CHOICES % 3 == 0) == i % KM_NODE_CHOICES;
    km_node_pass *pass = begin(test, 0, ROOTS);
    double early = km_choice_loss(KM_LOSS_SOFTMAX, km_node_pass_rate(pass, 1), marks, 1);
    return early + km_choice_loss(KM_LOSS_SOFTMAX, km_node_pass_rate(pass, 2), marks, 1);
}

static void test_gradients_of_the_whole_network(G_GNUC_UNUSED void **state) {
    const km_node_details kinds[] = {{.aided = true}, {.state_dropout = 0.2F}};
    for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++) {
        fixture test;
        set_up(&test, 3, kinds[k]);
        km_check_loss_gradients(test.network, read_twice, &test);
        tear_down(&test);
    }
}

/* Outside training the rounds share their memory, which the second pass finds in one block. */
static void test_an_answer_depends_on_its_own_input_alone(G_GNUC_UNUSED void **state) {
    enum { MANY_ROUNDS = 7, LOGITS = GRAPH_NODES * KM_NODE_CHOICES };
    fixture test;
    set_up(&test, 16, (km_node_details){.pools = true, .aided = true});
    float alone[ROOTS * LOGITS];
    for (size_t i = 0; i < ROOTS; i++) {
        km_pass_begin(test.network, false);
        memcpy(alone + i * LOGITS, km_node_pass_rate(begin(&test, i, 1), MANY_ROUNDS)->values,
               LOGITS * sizeof(float));
    }
    assert_memory_not_equal(alone, alone + LOGITS, LOGITS * sizeof(float));
    km_pass_begin(test.network, true);
    const km_tensor *together = km_node_pass_rate(begin(&test, 0, ROOTS), MANY_ROUNDS);
    for (size_t i = 0; i < G_N_ELEMENTS(alone); i++)
        assert_float_equal(together->values[i], alone[i], 1e-5);
    tear_down(&test);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_flood_finds_the_best_paths),
        cmocka_unit_test(test_pools_send_the_greatest_state),
        cmocka_unit_test(test_gradients_of_the_whole_network),
        cmocka_unit_test(test_an_answer_depends_on_its_own_input_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
