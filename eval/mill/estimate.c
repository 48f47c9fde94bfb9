#include "eval/mill/estimate.h"

#include "eval/mill/scene.h"

enum { SECTOR = 32, LINE = 64, CONFLICT_STRIDE = 1024 };
static const double usual_payload = 1 << 20, most_runs = 1e15;

/* How often a block runs. */
typedef struct {
    double lanes[KM_SAMPLE_LANES], entries[KM_SAMPLE_LANES];
    double peak, peak_entries;
    bool unsure, unsure_entries;
} frequency;

static double first_known(double a, double b) {
    return isnan(a) ? b : a;
}

static void count_copies(const km_model_input *input, km_workload *estimate) {
    const km_launch *launch = input->launch;
    double transfer = input->sizes[KM_SIZE_TRANSFER];
    estimate->payload =
        first_known(input->sizes[KM_SIZE_PAYLOAD], first_known(transfer, usual_payload));
    if (!launch) {
        estimate->upload_bytes = estimate->download_bytes =
            first_known(transfer, estimate->payload) / 2;
        estimate->uploads = MAX(estimate->buffers - 1, 1);
        estimate->downloads = 1;
    }
    for (size_t i = 0; launch && i < launch->allocation_count; i++) {
        const km_allocation *allocation = &launch->allocations[i];
        estimate->uploads += allocation->read;
        estimate->downloads += allocation->written;
        estimate->upload_bytes += allocation->read ? (double)allocation->bytes : 0;
        estimate->download_bytes += allocation->written ? (double)allocation->bytes : 0;
    }
}

static void enter(const km_work_edge *edge, const km_lanes *values, const frequency *from,
                  frequency *to) {
    const double *runs = edge->ends_loop ? from->entries : from->lanes;
    bool is_taken = false;
    for (size_t l = 0; l < KM_SAMPLE_LANES; l++) {
        int64_t chance = CLAMP(values[edge->chance].at[l], 0, KM_CERTAIN);
        to->entries[l] += runs[l] * (double)chance * (1.0 / KM_CERTAIN);
        is_taken |= chance > 0;
    }
    double peak = edge->ends_loop ? from->peak_entries : from->peak;
    to->peak_entries = MAX(to->peak_entries, is_taken ? peak : 0);
    to->unsure_entries |= edge->ends_loop ? from->unsure_entries : from->unsure;
}

/* Returns the average work-item's runs of the block. */
static double repeat(const km_work_block *block, const km_lanes *values, frequency *own,
                     km_workload *estimate) {
    double sum = 0, entries = 0, most_trips = 0;
    for (size_t l = 0; l < KM_SAMPLE_LANES; l++) {
        double trips = block->trips ? (double)MAX(values[block->trips].at[l], 0) : 1;
        sum += own->lanes[l] = MIN(own->entries[l] * trips, most_runs);
        entries += own->entries[l];
        most_trips = MAX(most_trips, own->entries[l] > 0 ? trips : 0);
    }
    own->peak = MIN(own->peak_entries * most_trips, most_runs);
    own->unsure = own->unsure_entries || values[block->trips].doubt != KM_EXACT;
    estimate->loop_entries += block->trips ? entries / KM_SAMPLE_LANES : 0;
    return sum / KM_SAMPLE_LANES;
}

static void count_site(const km_work_site *site, const km_lanes *address, unsigned depth,
                       bool is_loop, double runs, double *traffic) {
    uint64_t across = km_lanes_stride(address, is_loop ? KM_NEXT_TURN_LANE : KM_NEXT_ITEM_LANE);
    uint64_t along =
        depth ? km_lanes_stride(address, KM_NEXT_TURN_LANE + MIN(depth, KM_WORK_DEPTHS) - 1)
              : across;
    km_traffic pattern = across == 0                                         ? KM_TRAFFIC_SHARED
                         : across * site->count <= 2 * (uint64_t)site->bytes ? KM_TRAFFIC_ADJACENT
                         : site->is_indirect && across >= LINE               ? KM_TRAFFIC_SCATTERED
                                                                             : KM_TRAFFIC_STRIDED;
    traffic[pattern] += runs * site->count;
    traffic[site->is_store ? KM_TRAFFIC_BYTES_WRITTEN : KM_TRAFFIC_BYTES_READ] +=
        runs * site->bytes;
    traffic[KM_TRAFFIC_SECTORS] += runs * site->count * (double)CLAMP(across, 1, SECTOR) / SECTOR;
    traffic[KM_TRAFFIC_LINES] += runs * (double)MIN(along, LINE) / LINE;
    traffic[KM_TRAFFIC_JUMPS] += along > LINE ? runs : 0;
    traffic[KM_TRAFFIC_CONFLICTS] += along && along % CONFLICT_STRIDE == 0 ? runs : 0;
    traffic[KM_TRAFFIC_REWRITES] += depth && !along && site->is_store ? runs * site->count : 0;
}

static void count_block(const km_work_block *block, const frequency *own, double runs,
                        km_workload *estimate) {
    double total = 0;
    for (km_operation o = 0; o < KM_OPERATION_COUNT; o++) {
        double count = block->counts[o];
        estimate->written[o] += count;
        estimate->operations[o] += runs * count;
        estimate->looped[o] += block->in_open_loop * runs * count;
        total += count;
    }
    total -= (double)block->counts[KM_DO_VECTOR] + block->counts[KM_DO_DOUBLE] +
             block->counts[KM_DO_CHAIN];
    estimate->total += runs * total;
    estimate->unsure += own->unsure ? runs * total : 0;
    estimate->span += own->peak * total;
    estimate->depth = MAX(estimate->depth, block->depth);
}

/* An OpenMP loop's code holds all its iterations, each of which counts as a work-item. */
static void count_work(const km_work *work, const km_scene *scene, bool is_loop,
                       km_workload *estimate) {
    g_autofree km_lanes *values = km_lanes_evaluate(work, scene);
    g_autofree frequency *frequencies = g_new0(frequency, work->header.block_count);
    for (size_t l = 0; l < KM_SAMPLE_LANES; l++)
        frequencies->entries[l] = frequencies->peak_entries = is_loop ? 1 / estimate->items : 1;
    const km_work_edge *edge = work->edges;
    const km_work_site *site = work->sites;
    for (uint32_t b = 0; b < work->header.block_count; b++) {
        const km_work_block *block = &work->blocks[b];
        for (uint32_t i = 0; i < block->edge_count; i++, edge++)
            enter(edge, values, &frequencies[edge->from], &frequencies[b]);
        double runs = repeat(block, values, &frequencies[b], estimate);
        count_block(block, &frequencies[b], runs, estimate);
        for (uint32_t i = 0; i < block->site_count; i++, site++)
            count_site(site, &values[site->address], block->depth, is_loop, runs,
                       estimate->traffic);
    }
}

km_workload km_estimate_work(const km_model_input *input) {
    km_work work;
    bool has_code = input->code[0] && km_work_read(input->code[0]->data, &work);
    if (!has_code)
        work.header = (km_work_header){.dimensions = 1};
    const km_work_header *code = &work.header;
    km_workload estimate = {.has_code = has_code,
                            .has_launch = input->launch != NULL,
                            .dimensions = code->dimensions,
                            .private_bytes = code->private_bytes,
                            .local_bytes = code->local_bytes,
                            .buffers = code->buffer_count,
                            .extent = code->extent};
    count_copies(input, &estimate);
    km_scene scene = km_scene_of(input, has_code ? &work : NULL, estimate.payload);
    estimate.items = (double)scene.global[0] * (double)scene.global[1] * (double)scene.global[2];
    estimate.group_items = (double)scene.local[0] * (double)scene.local[1] * (double)scene.local[2];
    if (has_code)
        count_work(&work, &scene, input->launch && input->launch->is_loop, &estimate);
    g_free(scene.is_short);
    return estimate;
}
