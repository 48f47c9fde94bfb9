#include "analysis/dataflow/flat.h"

#include "analysis/ir/operands.h"
#include "analysis/ir/queries.h"
#include "base/system.h"

#include <stdatomic.h>
#include <string.h>

typedef struct {
    km_flat_function *function;
    GArray *values, *operands;
    GHashTable *numbers; /* of values and of blocks, plus 1 */
} copier;

static km_number_type number_type_of(LLVMTypeRef type) {
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    if (kind == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) <= 64)
        return (km_number_type){(uint8_t)LLVMGetIntTypeWidth(type), false};
    if (kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind)
        return (km_number_type){kind == LLVMFloatTypeKind ? 32 : 64, true};
    return (km_number_type){0};
}

static bool is_expression(LLVMValueRef instruction) {
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMFNeg:
    case LLVMICmp:
    case LLVMFCmp:
    case LLVMSelect:
    case LLVMGetElementPtr:
    case LLVMExtractElement:
    case LLVMInsertElement:
    case LLVMShuffleVector:
    case LLVMExtractValue:
    case LLVMInsertValue:
        return true;
    default:
        return LLVMIsABinaryOperator(instruction) || LLVMIsACastInst(instruction);
    }
}

static void describe_instruction(km_flat_value *value) {
    value->opcode = LLVMGetInstructionOpcode(value->source);
    value->is_expression = is_expression(value->source);
    if (value->opcode == LLVMICmp)
        value->predicate = (int)LLVMGetICmpPredicate(value->source);
    if (value->opcode == LLVMFCmp)
        value->predicate = (int)LLVMGetFCmpPredicate(value->source);
}

/* A real number's bits are those of the double that equals it. */
static void describe_constant(km_flat_value *value) {
    if (value->number.width && LLVMIsAConstantInt(value->source)) {
        value->is_literal = true;
        value->bits = LLVMConstIntGetZExtValue(value->source);
    } else if (value->number.width && LLVMIsAConstantFP(value->source)) {
        double real = LLVMConstRealGetDouble(value->source, &(LLVMBool){0});
        value->is_literal = real == real;
        memcpy(&value->bits, &real, sizeof real);
    }
}

static uint32_t number_of(const copier *copy, LLVMValueRef value) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(copy->numbers, value)) - 1;
}

static uint32_t block_number(const copier *copy, LLVMBasicBlockRef block) {
    return number_of(copy, LLVMBasicBlockAsValue(block));
}

static uint32_t add_value(copier *copy, LLVMValueRef source, uint32_t block) {
    km_flat_value value = {.source = source, .type = LLVMTypeOf(source), .block = block};
    value.number = number_type_of(value.type);
    if (LLVMIsAConstant(source))
        describe_constant(&value);
    else
        value.is_variable = LLVMGetTypeKind(value.type) != LLVMVoidTypeKind;
    if (block != KM_NO_INDEX)
        describe_instruction(&value);
    g_array_append_val(copy->values, value);
    g_hash_table_insert(copy->numbers, source, GUINT_TO_POINTER(copy->values->len));
    return copy->values->len - 1;
}

/* Labels, metadata and inline assembly are no values. */
static void add_operand(copier *copy, LLVMValueRef source, LLVMBasicBlockRef block) {
    if (!source || LLVMValueIsBasicBlock(source))
        return;
    km_flat_operand operand = {number_of(copy, source),
                               block ? block_number(copy, block) : KM_NO_INDEX};
    if (operand.value == KM_NO_INDEX && LLVMIsAConstant(source))
        operand.value = add_value(copy, source, KM_NO_INDEX);
    if (operand.value != KM_NO_INDEX)
        g_array_append_val(copy->operands, operand);
}

static void add_operands(copier *copy, uint32_t index) {
    km_flat_value user = g_array_index(copy->values, km_flat_value, index);
    unsigned first = copy->operands->len, count = km_ir_operand_count(user.source);
    for (unsigned i = 0; i < count; i++) {
        LLVMBasicBlockRef block = user.opcode == LLVMPHI      ? LLVMGetIncomingBlock(user.source, i)
                                  : user.opcode == LLVMSwitch ? LLVMGetSuccessor(user.source, i / 2)
                                                              : NULL;
        add_operand(copy, km_ir_operand(user.source, i), block);
    }
    add_operand(copy, km_implied_operand(user.source), NULL);
    g_array_index(copy->values, km_flat_value, index).operand_count = copy->operands->len - first;
}

static void add_blocks(copier *copy) {
    km_flat_function *function = copy->function;
    function->blocks = g_new(km_flat_block, LLVMCountBasicBlocks(function->source));
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function->source); block;
         block = LLVMGetNextBasicBlock(block)) {
        uint32_t number = function->block_count++, first = copy->values->len;
        g_hash_table_insert(copy->numbers, LLVMBasicBlockAsValue(block),
                            GUINT_TO_POINTER(number + 1));
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
            add_value(copy, at, number);
        function->blocks[number] = (km_flat_block){block, first, copy->values->len, false};
    }
    function->instruction_count = copy->values->len;
}

static void add_branches(const copier *copy) {
    km_flat_function *function = copy->function;
    function->branches = g_array_new(false, false, sizeof(km_arc));
    for (uint32_t block = 0; block < function->block_count; block++) {
        LLVMValueRef last = LLVMGetBasicBlockTerminator(function->blocks[block].source);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++)
            km_add_arc(function->branches, block, block_number(copy, LLVMGetSuccessor(last, i)));
    }
    km_digraph graph = km_digraph_of(function->block_count, function->branches);
    function->successors = km_neighbours_new(graph, KM_FORWARD);
    g_autofree bool *reached = km_dataflow_reach(graph, KM_FORWARD, &(uint32_t){0}, 1);
    for (uint32_t block = 0; block < function->block_count; block++)
        function->blocks[block].is_reachable = reached[block];
}

static km_flat_function copy_function(LLVMValueRef source) {
    km_flat_function function = {.source = source};
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    copier copy = {&function, g_array_new(false, false, sizeof(km_flat_value)),
                   g_array_sized_new(false, false, sizeof(km_flat_operand), 1), numbers};
    add_blocks(&copy);
    for (LLVMValueRef at = LLVMGetFirstParam(source); at; at = LLVMGetNextParam(at))
        add_value(&copy, at, KM_NO_INDEX);
    for (uint32_t i = 0; i < function.instruction_count; i++)
        add_operands(&copy, i);
    add_branches(&copy);
    function.value_count = copy.values->len;
    function.values = (km_flat_value *)g_array_free(copy.values, false);
    function.operands = (km_flat_operand *)g_array_free(copy.operands, false);
    for (uint32_t i = 0, first = 0; i < function.instruction_count; i++) {
        function.values[i].operands = function.operands + first;
        first += function.values[i].operand_count;
    }
    return function;
}

km_flat_module *km_flat_module_new(LLVMModuleRef module) {
    km_flat_module *flat = g_new0(km_flat_module, 1);
    GArray *functions = g_array_new(false, false, sizeof(km_flat_function));
    for (LLVMValueRef at = LLVMGetFirstFunction(module); at; at = LLVMGetNextFunction(at)) {
        if (LLVMIsDeclaration(at))
            continue;
        km_flat_function function = copy_function(at);
        g_array_append_val(functions, function);
        flat->instruction_count += function.instruction_count;
    }
    flat->source = module;
    flat->function_count = functions->len;
    flat->functions = (km_flat_function *)g_array_free(functions, false);
    return flat;
}

void km_flat_module_free(km_flat_module *flat) {
    for (size_t i = 0; i < flat->function_count; i++) {
        km_flat_function *function = &flat->functions[i];
        g_free(function->values);
        g_free(function->blocks);
        g_array_unref(function->branches);
        g_free(function->successors);
        g_free(function->operands);
    }
    g_free(flat->functions);
    g_free(flat);
}

typedef struct {
    void (*work)(size_t index, void *data);
    void *data;
    size_t count;
    atomic_size_t next;
} queue;

static void *drain(void *data) {
    queue *jobs = data;
    for (size_t index; (index = jobs->next++) < jobs->count;)
        jobs->work(index, jobs->data);
    return NULL;
}

/* GThreadPool would keep its idle threads, and a process that has any cannot fork safely. */
void km_flat_each_function(const km_flat_module *flat, void (*work)(size_t index, void *data),
                           void *data) {
    enum { MOST_THREADS = 16, INSTRUCTIONS_FOR_A_THREAD = 4000 };
    queue jobs = {work, data, flat->function_count, 0};
    size_t wanted = MIN(flat->function_count, flat->instruction_count / INSTRUCTIONS_FOR_A_THREAD);
    size_t count = MIN(wanted, MIN(km_processor_count(), MOST_THREADS));
    GThread *threads[MOST_THREADS];
    for (size_t i = 1; i < count; i++)
        threads[i] = g_thread_try_new("dataflow", drain, &jobs, NULL);
    drain(&jobs);
    for (size_t i = 1; i < count; i++)
        if (threads[i])
            g_thread_join(threads[i]);
}

GArray *km_point_arcs(const km_flat_function *function, const GArray *branches) {
    unsigned count = function->instruction_count + function->block_count + branches->len;
    GArray *arcs = g_array_sized_new(false, false, sizeof(km_arc), count);
    km_arc *arc = (km_arc *)g_array_set_size(arcs, count)->data;
    for (uint32_t block = 0; block < function->block_count; block++)
        for (uint32_t at = km_start_of(function, block); at < km_end_of(function, block); at++)
            *arc++ = (km_arc){at, at + 1};
    for (size_t i = 0; i < branches->len; i++) {
        km_arc branch = g_array_index(branches, km_arc, i);
        *arc++ = (km_arc){km_end_of(function, branch.from), km_start_of(function, branch.to)};
    }
    return arcs;
}

GArray *km_entered_arcs(const km_flat_function *function, const GArray *branches) {
    g_autoptr(GArray) all = km_point_arcs(function, branches);
    return km_arcs_from_entry(km_digraph_of(km_point_count(function), all));
}
