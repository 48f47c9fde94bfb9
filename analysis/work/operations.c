#include "analysis/work/operations.h"

#include "analysis/ir/queries.h"
#include "analysis/ir/space.h"
#include "formats/c/tokens.h"

#include <string.h>

enum { LINE_BITS = 6, REGISTER_BYTES = 16 };

typedef struct {
    km_values *values;
    km_work_block *counted;
    km_work_header *header;
    LLVMValueRef at; /* the instruction */
    GArray *sites;
    GHashTable *site_at; /* from a place to its index in `sites`, plus 1 */
} counter;

typedef struct {
    LLVMValueRef root;
    int64_t line;
    uint32_t address, is_store;
} place;

static bool is_vector(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

static uint32_t bytes_of(const counter *work, LLVMTypeRef type) {
    return LLVMTypeIsSized(type) ? (uint32_t)LLVMABISizeOfType(work->values->layout, type) : 0;
}

/* Array types hold the problem's size where it was fixed at compile time. */
static void note_extent(counter *work, LLVMValueRef pointer) {
    for (; LLVMIsAGetElementPtrInst(pointer); pointer = LLVMGetOperand(pointer, 0))
        for (LLVMTypeRef type = LLVMGetGEPSourceElementType(pointer);
             LLVMGetTypeKind(type) == LLVMArrayTypeKind; type = LLVMGetElementType(type))
            work->header->extent = MAX(work->header->extent, LLVMGetArrayLength(type));
}

static void add_site(counter *work, LLVMValueRef pointer, LLVMValueRef root, uint32_t bytes,
                     bool is_store) {
    km_nodes *nodes = work->values->nodes;
    int64_t offset;
    uint32_t address = km_nodes_strip(nodes, km_values_of(work->values, pointer), &offset);
    place at = {root, offset >> LINE_BITS, address, is_store};
    g_autoptr(GBytes) key = g_bytes_new(&at, sizeof at);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(work->site_at, key));
    if (!number) {
        bool is_indirect = km_flow_changes(work->values->flow, pointer) & KM_WITH_DATA;
        uint8_t buffer = LLVMIsAArgument(root) ? (uint8_t)km_parameter_index(root) : UINT8_MAX;
        g_array_append_val(work->sites,
                           ((km_work_site){address, 0, 0, buffer, is_store, is_indirect}));
        number = work->sites->len;
        g_hash_table_insert(work->site_at, g_steal_pointer(&key), GUINT_TO_POINTER(number));
        work->counted->site_count++;
    }
    km_work_site *site = &g_array_index(work->sites, km_work_site, number - 1);
    site->count++;
    site->bytes += bytes;
    note_extent(work, pointer);
}

static void count_access(counter *work, LLVMValueRef pointer, uint32_t bytes, bool is_store) {
    static const km_operation kinds[] = {KM_DO_PRIVATE_ACCESS, KM_DO_GLOBAL_LOAD,
                                         KM_DO_CONSTANT_LOAD, KM_DO_LOCAL_ACCESS};
    km_space space = km_space_of(work->at, pointer);
    km_operation kind = space == KM_SPACE_GLOBAL && is_store ? KM_DO_GLOBAL_STORE : kinds[space];
    work->counted->counts[kind] += (float)MAX(bytes / REGISTER_BYTES, 1);
    if (space == KM_SPACE_GLOBAL)
        add_site(work, pointer, km_pointer_root(work->values->flow, pointer), bytes, is_store);
}

static void count_typed_access(counter *work, LLVMValueRef pointer, LLVMValueRef value,
                               bool is_store) {
    count_access(work, pointer, bytes_of(work, LLVMTypeOf(value)), is_store);
}

/* KM_OPERATION_COUNT for a call that costs nothing. */
static km_operation call_kind(const char *name) {
    static const struct {
        km_operation kind;
        const char *names;
    } families[] = {
        {KM_DO_REAL, "fmuladd fma mad"},
        {KM_DO_INTEGER, "mul24 mad24 smin smax umin umax fshl fshr rotate"},
        {KM_DO_REAL_DIVIDE, "divide recip"},
        {KM_DO_ROOT, "sqrt rsqrt length distance normalize"},
        {KM_DO_EXPONENTIAL, "exp exp2 exp10 expm1 ldexp"},
        {KM_DO_LOGARITHM, "log log2 log10 log1p"},
        {KM_DO_TRIGONOMETRIC, "sin cos tan sincos sinpi cospi tanpi asin acos atan atan2"},
        {KM_DO_SPECIAL, "pow pown powr rootn cbrt hypot erf erfc tgamma lgamma sinh cosh tanh "
                        "asinh acosh atanh fmod remainder remquo printf"},
        {KM_DO_BARRIER, "barrier work_group_barrier wait_group_events"},
        {KM_OPERATION_COUNT, "lifetime assume experimental dbg prefetch mem_fence"},
    };
    static const char *const prefixes[] = {"llvm.", "native_", "half_", "fast_", "__clc_"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        name += g_str_has_prefix(name, prefixes[i]) ? strlen(prefixes[i]) : 0;
    g_autofree char *stem = g_strndup(name, strcspn(name, "."));
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        if (km_word_in(stem, families[i].names))
            return families[i].kind;
    return g_str_has_prefix(name, "get_")       ? KM_OPERATION_COUNT
           : strstr(name, "_image")             ? KM_DO_IMAGE_ACCESS
           : g_str_has_prefix(name, "convert_") ? KM_DO_CONVERT
                                                : KM_DO_SIMPLE_CALL;
}

static km_operation kind_of(const km_flow *flow, LLVMValueRef at) {
    switch (LLVMGetInstructionOpcode(at)) {
    case LLVMFAdd:
    case LLVMFSub:
    case LLVMFMul:
    case LLVMFNeg:
    case LLVMFCmp:
        return KM_DO_REAL;
    case LLVMFDiv:
    case LLVMFRem:
        return KM_DO_REAL_DIVIDE;
    case LLVMUDiv:
    case LLVMSDiv:
    case LLVMURem:
    case LLVMSRem:
        return LLVMIsAConstant(LLVMGetOperand(at, 1)) ? KM_DO_CONVERT : KM_DO_INTEGER_DIVIDE;
    case LLVMFPToUI:
    case LLVMFPToSI:
    case LLVMUIToFP:
    case LLVMSIToFP:
    case LLVMFPTrunc:
    case LLVMFPExt:
        return KM_DO_CONVERT;
    case LLVMSelect:
        return KM_DO_SELECT;
    case LLVMBr: {
        unsigned changes = km_flow_changes(flow, at);
        return !LLVMIsConditional(at)   ? KM_OPERATION_COUNT
               : changes & KM_WITH_DATA ? KM_DO_DATA_BRANCH
               : changes & KM_WITH_ITEM ? KM_DO_ITEM_BRANCH
                                        : KM_DO_UNIFORM_BRANCH;
    }
    case LLVMCall:
        return call_kind(km_called(at));
    case LLVMPHI:
    case LLVMRet:
    case LLVMAlloca:
    case LLVMGetElementPtr:
    case LLVMFreeze:
        return KM_OPERATION_COUNT;
    default:
        return LLVMIsACastInst(at) ? KM_OPERATION_COUNT : KM_DO_INTEGER;
    }
}

/* False if the call does not reach memory. */
static bool count_memory_call(counter *work, LLVMValueRef call) {
    const char *name = km_called(call);
    unsigned count = LLVMGetNumArgOperands(call);
    LLVMValueRef first = count ? LLVMGetOperand(call, 0) : NULL;
    LLVMValueRef last = count ? LLVMGetOperand(call, count - 1) : NULL;
    if (g_str_has_prefix(name, "atom") && first && km_ir_is_pointer(first)) {
        bool is_local = km_space_of(work->at, first) == KM_SPACE_LOCAL;
        work->counted->counts[is_local ? KM_DO_LOCAL_ATOMIC : KM_DO_GLOBAL_ATOMIC]++;
    } else if (last && km_ir_is_pointer(last) &&
               (g_str_has_prefix(name, "vload") || g_str_has_prefix(name, "vstore"))) {
        count_typed_access(work, last, name[1] == 'l' ? call : first, name[1] == 's');
    } else if (LLVMIsAMemIntrinsic(call)) {
        LLVMValueRef size = LLVMIsAConstantInt(LLVMGetOperand(call, 2));
        uint32_t bytes = size ? (uint32_t)LLVMConstIntGetZExtValue(size) : 1U << LINE_BITS;
        count_access(work, first, bytes, true);
        if (!LLVMIsAMemSetInst(call))
            count_access(work, LLVMGetOperand(call, 1), bytes, false);
    } else {
        return false;
    }
    return true;
}

static void count_instruction(counter *work, LLVMValueRef at) {
    work->at = at;
    if (LLVMIsALoadInst(at)) {
        count_typed_access(work, LLVMGetOperand(at, 0), at, false);
        return;
    }
    if (LLVMIsAStoreInst(at)) {
        count_typed_access(work, LLVMGetOperand(at, 1), LLVMGetOperand(at, 0), true);
        return;
    }
    if (LLVMIsAAllocaInst(at))
        work->header->private_bytes += bytes_of(work, LLVMGetAllocatedType(at));
    if (km_word_in(km_called(at), "get_global_id get_local_id get_group_id")) {
        km_work_node id = km_nodes_at(work->values->nodes, km_values_of(work->values, at));
        uint32_t dimension = id.kind == KM_NODE_OPAQUE ? 0 : (uint32_t)id.value;
        work->header->dimensions = MAX(work->header->dimensions, dimension + 1);
    }
    km_operation kind = kind_of(work->values->flow, at);
    if (kind == KM_OPERATION_COUNT || (LLVMIsACallInst(at) && count_memory_call(work, at)))
        return;
    LLVMTypeRef type = LLVMTypeOf(at);
    uint32_t registers = is_vector(type) ? MAX(bytes_of(work, type) / REGISTER_BYTES, 1) : 1;
    work->counted->counts[kind] += (float)registers;
    work->counted->counts[KM_DO_VECTOR] += is_vector(type) ? (float)registers : 0;
    work->counted->counts[KM_DO_DOUBLE] +=
        LLVMGetTypeKind(km_ir_lane_type(type)) == LLVMDoubleTypeKind ? (float)registers : 0;
}

void km_count_operations(km_values *values, const km_flow_block *block, km_work_block *counted,
                         GArray *sites, km_work_header *header) {
    g_autoptr(GHashTable) site_at =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    counter work = {values, counted, header, NULL, sites, site_at};
    KM_EACH_INSTRUCTION(at, block->block)
    count_instruction(&work, at);
}

/* Rough cycles on a present-day processor. */
static guint latency(const km_flow *flow, LLVMValueRef at) {
    km_operation kind = kind_of(flow, at);
    if (LLVMIsALoadInst(at) || kind == KM_DO_REAL || kind == KM_DO_CONVERT ||
        kind == KM_DO_SIMPLE_CALL)
        return 4;
    if (kind >= KM_DO_INTEGER_DIVIDE && kind <= KM_DO_SPECIAL)
        return kind <= KM_DO_ROOT ? 14 : 40;
    return kind != KM_OPERATION_COUNT;
}

float km_carried_cycles(km_values *values, const km_flow_loop *loop) {
    const km_flow *flow = values->flow;
    /* For each value that follows from a carried one: the cycles until it is ready, plus 1. */
    g_autoptr(GHashTable) ready = g_hash_table_new(NULL, NULL);
    for (guint b = loop->header->index; b < flow->blocks->len; b++) {
        const km_flow_block *block = flow->blocks->pdata[b];
        if (block->loop != loop)
            continue;
        KM_EACH_INSTRUCTION(at, block->block) {
            guint cycles = 0;
            for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(at); i++)
                cycles = MAX(cycles,
                             GPOINTER_TO_UINT(g_hash_table_lookup(ready, LLVMGetOperand(at, i))));
            if (block == loop->header && LLVMIsAPHINode(at))
                cycles = !km_values_is_counter(values, at);
            if (cycles)
                g_hash_table_insert(ready, at, GUINT_TO_POINTER(cycles + latency(flow, at)));
        }
    }
    guint longest = 1;
    for (LLVMValueRef phi = LLVMGetFirstInstruction(loop->header->block); LLVMIsAPHINode(phi);
         phi = LLVMGetNextInstruction(phi))
        longest =
            MAX(longest,
                GPOINTER_TO_UINT(g_hash_table_lookup(ready, km_flow_incoming(flow, phi, true))));
    return (float)(longest - 1);
}
