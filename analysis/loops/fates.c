#include "analysis/loops/fates.h"

#include "base/dataflow.h"

/* Each node of the tree has a point where it starts, and one where it ends. The first bits say that
 * a variable is read, and as many more that it is exposed. */
typedef struct {
    const km_c_node *function;
    GHashTable *numbers;  /* variable -> 1 + its index in `variables` */
    GPtrArray *variables; /* those that are named */
    GPtrArray *loops;
    GArray *arcs, *gen, *kill;
    GHashTable *fates;
} chart;

/* Where the jumps lead, and where the cases are chosen. */
typedef struct {
    uint32_t broken, continued, switched;
} surroundings;

/* Only these are kept: the answer for a variable that the function does not name is neither. */
enum { READ = 1, HIDDEN = 2 };

static uint32_t start_of(const chart *flow, const km_c_node *node) {
    return 2 * (node->order - flow->function->order);
}

static uint32_t end_of(const chart *flow, const km_c_node *node) {
    return start_of(flow, node) + 1;
}

static void add_bit(const chart *flow, GArray *ranges, uint32_t point, const km_c_symbol *variable,
                    uint32_t offset) {
    uint32_t bit = GPOINTER_TO_UINT(g_hash_table_lookup(flow->numbers, variable));
    if (bit)
        km_add_range(ranges, point, offset + bit - 1, offset + bit);
}

static void expose(const chart *flow, uint32_t point) {
    km_add_range(flow->gen, point, flow->variables->len, 2 * flow->variables->len);
}

static void link_node(const chart *flow, const km_c_node *node, surroundings around);

/* Runs a node, which may be missing, after a point. Returns the point that follows. */
static uint32_t then(const chart *flow, uint32_t point, const km_c_node *node,
                     surroundings around) {
    if (!node)
        return point;
    km_add_arc(flow->arcs, point, start_of(flow, node));
    link_node(flow, node, around);
    return end_of(flow, node);
}

/* Returns the point after the test. */
static uint32_t link_loop(const chart *flow, const km_c_node *loop, surroundings around) {
    const km_c_node *const *parts = loop->children;
    bool is_for = loop->kind == KM_C_FOR, is_do = loop->kind == KM_C_DO;
    const km_c_node *body = km_c_loop_body(loop), *test = km_c_loop_test(loop);
    uint32_t begun =
        then(flow, start_of(flow, loop), is_for ? parts[KM_C_FOR_START] : NULL, around);
    uint32_t head = start_of(flow, test ? test : body), tested = test ? end_of(flow, test) : head;
    km_add_arc(flow->arcs, begun, is_do ? start_of(flow, body) : head);
    if (test)
        link_node(flow, test, around);
    uint32_t done = then(flow, tested, body,
                         (surroundings){end_of(flow, loop), end_of(flow, body), around.switched});
    km_add_arc(flow->arcs, then(flow, done, is_for ? parts[KM_C_FOR_STEP] : NULL, around), head);
    g_ptr_array_add(flow->loops, (void *)loop);
    return tested;
}

/* An operand may be skipped, and may come before or after the others. */
static uint32_t link_operands(const chart *flow, const km_c_node *node, surroundings around) {
    uint32_t start = start_of(flow, node);
    for (size_t i = 0; i < node->count; i++)
        km_add_arc(flow->arcs, then(flow, start, node->children[i], around), start);
    if (node->kind == KM_C_NAME)
        add_bit(flow, flow->gen, start, node->symbol, 0);
    if (node->kind == KM_C_CALL && !km_library_kind_of(node->symbol))
        expose(flow, start);
    return start;
}

static uint32_t link_expression(const chart *flow, const km_c_node *node, surroundings around) {
    uint32_t start = start_of(flow, node);
    if (km_c_is(node, KM_C_BINARY, ","))
        return then(flow, then(flow, start, node->children[0], around), node->children[1], around);
    const km_c_symbol *target =
        km_c_is(node, KM_C_ASSIGN, "=") ? km_c_variable(node->children[0]) : NULL;
    if (!target)
        return link_operands(flow, node, around);
    add_bit(flow, flow->kill, end_of(flow, node), target, 0);
    add_bit(flow, flow->kill, end_of(flow, node), target, flow->variables->len);
    return then(flow, start, node->children[1], around);
}

static void link_node(const chart *flow, const km_c_node *node, surroundings around) {
    uint32_t at = start_of(flow, node), end = end_of(flow, node);
    switch (node->kind) {
    case KM_C_IF:
        at = then(flow, at, node->children[0], around);
        km_add_arc(flow->arcs, then(flow, at, node->children[1], around), end);
        at = then(flow, at, node->children[2], around);
        break;
    case KM_C_SWITCH:
        at = then(flow, at, node->children[0], around);
        km_add_arc(flow->arcs,
                   then(flow, at, node->children[1], (surroundings){end, around.continued, at}),
                   end);
        break;
    case KM_C_CASE:
        km_add_arc(flow->arcs, around.switched, at);
        at = then(flow, at, node->children[node->count - 1], around);
        break;
    case KM_C_BREAK:
    case KM_C_CONTINUE:
        end = node->kind == KM_C_BREAK ? around.broken : around.continued;
        break;
    case KM_C_RETURN:
        at = then(flow, at, node->children[0], around);
        end = end_of(flow, flow->function);
        break;
    case KM_C_DECLARE:
        /* The lengths of arrays stand last, and are computed first. */
        for (size_t i = node->count; i-- > 0;)
            at = then(flow, at, node->children[i], around);
        if (!km_c_is_global(node->symbol))
            add_bit(flow, flow->kill, end, node->symbol, 0);
        break;
    case KM_C_EVALUATE:
    case KM_C_DECLARATIONS:
    case KM_C_BLOCK:
        for (size_t i = 0; i < node->count; i++)
            at = then(flow, at, node->children[i], around);
        break;
    default:
        at = (km_c_is_loop(node) ? link_loop : link_expression)(flow, node, around);
    }
    km_add_arc(flow->arcs, at, end);
}

static bool number_variable(const km_c_node *node, void *data) {
    chart *flow = data;
    if (node->kind == KM_C_NAME && km_c_is_variable(node->symbol) &&
        !g_hash_table_contains(flow->numbers, node->symbol)) {
        g_ptr_array_add(flow->variables, (void *)node->symbol);
        g_hash_table_insert(flow->numbers, (void *)node->symbol,
                            GUINT_TO_POINTER(flow->variables->len));
    }
    return true;
}

static void *key_of(const km_c_node *node, const km_c_symbol *variable) {
    return GSIZE_TO_POINTER((size_t)node->order << 32 | variable->index);
}

static void note_fates(const chart *flow, const km_bit_sets *arriving, size_t offset,
                       const km_c_node *node, uint32_t point) {
    size_t count = flow->variables->len;
    for (size_t bit = offset; bit < offset + arriving->bit_count; bit++) {
        const km_c_symbol *variable = flow->variables->pdata[bit < count ? bit : bit - count];
        bool arrives = km_bits_have(arriving, point, bit - offset);
        if (bit < count ? !arrives : arrives || !km_c_is_global(variable))
            continue;
        unsigned known = GPOINTER_TO_UINT(g_hash_table_lookup(flow->fates, key_of(node, variable)));
        g_hash_table_insert(flow->fates, key_of(node, variable),
                            GUINT_TO_POINTER(known | (bit < count ? READ : HIDDEN)));
    }
}

static void read_fates(const km_bit_sets *arriving, size_t offset, void *data) {
    const chart *flow = data;
    note_fates(flow, arriving, offset, flow->function, 0);
    for (size_t i = 0; i < flow->loops->len; i++)
        note_fates(flow, arriving, offset, flow->loops->pdata[i],
                   end_of(flow, flow->loops->pdata[i]));
}

static GHashTable *solve(const km_c_node *function) {
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) variables = g_ptr_array_new(), loops = g_ptr_array_new();
    g_autoptr(GArray) arcs = g_array_new(false, false, sizeof(km_arc)),
                      gen = g_array_new(false, false, sizeof(km_bit_range)),
                      kill = g_array_new(false, false, sizeof(km_bit_range));
    chart flow = {function, numbers, variables, loops,
                  arcs,     gen,     kill,      g_hash_table_new(NULL, NULL)};
    km_c_walk(function, number_variable, &flow);
    link_node(&flow, function, (surroundings){0});
    expose(&flow, end_of(&flow, function));
    km_dataflow problem = {km_digraph_of(2 * (size_t)(function->last - function->order + 1), arcs),
                           2 * (size_t)variables->len,
                           KM_BACKWARD,
                           KM_MEET_UNION,
                           gen,
                           kill};
    km_dataflow_solve_in_slices(&problem, read_fates, &flow);
    return flow.fates;
}

km_fate km_fate_of(const km_usage *usage, const km_c_symbol *function, const km_c_node *loop,
                   const km_c_symbol *variable) {
    km_use *use = &usage->uses[function->index];
    if (!use->fates)
        use->fates = solve(function->declaration);
    unsigned fate = GPOINTER_TO_UINT(
        g_hash_table_lookup(use->fates, key_of(loop ? loop : function->declaration, variable)));
    return (km_fate){fate & READ, !(fate & HIDDEN)};
}
