/* After Wegman and Zadeck, "Constant Propagation with Conditional Branches" (1991). */
#include "analysis/dataflow/fold.h"
#include "analysis/dataflow/propagation.h"
#include "analysis/dataflow/registers.h"

static const km_known nothing = {0}, varying = {UINT64_MAX, UINT64_MAX, false};

typedef struct {
    km_propagation *facts;
    const km_flat_function *function;
    km_neighbours *predecessors;
} search;

static km_known constant(uint64_t bits) {
    return (km_known){bits, ~bits, false};
}

static km_known join(km_known a, km_known b) {
    km_known both = {a.ones | b.ones, a.zeros | b.zeros, false};
    return both.ones & both.zeros ? varying : both;
}

static bool is_nothing(km_known known) {
    return !(known.ones | known.zeros);
}

bool km_may_branch(const km_propagation *facts, uint32_t from, uint32_t to) {
    km_known target = facts->known[facts->memory->function->blocks[from].end - 1];
    return km_has_one_value(target) ? target.ones == to : !is_nothing(target);
}

uint32_t km_forwarded_to(const km_propagation *facts, uint32_t load) {
    uint32_t store = facts->stores->found[load];
    return store == KM_NO_INDEX ? store : facts->memory->function->values[store].operands[0].value;
}

static km_known operand(const search *work, const km_flat_value *user, uint32_t index) {
    return work->facts->known[user->operands[index].value];
}

static km_known of_load(const search *work, uint32_t load) {
    const km_propagation *facts = work->facts;
    const km_flat_value *values = work->function->values;
    if (km_forwarded_to(facts, load) != KM_NO_INDEX)
        return facts->known[km_forwarded_to(facts, load)];
    if (!facts->memory->is_whole[load] || facts->chains->is_crowded[load])
        return varying;
    km_known known = nothing;
    for (uint32_t i = facts->chains->links->first[load]; i < facts->chains->links->first[load + 1];
         i++) {
        uint32_t writer = km_linked_source(facts->chains, i).instruction;
        if (writer != KM_NO_INDEX && !facts->known[writer].runs)
            continue;
        if (writer == KM_NO_INDEX || !facts->memory->is_whole[writer] ||
            values[values[writer].operands[0].value].type != values[load].type)
            return varying;
        known = join(known, operand(work, &values[writer], 0));
    }
    return known;
}

static km_known of_phi(const search *work, const km_flat_value *phi) {
    km_known known = nothing;
    for (uint32_t i = 0; i < phi->operand_count; i++)
        if (km_may_branch(work->facts, phi->operands[i].block, phi->block))
            known = join(known, operand(work, phi, i));
    return known;
}

static km_known of_select(const search *work, const km_flat_value *select) {
    km_known test = operand(work, select, 0);
    if (km_has_one_value(test))
        return operand(work, select, test.ones ? 1 : 2);
    return is_nothing(test) ? nothing : join(operand(work, select, 1), operand(work, select, 2));
}

/* A switch's default stands with its condition. */
static km_known of_branch(const search *work, const km_flat_value *branch) {
    const km_neighbours *successors = work->function->successors;
    const uint32_t *targets = successors->nodes + successors->first[branch->block];
    km_known test = branch->operand_count ? operand(work, branch, 0) : constant(1);
    if (!km_has_one_value(test))
        return test;
    if (branch->opcode == LLVMBr)
        return constant(targets[!test.ones]);
    for (uint32_t i = 1; i < branch->operand_count; i++)
        if (operand(work, branch, i).ones == test.ones)
            return constant(branch->operands[i].block);
    return constant(branch->operands[0].block);
}

static km_known of_expression(const search *work, const km_flat_value *value) {
    km_known a = operand(work, value, 0), b = operand(work, value, value->operand_count - 1);
    if (is_nothing(a) || is_nothing(b))
        return nothing;
    km_number_type from = work->function->values[value->operands[0].value].number;
    uint64_t bits = 0;
    return km_has_one_value(a) && km_has_one_value(b) && km_fold(value, from, a.ones, b.ones, &bits)
               ? constant(bits)
               : varying;
}

static km_known evaluate(const search *work, uint32_t index) {
    const km_flat_value *value = &work->function->values[index];
    switch (value->opcode) {
    case LLVMLoad:
        return of_load(work, index);
    case LLVMPHI:
        return of_phi(work, value);
    case LLVMSelect:
        return of_select(work, value);
    case LLVMBr:
    case LLVMSwitch:
        return of_branch(work, value);
    default:
        return value->is_expression ? of_expression(work, value) : varying;
    }
}

static bool is_reached(const search *work, uint32_t index) {
    uint32_t block = work->function->values[index].block;
    if (index > work->function->blocks[block].first)
        return work->facts->known[index - 1].runs;
    for (uint32_t i = work->predecessors->first[block]; i < work->predecessors->first[block + 1];
         i++)
        if (km_may_branch(work->facts, work->predecessors->nodes[i], block))
            return true;
    return !block;
}

static bool update(uint32_t index, void *data) {
    const search *work = data;
    km_known *known = &work->facts->known[index], before = *known;
    if (index >= work->function->instruction_count || (before.ones & before.zeros) ||
        !(before.runs || is_reached(work, index)))
        return false;
    *known = join(before, evaluate(work, index));
    known->runs = true;
    return !before.runs || before.ones != known->ones || before.zeros != known->zeros;
}

GArray *km_value_arcs(const km_propagation *facts) {
    GArray *arcs = km_use_arcs(facts->memory->function);
    for (uint32_t i = 0; i < facts->memory->function->instruction_count; i++)
        if (km_forwarded_to(facts, i) != KM_NO_INDEX)
            km_add_arc(arcs, km_forwarded_to(facts, i), i);
    return arcs;
}

static void add_memory_arcs(const km_propagation *facts, uint32_t load, GArray *arcs) {
    const km_neighbours *links = facts->chains->links;
    for (uint32_t i = links->first[load]; i < links->first[load + 1]; i++) {
        uint32_t store = km_linked_source(facts->chains, i).instruction;
        if (store == KM_NO_INDEX)
            continue;
        km_add_arc(arcs, store, load);
        km_add_arc(arcs, facts->memory->function->values[store].operands[0].value, load);
    }
}

/* A block's first instruction learns that it runs from the terminators before it, and each other
 * one from its neighbour; a phi must hear of every terminator. */
static void add_control_arcs(const search *work, uint32_t index, GArray *arcs) {
    const km_flat_value *value = &work->function->values[index];
    const km_neighbours *before = work->predecessors;
    bool is_first = index == work->function->blocks[value->block].first;
    if (!is_first)
        km_add_arc(arcs, index - 1, index);
    for (uint32_t i = before->first[value->block];
         (is_first || value->opcode == LLVMPHI) && i < before->first[value->block + 1]; i++)
        km_add_arc(arcs, work->function->blocks[before->nodes[i]].end - 1, index);
}

void km_find_constants(km_propagation *facts) {
    const km_flat_function *function = facts->memory->function;
    g_autofree km_neighbours *predecessors =
        km_neighbours_new(km_digraph_of(function->block_count, function->branches), KM_BACKWARD);
    search work = {facts, function, predecessors};
    g_autoptr(GArray) arcs = km_value_arcs(facts);
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        facts->known[i] = nothing;
        add_control_arcs(&work, i, arcs);
        if (facts->memory->is_whole[i] && !facts->chains->is_crowded[i])
            add_memory_arcs(facts, i, arcs);
    }
    for (uint32_t i = function->instruction_count; i < function->value_count; i++)
        facts->known[i] =
            function->values[i].is_literal ? constant(function->values[i].bits) : varying;
    km_dataflow_iterate(km_digraph_of(function->value_count, arcs), update, &work);
}
