/* The representation "work": formats/code/work.h, made from a kernel's optimized IR. */
#include "analysis/ir/compile.h"
#include "analysis/ir/inlining.h"
#include "analysis/ir/queries.h"
#include "analysis/ir/subject.h"
#include "analysis/load.h"
#include "analysis/work/operations.h"

/* Where the arguments are guessed, the way with more code is taken this often. */
enum { LIKELY = KM_CERTAIN * 7 / 8 };

typedef struct {
    km_values values;
    km_work_header header;
    GArray *nodes, *blocks, *edges, *sites;
} builder;

static uint32_t keep(builder *work, uint32_t node) {
    return km_nodes_keep(work->values.nodes, node, work->nodes);
}

/* A loop's tests are in its trips, so a branch that can leave a loop is taken to stay in it. */
static uint32_t edge_chance(km_values *values, const km_flow_block *from, const km_flow_block *to) {
    km_nodes *nodes = values->nodes;
    LLVMValueRef last = LLVMGetBasicBlockTerminator(from->block);
    if (!LLVMIsABranchInst(last) || !LLVMIsConditional(last))
        return km_nodes_constant(nodes, KM_CERTAIN / LLVMGetNumSuccessors(last));
    bool when = LLVMGetSuccessor(last, 0) == to->block;
    const km_flow_block *other = km_flow_find(values->flow, LLVMGetSuccessor(last, when));
    if (other == to || (from->loop && !km_flow_contains(from->loop, other)))
        return km_nodes_constant(nodes, KM_CERTAIN);
    uint32_t chance = km_values_chance(values, LLVMGetCondition(last));
    bool is_longer =
        to->path_length > other->path_length || (to->path_length == other->path_length && when);
    return km_nodes_make(nodes,
                         (km_work_node){.kind = KM_NODE_CHANCE_GUARD,
                                        .a = when ? chance : km_values_against(values, chance),
                                        .value = is_longer ? LIKELY : KM_CERTAIN - LIKELY});
}

static void add_edge(builder *work, const km_flow_block *from, const km_flow_block *to,
                     km_work_block *counted) {
    const km_flow_loop *left = NULL;
    for (const km_flow_loop *loop = from->loop; loop && !km_flow_contains(loop, to);
         loop = loop->parent)
        left = loop;
    if (from->index >= to->index || (left && (left->exit_from != from || left->exit_to != to)))
        return;
    uint32_t chance = left ? km_nodes_constant(work->values.nodes, KM_CERTAIN)
                           : edge_chance(&work->values, from, to);
    km_work_edge edge = {(left ? left->header : from)->index, keep(work, chance), left != NULL};
    g_array_append_val(work->edges, edge);
    counted->edge_count++;
}

static void add_block(builder *work, const km_flow_block *block) {
    km_values *values = &work->values;
    km_work_block counted = {.depth = (uint8_t)(block->loop ? MIN(block->loop->depth, 255) : 0)};
    for (const km_flow_loop *loop = block->loop; loop; loop = loop->parent)
        counted.in_open_loop |= !km_nodes_is_fixed(values->nodes, loop->trips);
    if (block->loop && block->loop->header == block) {
        counted.trips = keep(work, block->loop->trips);
        counted.counts[KM_DO_TURN] = 1;
        counted.counts[KM_DO_CHAIN] = km_carried_cycles(values, block->loop);
    }
    for (guint i = 0; i < block->predecessors->len; i++)
        add_edge(work, block->predecessors->pdata[i], block, &counted);
    km_count_operations(values, block, &counted, work->sites, &work->header);
    g_array_append_val(work->blocks, counted);
}

static void describe_memory(builder *work, LLVMValueRef function) {
    for (LLVMValueRef at = LLVMGetFirstParam(function); at; at = LLVMGetNextParam(at))
        work->header.buffer_count += km_ir_is_pointer(at);
    for (LLVMValueRef at = LLVMGetFirstGlobal(LLVMGetGlobalParent(function)); at;
         at = LLVMGetNextGlobal(at))
        if (LLVMGetInitializer(at) && LLVMIsUndef(LLVMGetInitializer(at)))
            work->header.local_bytes +=
                (uint32_t)LLVMABISizeOfType(work->values.layout, LLVMGlobalGetValueType(at));
}

static void finish(builder *work, GByteArray *data) {
    for (guint i = 0; i < work->sites->len; i++) {
        km_work_site *site = &g_array_index(work->sites, km_work_site, i);
        site->address = keep(work, site->address);
    }
    work->header.node_count = work->nodes->len;
    work->header.block_count = work->blocks->len;
    work->header.edge_count = work->edges->len;
    work->header.site_count = work->sites->len;
    km_work_write(&(km_work){work->header, (void *)work->nodes->data, (void *)work->blocks->data,
                             (void *)work->edges->data, (void *)work->sites->data},
                  data);
}

static void describe(LLVMValueRef function, GByteArray *data) {
    g_autoptr(km_flow) flow = km_flow_new(function);
    g_autoptr(km_nodes) made = km_nodes_new();
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) nodes = g_array_new(false, false, sizeof(km_work_node));
    g_autoptr(GArray) blocks = g_array_new(false, false, sizeof(km_work_block));
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(km_work_edge));
    g_autoptr(GArray) sites = g_array_new(false, false, sizeof(km_work_site));
    builder work = {.values = {.flow = flow,
                               .nodes = made,
                               .layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function)),
                               .known = known},
                    .nodes = nodes,
                    .blocks = blocks,
                    .edges = edges,
                    .sites = sites};
    keep(&work, 0);
    for (guint i = 0; i < flow->loops->len; i++)
        km_values_trips(&work.values, flow->loops->pdata[i]);
    for (guint i = 0; i < flow->blocks->len; i++)
        add_block(&work, flow->blocks->pdata[i]);
    describe_memory(&work, function);
    finish(&work, data);
}

static bool extract(km_subject *subject, km_form *form, GError **error) {
    static const char passes[] = "always-inline,globaldce,function(sroa,early-cse,simplifycfg,"
                                 "lower-switch,loop-simplify)";
    g_autoptr(GPtrArray) entries = km_subject_entries(subject, KM_IR_OPTIMIZED, error);
    if (!entries)
        return false;
    LLVMModuleRef module = LLVMCloneModule(LLVMGetGlobalParent(entries->pdata[0]));
    LLVMValueRef function = LLVMGetNamedFunction(module, km_ir_name(entries->pdata[0]));
    km_inline_into(function);
    bool ok = km_run_passes(module, passes, error);
    if (ok)
        describe(function, form->data);
    LLVMDisposeModule(module);
    return ok;
}

KM_ANALYSIS_TABLE const km_extractor km_extract_work = {.extract = extract};
