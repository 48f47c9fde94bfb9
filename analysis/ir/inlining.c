#include "analysis/ir/inlining.h"

#include "analysis/ir/queries.h"

static void force_inlining(LLVMValueRef function) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
    LLVMRemoveEnumAttributeAtIndex(function, KM_WHOLE_FUNCTION, km_attribute_kind("optnone"));
    LLVMRemoveEnumAttributeAtIndex(function, KM_WHOLE_FUNCTION, km_attribute_kind("noinline"));
    LLVMAddAttributeAtIndex(function, KM_WHOLE_FUNCTION,
                            LLVMCreateEnumAttribute(context, km_attribute_kind("alwaysinline"), 0));
}

void km_inline_into(LLVMValueRef kept) {
    for (LLVMValueRef f = LLVMGetFirstFunction(LLVMGetGlobalParent(kept)); f;
         f = LLVMGetNextFunction(f)) {
        if (LLVMIsDeclaration(f))
            continue;
        force_inlining(f);
        LLVMSetLinkage(f, f == kept ? LLVMExternalLinkage : LLVMInternalLinkage);
    }
}
