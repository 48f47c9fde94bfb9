/* Rewrites what Clang makes of an OpenMP kernel into one function that a single thread runs. Clang
 * has applied the clauses by then; what remains is the run-time library, which is replaced by a few
 * calls that the tracer knows. */
#include "analysis/ir/compile.h"
#include "analysis/ir/queries.h"
#include "analysis/trace/code.h"

#include <llvm-c/Target.h>

#define FORK "__kmpc_fork_call"
enum { FORK_BODY = 2, FORK_SHARED = 3, BODY_SHARED = 2, DEEPEST_CALL = 16 };

typedef struct {
    LLVMModuleRef module;
    LLVMContextRef context;
    LLVMValueRef entry;
    LLVMBuilderRef builder;
    LLVMTypeRef none, word, wide;
} rewriter;

static const char *callee_of(LLVMValueRef instruction) {
    return LLVMIsACallInst(instruction) ? km_ir_name(LLVMGetCalledValue(instruction)) : "";
}

/* The calls of a function, which may then be erased. */
static GPtrArray *calls_of(const rewriter *r, const char *name) {
    GPtrArray *calls = g_ptr_array_new();
    LLVMValueRef function = LLVMGetNamedFunction(r->module, name);
    for (LLVMUseRef use = function ? LLVMGetFirstUse(function) : NULL; use;
         use = LLVMGetNextUse(use))
        if (g_str_equal(callee_of(LLVMGetUser(use)), name))
            g_ptr_array_add(calls, LLVMGetUser(use));
    return calls;
}

/* `argument` may be NULL. */
static LLVMValueRef call(const rewriter *r, const char *name, LLVMTypeRef result,
                         LLVMValueRef argument) {
    LLVMTypeRef parameter = argument ? LLVMTypeOf(argument) : NULL;
    LLVMTypeRef type = LLVMFunctionType(result, &parameter, argument != NULL, false);
    LLVMValueRef function = LLVMGetNamedFunction(r->module, name);
    if (!function)
        function = LLVMAddFunction(r->module, name, type);
    return LLVMBuildCall2(r->builder, type, function, &argument, argument != NULL, "");
}

/* The library's functions for loops end in the counter's bytes, and "u" if it is unsigned. */
static LLVMTypeRef counter_type(const rewriter *r, LLVMValueRef function) {
    return strchr(km_ir_name(function), '8') ? r->wide : r->word;
}

static LLVMValueRef begin_loop(const rewriter *r, LLVMValueRef function) {
    enum { LAST = 4 };
    return call(r, "km_loop_begin", r->none,
                LLVMBuildZExt(r->builder, LLVMGetParam(function, LAST), r->wide, ""));
}

/* Each chunk is one iteration. */
static LLVMValueRef next_chunk(const rewriter *r, LLVMValueRef function) {
    enum { IS_LAST = 2, LOW, HIGH };
    LLVMBuilderRef b = r->builder;
    LLVMValueRef more = call(r, "km_loop_next", r->word, NULL), axis = LLVMConstNull(r->word);
    LLVMValueRef id = call(r, "_Z13get_global_idj", r->wide, axis);
    LLVMValueRef narrow = LLVMBuildTrunc(b, id, counter_type(r, function), "");
    LLVMBuildStore(b, LLVMConstInt(r->word, 1, false), LLVMGetParam(function, IS_LAST));
    LLVMBuildStore(b, narrow, LLVMGetParam(function, LOW));
    LLVMBuildStore(b, narrow, LLVMGetParam(function, HIGH));
    return more;
}

/* A loop inside the kernel's own has a team of one, which gets the whole range. */
static LLVMValueRef take_whole_range(const rewriter *r, LLVMValueRef function) {
    enum { IS_LAST = 3, LOW, HIGH, STRIDE };
    LLVMTypeRef type = counter_type(r, function);
    LLVMValueRef high = LLVMBuildLoad2(r->builder, type, LLVMGetParam(function, HIGH), "");
    LLVMBuildStore(r->builder, LLVMConstInt(r->word, 1, false), LLVMGetParam(function, IS_LAST));
    return LLVMBuildStore(r->builder,
                          LLVMBuildAdd(r->builder, high, LLVMConstInt(type, 1, false), ""),
                          LLVMGetParam(function, STRIDE));
}

static LLVMValueRef enter(const rewriter *r, LLVMValueRef function G_GNUC_UNUSED) {
    return call(r, "km_loop_enter", r->none, NULL);
}

static LLVMValueRef leave(const rewriter *r, LLVMValueRef function G_GNUC_UNUSED) {
    return call(r, "km_loop_leave", r->none, NULL);
}

/* To a question such as "shall this thread do it?" */
static LLVMValueRef say_yes(const rewriter *r, LLVMValueRef function G_GNUC_UNUSED) {
    return LLVMConstInt(r->word, 1, false);
}

static void define_library(const rewriter *r, LLVMValueRef function) {
    static const struct {
        const char *pattern;
        LLVMValueRef (*build)(const rewriter *r, LLVMValueRef function);
    } bodies[] = {{"^__kmpc_dispatch_init_", begin_loop},
                  {"^__kmpc_dispatch_next_", next_chunk},
                  {"^__kmpc_for_static_init_", take_whole_range},
                  {"^__kmpc_critical", enter},
                  {"^__kmpc_end_critical$", leave},
                  {"^__kmpc_((end_)?(reduce|reduce_nowait|single|master|serialized_parallel)|"
                   "barrier|flush|global_thread_num|push_\\w+|for_static_fini|dispatch_deinit)$",
                   say_yes}};
    for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++) {
        if (!g_regex_match_simple(bodies[i].pattern, km_ir_name(function), G_REGEX_RAW, 0))
            continue;
        LLVMPositionBuilderAtEnd(r->builder,
                                 LLVMAppendBasicBlockInContext(r->context, function, ""));
        LLVMValueRef result = bodies[i].build(r, function);
        if (LLVMGetReturnType(LLVMGlobalGetValueType(function)) == r->none)
            LLVMBuildRetVoid(r->builder);
        else
            LLVMBuildRet(r->builder, result);
    }
}

/* Code that reports an error or takes the time may stay in a kernel, as long as no launch reaches
 * it. */
static void replace_reports(const rewriter *r) {
    g_auto(GStrv) names =
        g_strsplit("printf fprintf puts fputs putchar perror fflush exit abort __assert_fail "
                   "omp_get_wtime gettimeofday clock_gettime clock",
                   " ", -1);
    for (char **name = names; *name; name++) {
        g_autoptr(GPtrArray) calls = calls_of(r, *name);
        for (guint i = 0; i < calls->len; i++) {
            LLVMPositionBuilderBefore(r->builder, calls->pdata[i]);
            call(r, "km_loop_stop", r->none, NULL);
            if (LLVMTypeOf(calls->pdata[i]) != r->none)
                LLVMReplaceAllUsesWith(calls->pdata[i], LLVMConstNull(LLVMTypeOf(calls->pdata[i])));
            LLVMInstructionEraseFromParent(calls->pdata[i]);
        }
    }
}

static bool is_atomic(LLVMValueRef instruction) {
    bool access = LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction);
    return LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction) ||
           (access && LLVMGetOrdering(instruction) != LLVMAtomicOrderingNotAtomic);
}

/* An atomic becomes a plain update inside a critical section. */
static void guard_atomics(const rewriter *r, LLVMValueRef function) {
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at;
             at = LLVMGetNextInstruction(at)) {
            if (!is_atomic(at))
                continue;
            LLVMPositionBuilderBefore(r->builder, at);
            enter(r, function);
            LLVMPositionBuilderBefore(r->builder, LLVMGetNextInstruction(at));
            leave(r, function);
        }
}

static bool is_only_read(LLVMValueRef pointer, unsigned depth);

static bool call_only_reads(LLVMValueRef instruction, unsigned argument, unsigned depth) {
    if (g_str_has_prefix(callee_of(instruction), "llvm.memcpy."))
        return argument == 1;
    bool forks = g_str_equal(callee_of(instruction), FORK);
    LLVMValueRef body =
        forks ? LLVMGetOperand(instruction, FORK_BODY) : LLVMGetCalledValue(instruction);
    unsigned parameter = forks ? argument - FORK_SHARED + BODY_SHARED : argument;
    return LLVMIsAFunction(body) && !LLVMIsDeclaration(body) && depth < DEEPEST_CALL &&
           parameter < LLVMCountParams(body) &&
           is_only_read(LLVMGetParam(body, parameter), depth + 1);
}

static bool is_only_read(LLVMValueRef pointer, unsigned depth) {
    for (LLVMUseRef use = LLVMGetFirstUse(pointer); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (!(LLVMIsALoadInst(user) ||
              (LLVMIsAGetElementPtrInst(user) && is_only_read(user, depth)) ||
              (LLVMIsACallInst(user) && call_only_reads(user, km_operand_index(use), depth))))
            return false;
    }
    return true;
}

/* Races are looked for in variables of the module, not in a function's own. */
static void share_written(const rewriter *r, LLVMValueRef fork) {
    for (unsigned i = FORK_SHARED; i < LLVMGetNumArgOperands(fork); i++) {
        LLVMValueRef variable = LLVMGetOperand(fork, i);
        if (!LLVMIsAAllocaInst(variable) || !LLVMIsAConstantInt(LLVMGetOperand(variable, 0)) ||
            call_only_reads(fork, i, 0))
            continue;
        g_autofree char *name = g_strdup_printf(
            "shared.%.*s", (int)strcspn(km_ir_name(variable), "."), km_ir_name(variable));
        LLVMValueRef shared = LLVMAddGlobal(r->module, LLVMGetAllocatedType(variable), name);
        LLVMSetInitializer(shared, LLVMConstNull(LLVMGetAllocatedType(variable)));
        LLVMSetAlignment(shared, LLVMGetAlignment(variable));
        LLVMReplaceAllUsesWith(variable, shared);
    }
}

static void call_body(const rewriter *r, LLVMValueRef fork) {
    LLVMValueRef body = LLVMGetOperand(fork, FORK_BODY);
    unsigned count = LLVMCountParams(body);
    g_autofree LLVMValueRef *arguments = g_new(LLVMValueRef, count);
    /* The first two point to numbers that only the library looks at; any constant will do. */
    for (unsigned i = 0; i < count; i++)
        arguments[i] = LLVMGetOperand(fork, i < BODY_SHARED ? 0 : i - BODY_SHARED + FORK_SHARED);
    LLVMPositionBuilderBefore(r->builder, fork);
    LLVMBuildCall2(r->builder, LLVMGlobalGetValueType(body), body, arguments, count, "");
    LLVMInstructionEraseFromParent(fork);
}

static bool is_set_by_entry(const rewriter *r, LLVMValueRef address) {
    for (LLVMUseRef use = LLVMGetFirstUse(address); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAInstruction(user) ? !LLVMIsALoadInst(user) && km_ir_function_of(user) == r->entry
                                     : is_set_by_entry(r, user))
            return true;
    }
    return false;
}

static bool is_only_loaded_elsewhere(const rewriter *r, LLVMValueRef global) {
    for (LLVMUseRef use = LLVMGetFirstUse(global); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (!LLVMIsAInstruction(user) ||
            (km_ir_function_of(user) != r->entry && !LLVMIsALoadInst(user)))
            return false;
    }
    return true;
}

/* A global that the entry does not set is a constant, or launches would differ. Returns those that
 * can be the entry's own variables, once all is inlined. */
static GPtrArray *sort_globals(const rewriter *r) {
    GPtrArray *own = g_ptr_array_new();
    for (LLVMValueRef each = LLVMGetFirstGlobal(r->module); each; each = LLVMGetNextGlobal(each)) {
        if (LLVMIsDeclaration(each) || LLVMIsGlobalConstant(each))
            continue;
        bool is_set = is_set_by_entry(r, each);
        LLVMSetLinkage(each, LLVMExternalLinkage);
        if (LLVMIsThreadLocal(each) || (is_set && is_only_loaded_elsewhere(r, each)))
            g_ptr_array_add(own, each);
        else if (!is_set)
            LLVMSetGlobalConstant(each, true);
    }
    return own;
}

static void make_private(const rewriter *r, LLVMValueRef global) {
    LLVMTypeRef type = LLVMGlobalGetValueType(global);
    LLVMPositionBuilderBefore(r->builder,
                              LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(r->entry)));
    LLVMValueRef variable = LLVMBuildAlloca(r->builder, type, km_ir_name(global));
    LLVMValueRef size =
        LLVMConstInt(r->wide, LLVMABISizeOfType(LLVMGetModuleDataLayout(r->module), type), false);
    LLVMReplaceAllUsesWith(global, variable);
    LLVMSetThreadLocal(global, false);
    LLVMSetGlobalConstant(global, true);
    LLVMBuildMemCpy(r->builder, variable, 1, global, 1, size);
}

static void erase_thread_addresses(const rewriter *r) {
    g_autoptr(GPtrArray) calls = calls_of(r, "llvm.threadlocal.address.p0");
    for (guint i = 0; i < calls->len; i++) {
        LLVMReplaceAllUsesWith(calls->pdata[i], LLVMGetOperand(calls->pdata[i], 0));
        LLVMInstructionEraseFromParent(calls->pdata[i]);
    }
}

static bool rewrite(km_traced_kernel *kernel, const rewriter *r, GError **error) {
    for (LLVMValueRef f = LLVMGetFirstFunction(r->module); f; f = LLVMGetNextFunction(f)) {
        kernel->reduces |= g_str_has_prefix(km_ir_name(f), "__kmpc_reduce");
        guard_atomics(r, f);
        if (LLVMIsDeclaration(f))
            define_library(r, f);
    }
    replace_reports(r);
    km_trace_ready_functions(kernel);
    if (!km_run_passes(r->module, "globaldce,function(sroa,lower-atomic)", error))
        return false;
    g_autoptr(GPtrArray) own = sort_globals(r);
    g_autoptr(GPtrArray) forks = calls_of(r, FORK);
    for (guint i = 0; i < forks->len; i++)
        if (km_ir_function_of(forks->pdata[i]) == r->entry)
            share_written(r, forks->pdata[i]);
    for (guint i = 0; i < forks->len; i++)
        call_body(r, forks->pdata[i]);
    if (!km_run_passes(r->module, "always-inline,globaldce", error))
        return false;
    for (LLVMValueRef f = LLVMGetFirstFunction(r->module); f; f = LLVMGetNextFunction(f))
        if (f != r->entry && !LLVMIsDeclaration(f))
            g_ptr_array_set_size(own, 0); /* It is recursive, and will be refused. */
    for (guint i = 0; i < own->len; i++)
        make_private(r, own->pdata[i]);
    erase_thread_addresses(r);
    return km_run_passes(r->module, "function(sroa,early-cse," KM_TRACE_SIMPLIFY ")", error);
}

bool km_trace_rewrite_openmp(km_traced_kernel *kernel, GError **error) {
    LLVMContextRef context = kernel->context;
    rewriter r = {kernel->module,
                  context,
                  kernel->function,
                  LLVMCreateBuilderInContext(context),
                  LLVMVoidTypeInContext(context),
                  LLVMInt32TypeInContext(context),
                  LLVMInt64TypeInContext(context)};
    bool done = rewrite(kernel, &r, error);
    LLVMDisposeBuilder(r.builder);
    return done;
}
