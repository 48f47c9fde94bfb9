/* IR2Vec (VenkataKeerthy et al., TACO 2020) sums vectors of entities: opcodes, kinds of type and
 * kinds of operand. The sums are linear, so what is extracted is each entity's coefficient. */
#ifndef KM_ANALYSIS_IR2VEC_ENTITIES_H
#define KM_ANALYSIS_IR2VEC_ENTITIES_H

#include "analysis/ir/subject.h"

#include <llvm-c/Core.h>

/* An instruction is its opcode, plus these shares of its type and of each operand. */
#define KM_TYPE_WEIGHT 0.5
#define KM_OPERAND_WEIGHT 0.2

/* The types and the opcodes follow these. Some numbers below KM_ENTITY_LIMIT are not used. */
typedef enum {
    KM_ENTITY_FUNCTION,
    KM_ENTITY_CONSTANT,
    KM_ENTITY_POINTER,
    KM_ENTITY_VARIABLE,
    KM_ENTITY_LABEL,
    KM_ENTITY_LIMIT = 88
} km_entity;

typedef struct {
    double of[KM_ENTITY_LIMIT];
} km_mixture;

/* Adds an instruction's opcode and type. */
void km_mixture_add_head(km_mixture *sum, LLVMValueRef instruction);
void km_mixture_add(km_mixture *sum, double weight, const km_mixture *part);

/* As the flow-aware encoding and the triples see it. */
km_entity km_operand_entity(LLVMValueRef operand);

/* The values are the coefficients. The data is a sequence of the module's distinct triples, such as
 * "load Type floatTy", from which a vocabulary is learned. */
bool km_ir2vec_write(LLVMModuleRef module, const km_mixture *sum, km_form *form, GError **error);

#endif
