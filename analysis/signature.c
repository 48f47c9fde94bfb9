#include "analysis/signature.h"

#include "analysis/ir/queries.h"
#include "analysis/ir/space.h"
#include "analysis/ir/symbol.h"
#include "analysis/load.h"
#include "analysis/roles/roles.h"
#include "analysis/trace/module.h"

#include <llvm-c/Target.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PIECES = 4096 };

typedef struct {
    LLVMValueRef function;
    LLVMContextRef context;
    LLVMTargetDataRef layout;
    km_signature *signature;
} inspection;

static char *attached_text(const inspection *in, const char *name, unsigned index) {
    LLVMValueRef operand = km_kernel_metadata(in->function, name, index);
    unsigned length = 0;
    const char *text = operand ? LLVMGetMDString(operand, &length) : NULL;
    return g_strndup(text ? text : "", length);
}

/* Pointers inside structs are laid out as integers; a kernel that follows one faults. */
static km_scalar scalar_of(const inspection *in, LLVMTypeRef type, bool is_unsigned) {
    unsigned log_size = g_bit_storage(LLVMABISizeOfType(in->layout, type)) - 1;
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    if (kind == LLVMIntegerTypeKind || kind == LLVMPointerTypeKind)
        return (km_scalar)(KM_I8 + 2 * MIN(log_size, 3) + is_unsigned);
    return (km_scalar)(KM_F16 + CLAMP(log_size, 1, 3) - 1);
}

static void add_piece(inspection *in, size_t index, km_scalar type, uint64_t offset,
                      uint64_t count) {
    km_piece piece = {(uint32_t)offset, (uint32_t)count, in->signature->members->len};
    km_member member = {.parameter = index, .type = type};
    g_array_append_val(in->signature->parameters[index].pieces, piece);
    g_array_append_val(in->signature->members, member);
}

/* Lays out `count` adjacent values of a type. */
static void lay_out(inspection *in, size_t index, LLVMTypeRef type, uint64_t offset, uint64_t count,
                    bool is_unsigned) {
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    uint64_t size = LLVMABISizeOfType(in->layout, type);
    if (size == 0 || count == 0)
        return;
    if (kind == LLVMArrayTypeKind || kind == LLVMVectorTypeKind) {
        LLVMTypeRef element = LLVMGetElementType(type);
        uint64_t length = size / LLVMABISizeOfType(in->layout, element);
        lay_out(in, index, element, offset, count * length, is_unsigned);
        return;
    }
    if (kind != LLVMStructTypeKind) {
        add_piece(in, index, scalar_of(in, type, is_unsigned), offset, count);
        return;
    }
    GArray *pieces = in->signature->parameters[index].pieces;
    unsigned first = pieces->len;
    for (unsigned i = 0; i < LLVMCountStructElementTypes(type); i++)
        lay_out(in, index, LLVMStructGetTypeAtIndex(type, i),
                offset + LLVMOffsetOfElement(in->layout, type, i), 1, false);
    unsigned end = pieces->len;
    for (uint64_t copy = 1; copy < count && pieces->len < MOST_PIECES; copy++)
        for (unsigned i = first; i < end; i++) {
            km_piece piece = g_array_index(pieces, km_piece, i);
            piece.offset += (uint32_t)(copy * size);
            g_array_append_val(pieces, piece);
        }
}

static LLVMTypeRef type_of_scalar(const inspection *in, km_scalar type) {
    if (!km_scalar_is_real(type))
        return LLVMIntTypeInContext(in->context, 8 * (unsigned)km_scalar_size(type));
    return type == KM_F16   ? LLVMHalfTypeInContext(in->context)
           : type == KM_F32 ? LLVMFloatTypeInContext(in->context)
                            : LLVMDoubleTypeInContext(in->context);
}

/* Clang spells vectors "float4" or "float __attribute__((ext_vector_type(4)))". */
static LLVMTypeRef builtin_type(const inspection *in, const char *name) {
    size_t letters = strspn(name, "abcdefghijklmnopqrstuvwxyz");
    const char *rest = name + letters;
    bool attribute = g_str_has_prefix(rest, " __attribute__");
    if (!attribute && rest[strspn(rest, "0123456789*")])
        return NULL;
    unsigned lanes = (unsigned)strtoul(rest + strcspn(rest, "0123456789"), NULL, 10);
    for (km_scalar type = KM_I8; type <= KM_F64; type++)
        if (strlen(km_scalar_names[type]) == letters &&
            g_str_has_prefix(name, km_scalar_names[type]))
            return lanes ? LLVMVectorType(type_of_scalar(in, type), lanes)
                         : type_of_scalar(in, type);
    return NULL;
}

static LLVMTypeRef struct_type(const inspection *in, const char *name) {
    const char *space = strchr(name, ' ');
    const char *tag = space ? space + 1 : name;
    g_autofree char *full = g_strdup_printf("struct.%.*s", (int)strcspn(tag, "*"), tag);
    return LLVMGetTypeByName2(in->context, full);
}

/* The type that the code reads or writes through a pointer, looking past byte offsets. */
static LLVMTypeRef accessed_type(LLVMValueRef pointer) {
    for (LLVMUseRef use = LLVMGetFirstUse(pointer); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        LLVMTypeRef type = NULL;
        if (LLVMIsALoadInst(user))
            type = LLVMTypeOf(user);
        else if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 1) == pointer)
            type = LLVMTypeOf(LLVMGetOperand(user, 0));
        else if (LLVMIsAGetElementPtrInst(user) &&
                 LLVMGetTypeKind(LLVMGetGEPSourceElementType(user)) == LLVMStructTypeKind)
            type = LLVMGetGEPSourceElementType(user);
        else if (LLVMIsAGetElementPtrInst(user))
            type = accessed_type(user);
        if (type)
            return type;
    }
    return NULL;
}

static LLVMTypeRef element_type(const inspection *in, LLVMValueRef pointer, const char *name) {
    LLVMTypeRef declared = builtin_type(in, name), byte = LLVMInt8TypeInContext(in->context);
    if (!declared)
        declared = struct_type(in, name);
    if (declared && declared != byte && LLVMTypeIsSized(declared))
        return declared;
    LLVMTypeRef accessed = accessed_type(pointer);
    return accessed ? accessed : byte;
}

/* Four channels, of the type that the image functions that are called on it take. */
static LLVMTypeRef pixel_type(const inspection *in, LLVMValueRef image, bool *is_unsigned) {
    km_scalar type = KM_F32;
    for (LLVMUseRef use = LLVMGetFirstUse(image); use; use = LLVMGetNextUse(use)) {
        g_autofree char *callee = km_callee_name(LLVMGetUser(use));
        if (g_str_has_suffix(callee, "_imageui"))
            type = KM_U8;
        else if (g_str_has_suffix(callee, "_imagei"))
            type = KM_I32;
    }
    *is_unsigned = type == KM_U8;
    return LLVMVectorType(type_of_scalar(in, type), 4);
}

static bool describe_parameter(inspection *in, unsigned index, LLVMTypeRef type, bool is_unsigned,
                               GError **error) {
    km_parameter *parameter = &in->signature->parameters[index];
    uint64_t size = LLVMABISizeOfType(in->layout, type);
    if (size == 0 || size > 1 << 24)
        return km_fail(error, "parameter %s has elements of %" PRIu64 " bytes", parameter->name,
                       size);
    parameter->size = (uint32_t)size;
    parameter->is_struct = LLVMGetTypeKind(type) == LLVMStructTypeKind;
    lay_out(in, index, type, 0, 1, is_unsigned);
    return true;
}

static bool read_c_parameter(inspection *in, unsigned index, const km_c_array *array,
                             GError **error) {
    km_parameter *parameter = &in->signature->parameters[index];
    LLVMValueRef value = LLVMGetParam(in->function, index);
    *parameter = (km_parameter){.kind = array->element ? KM_ARGUMENT_BUFFER : KM_ARGUMENT_VALUE,
                                .name = g_strdup(km_ir_name(value)),
                                .pieces = g_array_new(false, false, sizeof(km_piece)),
                                .extents = array->extents,
                                .row_pointers = array->row_pointers};
    for (unsigned before = 1; before <= array->extents; before++)
        in->signature->parameters[index - before].is_extent = true;
    bool is_unsigned = km_parameter_attribute(value, "zeroext") != NULL;
    LLVMTypeRef type = array->element ? array->element : LLVMTypeOf(value);
    if (!describe_parameter(in, index, type, is_unsigned, error))
        return false;
    if (type == LLVMInt1TypeInContext(in->context))
        km_signature_member(in->signature, in->signature->members->len - 1)->roles =
            KM_ROLE_BOOLEAN;
    return true;
}

static bool read_parameter(inspection *in, unsigned index, GError **error) {
    km_parameter *parameter = &in->signature->parameters[index];
    parameter->name = attached_text(in, "kernel_arg_name", index);
    parameter->pieces = g_array_new(false, false, sizeof(km_piece));
    g_autofree char *name = attached_text(in, "kernel_arg_base_type", index);
    uint64_t space = km_kernel_number(in->function, "kernel_arg_addr_space", index);
    LLVMValueRef value = LLVMGetParam(in->function, index);
    bool is_unsigned = name[0] == 'u';
    LLVMTypeRef type;
    if (strcmp(name, "sampler_t") == 0) {
        parameter->kind = KM_ARGUMENT_SAMPLER;
        return true;
    }
    if (g_pattern_match_simple("image?d_t", name)) {
        parameter->kind = KM_ARGUMENT_IMAGE;
        parameter->image_dimensions = (unsigned)g_ascii_digit_value(name[strlen("image")]);
        type = pixel_type(in, value, &is_unsigned);
    } else if (LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMTargetExtTypeKind) {
        return km_fail(error, "parameter %s is of type %s", parameter->name, name);
    } else if (space == KM_SPACE_PRIVATE) {
        LLVMTypeRef copied = km_type_passed_by_value(value);
        type = copied ? copied : LLVMTypeOf(value);
    } else {
        parameter->kind = space == KM_SPACE_LOCAL ? KM_ARGUMENT_LOCAL : KM_ARGUMENT_BUFFER;
        parameter->constant = space == KM_SPACE_CONSTANT;
        type = element_type(in, value, name);
    }
    return describe_parameter(in, index, type, is_unsigned, error);
}

static void release(km_signature *signature) {
    for (size_t i = 0; i < signature->parameter_count; i++) {
        g_free(signature->parameters[i].name);
        g_clear_pointer(&signature->parameters[i].pieces, g_array_unref);
    }
    g_free(signature->parameters);
    g_array_unref(signature->members);
    g_free(signature);
}

static km_signature *inspect(const km_traced_kernel *kernel, GError **error) {
    LLVMValueRef function = km_traced_function(kernel);
    LLVMModuleRef module = LLVMGetGlobalParent(function);
    km_signature *signature = g_new0(km_signature, 1);
    inspection in = {function, LLVMGetModuleContext(module), LLVMGetModuleDataLayout(module),
                     signature};
    signature->parameter_count = LLVMCountParams(function);
    signature->parameters = g_new0(km_parameter, signature->parameter_count);
    signature->members = g_array_new(false, false, sizeof(km_member));
    const km_c_array *arrays = km_traced_arrays(kernel);
    signature->is_loop = arrays != NULL;
    for (unsigned i = 0; i < signature->parameter_count; i++)
        if (arrays ? !read_c_parameter(&in, i, &arrays[i], error)
                   : !read_parameter(&in, i, error)) {
            release(signature);
            return NULL;
        }
    for (unsigned d = 0; d < 3; d++)
        signature->required.size[d] = km_kernel_number(function, "reqd_work_group_size", d);
    km_roles_find(function, signature);
    signature->uses_groups &= !signature->is_loop;
    return signature;
}

KM_ANALYSIS_TABLE const km_inspector km_inspector_table = {inspect, release};
