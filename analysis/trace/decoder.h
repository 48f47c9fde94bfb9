/* What the parts of the decoder share. After a refusal they carry on harmlessly, with zeros. */
#ifndef KM_ANALYSIS_TRACE_DECODER_H
#define KM_ANALYSIS_TRACE_DECODER_H

#include "analysis/trace/code.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>

enum { KM_MOST_LANES = 64 };

/* The registers of a value's scalars. */
typedef struct {
    unsigned count;
    km_register at[KM_MOST_LANES];
} km_lanes;

/* Where a type's scalars lie in memory. */
typedef struct {
    unsigned count;
    struct {
        uint32_t offset, size;
    } at[KM_MOST_LANES];
} km_lane_layout;

typedef struct {
    km_traced_kernel *kernel;
    LLVMTargetDataRef layout;
    GHashTable *values;    /* LLVM's values to their count of lanes and their registers */
    GHashTable *constants; /* bits to registers */
    GArray *definitions;   /* for each register: see emit.c */
    GError *refusal;
} km_decoder;

/* emit.c */
void km_refuse(km_decoder *decoder, const char *format, ...) G_GNUC_PRINTF(2, 3);
km_register km_new_register(km_decoder *decoder);
km_register km_constant(km_decoder *decoder, uint64_t bits);
bool km_is_constant(const km_decoder *decoder, km_register source, uint64_t *bits);
/* The instruction that alone computes a register, or NULL. Emitting moves it. */
const km_instruction *km_definition(const km_decoder *decoder, km_register result);
void km_emit_effect(km_decoder *decoder, km_instruction instruction);
/* Emits it with a new register as its result. */
km_register km_emit(km_decoder *decoder, km_instruction instruction);
void km_emit_move(km_decoder *decoder, km_register to, km_register from);
km_register km_emit_integer(km_decoder *decoder, km_operation operation, unsigned width,
                            km_register a, km_register b);
km_register km_emit_resize(km_decoder *decoder, km_register a, unsigned from, unsigned to,
                           bool is_signed);
/* The operation is one of those for KM_F32. */
km_register km_emit_real(km_decoder *decoder, km_operation operation, km_scalar type, km_register a,
                         km_register b, km_register c);
km_register km_emit_function(km_decoder *decoder, const char *name, km_scalar type, km_register a,
                             km_register b);
km_register km_emit_convert(km_decoder *decoder, km_register a, km_scalar from, km_scalar to,
                            unsigned mode);
km_register km_emit_select(km_decoder *decoder, km_register condition, km_register yes,
                           km_register no);
/* The lane that `index` names, or `otherwise`. */
km_register km_emit_pick(km_decoder *decoder, const km_lanes *lanes, km_register index,
                         km_register otherwise);
km_register km_emit_index(km_decoder *decoder, km_register base, km_register index, unsigned width,
                          uint64_t scale);
km_lanes km_emit_load(km_decoder *decoder, km_register pointer, const km_lane_layout *layout,
                      unsigned alignment);
void km_emit_store(km_decoder *decoder, km_register pointer, const km_lane_layout *layout,
                   unsigned alignment, const km_lanes *value);

/* values.c. The width and the scalar type of a vector are those of its lanes. */
unsigned km_width_of(km_decoder *decoder, LLVMTypeRef type);
km_scalar km_scalar_of(km_decoder *decoder, LLVMTypeRef type, bool is_signed);
km_lane_layout km_layout_of(km_decoder *decoder, LLVMTypeRef type);
km_lane_layout km_layout_in_a_row(unsigned count, unsigned size);
km_lanes km_lanes_of(km_decoder *decoder, LLVMValueRef value);
km_lanes km_operand(km_decoder *decoder, LLVMValueRef user, unsigned index);
km_register km_scalar_operand(km_decoder *decoder, LLVMValueRef user, unsigned index);
void km_bind(km_decoder *decoder, LLVMValueRef value, const km_lanes *lanes);
km_register km_decode_address(km_decoder *decoder, LLVMValueRef element_pointer);
/* Checks each index into an array type on the way to an address that is about to be used. */
void km_check_indices(km_decoder *decoder, LLVMValueRef pointer, unsigned size, bool write);
/* Returns the variable's address. */
km_register km_add_private(km_decoder *decoder, LLVMValueRef named, LLVMTypeRef type);
void km_decode_parameters(km_decoder *decoder);

static inline km_lanes km_one_lane(km_register only) {
    return (km_lanes){1, {only}};
}

/* instructions.c and calls.c: all but branches and phis. */
km_lanes km_decode_instruction(km_decoder *decoder, LLVMValueRef instruction);
km_lanes km_decode_call(km_decoder *decoder, LLVMValueRef instruction);

#endif
