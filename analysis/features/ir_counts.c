/* Static counts in a kernel's optimized IR, with the functions that it calls. */
#include "analysis/ir/queries.h"
#include "analysis/ir/space.h"
#include "analysis/ir/subject.h"
#include "analysis/ir/symbol.h"
#include "analysis/load.h"
#include "formats/c/tokens.h"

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
static const LLVMOpcode opcodes[] = {OPCODES(OPCODE)};

typedef struct {
    double *counts;
    GHashTable *seen; /* functions, and blocks with their state in the search for loops */
} counter;

static void count_function(counter *work, LLVMValueRef function);

static void count_access(counter *work, int first, LLVMValueRef access, unsigned operand) {
    LLVMValueRef pointer = LLVMGetOperand(access, operand);
    if (km_ir_is_pointer(pointer))
        work->counts[first + (int)km_space_of(access, pointer)]++;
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
        count_access(work, name[1] == 'l' ? PRIVATE_LOADS : PRIVATE_STORES, call, arguments - 1);
    else if (g_str_has_prefix(name, "llvm.fmuladd") || km_word_in(name, "mad fma mad24"))
        work->counts[MULTIPLY_ADDS]++;
    else if (!g_str_has_prefix(name, "llvm.") && !g_str_has_prefix(name, "convert_") &&
             !g_str_has_prefix(name, "__") && !strstr(name, "async") &&
             !km_word_in(name, "printf prefetch wait_group_events"))
        work->counts[MATH_CALLS]++;
}

/* False for a hint to the optimizer, which is no operation. */
static bool count_call(counter *work, LLVMValueRef call) {
    LLVMValueRef callee = km_direct_callee(call);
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
        count_access(work, PRIVATE_LOADS, instruction, 0);
    if (opcode == LLVMStore)
        count_access(work, PRIVATE_STORES, instruction, 1);
    LLVMTypeRef type =
        LLVMTypeOf(opcode == LLVMStore ? LLVMGetOperand(instruction, 0) : instruction);
    work->counts[VECTOR_OPERATIONS] += LLVMGetTypeKind(type) == LLVMVectorTypeKind;
    work->counts[DOUBLE_OPERATIONS] += LLVMGetTypeKind(km_ir_lane_type(type)) == LLVMDoubleTypeKind;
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

static bool extract(km_subject *subject, km_form *form, GError **error) {
    g_autoptr(GPtrArray) entries = km_subject_entries(subject, KM_IR_OPTIMIZED, error);
    if (!entries)
        return false;
    g_string_ascii_down(g_string_assign(form->labels, &KINDS(LABEL) OPCODES(LABEL)[1]));
    g_array_set_size(form->values, FIRST_OPCODE + G_N_ELEMENTS(opcodes));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    counter work = {&g_array_index(form->values, double, 0), seen};
    for (guint i = 0; i < entries->len; i++)
        count_function(&work, entries->pdata[i]);
    return true;
}

KM_ANALYSIS_TABLE const km_extractor km_extract_ir_counts = {.extract = extract};
