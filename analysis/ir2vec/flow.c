/* IR2Vec's flow-aware encoding: an operand counts as the definitions that reach it, and a call as
 * the function that it calls. A write changes the values of other instructions, so the result
 * depends on the order of evaluation, which is the authors': blocks in reverse post-order, and what
 * an instruction needs before the instruction. Circles are found by Tarjan's method. */
#include "analysis/ir/operands.h"
#include "analysis/ir/queries.h"
#include "analysis/ir2vec/cycle.h"
#include "analysis/ir2vec/reaching.h"
#include "analysis/load.h"

typedef struct {
    GHashTable *sums; /* function -> km_mixture, or NULL while it is being encoded */
    GError *failure;
} encoder;

#define ADDED UINT32_MAX

typedef struct {
    km_mixture value;
    uint32_t first, next, end; /* its part of `needs` */
    uint32_t visit, lowest;    /* Tarjan's numbers, from 1 */
    uint32_t place;            /* within its circle */
    bool known, overwritten;
} node;

typedef struct {
    encoder *module;
    km_reaching *reaching;
    node *nodes;
    GArray *needs;   /* uint32_t: a definition, or ADDED once it is in its user's value */
    GArray *path;    /* uint32_t: the nodes that are being visited */
    GArray *waiting; /* uint32_t: visited nodes whose circle is not yet complete */
    uint32_t visits;
} evaluation;

static const km_mixture *function_sum(encoder *module, LLVMValueRef function);

static uint32_t *item(GArray *numbers, size_t index) {
    return &g_array_index(numbers, uint32_t, index);
}

static void begin_visit(evaluation *state, uint32_t number) {
    node *own = &state->nodes[number];
    LLVMValueRef instruction = km_reaching_instruction(state->reaching, number);
    own->visit = own->lowest = ++state->visits;
    own->first = own->next = state->needs->len;
    km_mixture_add_head(&own->value, instruction);
    for (unsigned i = 0; i < km_ir_operand_count(instruction); i++) {
        LLVMValueRef operand = km_ir_operand(instruction, i);
        /* Any function among a call's operands stands for the one that is called. */
        LLVMValueRef callee = LLVMIsAFunction(operand) ? km_direct_callee(instruction) : NULL;
        const km_mixture *body = callee ? function_sum(state->module, callee) : NULL;
        if (body)
            km_mixture_add(&own->value, KM_OPERAND_WEIGHT, body);
        else if (LLVMIsAInstruction(operand))
            km_reaching_find(state->reaching, number, km_reaching_number(state->reaching, operand),
                             state->needs);
        else
            own->value.of[km_operand_entity(operand)] += KM_OPERAND_WEIGHT;
    }
    own->end = state->needs->len;
    g_array_append_val(state->path, number);
}

/* The pointer takes the write's value, and so do those it is derived from. From the first offset
 * among them on, the write covers only a part, so they take the mean of old and new. */
static void apply_write(const evaluation *state, uint32_t number) {
    LLVMValueRef pointer = km_written_through(km_reaching_instruction(state->reaching, number));
    bool partial = false;
    for (int step = 0; pointer && step <= KM_LONGEST_CHAIN; step++) {
        node *target = &state->nodes[km_reaching_number(state->reaching, pointer)];
        partial |= step && LLVMIsAGetElementPtrInst(pointer);
        target->overwritten = true;
        for (size_t i = 0; target->known && i < KM_ENTITY_LIMIT; i++) {
            double written = state->nodes[number].value.of[i];
            target->value.of[i] = partial ? (target->value.of[i] + written) / 2 : written;
        }
        pointer = km_derived_from(pointer);
    }
}

static void solve_circle(const evaluation *state, const uint32_t *members, size_t count) {
    g_autofree km_mixture **mixtures = g_new(km_mixture *, count);
    g_autoptr(GArray) arcs = g_array_new(false, false, sizeof(km_arc));
    for (uint32_t i = 0; i < count; i++)
        state->nodes[members[i]].place = i;
    for (uint32_t i = 0; i < count; i++) {
        node *member = &state->nodes[members[i]];
        mixtures[i] = &member->value;
        for (uint32_t n = member->first; n < member->end; n++)
            if (*item(state->needs, n) != ADDED)
                g_array_append_vals(arcs, &(km_arc){i, state->nodes[*item(state->needs, n)].place},
                                    1);
    }
    if (arcs->len && !state->module->failure)
        km_cycle_solve(mixtures, count, (const void *)arcs->data, arcs->len,
                       &state->module->failure);
}

static void end_visit(const evaluation *state, uint32_t number) {
    const node *own = &state->nodes[number];
    g_array_set_size(state->path, state->path->len - 1);
    g_array_append_val(state->waiting, number);
    if (own->lowest < own->visit)
        return;
    guint first = state->waiting->len - 1;
    while (first && state->nodes[*item(state->waiting, first - 1)].visit > own->visit)
        first--;
    const uint32_t *members = item(state->waiting, first);
    size_t count = state->waiting->len - first;
    solve_circle(state, members, count);
    for (size_t i = 0; i < count; i++)
        state->nodes[members[i]].known = true;
    for (size_t i = count; i--;)
        apply_write(state, members[i]);
    g_array_set_size(state->waiting, first);
}

static void evaluate(evaluation *state, uint32_t start) {
    if (!state->nodes[start].visit)
        begin_visit(state, start);
    while (state->path->len) {
        uint32_t number = *item(state->path, state->path->len - 1);
        node *own = &state->nodes[number];
        if (own->next == own->end) {
            end_visit(state, number);
            continue;
        }
        uint32_t *need = item(state->needs, own->next);
        const node *needed = &state->nodes[*need];
        if (!needed->visit) {
            begin_visit(state, *need);
            continue;
        }
        own->next++;
        if (needed->known) {
            km_mixture_add(&own->value, KM_OPERAND_WEIGHT, &needed->value);
            *need = ADDED;
        } else {
            own->lowest = MIN(own->lowest, needed->lowest);
        }
    }
}

/* What a later block overwrites has been counted by then, and stays. */
static void add_block(evaluation *state, LLVMBasicBlockRef block, km_mixture *sum) {
    uint32_t first = km_reaching_number(state->reaching, LLVMGetFirstInstruction(block));
    uint32_t last = km_reaching_number(state->reaching, LLVMGetLastInstruction(block));
    for (uint32_t i = first; i <= last; i++)
        evaluate(state, i);
    for (uint32_t i = first; i <= last; i++)
        if (!state->nodes[i].overwritten)
            km_mixture_add(sum, 1, &state->nodes[i].value);
}

/* NULL for a function with no body, and for a recursive call. */
static const km_mixture *function_sum(encoder *module, LLVMValueRef function) {
    if (LLVMIsDeclaration(function) || g_hash_table_contains(module->sums, function))
        return g_hash_table_lookup(module->sums, function);
    g_hash_table_insert(module->sums, function, NULL);
    g_autoptr(km_reaching) reaching = km_reaching_new(function);
    g_autofree node *nodes = g_new0(node, km_reaching_count(reaching));
    g_autoptr(GArray) needs = g_array_new(false, false, sizeof(uint32_t)),
                      path = g_array_new(false, false, sizeof(uint32_t)),
                      waiting = g_array_new(false, false, sizeof(uint32_t));
    evaluation state = {module, reaching, nodes, needs, path, waiting, 0};
    km_mixture *sum = g_new0(km_mixture, 1);
    g_autoptr(GPtrArray) blocks = km_blocks_in_order(function, KM_FIRST_SUCCESSOR_LAST);
    for (guint i = 0; i < blocks->len; i++)
        add_block(&state, blocks->pdata[i], sum);
    g_hash_table_insert(module->sums, function, sum);
    return sum;
}

static bool extract(km_subject *subject, km_form *form, GError **error) {
    LLVMModuleRef module = km_subject_module(subject, KM_IR_OPTIMIZED, error);
    if (!module)
        return false;
    g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    encoder state = {.sums = sums};
    km_mixture sum = {0};
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
        if (!LLVMIsDeclaration(f))
            km_mixture_add(&sum, 1, function_sum(&state, f));
    if (state.failure)
        g_propagate_error(error, state.failure);
    return !state.failure && km_ir2vec_write(module, &sum, form, error);
}

KM_ANALYSIS_TABLE const km_extractor km_extract_ir2vec = {.extract = extract};
