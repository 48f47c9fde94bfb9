/* Static counts in a kernel's optimized IR, with the functions that it calls. */
#include "analysis/compile.h"
#include "analysis/frontend.h"
#include "analysis/load.h"
#include "analysis/symbol.h"
#include "formats/tokens.h"

#include <llvm-c/Core.h>

/* Loops stay rolled and scalars scalar, since each driver does those its own way. */
static const char passes[] =
    "function(sroa,early-cse,simplifycfg),cgscc(inline),function(sroa,early-cse,"
    "instcombine<no-verify-fixpoint>,simplifycfg,reassociate,loop-mssa(licm),gvn,dse,adce,"
    "instcombine<no-verify-fixpoint>,simplifycfg)";

/* clang-format off */
#define OPCODES(X) \
    X(Ret) X(Br) X(Switch) X(FNeg) X(Add) X(FAdd) X(Sub) X(FSub) X(Mul) X(FMul) X(UDiv) X(SDiv) \
    X(FDiv) X(URem) X(SRem) X(Shl) X(LShr) X(AShr) X(And) X(Or) X(Xor) X(Alloca) X(Load) X(Store) \
    X(GetElementPtr) X(Trunc) X(ZExt) X(SExt) X(FPToUI) X(FPToSI) X(UIToFP) X(SIToFP) X(FPTrunc) \
    X(FPExt) X(BitCast) X(ICmp) X(FCmp) X(PHI) X(Call) X(Select) X(ExtractElement) \
    X(InsertElement) X(ShuffleVector)
/* The loads and the stores are each in the order of SPIR's address spaces. */
#define KINDS(X) \
    X(PRIVATE_LOADS) X(GLOBAL_LOADS) X(CONSTANT_LOADS) X(LOCAL_LOADS) \
    X(PRIVATE_STORES) X(GLOBAL_STORES) X(CONSTANT_STORES) X(LOCAL_STORES) \
    X(IMAGE_ACCESSES) X(BARRIERS) X(ATOMICS) X(WORK_ITEM_CALLS) X(MULTIPLY_ADDS) X(MATH_CALLS) \
    X(VECTOR_OPERATIONS) X(DOUBLE_OPERATIONS) X(LOOPS) X(BLOCKS) X(INSTRUCTIONS)
/* clang-format on */
#define VALUE(name) name,
#define OPCODE(name) LLVM##name,
#define LABEL(name) " " #name

enum { KINDS(VALUE) FIRST_OPCODE };
enum { SPACES = 4 };
static const LLVMOpcode opcodes[] = {OPCODES(OPCODE)};

typedef struct {
    double *counts;
    GHashTable *seen; /* functions, and blocks with their state in the search for loops */
} counter;

static void count_function(counter *work, LLVMValueRef function);

static void count_access(counter *work, int first, LLVMValueRef pointer) {
    LLVMTypeRef type = LLVMTypeOf(pointer);
    if (LLVMGetTypeKind(type) != LLVMPointerTypeKind)
        return;
    unsigned space = LLVMGetPointerAddressSpace(type);
    /* A generic pointer most often leads to global memory. */
    work->counts[first + (space < SPACES ? (int)space : 1)]++;
}

static void count_builtin(counter *work, LLVMValueRef call, const char *name) {
    unsigned arguments = LLVMGetNumArgOperands(call);
    if (g_str_has_prefix(name, "get_"))
        work->counts[WORK_ITEM_CALLS]++;
    else if (strstr(name, "barrier") || strstr(name, "mem_fence"))
        work->counts[BARRIERS]++;
    else if (g_str_has_prefix(name, "atom"))
        work->counts[ATOMICS]++;
    else if (strstr(name, "_image"))
        work->counts[IMAGE_ACCESSES]++;
    else if (arguments && (g_str_has_prefix(name, "vload") || g_str_has_prefix(name, "vstore")))
        count_access(work, name[1] == 'l' ? PRIVATE_LOADS : PRIVATE_STORES,
                     LLVMGetOperand(call, arguments - 1));
    else if (g_str_has_prefix(name, "llvm.fmuladd") || km_word_in(name, "mad fma mad24"))
        work->counts[MULTIPLY_ADDS]++;
    else if (!g_str_has_prefix(name, "llvm.") && !g_str_has_prefix(name, "convert_") &&
             !g_str_has_prefix(name, "__") && !strstr(name, "async") &&
             !km_word_in(name, "printf prefetch wait_group_events"))
        work->counts[MATH_CALLS]++;
}

/* False for a hint to the optimizer, which is no operation. */
static bool count_call(counter *work, LLVMValueRef call) {
    LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
    if (!callee)
        return true;
    g_autofree char *name = km_plain_name(callee, NULL);
    if (LLVMIsDeclaration(callee))
        count_builtin(work, call, name);
    else
        count_function(work, callee);
    return !g_str_has_prefix(name, "llvm.lifetime") && !g_str_has_prefix(name, "llvm.assume") &&
           !g_str_has_prefix(name, "llvm.experimental.noalias");
}

static void count_instruction(counter *work, LLVMValueRef instruction) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    if (opcode == LLVMCall && !count_call(work, instruction))
        return;
    if (opcode == LLVMLoad)
        count_access(work, PRIVATE_LOADS, LLVMGetOperand(instruction, 0));
    if (opcode == LLVMStore)
        count_access(work, PRIVATE_STORES, LLVMGetOperand(instruction, 1));
    LLVMTypeRef type =
        LLVMTypeOf(opcode == LLVMStore ? LLVMGetOperand(instruction, 0) : instruction);
    bool is_vector = LLVMGetTypeKind(type) == LLVMVectorTypeKind;
    work->counts[VECTOR_OPERATIONS] += is_vector;
    work->counts[DOUBLE_OPERATIONS] +=
        LLVMGetTypeKind(is_vector ? LLVMGetElementType(type) : type) == LLVMDoubleTypeKind;
    work->counts[INSTRUCTIONS]++;
    for (size_t i = 0; i < G_N_ELEMENTS(opcodes); i++)
        work->counts[FIRST_OPCODE + i] += opcodes[i] == opcode;
}

/* A depth-first search: a loop's header is the target of an edge back to a block on the path. */
static void count_block(counter *work, LLVMBasicBlockRef block) {
    enum { ON_PATH = 1, HEADER_ON_PATH, DONE };
    int state = GPOINTER_TO_INT(g_hash_table_lookup(work->seen, block));
    if (state == ON_PATH) {
        work->counts[LOOPS]++;
        g_hash_table_insert(work->seen, block, GINT_TO_POINTER(HEADER_ON_PATH));
    }
    if (state)
        return;
    g_hash_table_insert(work->seen, block, GINT_TO_POINTER(ON_PATH));
    work->counts[BLOCKS]++;
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
        count_instruction(work, at);
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++)
        count_block(work, LLVMGetSuccessor(last, i));
    g_hash_table_insert(work->seen, block, GINT_TO_POINTER(DONE));
}

static void count_function(counter *work, LLVMValueRef function) {
    if (g_hash_table_add(work->seen, function))
        count_block(work, LLVMGetEntryBasicBlock(function));
}

static GArray *extract(const km_code *code, GError **error) {
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module = km_compile_module(context, code->source, code->options, passes, error);
    LLVMValueRef kernel = module ? LLVMGetNamedFunction(module, code->entry) : NULL;
    GArray *values = NULL;
    if (kernel && !LLVMIsDeclaration(kernel)) {
        values = g_array_set_size(g_array_new(false, true, sizeof(double)),
                                  FIRST_OPCODE + G_N_ELEMENTS(opcodes));
        g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
        count_function(&(counter){&g_array_index(values, double, 0), seen}, kernel);
    } else if (module) {
        km_fail(error, "there is no function %s", code->entry);
    }
    LLVMContextDispose(context);
    return values;
}

static char *labels(void) {
    return g_strchug(g_ascii_strdown(KINDS(LABEL) OPCODES(LABEL), -1));
}

KM_ANALYSIS_TABLE const km_features_table km_features_ir_counts = {labels, extract};
