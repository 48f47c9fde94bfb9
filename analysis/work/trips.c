/* Trip counts and chances. A loop's test is written out for its first two turns, and how the test's
 * margin moves between them says when it will fail. */
#include "analysis/work/values.h"

enum { MOST_PARTS = 6 };

static uint32_t make(km_values *values, km_node_kind kind, uint32_t a, uint32_t b, uint32_t c) {
    return km_nodes_make(values->nodes, (km_work_node){0, a, b, c, kind, 0});
}

/* Whether a condition is two others, joined by "and" or else by "or". */
static bool take_apart(LLVMValueRef condition, LLVMValueRef parts[2], bool *is_and) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(condition);
    if (opcode != LLVMAnd && opcode != LLVMOr && opcode != LLVMSelect)
        return false;
    *is_and =
        opcode == LLVMAnd || (opcode == LLVMSelect && LLVMIsNull(LLVMGetOperand(condition, 2)));
    parts[0] = LLVMGetOperand(condition, 0);
    parts[1] = LLVMGetOperand(condition, opcode == LLVMSelect && !*is_and ? 2 : 1);
    return opcode != LLVMSelect || *is_and ||
           (LLVMIsAConstantInt(LLVMGetOperand(condition, 1)) &&
            !LLVMIsNull(LLVMGetOperand(condition, 1)));
}

/* Whether a node moves by a ratio from turn to turn. */
static bool is_geometric(const km_values *values, uint32_t at_first, uint32_t at_second) {
    km_work_node first = km_nodes_at(values->nodes, at_first);
    km_work_node second = km_nodes_at(values->nodes, at_second);
    if (at_first == at_second || first.kind != second.kind)
        return false;
    if (first.kind == KM_NODE_POWER)
        return true;
    /* Products order their operands by age, and the one that moves is the younger. */
    return first.b != second.b ? is_geometric(values, first.b, second.b)
                               : is_geometric(values, first.a, second.a);
}

typedef struct {
    uint32_t passes; /* how often the test lets the loop go on; 0 if that cannot be counted */
    bool by_data;    /* it can also end the loop at any turn */
} verdict;

static verdict compared(km_values *values, const km_flow_loop *loop, LLVMValueRef test,
                        bool stays_if) {
    km_nodes *nodes = values->nodes;
    LLVMIntPredicate by = LLVMGetICmpPredicate(test);
    bool is_equality = by == LLVMIntEQ || by == LLVMIntNE;
    bool is_less = by == LLVMIntULT || by == LLVMIntSLT || by == LLVMIntULE || by == LLVMIntSLE;
    bool is_strict = by == LLVMIntULT || by == LLVMIntSLT || by == LLVMIntUGT || by == LLVMIntSGT;
    if (is_equality && (by == LLVMIntEQ) == stays_if)
        return (verdict){0, true};
    /* The loop goes on while `low` is below `high`. */
    uint32_t low[2], high[2], margin[2];
    unsigned lower = is_less != stays_if;
    for (int64_t turn = 0; turn < 2; turn++) {
        low[turn] = km_values_at_turn(values, LLVMGetOperand(test, lower), loop, turn);
        high[turn] = km_values_at_turn(values, LLVMGetOperand(test, !lower), loop, turn);
        high[turn] = km_nodes_add(nodes, high[turn],
                                  km_nodes_constant(nodes, !is_equality && is_strict != stays_if));
        margin[turn] = km_nodes_subtract(nodes, high[turn], low[turn]);
    }
    unsigned own_turn = (unsigned)KM_WITH_TURN << (MIN(loop->depth, KM_WORK_DEPTHS) - 1);
    for (unsigned i = 0; i < 2; i++) {
        LLVMValueRef side = LLVMGetOperand(test, i);
        while (LLVMIsACastInst(side))
            side = LLVMGetOperand(side, 0);
        if (LLVMIsALoadInst(side) && km_flow_changes(values->flow, side) & own_turn)
            return (verdict){0, true};
    }
    if (margin[0] == margin[1])
        return (verdict){0, true};
    if (is_geometric(values, low[0], low[1]))
        return (verdict){make(values, KM_NODE_GEOMETRIC_TRIPS, low[0], low[1], high[0]), false};
    if (is_geometric(values, high[0], high[1]))
        return (verdict){make(values, KM_NODE_GEOMETRIC_TRIPS, high[0], high[1], low[0]), false};
    return (verdict){km_nodes_make(nodes, (km_work_node){is_equality, margin[0], margin[1], 0,
                                                         KM_NODE_LINEAR_TRIPS, 0}),
                     false};
}

static verdict join(km_values *values, verdict a, verdict b, km_node_kind how) {
    uint32_t passes =
        a.passes && b.passes ? make(values, how, a.passes, b.passes, 0) : a.passes | b.passes;
    return (verdict){passes, a.by_data || b.by_data};
}

static verdict judge(km_values *values, const km_flow_loop *loop, LLVMValueRef test, bool stays_if,
                     unsigned depth) {
    LLVMValueRef parts[2];
    bool is_and;
    if (depth < MOST_PARTS && take_apart(test, parts, &is_and)) {
        verdict first = judge(values, loop, parts[0], stays_if, depth + 1);
        return join(values, first, judge(values, loop, parts[1], stays_if, depth + 1),
                    is_and == stays_if ? KM_NODE_LEAST : KM_NODE_GREATEST);
    }
    return LLVMIsAICmpInst(test) ? compared(values, loop, test, stays_if) : (verdict){0, true};
}

/* A test at the end of a turn comes after one turn more than it lets pass. */
static verdict judge_exit(km_values *values, km_flow_loop *loop, const km_flow_block *block,
                          bool *has_counted_exit) {
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block->block);
    if (!LLVMIsABranchInst(last) || !LLVMIsConditional(last))
        return (verdict){0};
    const km_flow_block *ways[] = {km_flow_find(values->flow, LLVMGetSuccessor(last, 0)),
                                   km_flow_find(values->flow, LLVMGetSuccessor(last, 1))};
    bool stays_if = km_flow_contains(loop, ways[0]);
    if (stays_if == km_flow_contains(loop, ways[1]))
        return (verdict){0};
    verdict own = block->loop == loop ? judge(values, loop, LLVMGetCondition(last), stays_if, 0)
                                      : (verdict){0, true};
    if (!*has_counted_exit && (own.passes || !loop->exit_from)) {
        loop->exit_from = block;
        loop->exit_to = ways[stays_if];
        *has_counted_exit = own.passes != 0;
    }
    if (own.passes && ways[!stays_if] == loop->header)
        own.passes = km_nodes_add(values->nodes, own.passes, km_nodes_constant(values->nodes, 1));
    return own;
}

uint32_t km_values_trips(km_values *values, km_flow_loop *loop) {
    if (loop->trips)
        return loop->trips;
    uint32_t unknown = make(values, KM_NODE_OPAQUE, 0, 0, 0);
    loop->trips = make(values, KM_NODE_LINEAR_TRIPS, unknown, unknown, 0);
    verdict all = {0};
    bool has_counted_exit = false;
    for (guint i = loop->header->index; i < values->flow->blocks->len; i++) {
        const km_flow_block *block = values->flow->blocks->pdata[i];
        if (km_flow_contains(loop, block))
            all = join(values, all, judge_exit(values, loop, block, &has_counted_exit),
                       KM_NODE_LEAST);
    }
    if (all.passes)
        loop->trips = all.by_data ? make(values, KM_NODE_EARLY_EXIT, all.passes, 0, 0) : all.passes;
    return loop->trips;
}

uint32_t km_values_against(km_values *values, uint32_t chance) {
    return km_nodes_subtract(values->nodes, km_nodes_constant(values->nodes, KM_CERTAIN), chance);
}

static uint32_t chance_of(km_values *values, LLVMValueRef condition, unsigned depth) {
    LLVMValueRef parts[2];
    bool is_and;
    if (depth < MOST_PARTS && take_apart(condition, parts, &is_and)) {
        uint32_t chances[2];
        for (size_t i = 0; i < 2; i++) {
            chances[i] = chance_of(values, parts[i], depth + 1);
            chances[i] = is_and ? chances[i] : km_values_against(values, chances[i]);
        }
        uint32_t both = make(values, KM_NODE_CHANCE_BOTH, chances[0], chances[1], 0);
        return is_and ? both : km_values_against(values, both);
    }
    LLVMIntPredicate by = LLVMIsAICmpInst(condition) ? LLVMGetICmpPredicate(condition) : LLVMIntSLT;
    if (by != LLVMIntEQ && by != LLVMIntNE)
        return make(values, KM_NODE_CHANCE, km_values_of(values, condition), 0, 0);
    uint32_t left = km_values_of(values, LLVMGetOperand(condition, 0));
    uint32_t gap =
        km_nodes_subtract(values->nodes, left, km_values_of(values, LLVMGetOperand(condition, 1)));
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(condition, 0));
    /* All pointers that are passed are at offset 0, as the null pointer is. */
    uint32_t equal =
        LLVMGetTypeKind(type) != LLVMIntegerTypeKind
            ? 0
            : km_nodes_make(values->nodes,
                            (km_work_node){0, gap, 0, 0, KM_NODE_CHANCE_EQUAL,
                                           (uint8_t)MIN(LLVMGetIntTypeWidth(type), 64)});
    return by == LLVMIntEQ ? equal : km_values_against(values, equal);
}

uint32_t km_values_chance(km_values *values, LLVMValueRef condition) {
    return chance_of(values, condition, 0);
}
