#include "analysis/dataflow/examples.h"

#include "analysis/graphs/programl.h"
#include "analysis/ir/subject.h"
#include "base/draw.h"

/* DeepDataFlow's rule: a root for every ten that are eligible, and at most ten. */
enum { ELIGIBLE_FOR_A_ROOT = 10, MOST_ROOTS = 10 };

typedef struct {
    uint32_t function, value;
} candidate;

static km_neighbours *neighbours_by(const km_graph *graph, km_flow flow, km_direction direction) {
    g_autoptr(GArray) arcs = g_array_new(false, false, sizeof(km_arc));
    for (size_t i = 0; i < graph->edges->len; i++) {
        const km_edge *edge = km_graph_edge(graph, i);
        if (edge->flow == (int32_t)flow)
            km_add_arc(arcs, (uint32_t)edge->source, (uint32_t)edge->target);
    }
    return km_neighbours_new(km_digraph_of(graph->nodes->len, arcs), direction);
}

km_labelling *km_labelling_new(km_subject *subject, GError **error) {
    LLVMModuleRef module = km_subject_module(subject, KM_IR_SSA, error);
    if (!module)
        return NULL;
    km_labelling *labelling = g_new0(km_labelling, 1);
    labelling->flat = km_flat_module_new(module);
    labelling->work = km_dataflow_graph(module);
    labelling->control = neighbours_by(labelling->work->graph, KM_FLOW_CONTROL, KM_FORWARD);
    labelling->data = neighbours_by(labelling->work->graph, KM_FLOW_DATA, KM_BACKWARD);
    return labelling;
}

void km_labelling_free(km_labelling *labelling) {
    km_flat_module_free(labelling->flat);
    km_ir_graph_free(labelling->work);
    g_free(labelling->control);
    g_free(labelling->data);
    g_free(labelling);
}

void km_mark_any(const km_bit_sets *arriving, G_GNUC_UNUSED size_t offset, void *data) {
    const km_instruction_marks *found = data;
    size_t end = arriving->bit_count;
    for (uint32_t i = 0; i < found->function->instruction_count; i++)
        found->marks[i] = found->marks[i] ||
                          km_bits_next(arriving, km_point_of(found->function, i), 0, end) < end;
}

int32_t km_instruction_node(const km_rooted_example *example, uint32_t instruction) {
    return km_ir_graph_node(example->labelling->work, example->function->source) +
           (int32_t)instruction;
}

int32_t km_variable_node(const km_rooted_example *example, uint32_t value) {
    return km_value_node(example->labelling->work, example->function->values[value].source);
}

typedef struct {
    const km_labelling *labelling;
    const km_node_labeller *labeller;
    GPtrArray *eligible; /* for each function, by value */
} root_search;

static void find_roots(size_t index, void *data) {
    const root_search *search = data;
    search->eligible->pdata[index] =
        g_new0(bool, search->labelling->flat->functions[index].value_count);
    search->labeller->find_roots(search->labelling, index, search->eligible->pdata[index]);
}

static GArray *list_candidates(const km_labelling *labelling, const km_node_labeller *labeller) {
    const km_flat_module *flat = labelling->flat;
    g_autoptr(GPtrArray) eligible = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(eligible, (int)flat->function_count);
    km_flat_each_function(flat, find_roots, &(root_search){labelling, labeller, eligible});
    GArray *candidates = g_array_new(false, false, sizeof(candidate));
    for (uint32_t index = 0; index < flat->function_count; index++)
        for (uint32_t value = 0; value < flat->functions[index].value_count; value++)
            if (((const bool *)eligible->pdata[index])[value])
                g_array_append_vals(candidates, &(candidate){index, value}, 1);
    return candidates;
}

static void add_example(const km_labelling *labelling, const km_node_labeller *labeller,
                        candidate root, km_node_labels *labels) {
    g_autofree bool *positive = g_new0(bool, labels->node_count);
    km_rooted_example example = {
        labelling,  root.function, &labelling->flat->functions[root.function],
        root.value, KM_MISSING,    positive};
    example.root_node = labeller->root_is_variable ? km_variable_node(&example, root.value)
                                                   : km_instruction_node(&example, root.value);
    km_node_example drawn = {.task = (int32_t)labeller->task,
                             .root = example.root_node,
                             .steps = labeller->answer(&example)};
    km_node_labels_add(labels, drawn, positive);
}

/* The graph's size is the seed, so that the same code always gets the same roots. */
static void draw_task(const km_labelling *labelling, const km_node_labeller *labeller,
                      km_node_labels *labels) {
    g_autoptr(GArray) candidates = list_candidates(labelling, labeller);
    const km_graph *graph = labelling->work->graph;
    uint32_t seed[] = {labeller->task, graph->nodes->len, graph->edges->len};
    g_autoptr(GRand) random = g_rand_new_with_seed_array(seed, G_N_ELEMENTS(seed));
    size_t count = (candidates->len + ELIGIBLE_FOR_A_ROOT - 1) / ELIGIBLE_FOR_A_ROOT;
    for (size_t i = 0; i < MIN(count, MOST_ROOTS); i++) {
        uint32_t drawn = km_draw_below(random, candidates->len);
        add_example(labelling, labeller, g_array_index(candidates, candidate, drawn), labels);
        g_array_remove_index_fast(candidates, drawn);
    }
}

void km_draw_examples(const km_labelling *labelling, const km_node_labeller *labellers,
                      size_t count, GByteArray *data) {
    g_autoptr(km_node_labels) labels = km_node_labels_new(labelling->work->graph->nodes->len);
    for (size_t i = 0; i < count; i++)
        draw_task(labelling, &labellers[i], labels);
    km_node_labels_pack(labels, data);
}
