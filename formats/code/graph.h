/* A program graph: a directed multigraph whose nodes carry text. It is stored in the `data` of a
 * row of `representations`; docs/graphs.md gives the bytes. */
#ifndef KM_FORMATS_CODE_GRAPH_H
#define KM_FORMATS_CODE_GRAPH_H

#include "formats/table.h"

/* Files store these numbers. The first three of each are ProGraML's. */
typedef enum {
    KM_VERTEX_INSTRUCTION,
    KM_VERTEX_VARIABLE,
    KM_VERTEX_CONSTANT,
    KM_VERTEX_CALLEE, /* a function, as one call site names it */
    KM_VERTEX_SYNTAX,
    KM_VERTEX_KIND_COUNT
} km_vertex_kind;

typedef enum {
    KM_FLOW_CONTROL,
    KM_FLOW_DATA,
    KM_FLOW_CALL,
    KM_FLOW_MEMORY,
    KM_FLOW_CHILD,
    KM_FLOW_INCOMING, /* from a phi's operand to the terminator of the block that supplies it */
    KM_FLOW_COUNT
} km_flow;

typedef struct {
    int32_t kind;     /* a km_vertex_kind */
    int32_t text;     /* its label, as an index of `texts`: an opcode, a type or a kind of syntax */
    int32_t detail;   /* likewise the code that it stands for; 0 if none is kept */
    int32_t function; /* an index of `functions`, or KM_MISSING */
    int32_t block;    /* its basic block, counted through the module, or KM_MISSING */
} km_vertex;

typedef struct {
    int32_t source, target; /* indices of `nodes` */
    int32_t flow;           /* a km_flow */
    int32_t position;       /* which operand, successor or child it is */
} km_edge;

typedef struct {
    GArray *nodes;     /* km_vertex */
    GArray *edges;     /* km_edge */
    GArray *functions; /* int32_t: each one's name, as an index of `texts` */
    GPtrArray *texts;  /* const char *: distinct, UTF-8, and the first is "" */
    GStringChunk *storage;
    GHashTable *text_indices;
} km_graph;

km_graph *km_graph_new(void);
void km_graph_free(km_graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_graph, km_graph_free)

/* Each returns the index of what it adds. A text that is there already keeps its index. */
int32_t km_graph_add_text(km_graph *graph, const char *text);
int32_t km_graph_add_function(km_graph *graph, const char *name);
int32_t km_graph_add_node(km_graph *graph, km_vertex node);
void km_graph_add_edge(km_graph *graph, km_edge edge);

static inline const km_vertex *km_graph_node(const km_graph *graph, size_t index) {
    return &g_array_index(graph->nodes, km_vertex, index);
}

static inline const km_edge *km_graph_edge(const km_graph *graph, size_t index) {
    return &g_array_index(graph->edges, km_edge, index);
}

static inline const char *km_graph_text(const km_graph *graph, int32_t index) {
    return graph->texts->pdata[index];
}

void km_graph_pack(const km_graph *graph, GByteArray *data);

/* Checks every count, index and text, so that what it returns can be used with no other check. */
km_graph *km_graph_unpack(km_bytes bytes, GError **error);

#endif
