/* The five tasks of DeepDataFlow (Cummins et al., ICML 2021), by the textbook's definitions. */
#include "analysis/dataflow/examples.h"
#include "analysis/dataflow/registers.h"
#include "analysis/load.h"

static size_t node_count(const km_rooted_example *example) {
    return example->labelling->work->graph->nodes->len;
}

/* How many edges lie between `start` and each node, or KM_MISSING. No path leaves `barrier`. */
static int32_t *measure(const km_rooted_example *example, const km_neighbours *next, int32_t start,
                        int32_t barrier) {
    int32_t *distances = g_new(int32_t, node_count(example));
    g_autofree uint32_t *queue = g_new(uint32_t, node_count(example));
    for (size_t node = 0; node < node_count(example); node++)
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

static int32_t *measure_control(const km_rooted_example *example) {
    return measure(example, example->labelling->control, example->root_node, KM_MISSING);
}

static int32_t farthest_positive(const km_rooted_example *example, const int32_t *distances) {
    int32_t farthest = 0;
    for (size_t node = 0; node < node_count(example); node++)
        if (example->positive[node])
            farthest = MAX(farthest, distances[node]);
    return farthest;
}

static void mark_instructions(const km_bit_sets *arriving, G_GNUC_UNUSED size_t offset,
                              void *data) {
    const km_rooted_example *example = data;
    bool *positive = example->positive + km_instruction_node(example, 0);
    for (uint32_t i = 0; i < example->function->instruction_count; i++)
        positive[i] =
            i == example->root || km_bits_have(arriving, km_point_of(example->function, i), 0);
}

static void spread_root(const km_rooted_example *example, km_meet meet) {
    const km_flat_function *function = example->function;
    g_autoptr(GArray) arcs =
        (meet == KM_MEET_UNION ? km_point_arcs : km_entered_arcs)(function, function->branches);
    km_spread_roots(km_digraph_of(km_point_count(function), arcs), KM_FORWARD, meet,
                    &(uint32_t){km_point_of(function, example->root)}, 1, mark_instructions,
                    (void *)example);
}

static void find_instructions(const km_labelling *labelling, size_t index, bool *eligible) {
    for (uint32_t i = 0; i < labelling->flat->functions[index].instruction_count; i++)
        eligible[i] = true;
}

static int32_t answer_reachability(const km_rooted_example *example) {
    spread_root(example, KM_MEET_UNION);
    g_autofree int32_t *distances = measure_control(example);
    return farthest_positive(example, distances);
}

static void find_reachable(const km_labelling *labelling, size_t index, bool *eligible) {
    const km_flat_function *function = &labelling->flat->functions[index];
    for (uint32_t i = 0; i < function->instruction_count; i++)
        eligible[i] = function->blocks[function->values[i].block].is_reachable;
}

/* A node is dominated if word comes from the root, and none comes from the entry around it. */
static int32_t answer_dominance(const km_rooted_example *example) {
    spread_root(example, KM_MEET_INTERSECTION);
    g_autofree int32_t *from_root = measure_control(example),
                       *around = measure(example, example->labelling->control,
                                         km_instruction_node(example, 0), example->root_node);
    int32_t steps = farthest_positive(example, from_root);
    for (size_t node = 0; node < node_count(example); node++)
        if (from_root[node] != KM_MISSING && !example->positive[node])
            steps = MAX(steps, around[node]);
    return steps;
}

static void find_results(const km_labelling *labelling, size_t index, bool *eligible) {
    const km_flat_function *function = &labelling->flat->functions[index];
    for (uint32_t i = 0; i < function->instruction_count; i++)
        eligible[i] = function->values[i].is_variable;
}

static int32_t answer_dependence(const km_rooted_example *example) {
    const km_flat_function *function = example->function;
    g_autoptr(GArray) arcs = km_use_arcs(function);
    g_autofree bool *needed = km_dataflow_reach(km_digraph_of(function->value_count, arcs),
                                                KM_BACKWARD, &example->root, 1);
    bool *positive = example->positive + km_instruction_node(example, 0);
    for (uint32_t i = 0; i < function->instruction_count; i++)
        positive[i] = needed[i];
    g_autofree int32_t *distances =
        measure(example, example->labelling->data, example->root_node, KM_MISSING);
    return farthest_positive(example, distances);
}

static void find_live(const km_labelling *labelling, size_t index, bool *eligible) {
    const km_flat_function *function = &labelling->flat->functions[index];
    km_solve_liveness(function, km_mark_any, &(km_instruction_marks){function, eligible});
}

static void mark_live(const km_bit_sets *arriving, size_t offset, void *data) {
    const km_rooted_example *example = data;
    uint32_t point = km_point_of(example->function, example->root);
    for (size_t bit = 0, end = arriving->bit_count;
         (bit = km_bits_next(arriving, point, bit, end)) < end; bit++)
        example->positive[km_variable_node(example, (uint32_t)(offset + bit))] = true;
}

/* A message runs along the control edges to a use, and from there to the variable. */
static int32_t answer_liveness(const km_rooted_example *example) {
    const km_flat_function *function = example->function;
    km_solve_liveness(function, mark_live, (void *)example);
    g_autofree int32_t *distances = measure_control(example);
    int32_t *to_instructions = distances + km_instruction_node(example, 0);
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const km_flat_value *user = &function->values[i];
        for (uint32_t n = 0; n < user->operand_count; n++) {
            km_flat_operand used = user->operands[n];
            bool is_phi = user->opcode == LLVMPHI;
            int32_t to_use = to_instructions[is_phi ? function->blocks[used.block].end - 1 : i];
            if (!function->values[used.value].is_variable || to_use < (is_phi ? 0 : 1))
                continue;
            int32_t *nearest = &distances[km_variable_node(example, used.value)];
            if (*nearest == KM_MISSING || to_use + 1 < *nearest)
                *nearest = to_use + 1;
        }
    }
    return MAX(farthest_positive(example, distances), 1);
}

static void find_repeated(const km_labelling *labelling, size_t index, bool *eligible) {
    const km_flat_function *function = &labelling->flat->functions[index];
    g_autofree uint32_t *twins = km_find_twins(function, NULL);
    for (uint32_t i = 0; i < function->instruction_count; i++)
        if (twins[i] < i)
            eligible[i] = eligible[twins[i]] = true;
}

/* From the root to its operands, and on to their other users. */
static int32_t answer_subexpressions(const km_rooted_example *example) {
    g_autofree uint32_t *twins = km_find_twins(example->function, NULL);
    bool *positive = example->positive + km_instruction_node(example, 0);
    for (uint32_t i = 0; i < example->function->instruction_count; i++)
        positive[i] = twins[i] == twins[example->root];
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
