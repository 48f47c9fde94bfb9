#include "analysis/ir2vec/reaching.h"

#include "base/dataflow.h"

#include <llvm-c/Core.h>

typedef struct {
    LLVMValueRef value;
    uint32_t block;
    uint32_t first, end; /* its definitions, itself among them, if it is written through */
} instruction;

typedef struct {
    uint32_t pointer, maker;
} definition;

struct km_reaching {
    GHashTable *numbers; /* of instructions, and of blocks */
    GArray *instructions;
    GArray *definitions; /* by pointer, then in the order of the text */
    km_bit_sets *arriving;
};

LLVMValueRef km_written_through(LLVMValueRef value) {
    bool is_store = LLVMIsAStoreInst(value) != NULL;
    return is_store || LLVMIsAAtomicCmpXchgInst(value) || LLVMIsAAtomicRMWInst(value)
               ? LLVMIsAInstruction(LLVMGetOperand(value, is_store))
               : NULL;
}

LLVMValueRef km_derived_from(LLVMValueRef value) {
    return LLVMIsAGetElementPtrInst(value) || LLVMIsALoadInst(value)
               ? LLVMIsAInstruction(LLVMGetOperand(value, 0))
               : NULL;
}

uint32_t km_reaching_count(const km_reaching *reaching) {
    return reaching->instructions->len;
}

uint32_t km_reaching_number(const km_reaching *reaching, LLVMValueRef value) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(reaching->numbers, value));
}

static instruction *instruction_at(const km_reaching *reaching, uint32_t number) {
    return &g_array_index(reaching->instructions, instruction, number);
}

static definition definition_at(const km_reaching *reaching, size_t index) {
    return g_array_index(reaching->definitions, definition, index);
}

LLVMValueRef km_reaching_instruction(const km_reaching *reaching, uint32_t number) {
    return instruction_at(reaching, number)->value;
}

static void number_code(km_reaching *reaching, LLVMValueRef function) {
    uint32_t count = 0;
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b)) {
        g_hash_table_insert(reaching->numbers, LLVMBasicBlockAsValue(b), GUINT_TO_POINTER(count));
        for (LLVMValueRef at = LLVMGetFirstInstruction(b); at; at = LLVMGetNextInstruction(at)) {
            g_hash_table_insert(reaching->numbers, at,
                                GUINT_TO_POINTER(reaching->instructions->len));
            g_array_append_vals(reaching->instructions, &(instruction){.value = at, .block = count},
                                1);
        }
        count++;
    }
}

static int compare_definitions(const void *a, const void *b) {
    const definition *x = a, *y = b;
    if (x->pointer != y->pointer)
        return x->pointer < y->pointer ? -1 : 1;
    return (x->maker > y->maker) - (x->maker < y->maker);
}

static void list_definitions(km_reaching *reaching) {
    g_autofree bool *listed = g_new0(bool, km_reaching_count(reaching));
    for (uint32_t i = 0; i < km_reaching_count(reaching); i++) {
        LLVMValueRef top = km_written_through(instruction_at(reaching, i)->value);
        if (!top)
            continue;
        for (int step = 0; step < KM_LONGEST_CHAIN && km_derived_from(top); step++)
            top = km_derived_from(top);
        uint32_t pointer = km_reaching_number(reaching, top);
        definition found[] = {{pointer, i}, {pointer, pointer}};
        g_array_append_vals(reaching->definitions, found, listed[pointer] ? 1 : 2);
        listed[pointer] = true;
    }
    g_array_sort(reaching->definitions, compare_definitions);
    for (uint32_t i = 0; i < reaching->definitions->len; i++) {
        instruction *pointer = instruction_at(reaching, definition_at(reaching, i).pointer);
        pointer->first = pointer->end ? pointer->first : i;
        pointer->end = i + 1;
    }
}

static uint32_t block_of(const km_reaching *reaching, size_t index) {
    return instruction_at(reaching, definition_at(reaching, index).maker)->block;
}

static km_bit_sets *solve(const km_reaching *reaching, LLVMValueRef function) {
    size_t blocks = LLVMCountBasicBlocks(function), count = reaching->definitions->len;
    g_autoptr(GArray) gen = g_array_new(false, false, sizeof(km_bit_range)),
                      kill = g_array_new(false, false, sizeof(km_bit_range));
    for (uint32_t i = 0; i < count; i++) {
        const instruction *pointer = instruction_at(reaching, definition_at(reaching, i).pointer);
        uint32_t block = block_of(reaching, i);
        if (i + 1 == pointer->end || block_of(reaching, i + 1) != block) {
            km_add_range(gen, block, i, i + 1);
            km_add_range(kill, block, pointer->first, pointer->end);
        }
    }
    g_autoptr(GArray) arcs = g_array_new(false, false, sizeof(km_arc));
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b)) {
        LLVMValueRef last = LLVMGetBasicBlockTerminator(b);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++) {
            LLVMValueRef next = LLVMBasicBlockAsValue(LLVMGetSuccessor(last, i));
            km_arc arc = {km_reaching_number(reaching, LLVMBasicBlockAsValue(b)),
                          km_reaching_number(reaching, next)};
            g_array_append_val(arcs, arc);
        }
    }
    return km_dataflow_solve(
        &(km_dataflow){km_digraph_of(blocks, arcs), count, KM_FORWARD, KM_MEET_UNION, gen, kill});
}

km_reaching *km_reaching_new(LLVMValueRef function) {
    km_reaching *reaching = g_new(km_reaching, 1);
    reaching->numbers = g_hash_table_new(NULL, NULL);
    reaching->instructions = g_array_new(false, false, sizeof(instruction));
    reaching->definitions = g_array_new(false, false, sizeof(definition));
    number_code(reaching, function);
    list_definitions(reaching);
    reaching->arriving = solve(reaching, function);
    return reaching;
}

void km_reaching_free(km_reaching *reaching) {
    g_hash_table_unref(reaching->numbers);
    g_array_unref(reaching->instructions);
    g_array_unref(reaching->definitions);
    g_free(reaching->arriving);
    g_free(reaching);
}

/* The first of a pointer's definitions that does not stand before `user`. */
static size_t first_not_before(const km_reaching *reaching, const instruction *pointer,
                               uint32_t user) {
    size_t low = pointer->first, high = pointer->end;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (definition_at(reaching, middle).maker < user)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void km_reaching_find(const km_reaching *reaching, uint32_t user, uint32_t operand, GArray *into) {
    const instruction *pointer = instruction_at(reaching, operand);
    if (!pointer->end) {
        g_array_append_val(into, operand);
        return;
    }
    uint32_t block = instruction_at(reaching, user)->block;
    size_t later = first_not_before(reaching, pointer, user);
    if (later > pointer->first && block_of(reaching, later - 1) == block) {
        uint32_t maker = definition_at(reaching, later - 1).maker;
        g_array_append_val(into, maker);
        return;
    }
    guint start = into->len;
    for (size_t i = pointer->first;
         (i = km_bits_next(reaching->arriving, block, i, pointer->end)) < pointer->end; i++) {
        uint32_t maker = definition_at(reaching, i).maker;
        if (maker != user || maker == operand)
            g_array_insert_val(into, start, maker);
    }
}
