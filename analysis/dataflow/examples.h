/* Draws the examples of tasks, and turns what the analyses say of values into labels on nodes. */
#ifndef KM_ANALYSIS_DATAFLOW_EXAMPLES_H
#define KM_ANALYSIS_DATAFLOW_EXAMPLES_H

#include "analysis/dataflow/flat.h"
#include "analysis/graphs/builder.h"
#include "formats/code/node_labels.h"

typedef struct km_labelling km_labelling;

/* One example, while it is made. */
typedef struct {
    const km_labelling *labelling;
    size_t index; /* of the function */
    const km_flat_function *function;
    uint32_t root; /* a value */
    int32_t root_node;
    bool *positive; /* by node; all false at first */
} km_rooted_example;

typedef struct {
    km_node_task task;
    bool root_is_variable;
    /* Marks the values that may be roots. It runs in any thread. */
    void (*find_roots)(const km_labelling *labelling, size_t index, bool *eligible);
    /* Marks the positive nodes, and returns the steps or KM_MISSING. */
    int32_t (*answer)(const km_rooted_example *example);
} km_node_labeller;

struct km_labelling {
    km_flat_module *flat;
    km_ir_graph *work;
    void *facts; /* what the labellers share */
    /* The graph's edges: of control; of data, backwards. */
    km_neighbours *control, *data;
};

/* NULL if the code does not compile. */
km_labelling *km_labelling_new(km_subject *subject, GError **error);
void km_labelling_free(km_labelling *labelling);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_labelling, km_labelling_free)

/* Appends the packed examples of these tasks. */
void km_draw_examples(const km_labelling *labelling, const km_node_labeller *labellers,
                      size_t count, GByteArray *data);

/* A reader of slices that marks the instructions at which any bit arrives. */
typedef struct {
    const km_flat_function *function;
    bool *marks;
} km_instruction_marks;
km_slice_reader km_mark_any;

/* The node of an instruction, and that of an argument or of an instruction's result. */
int32_t km_instruction_node(const km_rooted_example *example, uint32_t instruction);
int32_t km_variable_node(const km_rooted_example *example, uint32_t value);

#endif
