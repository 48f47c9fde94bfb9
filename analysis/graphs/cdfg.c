/* The control and data flow graph, after Brauckmann et al., "Compiler-Based Graph Representations
 * for Deep Learning Models of Code" (CC 2020). */
#include "analysis/graphs/memory.h"
#include "analysis/ir/queries.h"
#include "analysis/ir/subject.h"
#include "analysis/load.h"

/* Clang marks lifetimes only for the optimizer, and so not at the authors' -O0. */
static bool is_operation(LLVMValueRef instruction) {
    LLVMValueRef callee = km_direct_callee(instruction);
    return !callee || !g_str_has_prefix(km_ir_name(callee), "llvm.lifetime.");
}

static void add_data_edges(km_ir_graph *work, LLVMValueRef instruction) {
    int32_t user = km_ir_graph_node(work, instruction);
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
        LLVMValueRef operand = LLVMIsAInstruction(LLVMGetOperand(instruction, (unsigned)i));
        if (operand)
            km_graph_add_edge(work->graph,
                              (km_edge){km_ir_graph_node(work, operand), user, KM_FLOW_DATA, i});
    }
}

/* Its calls join `calls`. */
static void add_function(km_ir_graph *work, LLVMValueRef function, GPtrArray *calls) {
    if (LLVMIsDeclaration(function) || km_ir_graph_node(work, function) != KM_MISSING)
        return;
    g_autoptr(GPtrArray) instructions =
        km_ir_graph_add_function(work, function, is_operation, NULL);
    for (size_t i = 0; i < instructions->len; i++) {
        add_data_edges(work, instructions->pdata[i]);
        if (km_direct_callee(instructions->pdata[i]))
            g_ptr_array_add(calls, instructions->pdata[i]);
    }
    km_add_memory_edges(work, instructions);
}

static void add_callee(km_ir_graph *work, LLVMValueRef call, LLVMValueRef callee) {
    int32_t site = km_ir_graph_node(work, call), entry = km_ir_graph_node(work, callee);
    km_vertex node = *km_graph_node(work->graph, (size_t)site);
    node.kind = KM_VERTEX_CALLEE;
    node.text = km_graph_add_text(work->graph, km_ir_name(callee));
    node.detail = 0;
    int32_t name = km_graph_add_node(work->graph, node);
    km_graph_add_edge(work->graph, (km_edge){site, name, KM_FLOW_CALL, 0});
    if (entry != KM_MISSING)
        km_graph_add_edge(work->graph, (km_edge){name, entry, KM_FLOW_CALL, 0});
}

static bool extract(km_subject *subject, km_form *form, GError **error) {
    g_autoptr(GPtrArray) entries = km_subject_entries(subject, KM_IR_PLAIN, error);
    if (!entries)
        return false;
    g_autoptr(km_ir_graph) work = km_ir_graph_new(LLVMGetGlobalParent(entries->pdata[0]));
    g_autoptr(GPtrArray) calls = g_ptr_array_new();
    for (size_t i = 0; i < entries->len; i++)
        add_function(work, entries->pdata[i], calls);
    for (size_t i = 0; i < calls->len; i++) {
        LLVMValueRef callee = km_direct_callee(calls->pdata[i]);
        add_function(work, callee, calls);
        add_callee(work, calls->pdata[i], callee);
    }
    km_graph_drop_repeats(work->graph);
    km_graph_pack(work->graph, form->data);
    return true;
}

KM_ANALYSIS_TABLE const km_extractor km_extract_cdfg = {.extract = extract};
