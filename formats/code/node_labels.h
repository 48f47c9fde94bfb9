/* Examples of dataflow analyses on a program graph: each is a root, and a bit for every node. They
 * are the `data` of the representation `dataflow`, and their nodes are those of `dataflow-graph`.
 * docs/dataflow.md gives the definitions and the bytes. */
#ifndef KM_FORMATS_CODE_NODE_LABELS_H
#define KM_FORMATS_CODE_NODE_LABELS_H

#include "base/json.h"
#include "formats/table.h"

/* Files store these numbers. */
typedef enum {
    KM_NODES_REACHABILITY,
    KM_NODES_DOMINANCE,
    KM_NODES_DEPENDENCE,
    KM_NODES_LIVENESS,
    KM_NODES_SUBEXPRESSIONS,
    /* Those above are DeepDataFlow's. */
    KM_NODES_DEFINITIONS,
    KM_NODES_AVAILABLE,
    KM_NODES_CONSTANTS,
    KM_NODES_COPIES,
    KM_NODES_DEAD_CODE,
    KM_NODES_POINTS_TO,
    KM_NODE_TASK_COUNT,
    KM_DEEPDATAFLOW_TASK_COUNT = KM_NODES_DEFINITIONS
} km_node_task;

extern const char *const km_node_task_names[KM_NODE_TASK_COUNT];

/* The nodes from `first` up to, but without, `end`. */
typedef struct {
    int32_t first, end;
} km_node_run;

typedef struct {
    int32_t task; /* a km_node_task */
    int32_t root;
    int32_t steps;                /* the rounds of message passing that it needs, or KM_MISSING */
    int32_t first_run, run_count; /* its positive nodes, in rising order */
} km_node_example;

typedef struct {
    size_t node_count;
    GArray *examples; /* km_node_example */
    GArray *runs;     /* km_node_run */
} km_node_labels;

km_node_labels *km_node_labels_new(size_t node_count);
void km_node_labels_free(km_node_labels *labels);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_node_labels, km_node_labels_free)

/* `positive` has an element for each node. The example's runs are filled in. */
void km_node_labels_add(km_node_labels *labels, km_node_example example, const bool *positive);

static inline const km_node_example *km_node_labels_example(const km_node_labels *labels,
                                                            size_t index) {
    return &g_array_index(labels->examples, km_node_example, index);
}

/* Sets an element of `positive` for each node. */
void km_node_labels_expand(const km_node_labels *labels, size_t index, bool *positive);

void km_node_labels_pack(const km_node_labels *labels, GByteArray *data);

/* Checks every count and index. */
km_node_labels *km_node_labels_unpack(km_bytes bytes, GError **error);

/* {"examples": [{"task", "root", "steps", "positive": [nodes]}]} */
json_t *km_node_labels_describe(km_bytes data, GError **error);

#endif
