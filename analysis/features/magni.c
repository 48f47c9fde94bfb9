/* The 17 candidate features of Magni, Dubach and O'Boyle (PACT 2014), from their names and one-line
 * descriptions in Cummins and others (PACT 2017), on the optimized IR of a kernel. */
#include "analysis/ir/queries.h"
#include "analysis/ir/subject.h"
#include "analysis/ir/symbol.h"
#include "analysis/load.h"
#include "formats/c/tokens.h"

#include <string.h>

/* clang-format off */
#define FEATURES(X) \
    X(BLOCKS) X(BRANCHES) X(DIVERGENT_INSTRUCTIONS) X(REGION_INSTRUCTIONS) X(REGION_SHARE) \
    X(DIVERGENT_REGIONS) X(INSTRUCTIONS) X(REAL_INSTRUCTIONS) X(INSTRUCTION_PARALLELISM) \
    X(INTEGERS_PER_REAL) X(INTEGER_INSTRUCTIONS) X(MATH_CALLS) X(MEMORY_PARALLELISM) X(LOADS) \
    X(STORES) X(UNIFORM_LOADS) X(BARRIERS)
/* clang-format on */
#define VALUE(name) name,
#define LABEL(name) " " #name
enum { FEATURES(VALUE) FEATURE_COUNT };

static char *builtin_called(LLVMValueRef instruction) {
    LLVMValueRef callee = km_direct_callee(instruction);
    return callee && LLVMIsDeclaration(callee) ? km_plain_name(callee, NULL) : g_strdup("");
}

/* Coarsening merges work-items along the first dimension. */
static bool is_work_item_id(LLVMValueRef instruction) {
    g_autofree char *name = builtin_called(instruction);
    if (!km_word_in(name, "get_global_id get_local_id") || !LLVMGetNumArgOperands(instruction))
        return false;
    LLVMValueRef dimension = LLVMIsAConstantInt(LLVMGetOperand(instruction, 0));
    return !dimension || LLVMIsNull(dimension);
}

/* The instructions that depend on such an id. */
static GHashTable *find_divergent(LLVMValueRef function) {
    GHashTable *divergent = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
        for (LLVMValueRef at = LLVMGetFirstInstruction(b); at; at = LLVMGetNextInstruction(at))
            if (is_work_item_id(at))
                g_ptr_array_add(pending, at);
    while (pending->len) {
        LLVMValueRef value = g_ptr_array_steal_index(pending, pending->len - 1);
        if (g_hash_table_add(divergent, value))
            for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))
                g_ptr_array_add(pending, LLVMGetUser(use));
    }
    return divergent;
}

/* Collects the blocks that can follow a branch before `barred` does; true if the function can end
 * without passing it. */
static bool reach(LLVMValueRef branch, LLVMBasicBlockRef barred, GPtrArray *blocks) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    bool ends = false;
    g_ptr_array_set_size(blocks, 0);
    for (guint done = 0; branch; done++) {
        ends |= !LLVMGetNumSuccessors(branch);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++) {
            LLVMBasicBlockRef next = LLVMGetSuccessor(branch, i);
            if (next != barred && g_hash_table_add(seen, next))
                g_ptr_array_add(blocks, next);
        }
        branch = done < blocks->len ? LLVMGetBasicBlockTerminator(blocks->pdata[done]) : NULL;
    }
    return ends;
}

/* A branch's region ends at the nearest block through which all its paths go. */
static void add_region(LLVMValueRef branch, GHashTable *inside) {
    g_autoptr(GPtrArray) following = g_ptr_array_new();
    g_autoptr(GPtrArray) region = g_ptr_array_new();
    reach(branch, NULL, following);
    guint join = 0;
    while (join < following->len && reach(branch, following->pdata[join], region))
        join++;
    const GPtrArray *blocks = join < following->len ? region : following;
    for (guint i = 0; i < blocks->len; i++)
        g_hash_table_add(inside, blocks->pdata[i]);
}

static void count_instruction(LLVMValueRef instruction, bool divergent, double *counts) {
    g_autofree char *builtin = builtin_called(instruction);
    LLVMTypeKind kind = LLVMGetTypeKind(km_ir_lane_type(LLVMTypeOf(instruction)));
    bool real = kind == LLVMHalfTypeKind || kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind;
    bool fused = g_str_has_prefix(builtin, "llvm.fmuladd");
    bool arithmetic = LLVMIsABinaryOperator(instruction) || fused;
    bool loads = LLVMIsALoadInst(instruction) || g_str_has_prefix(builtin, "vload");
    counts[INSTRUCTIONS]++;
    counts[DIVERGENT_INSTRUCTIONS] += divergent;
    counts[REAL_INSTRUCTIONS] += arithmetic && real;
    counts[INTEGER_INSTRUCTIONS] += arithmetic && !real;
    counts[MATH_CALLS] += *builtin && real && !fused && !loads;
    counts[LOADS] += loads;
    counts[UNIFORM_LOADS] += loads && !divergent;
    counts[STORES] += LLVMIsAStoreInst(instruction) || g_str_has_prefix(builtin, "vstore");
    counts[BARRIERS] += strstr(builtin, "barrier") != NULL;
}

/* The longest chains of dependent instructions, and of dependent loads, that end at one. */
typedef struct {
    double instructions, loads;
} chains;

/* A block's parallelism is its count over its longest chain. */
static void count_block(LLVMBasicBlockRef block, GHashTable *divergent, double *counts) {
    g_autoptr(GHashTable) ending = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    chains before = {counts[INSTRUCTIONS], counts[LOADS]}, longest = {1, 1};
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
        chains own = {0};
        for (int i = 0; i < LLVMGetNumOperands(at); i++) {
            const chains *fed = g_hash_table_lookup(ending, LLVMGetOperand(at, (unsigned)i));
            own.instructions = fed ? MAX(own.instructions, fed->instructions) : own.instructions;
            own.loads = fed ? MAX(own.loads, fed->loads) : own.loads;
        }
        double loads = counts[LOADS];
        count_instruction(at, g_hash_table_contains(divergent, at), counts);
        own = (chains){own.instructions + 1, own.loads + counts[LOADS] - loads};
        g_hash_table_insert(ending, at, g_memdup2(&own, sizeof own));
        longest =
            (chains){MAX(longest.instructions, own.instructions), MAX(longest.loads, own.loads)};
    }
    counts[BLOCKS]++;
    counts[INSTRUCTION_PARALLELISM] +=
        (counts[INSTRUCTIONS] - before.instructions) / longest.instructions;
    counts[MEMORY_PARALLELISM] += (counts[LOADS] - before.loads) / longest.loads;
}

static void count_function(LLVMValueRef function, double *counts) {
    g_autoptr(GHashTable) divergent = find_divergent(function);
    g_autoptr(GHashTable) inside = g_hash_table_new(NULL, NULL);
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b)) {
        LLVMValueRef last = LLVMGetBasicBlockTerminator(b);
        bool branches = LLVMGetNumSuccessors(last) > 1;
        counts[BRANCHES] += branches;
        if (branches && g_hash_table_contains(divergent, last)) {
            counts[DIVERGENT_REGIONS]++;
            add_region(last, inside);
        }
    }
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b)) {
        double before = counts[INSTRUCTIONS];
        count_block(b, divergent, counts);
        if (g_hash_table_contains(inside, b))
            counts[REGION_INSTRUCTIONS] += counts[INSTRUCTIONS] - before;
    }
}

static bool extract(km_subject *subject, km_form *form, GError **error) {
    g_autoptr(GPtrArray) entries = km_subject_entries(subject, KM_IR_OPTIMIZED, error);
    if (!entries)
        return false;
    double *counts = (void *)g_array_set_size(form->values, FEATURE_COUNT)->data;
    for (guint i = 0; i < entries->len; i++)
        count_function(entries->pdata[i], counts);
    counts[REGION_SHARE] = counts[REGION_INSTRUCTIONS] / counts[INSTRUCTIONS];
    counts[INTEGERS_PER_REAL] = counts[INTEGER_INSTRUCTIONS] / MAX(counts[REAL_INSTRUCTIONS], 1);
    counts[INSTRUCTION_PARALLELISM] /= counts[BLOCKS];
    counts[MEMORY_PARALLELISM] /= counts[BLOCKS];
    g_string_ascii_down(g_string_append(form->labels, &FEATURES(LABEL)[1]));
    return true;
}

KM_ANALYSIS_TABLE const km_extractor km_extract_magni = {.extract = extract};
