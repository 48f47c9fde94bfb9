#include "eval/nn/skipgram.h"

#include "base/draw.h"
#include "eval/nn/lanes.h"
#include "formats/code/sequence.h"

/* The context's reach is the paper's. The rest is word2vec's usual recipe. */
enum { REACH = 2, NEGATIVES = 5, NOISE_SLOTS = 1 << 16 };
static const double noise_power = 0.75, common_share = 1e-3;
static const float first_rate = 0.05F;

/* All the graphs as one. Edge e has the ends 2e and 2e + 1. */
typedef struct {
    GArray *words;              /* uint32_t: each edge's */
    GArray *nodes;              /* uint32_t: each end's */
    uint32_t *first_end, *ends; /* the ends, by node */
} corpus;

static uint32_t at(const GArray *array, size_t index) {
    return g_array_index(array, uint32_t, index);
}

static void index_ends(corpus *text, size_t node_count) {
    text->first_end = g_new0(uint32_t, node_count + 2);
    text->ends = g_new(uint32_t, text->nodes->len);
    for (uint32_t end = 0; end < text->nodes->len; end++)
        text->first_end[at(text->nodes, end) + 2]++;
    for (size_t node = 0; node < node_count; node++)
        text->first_end[node + 2] += text->first_end[node + 1];
    for (uint32_t end = 0; end < text->nodes->len; end++)
        text->ends[text->first_end[at(text->nodes, end) + 1]++] = end;
}

static corpus gather(const km_vocabulary *vocabulary, const GPtrArray *sequences) {
    corpus text = {.words = g_array_new(false, false, sizeof(uint32_t)),
                   .nodes = g_array_new(false, false, sizeof(uint32_t))};
    uint32_t node_count = 0;
    for (guint i = 0; i < sequences->len; i++) {
        const km_sequence *sequence = sequences->pdata[i];
        g_autofree uint32_t *ids = km_vocabulary_ids(vocabulary, sequence);
        uint32_t first = node_count;
        for (size_t j = 0; j < sequence->link_count; j++) {
            km_link link = sequence->links[j];
            uint32_t nodes[] = {first + link.from, first + link.to};
            g_array_append_val(text.words, ids[sequence->items[link.position]]);
            g_array_append_vals(text.nodes, nodes, 2);
            node_count = MAX(node_count, MAX(nodes[0], nodes[1]) + 1);
        }
    }
    index_ends(&text, node_count);
    return text;
}

/* An edge that a walk of up to REACH steps leads to from this end. It is the first edge itself
 * where the walk turns back. */
static uint32_t walk(const corpus *text, uint32_t end, GRand *random) {
    for (uint32_t steps = 1 + km_draw_below(random, REACH); steps--;) {
        const uint32_t *first = text->first_end + at(text->nodes, end);
        end = text->ends[first[0] + km_draw_below(random, first[1] - first[0])] ^ 1;
    }
    return end / 2;
}

/* Slots that hold each index in proportion to its weight. */
static uint32_t *deal_slots(const double *weights, size_t count, size_t slot_count) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += weights[i];
    uint32_t *slots = g_new(uint32_t, slot_count), index = 0;
    double passed = weights[0];
    for (size_t slot = 0; slot < slot_count; slot++) {
        while (passed < ((double)slot + 0.5) * total / (double)slot_count && index + 1 < count)
            passed += weights[++index];
        slots[slot] = index;
    }
    return slots;
}

typedef struct {
    float *inputs, *outputs, *change;
    size_t width;
} tables;

/* The first target is the context, and the others are noise. */
KM_VECTORIZED static void learn(const tables *model, uint32_t word, const uint32_t *targets,
                                float rate) {
    size_t width = model->width;
    float *restrict input = model->inputs + word * width, *restrict change = model->change;
    memset(change, 0, width * sizeof *change);
    for (size_t t = 0; t <= NEGATIVES; t++) {
        if (t && targets[t] == targets[0])
            continue;
        float *restrict output = model->outputs + targets[t] * width, score = 0;
#pragma omp simd reduction(+ : score)
        for (size_t i = 0; i < width; i++)
            score += input[i] * output[i];
        float step = rate * ((t ? 0.0F : 1.0F) - km_sigmoid(score));
#pragma omp simd
        for (size_t i = 0; i < width; i++) {
            change[i] += step * output[i];
            output[i] += step * input[i];
        }
    }
    km_add_values(input, change, width);
}

static void train(const tables *model, const corpus *text, size_t word_count, size_t pairs,
                  GRand *random) {
    size_t edges = text->words->len, start_count = 4 * edges;
    g_autofree double *counts = g_new0(double, word_count), *weights = g_new(double, edges);
    for (size_t edge = 0; edge < edges; edge++)
        counts[at(text->words, edge)]++;
    /* Common statements start fewer pairs than their share. */
    for (size_t edge = 0; edge < edges; edge++)
        weights[edge] = MIN(1, sqrt(common_share * (double)edges / counts[at(text->words, edge)]));
    for (size_t word = 0; word < word_count; word++)
        counts[word] = pow(counts[word], noise_power);
    g_autofree uint32_t *starts = deal_slots(weights, edges, start_count),
                        *noise = deal_slots(counts, word_count, NOISE_SLOTS);
    for (size_t pair = 0; pair < pairs; pair++) {
        uint32_t edge = starts[km_draw_below(random, start_count)];
        uint32_t context = walk(text, 2 * edge + km_draw_below(random, 2), random);
        if (context == edge)
            continue;
        uint32_t targets[1 + NEGATIVES] = {at(text->words, context)};
        for (size_t t = 1; t <= NEGATIVES; t++)
            targets[t] = noise[km_draw_below(random, NOISE_SLOTS)];
        learn(model, at(text->words, edge), targets, first_rate * (1 - (float)pair / (float)pairs));
    }
}

static void normalize(float *vector, size_t width) {
    float squares = 0;
    for (size_t i = 0; i < width; i++)
        squares += vector[i] * vector[i];
    for (size_t i = 0; squares > 0 && i < width; i++)
        vector[i] /= sqrtf(squares);
}

float *km_skipgram_fit(const km_vocabulary *vocabulary, const km_representation *const *rows,
                       size_t count, km_skipgram_settings settings) {
    size_t words = km_vocabulary_size(vocabulary), width = settings.dimensions;
    g_autoptr(GRand) random = g_rand_new_with_seed(settings.seed);
    g_autofree float *outputs = g_new0(float, words *width), *change = g_new(float, width);
    tables model = {g_new0(float, words *width), outputs, change, width};
    for (size_t i = KM_WORD_UNKNOWN * width; i < words * width; i++)
        model.inputs[i] = (float)(g_rand_double_range(random, -0.5, 0.5) / (double)width);
    g_autoptr(GPtrArray) sequences = km_sequences_distinct(rows, count);
    corpus text = gather(vocabulary, sequences);
    if (text.words->len)
        train(&model, &text, words, settings.pairs, random);
    g_array_unref(text.words);
    g_array_unref(text.nodes);
    g_free(text.first_end);
    g_free(text.ends);
    for (size_t word = 0; word < words; word++)
        normalize(model.inputs + word * width, width);
    return model.inputs;
}
