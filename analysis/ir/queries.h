/* Questions about LLVM's IR that take several calls of its C API. Only code inside the shared
 * object calls this. */
#ifndef KM_ANALYSIS_IR_QUERIES_H
#define KM_ANALYSIS_IR_QUERIES_H

#include <glib.h>
#include <llvm-c/Core.h>
#include <stdbool.h>

#define KM_WHOLE_FUNCTION ((LLVMAttributeIndex)LLVMAttributeFunctionIndex)

/* "" if it has none. */
static inline const char *km_ir_name(LLVMValueRef value) {
    return LLVMGetValueName2(value, &(size_t){0});
}

/* Of an instruction or a constant expression; 0, which is no opcode, of any other value. */
static inline LLVMOpcode km_ir_opcode(LLVMValueRef value) {
    return LLVMIsAConstantExpr(value) ? LLVMGetConstOpcode(value) : LLVMGetInstructionOpcode(value);
}

static inline bool km_ir_is_pointer(LLVMValueRef value) {
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMPointerTypeKind;
}

/* A vector's element, or else the type itself. */
static inline LLVMTypeRef km_ir_lane_type(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
}

static inline LLVMValueRef km_ir_function_of(LLVMValueRef instruction) {
    return LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
}

/* The function that a call instruction names; NULL for any other value. */
static inline LLVMValueRef km_direct_callee(LLVMValueRef value) {
    return LLVMIsACallInst(value) ? LLVMIsAFunction(LLVMGetCalledValue(value)) : NULL;
}

unsigned km_parameter_index(LLVMValueRef parameter);

/* Which of its user's operands a use is. */
unsigned km_operand_index(LLVMUseRef use);

/* A constant for what LLVM keeps beside an instruction's operands: a shuffle's mask, the indices of
 * a member, or the poison of the type that getelementptr steps over. NULL for the others. */
LLVMValueRef km_implied_operand(LLVMValueRef instruction);

unsigned km_attribute_kind(const char *name);

/* NULL if it is not there. */
LLVMAttributeRef km_parameter_attribute(LLVMValueRef parameter, const char *name);

/* The type that a parameter points to a copy of; NULL if it is not passed in that way. */
LLVMTypeRef km_type_passed_by_value(LLVMValueRef parameter);

/* Whether a call, an invoke or a callbr, or else its callee, has an attribute. */
bool km_call_promises(LLVMValueRef call, const char *name);

typedef enum { KM_READS, KM_WRITES, KM_ACCESS_COUNT } km_access_kind;

/* Whether the attributes of both allow it. */
bool km_call_may(LLVMValueRef call, km_access_kind access);

/* One member of a list of metadata that Clang attaches to a kernel, such as "kernel_arg_name"; NULL
 * if there is none. */
LLVMValueRef km_kernel_metadata(LLVMValueRef kernel, const char *list, unsigned index);

/* The same as a number; 0 if there is none. */
uint64_t km_kernel_number(LLVMValueRef kernel, const char *list, unsigned index);

typedef enum {
    KM_FIRST_SUCCESSOR_LAST, /* as LLVM's own traversal has it */
    KM_FIRST_SUCCESSOR_FIRST /* as a structured source has it */
} km_branch_order;

/* The blocks that can be reached (LLVMBasicBlockRef), in reverse post-order. */
GPtrArray *km_blocks_in_order(LLVMValueRef function, km_branch_order order);

#endif
