#include "analysis/ir2vec/entities.h"

#include "analysis/ir/listing.h"
#include "analysis/ir/operands.h"
#include "analysis/ir/queries.h"
#include "formats/code/sequence.h"

#include <math.h>

enum { VOID = KM_ENTITY_LABEL + 1, FLOAT, INTEGER, POINTER, VECTOR, STRUCT, ARRAY, OTHER, OPCODES };
G_STATIC_ASSERT(OPCODES + LLVMFreeze < KM_ENTITY_LIMIT);

static const char *name_of(size_t entity) {
    static const char *const names[OPCODES] = {
        "function",  "constant",  "pointer",  "variable", "label",   "voidTy",   "floatTy",
        "integerTy", "pointerTy", "vectorTy", "structTy", "arrayTy", "unknownTy"};
    return entity < OPCODES ? names[entity] : km_name_of_opcode(entity - OPCODES);
}

/* An opcode that has no name takes the unused number 0. */
static size_t opcode_entity(LLVMValueRef instruction) {
    size_t opcode = LLVMGetInstructionOpcode(instruction);
    return OPCODES + (OPCODES + opcode < KM_ENTITY_LIMIT ? opcode : 0);
}

static size_t type_entity(LLVMValueRef instruction) {
    switch (LLVMGetTypeKind(LLVMTypeOf(instruction))) {
    case LLVMVoidTypeKind:
        return VOID;
    case LLVMHalfTypeKind:
    case LLVMBFloatTypeKind:
    case LLVMFloatTypeKind:
    case LLVMDoubleTypeKind:
    case LLVMX86_FP80TypeKind:
    case LLVMFP128TypeKind:
    case LLVMPPC_FP128TypeKind:
        return FLOAT;
    case LLVMIntegerTypeKind:
        return INTEGER;
    case LLVMPointerTypeKind:
        return POINTER;
    case LLVMVectorTypeKind:
    case LLVMScalableVectorTypeKind:
        return VECTOR;
    case LLVMStructTypeKind:
        return STRUCT;
    case LLVMArrayTypeKind:
        return ARRAY;
    default:
        return OTHER;
    }
}

km_entity km_operand_entity(LLVMValueRef operand) {
    if (LLVMIsAFunction(operand))
        return KM_ENTITY_FUNCTION;
    if (km_ir_is_pointer(operand))
        return KM_ENTITY_POINTER;
    if (LLVMIsAConstant(operand))
        return KM_ENTITY_CONSTANT;
    return LLVMValueIsBasicBlock(operand) ? KM_ENTITY_LABEL : KM_ENTITY_VARIABLE;
}

void km_mixture_add_head(km_mixture *sum, LLVMValueRef instruction) {
    sum->of[opcode_entity(instruction)] += 1;
    sum->of[type_entity(instruction)] += KM_TYPE_WEIGHT;
    /* The mask was an operand in the LLVM that IR2Vec was published for. */
    if (LLVMIsAShuffleVectorInst(instruction))
        sum->of[KM_ENTITY_CONSTANT] += KM_OPERAND_WEIGHT;
}

void km_mixture_add(km_mixture *sum, double weight, const km_mixture *part) {
    for (size_t i = 0; i < KM_ENTITY_LIMIT; i++)
        sum->of[i] += weight * part->of[i];
}

enum { TYPE_OF, NEXT, FIRST_ARGUMENT };

static void add_triple(km_sequence_builder *triples, GHashTable *seen, size_t head, size_t relation,
                       size_t tail) {
    size_t key = (relation * KM_ENTITY_LIMIT + head) * KM_ENTITY_LIMIT + tail;
    if (!name_of(head) || !name_of(tail) || !g_hash_table_add(seen, GSIZE_TO_POINTER(key)))
        return;
    g_autofree char *triple =
        relation < FIRST_ARGUMENT
            ? g_strjoin(" ", name_of(head), relation == NEXT ? "Next" : "Type", name_of(tail), NULL)
            : g_strdup_printf("%s Arg%zu %s", name_of(head), relation - FIRST_ARGUMENT,
                              name_of(tail));
    km_sequence_add(triples, triple);
}

static void add_triples(km_sequence_builder *triples, GHashTable *seen, LLVMValueRef function) {
    size_t previous = OPCODES;
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b)) {
        for (LLVMValueRef at = LLVMGetFirstInstruction(b); at; at = LLVMGetNextInstruction(at)) {
            size_t opcode = opcode_entity(at);
            add_triple(triples, seen, previous, NEXT, opcode);
            add_triple(triples, seen, opcode, TYPE_OF, type_entity(at));
            for (unsigned i = 0; i < km_ir_operand_count(at); i++)
                add_triple(triples, seen, opcode, FIRST_ARGUMENT + i,
                           km_operand_entity(km_ir_operand(at, i)));
            previous = opcode;
        }
    }
}

bool km_ir2vec_write(LLVMModuleRef module, const km_mixture *sum, km_form *form, GError **error) {
    for (size_t i = 0; i < KM_ENTITY_LIMIT; i++) {
        if (!isfinite(sum->of[i]))
            return km_fail(error, "IR2Vec's sums overflow on this code");
        if (!name_of(i))
            continue;
        g_string_append_printf(form->labels, "%s%s", i ? " " : "", name_of(i));
        g_array_append_val(form->values, sum->of[i]);
    }
    g_autoptr(km_sequence_builder) triples = km_sequence_builder_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
        add_triples(triples, seen, f);
    km_sequence_write(triples, form->data);
    return true;
}
