#include "analysis/ir/listing.h"

#include <llvm-c/Core.h>
#include <stdbool.h>
#include <string.h>

/* clang-format off */
static const char *const opcode_names[] = {
    [LLVMRet] = "ret", [LLVMBr] = "br", [LLVMSwitch] = "switch", [LLVMIndirectBr] = "indirectbr",
    [LLVMInvoke] = "invoke", [LLVMUnreachable] = "unreachable", [LLVMCallBr] = "callbr",
    [LLVMFNeg] = "fneg", [LLVMAdd] = "add", [LLVMFAdd] = "fadd", [LLVMSub] = "sub",
    [LLVMFSub] = "fsub", [LLVMMul] = "mul", [LLVMFMul] = "fmul", [LLVMUDiv] = "udiv",
    [LLVMSDiv] = "sdiv", [LLVMFDiv] = "fdiv", [LLVMURem] = "urem", [LLVMSRem] = "srem",
    [LLVMFRem] = "frem", [LLVMShl] = "shl", [LLVMLShr] = "lshr", [LLVMAShr] = "ashr",
    [LLVMAnd] = "and", [LLVMOr] = "or", [LLVMXor] = "xor", [LLVMAlloca] = "alloca",
    [LLVMLoad] = "load", [LLVMStore] = "store", [LLVMGetElementPtr] = "getelementptr",
    [LLVMTrunc] = "trunc", [LLVMZExt] = "zext", [LLVMSExt] = "sext", [LLVMFPToUI] = "fptoui",
    [LLVMFPToSI] = "fptosi", [LLVMUIToFP] = "uitofp", [LLVMSIToFP] = "sitofp",
    [LLVMFPTrunc] = "fptrunc", [LLVMFPExt] = "fpext", [LLVMPtrToInt] = "ptrtoint",
    [LLVMIntToPtr] = "inttoptr", [LLVMBitCast] = "bitcast", [LLVMAddrSpaceCast] = "addrspacecast",
    [LLVMICmp] = "icmp", [LLVMFCmp] = "fcmp", [LLVMPHI] = "phi", [LLVMCall] = "call",
    [LLVMSelect] = "select", [LLVMVAArg] = "va_arg", [LLVMExtractElement] = "extractelement",
    [LLVMInsertElement] = "insertelement", [LLVMShuffleVector] = "shufflevector",
    [LLVMExtractValue] = "extractvalue", [LLVMInsertValue] = "insertvalue",
    [LLVMFreeze] = "freeze", [LLVMFence] = "fence", [LLVMAtomicCmpXchg] = "cmpxchg",
    [LLVMAtomicRMW] = "atomicrmw", [LLVMResume] = "resume", [LLVMLandingPad] = "landingpad",
    [LLVMCleanupRet] = "cleanupret", [LLVMCatchRet] = "catchret", [LLVMCatchPad] = "catchpad",
    [LLVMCleanupPad] = "cleanuppad", [LLVMCatchSwitch] = "catchswitch",
};
/* clang-format on */

const char *km_name_of_opcode(size_t opcode) {
    return opcode < G_N_ELEMENTS(opcode_names) ? opcode_names[opcode] : NULL;
}

const char *km_opcode_name(LLVMValueRef instruction) {
    const char *name = km_name_of_opcode(LLVMGetInstructionOpcode(instruction));
    return name ? name : "unknown";
}

/* Instructions alone are indented by two spaces. Their further lines, as of a switch, are indented
 * more or hold a closing bracket; debug records are indented more too, and start with a hash. */
static bool starts_instruction(const char *line) {
    return strspn(line, " ") == 2 && line[2] != ']';
}

static bool continues_instruction(const char *line) {
    size_t indent = strspn(line, " ");
    return indent >= 2 && !starts_instruction(line) && line[indent] != '#';
}

/* `*at` is at the end of a line, before and after. */
static char *next_instruction(const char **at) {
    const char *end = *at;
    while (*end && !starts_instruction(end + 1))
        end = strchrnul(end + 1, '\n');
    const char *start = *end ? end + strlen("\n  ") : end;
    for (end = strchrnul(start, '\n'); *end && continues_instruction(end + 1);)
        end = strchrnul(end + 1, '\n');
    *at = end;
    return g_strndup(start, (size_t)(end - start));
}

static char *next_global(const char **at) {
    while (**at && (*at)[1] != '@')
        *at = strchrnul(*at + 1, '\n');
    const char *start = *at + (**at != 0);
    *at = strchrnul(start, '\n');
    return g_strndup(start, (size_t)(*at - start));
}

GHashTable *km_listing_new(LLVMModuleRef module) {
    GHashTable *listing = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    char *text = LLVMPrintModuleToString(module);
    const char *at = strchrnul(text, '\n');
    for (LLVMValueRef global = LLVMGetFirstGlobal(module); global;
         global = LLVMGetNextGlobal(global))
        g_hash_table_insert(listing, global, next_global(&at));
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
         function = LLVMGetNextFunction(function))
        for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
             block = LLVMGetNextBasicBlock(block))
            for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction;
                 instruction = LLVMGetNextInstruction(instruction))
                g_hash_table_insert(listing, instruction, next_instruction(&at));
    LLVMDisposeMessage(text);
    return listing;
}
