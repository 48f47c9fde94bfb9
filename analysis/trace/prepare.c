/* Brings a kernel's IR into the form that is decoded, without optimizing its faults away. */
#include "analysis/ir/compile.h"
#include "analysis/ir/inlining.h"
#include "analysis/trace/code.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>

/* LLVM may replace an unset variable by any value, but must carry a frozen poison along. */
static void mark_unset(LLVMBuilderRef builder, LLVMTargetDataRef layout, LLVMValueRef variable) {
    LLVMTypeRef type = LLVMGetAllocatedType(variable);
    LLVMContextRef context = LLVMGetTypeContext(type);
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    if (kind == LLVMArrayTypeKind || kind == LLVMStructTypeKind) {
        LLVMValueRef byte =
            LLVMBuildFreeze(builder, LLVMGetPoison(LLVMInt8TypeInContext(context)), "");
        LLVMValueRef size =
            LLVMConstInt(LLVMInt64TypeInContext(context), LLVMABISizeOfType(layout, type), false);
        LLVMBuildMemSet(builder, variable, byte, size, LLVMGetAlignment(variable));
    } else if (kind != LLVMTargetExtTypeKind) {
        LLVMBuildStore(builder, LLVMBuildFreeze(builder, LLVMGetPoison(type), ""), variable);
    }
}

static void mark_variables(LLVMValueRef function) {
    LLVMModuleRef module = LLVMGetGlobalParent(function);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    LLVMValueRef first = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)), body = first;
    size_t count = 0;
    for (; LLVMIsAAllocaInst(body); body = LLVMGetNextInstruction(body))
        count++;
    LLVMPositionBuilderBefore(builder, body);
    for (; count--; first = LLVMGetNextInstruction(first))
        mark_unset(builder, LLVMGetModuleDataLayout(module), first);
    LLVMDisposeBuilder(builder);
}

void km_trace_ready_functions(km_traced_kernel *kernel) {
    km_inline_into(kernel->function);
    for (LLVMValueRef f = LLVMGetFirstFunction(kernel->module); f; f = LLVMGetNextFunction(f))
        if (!LLVMIsDeclaration(f))
            mark_variables(f);
}

bool km_trace_prepare(km_traced_kernel *kernel, const km_code *code, GError **error) {
    kernel->module = km_compile_module(kernel->context, code, error);
    if (!kernel->module)
        return false;
    kernel->function = LLVMGetNamedFunction(kernel->module, code->entry);
    if (!kernel->function || LLVMIsDeclaration(kernel->function) ||
        (!code->threaded && LLVMGetFunctionCallConv(kernel->function) != LLVMSPIRKERNELCallConv))
        return km_fail(error, "the source has no kernel named %s", code->entry);
    if (code->threaded)
        return km_trace_rewrite_openmp(kernel, error);
    km_trace_ready_functions(kernel);
    return km_run_passes(kernel->module,
                         "globaldce,function(sroa),always-inline,globaldce,function(sroa,early-"
                         "cse," KM_TRACE_SIMPLIFY ")",
                         error);
}
