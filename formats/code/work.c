#include "formats/code/work.h"

#include <string.h>

#define OPERATION_NAME(name) #name,

const char *km_operation_name(km_operation operation) {
    static const char *const names[] = {KM_OPERATIONS(OPERATION_NAME)};
    g_autofree char *lower = g_ascii_strdown(names[operation], -1);
    return g_intern_string(lower);
}

static void append(GByteArray *data, const void *items, size_t count, size_t size) {
    g_byte_array_append(data, items, (guint)(count * size));
}

void km_work_write(const km_work *work, GByteArray *data) {
    append(data, &work->header, 1, sizeof work->header);
    append(data, work->nodes, work->header.node_count, sizeof *work->nodes);
    append(data, work->blocks, work->header.block_count, sizeof *work->blocks);
    append(data, work->edges, work->header.edge_count, sizeof *work->edges);
    append(data, work->sites, work->header.site_count, sizeof *work->sites);
}

static bool are_nodes_sound(const km_work *work) {
    bool sound = work->header.node_count > 0 && work->nodes->kind == KM_NODE_CONSTANT;
    for (uint32_t i = 0; i < work->header.node_count; i++) {
        const km_work_node *node = &work->nodes[i];
        sound &= node->kind < KM_NODE_KIND_COUNT && node->bits >= 1 && node->bits <= 64 &&
                 MAX(node->a, MAX(node->b, node->c)) < MAX(i, 1);
    }
    for (uint32_t i = 0; i < work->header.site_count; i++)
        sound &= work->sites[i].address < work->header.node_count;
    return sound;
}

static bool are_blocks_sound(const km_work *work) {
    uint64_t edges = 0, sites = 0;
    for (uint32_t i = 0; i < work->header.block_count; i++) {
        const km_work_block *block = &work->blocks[i];
        if (block->trips >= work->header.node_count ||
            edges + block->edge_count > work->header.edge_count)
            return false;
        for (uint64_t end = edges + block->edge_count; edges < end; edges++)
            if (work->edges[edges].from >= i ||
                work->edges[edges].chance >= work->header.node_count)
                return false;
        sites += block->site_count;
    }
    return work->header.block_count > 0 && sites == work->header.site_count;
}

bool km_work_read(km_bytes data, km_work *work) {
    const km_work_header *header = &work->header;
    if (data.size < sizeof *header)
        return false;
    memcpy(&work->header, data.data, sizeof *header);
    if (data.size != sizeof *header + header->node_count * sizeof *work->nodes +
                         header->block_count * sizeof *work->blocks +
                         header->edge_count * sizeof *work->edges +
                         header->site_count * sizeof *work->sites)
        return false;
    work->nodes = (const void *)((const uint8_t *)data.data + sizeof *header);
    work->blocks = (const void *)(work->nodes + header->node_count);
    work->edges = (const void *)(work->blocks + header->block_count);
    work->sites = (const void *)(work->edges + header->edge_count);
    return are_nodes_sound(work) && are_blocks_sound(work);
}

static json_t *describe_block(const km_work_block *block) {
    json_t *counts = json_object();
    for (km_operation o = 0; o < KM_OPERATION_COUNT; o++)
        if (block->counts[o] != 0)
            json_object_set_new(counts, km_operation_name(o), km_json_real(block->counts[o]));
    return json_pack("{sisbso}", "loop_depth", block->depth, "loop_header", block->trips != 0,
                     "operations", counts);
}

json_t *km_work_describe(km_bytes data, GError **error) {
    km_work work;
    if (!km_work_read(data, &work)) {
        km_fail(error, "the estimate of work is damaged");
        return NULL;
    }
    json_t *blocks = json_array();
    for (uint32_t i = 0; i < work.header.block_count; i++)
        json_array_append_new(blocks, describe_block(&work.blocks[i]));
    const km_work_header *header = &work.header;
    return json_pack("{sIsIsIsIso}", "dimensions", (json_int_t)header->dimensions, "private_bytes",
                     (json_int_t)header->private_bytes, "local_bytes",
                     (json_int_t)header->local_bytes, "expression_nodes",
                     (json_int_t)header->node_count, "blocks", blocks);
}
