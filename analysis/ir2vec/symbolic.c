/* IR2Vec's symbolic encoding: an operand counts by its kind alone. */
#include "analysis/ir/operands.h"
#include "analysis/ir/queries.h"
#include "analysis/ir2vec/entities.h"
#include "analysis/load.h"

/* Here a global's address is a constant, and a label a variable. */
static km_entity kind_of(LLVMValueRef operand) {
    km_entity entity = km_operand_entity(operand);
    if (entity == KM_ENTITY_POINTER && LLVMIsAConstant(operand))
        return KM_ENTITY_CONSTANT;
    return entity == KM_ENTITY_LABEL ? KM_ENTITY_VARIABLE : entity;
}

static void add_block(km_mixture *sum, LLVMBasicBlockRef block) {
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
        km_mixture_add_head(sum, at);
        for (unsigned i = 0; i < km_ir_operand_count(at); i++)
            sum->of[kind_of(km_ir_operand(at, i))] += KM_OPERAND_WEIGHT;
    }
}

static bool extract(km_subject *subject, km_form *form, GError **error) {
    LLVMModuleRef module = km_subject_module(subject, KM_IR_OPTIMIZED, error);
    if (!module)
        return false;
    km_mixture sum = {0};
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f)) {
        if (LLVMIsDeclaration(f))
            continue;
        g_autoptr(GPtrArray) blocks = km_blocks_in_order(f, KM_FIRST_SUCCESSOR_LAST);
        for (guint i = 0; i < blocks->len; i++)
            add_block(&sum, blocks->pdata[i]);
    }
    return km_ir2vec_write(module, &sum, form, error);
}

KM_ANALYSIS_TABLE const km_extractor km_extract_ir2vec_symbolic = {.extract = extract};
