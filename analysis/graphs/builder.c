#include "analysis/graphs/builder.h"

#include "analysis/ir/listing.h"
#include "analysis/ir/queries.h"

km_ir_graph *km_ir_graph_new(LLVMModuleRef module) {
    km_ir_graph *work = g_new(km_ir_graph, 1);
    *work = (km_ir_graph){.graph = km_graph_new(),
                          .nodes = g_hash_table_new(NULL, NULL),
                          .values = g_hash_table_new(NULL, NULL),
                          .listing = km_listing_new(module)};
    return work;
}

void km_ir_graph_free(km_ir_graph *work) {
    km_graph_free(work->graph);
    g_hash_table_unref(work->nodes);
    g_hash_table_unref(work->values);
    g_hash_table_unref(work->listing);
    g_free(work);
}

static void name_node(km_ir_graph *work, LLVMValueRef value, int32_t node) {
    g_hash_table_insert(work->nodes, value, GINT_TO_POINTER(node));
}

int32_t km_ir_graph_add(km_ir_graph *work, LLVMValueRef value, km_vertex node) {
    int32_t index = km_graph_add_node(work->graph, node);
    name_node(work, value, index);
    return index;
}

static int32_t node_in(GHashTable *nodes, LLVMValueRef value) {
    void *node;
    return g_hash_table_lookup_extended(nodes, value, NULL, &node) ? GPOINTER_TO_INT(node)
                                                                   : KM_MISSING;
}

int32_t km_value_node(const km_ir_graph *work, LLVMValueRef value) {
    return node_in(work->values, value);
}

int32_t km_ir_graph_node(const km_ir_graph *work, LLVMValueRef value) {
    return node_in(work->nodes, value);
}

static void add_block(km_ir_graph *work, LLVMBasicBlockRef block, int32_t function,
                      bool (*keeps)(LLVMValueRef), GPtrArray *kept) {
    km_graph *graph = work->graph;
    int32_t first = (int32_t)graph->nodes->len;
    name_node(work, LLVMBasicBlockAsValue(block), first);
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
        if (keeps && !keeps(at))
            continue;
        int32_t *text = &work->opcode_texts[LLVMGetInstructionOpcode(at)];
        if (!*text)
            *text = km_graph_add_text(graph, km_opcode_name(at));
        int32_t detail = km_graph_add_text(graph, g_hash_table_lookup(work->listing, at));
        int32_t node = km_ir_graph_add(
            work, at, (km_vertex){KM_VERTEX_INSTRUCTION, *text, detail, function, work->blocks});
        if (node > first)
            km_graph_add_edge(graph, (km_edge){node - 1, node, KM_FLOW_CONTROL, 0});
        g_ptr_array_add(kept, at);
    }
    work->blocks++;
}

static void add_branches(km_ir_graph *work, LLVMBasicBlockRef entry, GArray *exits) {
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    for (LLVMBasicBlockRef block = entry; block;
         block = work->keeps_dead_branches ? LLVMGetNextBasicBlock(block) : NULL) {
        g_hash_table_add(reached, block);
        g_ptr_array_add(queue, block);
    }
    for (size_t next = 0; next < queue->len; next++) {
        LLVMValueRef last = LLVMGetBasicBlockTerminator(queue->pdata[next]);
        int32_t source = km_ir_graph_node(work, last);
        unsigned count = LLVMGetNumSuccessors(last);
        if (!count && exits)
            g_array_append_val(exits, source);
        for (unsigned i = 0; i < count; i++) {
            LLVMBasicBlockRef block = LLVMGetSuccessor(last, i);
            int32_t target = km_ir_graph_node(work, LLVMBasicBlockAsValue(block));
            km_graph_add_edge(work->graph, (km_edge){source, target, KM_FLOW_CONTROL, (int32_t)i});
            if (g_hash_table_add(reached, block))
                g_ptr_array_add(queue, block);
        }
    }
}

GPtrArray *km_ir_graph_add_function(km_ir_graph *work, LLVMValueRef function,
                                    bool (*keeps)(LLVMValueRef instruction), GArray *exits) {
    int32_t index = km_graph_add_function(work->graph, km_ir_name(function));
    GPtrArray *kept = g_ptr_array_new();
    name_node(work, function, (int32_t)work->graph->nodes->len);
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        add_block(work, block, index, keeps, kept);
    add_branches(work, LLVMGetEntryBasicBlock(function), exits);
    return kept;
}

static int compare_edges(const void *left, const void *right) {
    const km_edge *a = left, *b = right;
    return a->source != b->source   ? a->source - b->source
           : a->target != b->target ? a->target - b->target
           : a->flow != b->flow     ? a->flow - b->flow
                                    : a->position - b->position;
}

void km_graph_drop_repeats(km_graph *graph) {
    g_array_sort(graph->edges, compare_edges);
    km_edge *edges = (km_edge *)graph->edges->data;
    unsigned kept = 0;
    for (size_t i = 0; i < graph->edges->len; i++)
        if (!kept || edges[i].source != edges[kept - 1].source ||
            edges[i].target != edges[kept - 1].target || edges[i].flow != edges[kept - 1].flow)
            edges[kept++] = edges[i];
    g_array_set_size(graph->edges, kept);
}
