#include "analysis/dataflow/points_to.h"

#include "analysis/dataflow/effects.h"
#include "analysis/ir/queries.h"

#include <llvm-c/Target.h>

/* What a type may carry. C lets a pointer be copied as bytes or as an integer that is as wide. */
enum { HOLDS_POINTER = 1, HIDES_POINTER = 2, IS_KNOWN = 4 };

struct km_points_to {
    LLVMModuleRef module;
    LLVMValueRef function; /* whose constraints are being added */
    km_inclusions *system;
    GArray *objects;
    GHashTable *numbers;         /* value -> the index of its object */
    GHashTable *sets;            /* value -> what it points to */
    GHashTable *passed;          /* argument -> what it is given; function -> what it returns */
    GHashTable *loaded, *stored; /* set -> what is loaded or stored through it */
    GHashTable *types;           /* type -> what it may carry */
    km_target_set *outside, *escaped, *shared;
};

uint32_t km_pointee_count(const km_points_to *analysis) {
    return analysis->objects->len;
}

const km_pointee *km_pointee_at(const km_points_to *analysis, uint32_t index) {
    return &g_array_index(analysis->objects, km_pointee, index);
}

const km_pointee *km_pointee_of(const km_points_to *analysis, LLVMValueRef value) {
    uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(analysis->numbers, value));
    return index ? km_pointee_at(analysis, index) : NULL;
}

const km_target_set *km_targets_of(const km_points_to *analysis, LLVMValueRef value) {
    return g_hash_table_lookup(analysis->sets, value);
}

static unsigned carried_by(km_points_to *analysis, LLVMTypeRef type) {
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    if (kind == LLVMPointerTypeKind || kind == LLVMTargetExtTypeKind)
        return HOLDS_POINTER;
    if (kind == LLVMIntegerTypeKind) {
        unsigned width = LLVMGetIntTypeWidth(type);
        unsigned pointer_width = 8 * LLVMPointerSize(LLVMGetModuleDataLayout(analysis->module));
        return width == 8 || width >= pointer_width ? HIDES_POINTER : 0;
    }
    if (kind == LLVMArrayTypeKind || kind == LLVMVectorTypeKind ||
        kind == LLVMScalableVectorTypeKind)
        return carried_by(analysis, LLVMGetElementType(type));
    if (kind != LLVMStructTypeKind)
        return 0;
    unsigned carried = GPOINTER_TO_UINT(g_hash_table_lookup(analysis->types, type));
    if (!carried) {
        for (unsigned i = 0; i < LLVMCountStructElementTypes(type); i++)
            carried |= carried_by(analysis, LLVMStructGetTypeAtIndex(type, i));
        g_hash_table_insert(analysis->types, type, GUINT_TO_POINTER(carried | IS_KNOWN));
    }
    return carried & (HOLDS_POINTER | HIDES_POINTER);
}

static bool holds_pointer(km_points_to *analysis, LLVMValueRef value) {
    return carried_by(analysis, LLVMTypeOf(value)) & HOLDS_POINTER;
}

static void include(km_points_to *analysis, km_target_set *set, km_target_set *part) {
    km_include_set(analysis->system, set, part);
}

static km_target_set *set_in(km_points_to *analysis, GHashTable *table, void *key) {
    km_target_set *set = g_hash_table_lookup(table, key);
    if (!set)
        g_hash_table_insert(table, key, set = km_target_set_new(analysis->system));
    return set;
}

/* NULL if it holds no pointer. A constant points to the globals that it names. */
static km_target_set *targets(km_points_to *analysis, LLVMValueRef value) {
    km_target_set *set = g_hash_table_lookup(analysis->sets, value);
    if (set)
        return set;
    set = holds_pointer(analysis, value) ? set_in(analysis, analysis->sets, value) : NULL;
    if (!LLVMIsAConstant(value) || LLVMIsABlockAddress(value))
        return set;
    bool is_made = km_ir_opcode(value) == LLVMIntToPtr;
    if (is_made || LLVMIsAGlobalIFunc(value) || LLVMIsAGlobalAlias(value))
        include(analysis, set, analysis->outside);
    for (int i = 0; i < LLVMGetNumOperands(value); i++)
        include(analysis, set && !LLVMIsAGlobalValue(value) ? set : analysis->escaped,
                targets(analysis, LLVMGetOperand(value, (unsigned)i)));
    return set;
}

/* A value with one source shares its set, unless a use came first. */
static void define(km_points_to *analysis, LLVMValueRef value, km_target_set *source) {
    if (!source)
        return;
    if (!holds_pointer(analysis, value))
        include(analysis, analysis->escaped, source);
    else if (g_hash_table_contains(analysis->sets, value))
        include(analysis, targets(analysis, value), source);
    else
        g_hash_table_insert(analysis->sets, value, source);
}

/* The type is NULL where it is not known. Returns the object's contents. */
static km_target_set *add_object(km_points_to *analysis, LLVMValueRef source, LLVMTypeRef type,
                                 bool is_single) {
    km_pointee object = {.source = source,
                         .contents = km_target_set_new(analysis->system),
                         .size = is_single ? km_stored_size(analysis->module, type) : 0,
                         .function = analysis->function,
                         .may_hold_pointers =
                             !type || (carried_by(analysis, type) & HOLDS_POINTER)};
    km_target_set *address = set_in(analysis, analysis->sets, source);
    km_include_object(analysis->system, address, analysis->objects->len);
    g_hash_table_insert(analysis->numbers, source, GUINT_TO_POINTER(analysis->objects->len));
    g_array_append_val(analysis->objects, object);
    return object.contents;
}

static void on_load(void *analysis, void *loaded, uint32_t object) {
    include(analysis, loaded, km_pointee_at(analysis, object)->contents);
}

static void on_store(void *context, void *stored, uint32_t object) {
    km_points_to *analysis = context;
    include(analysis,
            object == KM_OUTSIDE ? analysis->escaped : km_pointee_at(analysis, object)->contents,
            stored);
}

/* All loads through one set share their result, and so do all stores. */
static km_target_set *accessed(km_points_to *analysis, km_target_set *pointer,
                               km_access_kind access) {
    GHashTable *table = access == KM_READS ? analysis->loaded : analysis->stored;
    if (!g_hash_table_contains(table, pointer))
        km_watch_set(pointer, access == KM_READS ? on_load : on_store,
                     set_in(analysis, table, pointer));
    return g_hash_table_lookup(table, pointer);
}

static void add_load(km_points_to *analysis, LLVMValueRef result, LLVMValueRef pointer) {
    unsigned carried = carried_by(analysis, LLVMTypeOf(result));
    km_target_set *loaded =
        carried ? accessed(analysis, targets(analysis, pointer), KM_READS) : NULL;
    if (carried & HOLDS_POINTER)
        define(analysis, result, loaded);
    if (carried & HIDES_POINTER)
        include(analysis, analysis->escaped, loaded);
}

static bool names_addresses(LLVMValueRef constant) {
    bool found = LLVMIsAConstantExpr(constant) && LLVMGetConstOpcode(constant) != LLVMGetElementPtr;
    for (int i = 0; !found && !LLVMIsAGlobalValue(constant) && i < LLVMGetNumOperands(constant);
         i++)
        found = LLVMIsAConstant(LLVMGetOperand(constant, (unsigned)i)) &&
                names_addresses(LLVMGetOperand(constant, (unsigned)i));
    return found;
}

/* An integer can only be the address of something that has escaped. */
static void put(km_points_to *analysis, km_target_set *set, LLVMValueRef value) {
    include(analysis, set, targets(analysis, value));
    if ((carried_by(analysis, LLVMTypeOf(value)) & HIDES_POINTER) &&
        (!LLVMIsAConstant(value) || names_addresses(value)))
        include(analysis, set, analysis->outside);
}

static void add_store(km_points_to *analysis, LLVMValueRef value, LLVMValueRef pointer) {
    if (carried_by(analysis, LLVMTypeOf(value)))
        put(analysis, accessed(analysis, targets(analysis, pointer), KM_WRITES), value);
}

static void call_outside(km_points_to *analysis, LLVMValueRef call) {
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        include(analysis, analysis->escaped, targets(analysis, LLVMGetOperand(call, i)));
    if (holds_pointer(analysis, call))
        include(analysis, targets(analysis, call), analysis->outside);
}

/* Where the two ends' types disagree, a pointer passes as an integer. */
static void pass(km_points_to *analysis, km_target_set *to, km_target_set *from) {
    if (to || from)
        include(analysis, to ? to : analysis->escaped, from ? from : analysis->outside);
}

static LLVMValueRef body_of(const km_points_to *analysis, uint32_t object) {
    LLVMValueRef function = LLVMIsAFunction(km_pointee_at(analysis, object)->source);
    return function && !LLVMIsDeclaration(function) ? function : NULL;
}

/* The linker may put another definition in its place. */
static bool is_replaceable(LLVMValueRef global) {
    LLVMLinkage linkage = LLVMGetLinkage(global);
    return linkage == LLVMWeakAnyLinkage || linkage == LLVMLinkOnceAnyLinkage ||
           linkage == LLVMAvailableExternallyLinkage || linkage == LLVMExternalWeakLinkage;
}

static void on_callee(void *context, void *call, uint32_t object) {
    km_points_to *analysis = context;
    LLVMValueRef function = body_of(analysis, object);
    if (!function || is_replaceable(function))
        call_outside(analysis, call);
    if (!function)
        return;
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        LLVMValueRef argument = i < LLVMCountParams(function) ? LLVMGetParam(function, i) : NULL;
        pass(analysis, g_hash_table_lookup(analysis->passed, argument),
             targets(analysis, LLVMGetOperand(call, i)));
    }
    pass(analysis, targets(analysis, call), g_hash_table_lookup(analysis->passed, function));
}

static void on_escape(void *context, G_GNUC_UNUSED void *data, uint32_t object) {
    km_points_to *analysis = context;
    g_array_index(analysis->objects, km_pointee, object).has_escaped = true;
    on_load(analysis, analysis->escaped, object);
    on_store(analysis, analysis->outside, object);
    LLVMValueRef function = body_of(analysis, object);
    if (!function)
        return;
    include(analysis, analysis->escaped, g_hash_table_lookup(analysis->passed, function));
    for (LLVMValueRef at = LLVMGetFirstParam(function); at; at = LLVMGetNextParam(at))
        pass(analysis, g_hash_table_lookup(analysis->passed, at), NULL);
}

static void on_sharing(void *context, G_GNUC_UNUSED void *data, uint32_t index) {
    km_points_to *analysis = context;
    km_pointee *object = &g_array_index(analysis->objects, km_pointee, index);
    object->is_shared =
        !LLVMIsAGlobalVariable(object->source) || !LLVMIsGlobalConstant(object->source);
    on_load(analysis, analysis->shared, index);
}

static void add_call(km_points_to *analysis, LLVMValueRef call) {
    km_call_role role = km_role_of(call);
    LLVMValueRef callee = LLVMGetCalledValue(call);
    if (role == KM_CALL_ALLOCATES) {
        add_object(analysis, call, NULL, false);
    } else if (role == KM_CALL_REALLOCATES) {
        km_target_set *old = targets(analysis, LLVMGetOperand(call, 0));
        km_target_set *contents = add_object(analysis, call, NULL, false);
        include(analysis, contents, accessed(analysis, old, KM_READS));
        include(analysis, targets(analysis, call), old);
    } else if (role == KM_CALL_COPIES) {
        include(analysis, accessed(analysis, targets(analysis, LLVMGetOperand(call, 0)), KM_WRITES),
                accessed(analysis, targets(analysis, LLVMGetOperand(call, 1)), KM_READS));
    } else if (role == KM_CALL_OTHER && LLVMIsAInlineAsm(callee)) {
        call_outside(analysis, call);
    } else if (role == KM_CALL_OTHER) {
        targets(analysis, call);
        km_watch_set(targets(analysis, callee), on_callee, call);
    }
}

static void add_variable(km_points_to *analysis, LLVMValueRef alloca) {
    LLVMBasicBlockRef block = LLVMGetInstructionParent(alloca);
    LLVMValueRef count = LLVMIsAConstantInt(LLVMGetOperand(alloca, 0));
    bool is_single = !LLVMGetPreviousBasicBlock(block) && count &&
                     count == LLVMConstInt(LLVMTypeOf(count), 1, false);
    add_object(analysis, alloca, LLVMGetAllocatedType(alloca), is_single);
}

/* The result is made of the operands: a phi, a select, a cast, a part of an aggregate. */
static void add_mixture(km_points_to *analysis, LLVMValueRef instruction) {
    km_target_set *result = targets(analysis, instruction);
    for (int i = 0; result && i < LLVMGetNumOperands(instruction); i++)
        include(analysis, result, targets(analysis, LLVMGetOperand(instruction, (unsigned)i)));
}

static void add_instruction(km_points_to *analysis, LLVMValueRef at) {
    unsigned count = (unsigned)LLVMGetNumOperands(at);
    for (unsigned i = 0; i < count; i++)
        targets(analysis, LLVMGetOperand(at, i));
    LLVMValueRef first = count ? LLVMGetOperand(at, 0) : NULL;
    switch (LLVMGetInstructionOpcode(at)) {
    case LLVMAlloca:
        add_variable(analysis, at);
        break;
    case LLVMLoad:
        add_load(analysis, at, first);
        break;
    case LLVMStore:
        add_store(analysis, first, LLVMGetOperand(at, 1));
        break;
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
        add_load(analysis, at, first);
        add_store(analysis, LLVMGetOperand(at, count - 1), first);
        break;
    case LLVMGetElementPtr:
    case LLVMAddrSpaceCast:
    case LLVMBitCast:
    case LLVMPtrToInt:
        define(analysis, at, targets(analysis, first));
        break;
    case LLVMResume:
    case LLVMVAArg:
    case LLVMIntToPtr:
    case LLVMLandingPad:
    case LLVMCatchPad:
        for (unsigned i = 0; i < count; i++)
            include(analysis, analysis->escaped, targets(analysis, LLVMGetOperand(at, i)));
        define(analysis, at, analysis->outside);
        break;
    case LLVMRet:
        if (first)
            pass(analysis, g_hash_table_lookup(analysis->passed, analysis->function),
                 targets(analysis, first));
        break;
    default:
        (km_is_call(at) ? add_call : add_mixture)(analysis, at);
    }
}

/* An argument that is passed by value points to the function's own copy. */
static void add_arguments(km_points_to *analysis, LLVMValueRef function) {
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        LLVMValueRef argument = LLVMGetParam(function, i);
        if (!holds_pointer(analysis, argument))
            continue;
        km_target_set *given = set_in(analysis, analysis->passed, argument);
        include(analysis, analysis->shared, given);
        if (km_type_passed_by_value(argument))
            include(analysis, add_object(analysis, argument, NULL, false),
                    accessed(analysis, given, KM_READS));
        else
            define(analysis, argument, given);
    }
}

static void add_function(km_points_to *analysis, LLVMValueRef function) {
    analysis->function = function;
    add_arguments(analysis, function);
    if (carried_by(analysis, LLVMGetReturnType(LLVMGlobalGetValueType(function))) & HOLDS_POINTER)
        include(analysis, analysis->shared, set_in(analysis, analysis->passed, function));
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
            add_instruction(analysis, at);
}

static void add_global(km_points_to *analysis, LLVMValueRef global) {
    bool is_single = LLVMIsAGlobalVariable(global) && !LLVMIsThreadLocal(global);
    add_object(analysis, global, LLVMGlobalGetValueType(global), is_single);
    LLVMLinkage linkage = LLVMGetLinkage(global);
    bool is_internal = linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage;
    include(analysis, is_internal ? analysis->shared : analysis->escaped,
            targets(analysis, global));
}

static void add_module(km_points_to *analysis, LLVMModuleRef module) {
    for (LLVMValueRef at = LLVMGetFirstGlobal(module); at; at = LLVMGetNextGlobal(at))
        add_global(analysis, at);
    for (LLVMValueRef at = LLVMGetFirstFunction(module); at; at = LLVMGetNextFunction(at))
        add_global(analysis, at);
    for (LLVMValueRef at = LLVMGetFirstGlobalAlias(module); at; at = LLVMGetNextGlobalAlias(at))
        targets(analysis, at);
    for (LLVMValueRef at = LLVMGetFirstGlobalIFunc(module); at; at = LLVMGetNextGlobalIFunc(at))
        targets(analysis, at);
    for (LLVMValueRef at = LLVMGetFirstGlobal(module); at; at = LLVMGetNextGlobal(at))
        if (LLVMGetInitializer(at))
            put(analysis, km_pointee_of(analysis, at)->contents, LLVMGetInitializer(at));
    for (LLVMValueRef at = LLVMGetFirstFunction(module); at; at = LLVMGetNextFunction(at))
        if (!LLVMIsDeclaration(at))
            add_function(analysis, at);
}

km_points_to *km_points_to_new(LLVMModuleRef module, GError **error) {
    km_inclusions *system = km_inclusions_new();
    g_autoptr(km_points_to) analysis = g_new(km_points_to, 1);
    *analysis = (km_points_to){.module = module,
                               .system = system,
                               .objects = g_array_new(false, false, sizeof(km_pointee)),
                               .numbers = g_hash_table_new(NULL, NULL),
                               .sets = g_hash_table_new(NULL, NULL),
                               .passed = g_hash_table_new(NULL, NULL),
                               .loaded = g_hash_table_new(NULL, NULL),
                               .stored = g_hash_table_new(NULL, NULL),
                               .types = g_hash_table_new(NULL, NULL),
                               .outside = km_target_set_new(system),
                               .escaped = km_target_set_new(system),
                               .shared = km_target_set_new(system)};
    g_array_append_vals(analysis->objects, &(km_pointee){.contents = analysis->outside}, 1);
    km_include_object(system, analysis->outside, KM_OUTSIDE);
    include(analysis, analysis->escaped, analysis->outside);
    include(analysis, analysis->shared, analysis->escaped);
    km_watch_set(analysis->escaped, on_escape, NULL);
    km_watch_set(analysis->shared, on_sharing, NULL);
    add_module(analysis, module);
    return km_inclusions_solve(system, analysis, error) ? g_steal_pointer(&analysis) : NULL;
}

void km_points_to_free(km_points_to *analysis) {
    if (!analysis)
        return;
    km_inclusions_free(analysis->system);
    g_array_unref(analysis->objects);
    GHashTable *tables[] = {analysis->numbers, analysis->sets,   analysis->passed,
                            analysis->loaded,  analysis->stored, analysis->types};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_free(analysis);
}
