/* After Cummins et al., "ProGraML: Graph-based Deep Learning for Program Optimization and Analysis"
 * (2020). docs/graphs.md gives the schema. */
#include "analysis/graphs/programl.h"

#include "analysis/ir/operands.h"
#include "analysis/ir/queries.h"
#include "analysis/ir/subject.h"
#include "analysis/load.h"

#include <string.h>

enum { EXTERNAL_NODE = 0 };

typedef struct {
    km_ir_graph *work;
    bool for_dataflow;
    GHashTable *texts; /* a type or a constant -> an index of the graph's texts */
    GHashTable *exits; /* function -> GArray of nodes */
    GPtrArray *calls;
    GString *spelling;
} builder;

static int32_t take_text(km_graph *graph, char *printed) {
    int32_t text = km_graph_add_text(graph, printed);
    LLVMDisposeMessage(printed);
    return text;
}

static int32_t type_text(builder *build, LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    int32_t text = GPOINTER_TO_INT(g_hash_table_lookup(build->texts, type));
    if (text)
        return text;
    text = LLVMGetTypeKind(type) == LLVMStructTypeKind
               ? km_graph_add_text(build->work->graph, "struct")
               : take_text(build->work->graph, LLVMPrintTypeToString(type));
    g_hash_table_insert(build->texts, type, GINT_TO_POINTER(text));
    return text;
}

static bool is_named(LLVMValueRef value) {
    return *km_ir_name(value);
}

/* To print an argument with no name, LLVM would number the whole function. */
static int32_t argument_detail(builder *build, LLVMValueRef argument, int32_t type) {
    km_graph *graph = build->work->graph;
    if (is_named(argument) || LLVMGetTypeKind(LLVMTypeOf(argument)) == LLVMStructTypeKind)
        return take_text(graph, LLVMPrintValueToString(argument));
    unsigned number = 0;
    for (LLVMValueRef at = LLVMGetPreviousParam(argument); at; at = LLVMGetPreviousParam(at))
        number += !is_named(at);
    g_string_printf(build->spelling, "%s %%%u", km_graph_text(graph, type), number);
    return km_graph_add_text(graph, build->spelling->str);
}

/* To print a function would give all its code. */
static int32_t describe_constant(builder *build, LLVMValueRef constant) {
    km_graph *graph = build->work->graph;
    if (LLVMIsAGlobalVariable(constant))
        return km_graph_add_text(graph, g_hash_table_lookup(build->work->listing, constant));
    if (!LLVMIsAFunction(constant) || !is_named(constant))
        return take_text(graph, LLVMPrintValueToString(constant));
    g_string_printf(build->spelling, "ptr @%s", km_ir_name(constant));
    return km_graph_add_text(graph, build->spelling->str);
}

static int32_t constant_detail(builder *build, LLVMValueRef constant) {
    int32_t detail = GPOINTER_TO_INT(g_hash_table_lookup(build->texts, constant));
    if (!detail) {
        detail = describe_constant(build, constant);
        g_hash_table_insert(build->texts, constant, GINT_TO_POINTER(detail));
    }
    return detail;
}

static int32_t add_value(const builder *build, LLVMValueRef value, km_vertex node) {
    int32_t index = km_graph_add_node(build->work->graph, node);
    g_hash_table_insert(build->work->values, value, GINT_TO_POINTER(index));
    return index;
}

/* The one node of an argument or a constant. */
static int32_t shared_node(builder *build, LLVMValueRef value, int32_t function) {
    int32_t known = km_value_node(build->work, value);
    if (known != KM_MISSING &&
        (!build->for_dataflow ||
         km_graph_node(build->work->graph, (size_t)known)->function == function))
        return known;
    km_vertex node = {KM_VERTEX_VARIABLE, type_text(build, value), 0, function, KM_MISSING};
    if (LLVMIsAArgument(value)) {
        node.detail = argument_detail(build, value, node.text);
    } else {
        node.kind = KM_VERTEX_CONSTANT;
        node.function = build->for_dataflow ? function : KM_MISSING;
        node.detail = constant_detail(build, value);
    }
    return add_value(build, value, node);
}

static km_vertex describe_result(builder *build, LLVMValueRef producer, int32_t source) {
    km_graph *graph = build->work->graph;
    km_vertex node = {.kind = KM_VERTEX_VARIABLE, .text = type_text(build, producer)};
    const char *line = km_graph_text(graph, km_graph_node(graph, (size_t)source)->detail);
    const char *name_end = strstr(line, " = ");
    g_string_assign(build->spelling, km_graph_text(graph, node.text));
    g_string_append_c(build->spelling, ' ');
    g_string_append_len(build->spelling, line, name_end ? name_end - line : 0);
    node.detail = km_graph_add_text(graph, build->spelling->str);
    return node;
}

/* A new node for an instruction's result, in the block of `place`. */
static int32_t result_node(builder *build, LLVMValueRef producer, int32_t place) {
    km_graph *graph = build->work->graph;
    int32_t source = km_ir_graph_node(build->work, producer);
    int32_t first = km_value_node(build->work, producer);
    km_vertex node = first == KM_MISSING ? describe_result(build, producer, source)
                                         : *km_graph_node(graph, (size_t)first);
    node.function = km_graph_node(graph, (size_t)place)->function;
    node.block = km_graph_node(graph, (size_t)place)->block;
    int32_t index =
        first == KM_MISSING ? add_value(build, producer, node) : km_graph_add_node(graph, node);
    km_graph_add_edge(graph, (km_edge){source, index, KM_FLOW_DATA, 0});
    return index;
}

static void add_operand(builder *build, int32_t user, LLVMValueRef value, unsigned position) {
    km_graph *graph = build->work->graph;
    int32_t source;
    if (LLVMIsAInstruction(value))
        source = build->for_dataflow ? km_value_node(build->work, value)
                                     : result_node(build, value, user);
    else if (LLVMIsAArgument(value) || LLVMIsAConstant(value))
        source = shared_node(build, value, km_graph_node(graph, (size_t)user)->function);
    else
        return;
    km_graph_add_edge(graph, (km_edge){source, user, KM_FLOW_DATA, (int32_t)position});
}

/* ProGraML's graph does not say which of its predecessors supplies a phi's operand. */
static void add_incoming(const builder *build, LLVMValueRef phi) {
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMValueRef value = LLVMGetIncomingValue(phi, i),
                     last = LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(phi, i));
        if (!LLVMIsAConstant(value))
            km_graph_add_edge(build->work->graph,
                              (km_edge){km_value_node(build->work, value),
                                        km_ir_graph_node(build->work, last), KM_FLOW_INCOMING, 0});
    }
}

static void add_operands(builder *build, LLVMValueRef instruction) {
    int32_t user = km_ir_graph_node(build->work, instruction);
    unsigned count = km_ir_operand_count(instruction);
    bool calls = km_direct_callee(instruction) != NULL;
    /* A callee is the last operand. */
    for (unsigned i = 0; i < count - calls; i++) {
        LLVMValueRef operand = km_ir_operand(instruction, i);
        if (build->for_dataflow || !LLVMIsAFunction(operand))
            add_operand(build, user, operand, i);
    }
    /* In the versions of LLVM that the schema was made for, a shuffle's mask was an operand. */
    if (build->for_dataflow || LLVMIsAShuffleVectorInst(instruction))
        add_operand(build, user, km_implied_operand(instruction), count);
    if (build->for_dataflow && LLVMIsAPHINode(instruction))
        add_incoming(build, instruction);
    if (calls)
        g_ptr_array_add(build->calls, instruction);
}

static void name_comparison(builder *build, LLVMValueRef comparison, int32_t node) {
    static const char *const of_reals[] = {"false", "oeq", "ogt", "oge", "olt", "ole",
                                           "one",   "ord", "uno", "ueq", "ugt", "uge",
                                           "ult",   "ule", "une", "true"};
    static const char *const of_integers[] = {"eq",  "ne",  "ugt", "uge", "ult",
                                              "ule", "sgt", "sge", "slt", "sle"};
    g_string_assign(build->spelling, LLVMIsAICmpInst(comparison) ? "icmp " : "fcmp ");
    g_string_append(build->spelling, LLVMIsAICmpInst(comparison)
                                         ? of_integers[LLVMGetICmpPredicate(comparison) - LLVMIntEQ]
                                         : of_reals[LLVMGetFCmpPredicate(comparison)]);
    km_graph *graph = build->work->graph;
    g_array_index(graph->nodes, km_vertex, node).text =
        km_graph_add_text(graph, build->spelling->str);
}

static void add_results(builder *build, const GPtrArray *instructions) {
    for (size_t i = 0; i < instructions->len; i++) {
        LLVMValueRef instruction = instructions->pdata[i];
        int32_t node = km_ir_graph_node(build->work, instruction);
        if (LLVMIsACmpInst(instruction))
            name_comparison(build, instruction, node);
        if (LLVMGetTypeKind(LLVMTypeOf(instruction)) != LLVMVoidTypeKind)
            result_node(build, instruction, node);
    }
}

static void add_call(builder *build, int32_t site, LLVMValueRef function) {
    km_graph *graph = build->work->graph;
    const GArray *exits = g_hash_table_lookup(build->exits, function);
    int32_t entry = km_ir_graph_node(build->work, function);
    km_graph_add_edge(graph, (km_edge){site, entry, KM_FLOW_CALL, 0});
    for (size_t i = 0; i < exits->len; i++)
        km_graph_add_edge(graph,
                          (km_edge){g_array_index(exits, int32_t, i), site, KM_FLOW_CALL, 0});
}

static void add_function(builder *build, LLVMValueRef function) {
    km_graph *graph = build->work->graph;
    GArray *exits = g_array_new(false, false, sizeof(int32_t));
    g_hash_table_insert(build->exits, function, exits);
    if (LLVMIsDeclaration(function)) {
        int32_t index = km_graph_add_function(graph, km_ir_name(function));
        int32_t text = km_graph_add_text(graph, "; undefined function");
        int32_t stub = km_ir_graph_add(
            build->work, function, (km_vertex){KM_VERTEX_INSTRUCTION, text, 0, index, KM_MISSING});
        g_array_append_val(exits, stub);
    } else {
        g_autoptr(GPtrArray) instructions =
            km_ir_graph_add_function(build->work, function, NULL, exits);
        if (build->for_dataflow)
            add_results(build, instructions);
        for (size_t i = 0; i < instructions->len; i++)
            add_operands(build, instructions->pdata[i]);
    }
    add_call(build, EXTERNAL_NODE, function);
}

static km_ir_graph *build_graph(LLVMModuleRef module, bool for_dataflow) {
    g_autoptr(GHashTable) texts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) exits =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GPtrArray) calls = g_ptr_array_new();
    g_autoptr(GString) spelling = g_string_new(NULL);
    km_ir_graph *work = km_ir_graph_new(module);
    work->keeps_dead_branches = for_dataflow;
    builder build = {work, for_dataflow, texts, exits, calls, spelling};

    int32_t text = km_graph_add_text(work->graph, "[external]");
    km_graph_add_node(work->graph,
                      (km_vertex){KM_VERTEX_INSTRUCTION, text, 0, KM_MISSING, KM_MISSING});
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
         function = LLVMGetNextFunction(function))
        add_function(&build, function);
    for (size_t i = 0; i < calls->len; i++)
        add_call(&build, km_ir_graph_node(work, calls->pdata[i]),
                 km_direct_callee(calls->pdata[i]));
    return work;
}

km_ir_graph *km_dataflow_graph(LLVMModuleRef module) {
    return build_graph(module, true);
}

static bool pack_graph(LLVMModuleRef module, bool for_dataflow, km_form *form) {
    if (!module)
        return false;
    g_autoptr(km_ir_graph) work = build_graph(module, for_dataflow);
    km_graph_pack(work->graph, form->data);
    return true;
}

static bool extract_programl(km_subject *subject, km_form *form, GError **error) {
    return pack_graph(km_subject_module(subject, KM_IR_OPTIMIZED, error), false, form);
}

static bool extract_for_dataflow(km_subject *subject, km_form *form, GError **error) {
    return pack_graph(km_subject_module(subject, KM_IR_SSA, error), true, form);
}

KM_ANALYSIS_TABLE const km_extractor km_extract_programl = {.extract = extract_programl};
KM_ANALYSIS_TABLE const km_extractor km_extract_dataflow_graph = {.extract = extract_for_dataflow};
