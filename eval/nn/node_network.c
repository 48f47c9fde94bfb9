#include "eval/nn/node_network.h"

#include <math.h>

enum { FIRST_OPERAND_TYPE = 2 * KM_LINK_OPERAND, SECOND_OPERAND_TYPE = FIRST_OPERAND_TYPE + 2 };
enum { FLOOD_WIDTH = KM_FLOOD_GROUPS * KM_FLOOD_GROUP };

static km_matrix kinds_of(const km_tensor *table) {
    return km_matrix_rows(km_values(table), 0, KM_VERTEX_KIND_COUNT);
}

static km_matrix marks_of(const km_tensor *table) {
    return km_matrix_rows(km_values(table), KM_ROOT_FEATURE,
                          KM_FIRST_WORD_FEATURE - KM_ROOT_FEATURE);
}

static km_matrix words_of(const km_tensor *table) {
    return km_matrix_rows(km_values(table), KM_FIRST_WORD_FEATURE,
                          table->rows - KM_FIRST_WORD_FEATURE);
}

/* Words start small, so that an analysis which needs only kinds holds for words never seen. */
static km_tensor *new_vectors(km_network *network, size_t features, size_t width, float scale) {
    km_tensor *table = km_learned_parameter(network, features, width);
    km_fill_uniform(network, kinds_of(table), scale / 2);
    km_fill_uniform(network, marks_of(table), 2);
    km_fill_uniform(network, words_of(table), scale / 10);
    return table;
}

/* Most nodes start at `usual`. The marked ones start at random, where a sigmoid is steep. */
static km_tensor *new_logits(km_network *network, size_t features, float usual) {
    km_tensor *table = km_learned_parameter(network, features, FLOOD_WIDTH);
    km_matrix marks = marks_of(table);
    km_matrix_fill(kinds_of(table), usual);
    km_fill_uniform(network, marks, 3);
    for (size_t i = 0; i < marks.rows * marks.columns; i++)
        marks.values[i] -= usual;
    return table;
}

static km_node_aids new_aids(km_network *network, size_t features, size_t width) {
    km_node_aids made = {.reminders = new_vectors(network, features, width, 0.5F)};
    made.keys = km_learned_parameter(network, features, width);
    km_fill_uniform(network, words_of(made.keys), 1);
    made.likeness = km_dense_new(network, width, width, KM_LINEAR);
    made.sources = new_logits(network, features, -5);
    made.gates = new_logits(network, features, 5);
    made.gauge = km_dense_new(network, FLOOD_WIDTH, width, KM_LINEAR);
    return made;
}

km_node_network km_node_network_new(km_network *network, size_t features, size_t width,
                                    km_node_details details) {
    km_node_network made = {.details = details, .first = new_vectors(network, features, width, 1)};
    made.weights = km_learned_parameter(network, KM_LINK_TYPES, width * width);
    km_fill_uniform(network, km_matrix_rows(km_values(made.weights), 0, SECOND_OPERAND_TYPE),
                    0.5F / sqrtf((float)width));
    made.biases = km_learned_parameter(network, KM_LINK_TYPES, width);
    made.cell = km_gru_new(network, width, width);
    made.readout = km_readout_new(network, width, width, 0, 0, KM_NODE_CHOICES);
    if (details.aided)
        made.aids = new_aids(network, features, width);
    return made;
}

struct km_node_pass {
    km_network *network;
    const km_node_network *layers;
    km_node_batch batch;
    km_messages messages;
    km_flood flood;
    const km_tensor *first, *reminders, *states, *levels;
    km_tensor *state_room, *level_room; /* outside training */
    int32_t *own_rows;
    size_t rounds;
};

static km_messages add_shared_parts(km_network *network, const km_node_network *layers) {
    size_t *starts = km_scratch(network, KM_LINK_TYPES + 1, sizeof *starts), used = 0;
    km_term *terms = km_scratch(network, (size_t)2 * KM_LINK_TYPES, sizeof *terms);
    for (int32_t type = 0; type < KM_LINK_TYPES; type++) {
        starts[type] = used;
        terms[used++] = (km_term){type, 1};
        if (type >= SECOND_OPERAND_TYPE)
            terms[used++] = (km_term){FIRST_OPERAND_TYPE + type % 2, 1};
    }
    starts[KM_LINK_TYPES] = used;
    km_sparse sharing = {KM_LINK_TYPES, starts, terms};
    km_tensor *stacked = km_scratch(network, 1, sizeof *stacked);
    *stacked = *km_sparse_apply(network, sharing, layers->weights);
    stacked->columns = layers->biases->columns;
    stacked->rows = KM_LINK_TYPES * stacked->columns;
    return (km_messages){KM_LINK_TYPES, stacked, km_sparse_apply(network, sharing, layers->biases)};
}

static km_tensor *look_up(const km_node_pass *pass, const km_tensor *table) {
    return km_sparse_apply(pass->network, pass->batch.features, table);
}

static km_tensor *shares_of(const km_node_pass *pass, const km_tensor *logits) {
    km_tensor *shares = look_up(pass, logits);
    km_activate(pass->network, KM_SIGMOID, shares);
    return shares;
}

static void begin_aids(km_node_pass *pass) {
    km_network *network = pass->network;
    const km_node_aids *aids = &pass->layers->aids;
    km_tensor *reminders = look_up(pass, aids->reminders);
    const km_tensor *keys = look_up(pass, aids->keys);
    const km_tensor *root_keys = km_gather(network, keys, pass->batch.roots, keys->rows);
    km_add_to(network, reminders,
              km_dense_apply(network, &aids->likeness, km_product(network, keys, root_keys)));
    pass->reminders = reminders;
    pass->levels = shares_of(pass, aids->sources);
    pass->flood = (km_flood){pass->batch.channels, pass->batch.channel_count, pass->levels,
                             shares_of(pass, aids->gates)};
}

km_node_pass *km_node_pass_begin(km_network *network, const km_node_network *layers,
                                 const km_node_reader *reader, const km_model_input *inputs,
                                 size_t count) {
    km_node_pass *pass = km_scratch(network, 1, sizeof *pass);
    *pass = (km_node_pass){.network = network, .layers = layers};
    pass->batch = km_node_batch_of(reader, network, inputs, count, layers->details.pools);
    pass->messages = add_shared_parts(network, layers);
    size_t nodes = pass->batch.features.rows;
    pass->own_rows = km_scratch(network, nodes, sizeof *pass->own_rows);
    for (size_t i = 0; i < nodes; i++)
        pass->own_rows[i] = (int32_t)i;
    pass->states = pass->first = look_up(pass, layers->first);
    if (layers->details.aided)
        begin_aids(pass);
    if (!network->training) {
        pass->state_room = km_output(network, nodes, pass->first->columns);
        pass->level_room = km_output(network, nodes, FLOOD_WIDTH);
    }
    return pass;
}

static void run_round(km_node_pass *pass) {
    km_network *network = pass->network;
    const km_node_network *layers = pass->layers;
    km_tensor *received =
        km_messages_apply(network, &pass->messages, pass->states, &pass->batch.routes, 0);
    if (layers->details.aided) {
        pass->levels = km_flood_apply(network, &pass->flood, pass->levels);
        km_add_to(network, received, km_dense_apply(network, &layers->aids.gauge, pass->levels));
        km_add_to(network, received, pass->reminders);
    }
    pass->states = km_gru_apply(network, &layers->cell, received, pass->states, pass->own_rows);
    pass->states = km_dropout(network, pass->states, layers->details.state_dropout);
}

static const km_tensor *move_to(km_tensor *room, const km_tensor *tensor) {
    km_matrix_copy(km_values(room), km_values(tensor));
    return room;
}

km_tensor *km_node_pass_rate(km_node_pass *pass, size_t rounds) {
    km_scratch_mark mark = km_scratch_here(pass->network);
    for (; pass->rounds < rounds; pass->rounds++) {
        run_round(pass);
        if (pass->network->training)
            continue;
        /* No round is looked at again, so each takes the memory of the one before. */
        pass->states = move_to(pass->state_room, pass->states);
        pass->levels = pass->levels ? move_to(pass->level_room, pass->levels) : NULL;
        km_scratch_rewind(pass->network, mark);
    }
    return km_readout_each(pass->network, &pass->layers->readout, pass->states, pass->first,
                           pass->own_rows);
}
