/* Counts over a whole module: AutoPhase's 56 features (Haj-Ali et al., MLSys 2020) in CompilerGym's
 * order, and the number of instructions of each opcode. */
#include "analysis/ir/operands.h"
#include "analysis/ir/queries.h"
#include "analysis/ir/subject.h"
#include "analysis/load.h"

/* clang-format off */
#define FEATURES(X) \
    X(MANY_PHI_ARGUMENTS) X(FEW_PHI_ARGUMENTS) X(IN_1) X(IN_1_OUT_1) X(IN_1_OUT_2) X(OUT_1) X(IN_2) \
    X(IN_2_OUT_1) X(IN_2_OUT_2) X(OUT_2) X(IN_MANY) X(FEW_PHIS) X(MANY_PHIS) X(NO_PHIS) \
    X(STARTS_WITH_PHI) X(BRANCHES) X(INTEGER_CALLS) X(CRITICAL_EDGES) X(EDGES) X(CONSTANTS_32) \
    X(CONSTANTS_64) X(ZEROS) X(ONES) X(JUMPS) X(BINARY_WITH_CONSTANT) X(ASHR) X(ADD) X(ALLOCA) \
    X(AND) X(MIDDLE_BLOCKS) X(SMALL_BLOCKS) X(BITCAST) X(BR) X(CALL) X(GETELEMENTPTR) X(ICMP) \
    X(LSHR) X(LOAD) X(MUL) X(OR) X(PHI) X(RET) X(SEXT) X(SELECT) X(SHL) X(STORE) X(SUB) X(TRUNC) \
    X(XOR) X(ZEXT) X(BLOCKS) X(INSTRUCTIONS) X(MEMORY_INSTRUCTIONS) X(FUNCTIONS) X(PHI_ARGUMENTS) \
    X(UNARY_INSTRUCTIONS)
/* In the order of LLVM's list of instructions. */
#define OPCODES(X) \
    X(Ret) X(Br) X(Switch) X(IndirectBr) X(Invoke) X(Resume) X(Unreachable) X(CleanupRet) \
    X(CatchRet) X(CatchSwitch) X(CallBr) X(FNeg) X(Add) X(FAdd) X(Sub) X(FSub) X(Mul) X(FMul) \
    X(UDiv) X(SDiv) X(FDiv) X(URem) X(SRem) X(FRem) X(Shl) X(LShr) X(AShr) X(And) X(Or) X(Xor) \
    X(Alloca) X(Load) X(Store) X(GetElementPtr) X(Fence) X(AtomicCmpXchg) X(AtomicRMW) X(Trunc) \
    X(ZExt) X(SExt) X(FPToUI) X(FPToSI) X(UIToFP) X(SIToFP) X(FPTrunc) X(FPExt) X(PtrToInt) \
    X(IntToPtr) X(BitCast) X(AddrSpaceCast) X(CleanupPad) X(CatchPad) X(ICmp) X(FCmp) X(PHI) \
    X(Call) X(Select) X(UserOp1) X(UserOp2) X(VAArg) X(ExtractElement) X(InsertElement) \
    X(ShuffleVector) X(ExtractValue) X(InsertValue) X(LandingPad) X(Freeze)
/* clang-format on */
#define VALUE(name) name,
#define OPCODE(name) LLVM##name,
#define LABEL(name) " " #name

enum { FEATURES(VALUE) FEATURE_COUNT };
enum { OPCODE_LIMIT = 128 };
static const LLVMOpcode opcodes[] = {OPCODES(OPCODE)};

static const struct {
    int feature;
    LLVMOpcode opcode;
} summed[] = {{BRANCHES, LLVMBr},
              {ASHR, LLVMAShr},
              {ADD, LLVMAdd},
              {ALLOCA, LLVMAlloca},
              {AND, LLVMAnd},
              {BITCAST, LLVMBitCast},
              {BR, LLVMBr},
              {CALL, LLVMCall},
              {GETELEMENTPTR, LLVMGetElementPtr},
              {ICMP, LLVMICmp},
              {LSHR, LLVMLShr},
              {LOAD, LLVMLoad},
              {MUL, LLVMMul},
              {OR, LLVMOr},
              {PHI, LLVMPHI},
              {RET, LLVMRet},
              {SEXT, LLVMSExt},
              {SELECT, LLVMSelect},
              {SHL, LLVMShl},
              {STORE, LLVMStore},
              {SUB, LLVMSub},
              {TRUNC, LLVMTrunc},
              {XOR, LLVMXor},
              {ZEXT, LLVMZExt},
              {MEMORY_INSTRUCTIONS, LLVMGetElementPtr},
              {MEMORY_INSTRUCTIONS, LLVMLoad},
              {MEMORY_INSTRUCTIONS, LLVMStore},
              {MEMORY_INSTRUCTIONS, LLVMCall},
              {MEMORY_INSTRUCTIONS, LLVMInvoke},
              {MEMORY_INSTRUCTIONS, LLVMAlloca}};

typedef struct {
    double of[FEATURE_COUNT], opcodes[OPCODE_LIMIT];
} counts;

static void count_constant(double *of, LLVMValueRef constant) {
    LLVMTypeRef type = LLVMTypeOf(constant);
    if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind)
        return;
    unsigned width = LLVMGetIntTypeWidth(type);
    of[CONSTANTS_32] += width == 32;
    of[CONSTANTS_64] += width == 64;
    of[ZEROS] += LLVMIsNull(constant);
    of[ONES] += constant == LLVMConstInt(type, 1, false);
}

static bool calls_for_integer(LLVMValueRef call) {
    return km_direct_callee(call) && LLVMGetTypeKind(LLVMTypeOf(call)) == LLVMIntegerTypeKind;
}

static void count_instruction(counts *sum, LLVMValueRef at) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(at);
    double *of = sum->of;
    sum->opcodes[opcode % OPCODE_LIMIT]++;
    unsigned operands = km_ir_operand_count(at);
    for (unsigned i = 0; i < operands; i++)
        if (LLVMIsAConstantInt(km_ir_operand(at, i)))
            count_constant(of, km_ir_operand(at, i));
    of[JUMPS] += opcode == LLVMBr && operands == 1;
    of[INTEGER_CALLS] += opcode == LLVMCall && calls_for_integer(at);
    of[UNARY_INSTRUCTIONS] += LLVMIsAUnaryInstruction(at) != NULL;
    of[BINARY_WITH_CONSTANT] +=
        LLVMIsABinaryOperator(at) &&
        (LLVMIsAConstant(LLVMGetOperand(at, 0)) || LLVMIsAConstant(LLVMGetOperand(at, 1)));
}

/* A switch may enter a block twice, and counts twice. Counting stops past what is told apart. */
static unsigned edges_into(LLVMBasicBlockRef block) {
    unsigned count = 0;
    for (LLVMUseRef use = LLVMGetFirstUse(LLVMBasicBlockAsValue(block)); use && count < 3;
         use = LLVMGetNextUse(use))
        count += LLVMIsAInstruction(LLVMGetUser(use)) != NULL;
    return count;
}

static void count_edges(double *of, LLVMBasicBlockRef block) {
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
    unsigned in = edges_into(block), out = LLVMGetNumSuccessors(last);
    of[EDGES] += out;
    for (unsigned i = 0; out > 1 && i < out; i++)
        of[CRITICAL_EDGES] += edges_into(LLVMGetSuccessor(last, i)) > 1;
    of[IN_1] += in == 1;
    of[IN_2] += in == 2;
    of[IN_MANY] += in > 2;
    of[OUT_1] += out == 1;
    of[OUT_2] += out == 2;
    of[IN_1_OUT_1] += in == 1 && out == 1;
    of[IN_1_OUT_2] += in == 1 && out == 2;
    of[IN_2_OUT_1] += in == 2 && out == 1;
    of[IN_2_OUT_2] += in == 2 && out == 2;
}

static void count_block(counts *sum, LLVMBasicBlockRef block) {
    unsigned length = 0, phis = 0, arguments = 0;
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
        count_instruction(sum, at);
        length++;
        if (LLVMIsAPHINode(at)) {
            phis++;
            arguments += LLVMCountIncoming(at);
        }
    }
    double *of = sum->of;
    count_edges(of, block);
    of[BLOCKS]++;
    of[INSTRUCTIONS] += length;
    of[SMALL_BLOCKS] += length < 15;
    of[MIDDLE_BLOCKS] += length >= 15 && length <= 500;
    of[phis > 3 ? MANY_PHIS : phis ? FEW_PHIS : NO_PHIS]++;
    of[STARTS_WITH_PHI] += phis > 0;
    of[PHI_ARGUMENTS] += arguments;
    of[MANY_PHI_ARGUMENTS] += arguments > 5;
    of[FEW_PHI_ARGUMENTS] += arguments >= 1 && arguments <= 5;
}

static bool count_module(km_subject *subject, counts *sum, GError **error) {
    LLVMModuleRef module = km_subject_module(subject, KM_IR_PLAIN, error);
    if (!module)
        return false;
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f)) {
        sum->of[FUNCTIONS]++;
        for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(f); b; b = LLVMGetNextBasicBlock(b))
            count_block(sum, b);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(summed); i++)
        sum->of[summed[i].feature] += sum->opcodes[summed[i].opcode];
    return true;
}

static bool extract_autophase(km_subject *subject, km_form *form, GError **error) {
    counts sum = {0};
    if (!count_module(subject, &sum, error))
        return false;
    g_string_ascii_down(g_string_assign(form->labels, &FEATURES(LABEL)[1]));
    g_array_append_vals(form->values, sum.of, FEATURE_COUNT);
    return true;
}

static bool extract_opcodes(km_subject *subject, km_form *form, GError **error) {
    counts sum = {0};
    if (!count_module(subject, &sum, error))
        return false;
    g_string_ascii_down(
        g_string_assign(form->labels, "instructions blocks functions" OPCODES(LABEL)));
    double totals[] = {sum.of[INSTRUCTIONS], sum.of[BLOCKS], sum.of[FUNCTIONS]};
    g_array_append_vals(form->values, totals, G_N_ELEMENTS(totals));
    for (size_t i = 0; i < G_N_ELEMENTS(opcodes); i++)
        g_array_append_val(form->values, sum.opcodes[opcodes[i]]);
    return true;
}

KM_ANALYSIS_TABLE const km_extractor km_extract_autophase = {.extract = extract_autophase};
KM_ANALYSIS_TABLE const km_extractor km_extract_inst_count = {.extract = extract_opcodes};
