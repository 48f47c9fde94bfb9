/* The five tasks of DeepDataFlow (Cummins et al., ICML 2021), by the textbook's definitions. */
#include "analysis/dataflow/examples.h"
#include "analysis/dataflow/registers.h"
#include "analysis/load.h"

static size_t node_count(const km_question *question) {
    return question->labelling->work->graph->nodes->len;
}

/* How many edges lie between `start` and each node, or KM_MISSING. No path leaves `barrier`. */
static int32_t *measure(const km_question *question, const km_neighbours *next, int32_t start,
                        int32_t barrier) {
    int32_t *distances = g_new(int32_t, node_count(question));
    g_autofree uint32_t *queue = g_new(uint32_t, node_count(question));
    for (size_t node = 0; node < node_count(question); node++)
        distances[node] = KM_MISSING;
    distances[start] = 0;
    queue[0] = (uint32_t)start;
    for (size_t done = 0, count = 1; done < count; done++) {
        uint32_t node = queue[done];
        for (uint32_t i = next->first[node]; (int32_t)node != barrier && i < next->first[node + 1];
             i++) {
            if (distances[next->nodes[i]] == KM_MISSING) {
                distances[next->nodes[i]] = distances[node] + 1;
                queue[count++] = next->nodes[i];
            }
        }
    }
    return distances;
}

static int32_t *measure_control(const km_question *question) {
    return measure(question, question->labelling->control, question->root_node, KM_MISSING);
}

static int32_t farthest_positive(const km_question *question, const int32_t *distances) {
    int32_t farthest = 0;
    for (size_t node = 0; node < node_count(question); node++)
        if (question->positive[node])
            farthest = MAX(farthest, distances[node]);
    return farthest;
}

static void mark_instructions(const km_bit_sets *arriving, G_GNUC_UNUSED size_t offset,
                              void *data) {
    const km_question *question = data;
    bool *positive = question->positive + km_instruction_node(question, 0);
    for (uint32_t i = 0; i < question->function->instruction_count; i++)
        positive[i] =
            i == question->root || km_bits_have(arriving, km_point_of(question->function, i), 0);
}

static void spread_root(const km_question *question, const GArray *branches, km_meet meet) {
    const km_flat_function *function = question->function;
    g_autoptr(GArray) arcs = km_point_arcs(function, branches);
    km_spread_roots(km_digraph_of(km_point_count(function), arcs),
                    &(uint32_t){km_point_of(function, question->root)}, 1, meet, mark_instructions,
                    (void *)question);
}

static void find_instructions(const km_labelling *labelling, size_t index, bool *eligible) {
    for (uint32_t i = 0; i < labelling->flat->functions[index].instruction_count; i++)
        eligible[i] = true;
}

static int32_t answer_reachability(const km_question *question) {
    spread_root(question, question->function->branches, KM_MEET_UNION);
    g_autofree int32_t *distances = measure_control(question);
    return farthest_positive(question, distances);
}

static void find_reachable(const km_labelling *labelling, size_t index, bool *eligible) {
    const km_flat_function *function = &labelling->flat->functions[index];
    for (uint32_t i = 0; i < function->instruction_count; i++)
        eligible[i] = function->blocks[function->values[i].block].is_reachable;
}

/* A node is dominated if word comes from the root, and none comes from the entry around it. */
static int32_t answer_dominance(const km_question *question) {
    g_autoptr(GArray) branches = km_reachable_branches(question->function);
    spread_root(question, branches, KM_MEET_INTERSECTION);
    g_autofree int32_t *from_root = measure_control(question),
                       *around = measure(question, question->labelling->control,
                                         km_instruction_node(question, 0), question->root_node);
    int32_t steps = farthest_positive(question, from_root);
    for (size_t node = 0; node < node_count(question); node++)
        if (from_root[node] != KM_MISSING && !question->positive[node])
            steps = MAX(steps, around[node]);
    return steps;
}

static void find_results(const km_labelling *labelling, size_t index, bool *eligible) {
    const km_flat_function *function = &labelling->flat->functions[index];
    for (uint32_t i = 0; i < function->instruction_count; i++)
        eligible[i] = function->values[i].is_variable;
}

static int32_t answer_dependence(const km_question *question) {
    const km_flat_function *function = question->function;
    g_autoptr(GArray) arcs = km_use_arcs(function);
    g_autofree bool *needed = km_dataflow_reach(km_digraph_of(function->value_count, arcs),
                                                KM_BACKWARD, &question->root, 1);
    bool *positive = question->positive + km_instruction_node(question, 0);
    for (uint32_t i = 0; i < function->instruction_count; i++)
        positive[i] = needed[i];
    g_autofree int32_t *distances =
        measure(question, question->labelling->data, question->root_node, KM_MISSING);
    return farthest_positive(question, distances);
}

typedef struct {
    const km_flat_function *function;
    bool *eligible;
} live_search;

static void read_any_live(const km_bit_sets *arriving, G_GNUC_UNUSED size_t offset, void *data) {
    const live_search *search = data;
    for (uint32_t i = 0; i < search->function->instruction_count; i++)
        search->eligible[i] =
            search->eligible[i] || km_bits_next(arriving, km_point_of(search->function, i), 0,
                                                arriving->bit_count) < arriving->bit_count;
}

static void find_live(const km_labelling *labelling, size_t index, bool *eligible) {
    const km_flat_function *function = &labelling->flat->functions[index];
    km_solve_liveness(function, read_any_live, &(live_search){function, eligible});
}

static void mark_live(const km_bit_sets *arriving, size_t offset, void *data) {
    const km_question *question = data;
    uint32_t point = km_point_of(question->function, question->root);
    for (size_t bit = 0, end = arriving->bit_count;
         (bit = km_bits_next(arriving, point, bit, end)) < end; bit++)
        question->positive[km_variable_node(question, (uint32_t)(offset + bit))] = true;
}

/* A message runs along the control edges to a use, and from there to the variable. */
static int32_t answer_liveness(const km_question *question) {
    const km_flat_function *function = question->function;
    km_solve_liveness(function, mark_live, (void *)question);
    g_autofree int32_t *distances = measure_control(question);
    int32_t *to_instructions = distances + km_instruction_node(question, 0);
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const km_flat_value *user = &function->values[i];
        for (uint32_t n = 0; n < user->operand_count; n++) {
            km_flat_operand used = user->operands[n];
            bool is_phi = user->opcode == LLVMPHI;
            int32_t to_use = to_instructions[is_phi ? function->blocks[used.block].end - 1 : i];
            if (!function->values[used.value].is_variable || to_use < (is_phi ? 0 : 1))
                continue;
            int32_t *nearest = &distances[km_variable_node(question, used.value)];
            if (*nearest == KM_MISSING || to_use + 1 < *nearest)
                *nearest = to_use + 1;
        }
    }
    return MAX(farthest_positive(question, distances), 1);
}

static void find_repeated(const km_labelling *labelling, size_t index, bool *eligible) {
    const km_flat_function *function = &labelling->flat->functions[index];
    g_autofree uint32_t *twins = km_find_twins(function, NULL);
    for (uint32_t i = 0; i < function->instruction_count; i++)
        if (twins[i] < i)
            eligible[i] = eligible[twins[i]] = true;
}

/* From the root to its operands, and on to their other users. */
static int32_t answer_subexpressions(const km_question *question) {
    g_autofree uint32_t *twins = km_find_twins(question->function, NULL);
    bool *positive = question->positive + km_instruction_node(question, 0);
    for (uint32_t i = 0; i < question->function->instruction_count; i++)
        positive[i] = twins[i] == twins[question->root];
    return 2;
}

static bool extract(km_subject *subject, km_form *form, GError **error) {
    static const km_node_labeller labellers[] = {
        {KM_NODES_REACHABILITY, false, find_instructions, answer_reachability},
        {KM_NODES_DOMINANCE, false, find_reachable, answer_dominance},
        {KM_NODES_DEPENDENCE, true, find_results, answer_dependence},
        {KM_NODES_LIVENESS, false, find_live, answer_liveness},
        {KM_NODES_SUBEXPRESSIONS, false, find_repeated, answer_subexpressions}};
    g_autoptr(km_labelling) labelling = km_labelling_new(subject, error);
    if (labelling)
        km_draw_examples(labelling, labellers, G_N_ELEMENTS(labellers), form->data);
    return labelling != NULL;
}

KM_ANALYSIS_TABLE const km_extractor km_extract_dataflow = {.extract = extract};
