/* A rough time for an innermost loop in each shape, on a core with wide vectors and two caches of
 * its own. It only orders the draws; measurement decides. */
#include "analysis/edits/region.h"

#include <math.h>

enum { VECTOR_BYTES = 64, LINE_BYTES = 64, PREFETCHED_BYTES = 512, LATENCY = 4, ENTRY_CYCLES = 12 };
enum {
    REGISTERS = 24,
    GATHER_CYCLES = 2,
    DIVISION_OPERATIONS = 8,
    CALL_OPERATIONS = 40,
    SCATTER_FACTOR = 6
};

static const struct {
    double bytes, cycles; /* its useful size; to bring a line into it */
} caches[] = {{32 << 10, 1}, {600 << 10, 5}};

typedef enum { STAYS, ADJACENT, JUMPS } movement;

typedef struct {
    const km_base *base;
    movement along[KM_DEEPEST];
    double size;
    bool writes;
} stream;

static const stream *stream_at(const km_pattern *pattern, unsigned index) {
    return &g_array_index(pattern->streams, stream, index);
}

static movement movement_of(const km_place *place, const km_nest *nest) {
    movement found = place->is_sealed ? JUMPS : STAYS;
    for (size_t i = 0; i < place->count; i++) {
        const km_poly *index = place->at[i].index;
        bool is_last = i + 1 == place->count || place->at[i + 1].field;
        for (const km_term *term = index->terms; term < index->terms + index->count; term++)
            for (size_t k = 0; k < KM_MOST_FACTORS && term->factors[k]; k++) {
                const km_atom *atom = term->factors[k];
                bool is_near = is_last && !term->factors[1] && ABS(term->coefficient) <= 2;
                if (atom == nest->counter)
                    found = MAX(found, is_near ? ADJACENT : JUMPS);
                else if (atom->kind != KM_ATOM_COUNTER && atom->depth >= nest->depth)
                    found = JUMPS;
            }
    }
    return found;
}

bool km_lies_apart(const km_access *access, const km_part *loop) {
    return movement_of(&access->place, loop->nest) == JUMPS;
}

static void add_stream(km_pattern *pattern, const km_part *core, const km_access *access,
                       const km_shape *packing) {
    stream made = {.base = access->place.base,
                   .size = (double)CLAMP(access->node->type->size, 1, 16),
                   .writes = access->writes};
    for (const km_part *loop = core; loop; loop = loop->outer)
        made.along[loop->depth] = movement_of(&access->place, loop->nest);
    g_autoptr(GPtrArray) packed = packing ? km_find_packed(packing) : NULL;
    for (unsigned i = 0; packed && i < packed->len; i++)
        if (km_c_equal(packed->pdata[i], access->node)) {
            made.along[packing->order[pattern->last - 1]] = ADJACENT;
            made.along[packing->order[pattern->last]] = JUMPS;
        }
    for (unsigned i = 0; i < pattern->streams->len; i++) {
        stream *other = &g_array_index(pattern->streams, stream, i);
        if (other->base == made.base && !memcmp(other->along, made.along, sizeof made.along)) {
            other->writes |= made.writes;
            return;
        }
    }
    g_array_append_val(pattern->streams, made);
}

km_pattern km_pattern_of(const km_region *region, const km_part *core, const km_shape *packing) {
    const double *work = core->nest->work;
    km_pattern pattern = {.last = core->depth,
                          .operations = 1 + work[KM_WORK_ARITHMETIC] / 2 +
                                        DIVISION_OPERATIONS * work[KM_WORK_DIVISION] +
                                        CALL_OPERATIONS * work[KM_WORK_CALL],
                          .streams = g_array_new(false, false, sizeof(stream))};
    for (const km_part *loop = core; loop; loop = loop->outer)
        pattern.trips[loop->depth] = km_usual_trips(region->all, loop->node);
    const GPtrArray *bases = region->verdict->survey.bases;
    for (unsigned i = 0; i < bases->len; i++) {
        const km_base *base = bases->pdata[i];
        for (unsigned k = 0; k < base->accesses->len; k++) {
            const km_access *access = base->accesses->pdata[k];
            if (!base->is_ghost && !access->is_pinned && km_c_contains(core->node, access->site))
                add_stream(&pattern, core, access, packing);
        }
    }
    for (unsigned i = 0; i < region->dependences->len; i++) {
        const km_dependence *dependence = &g_array_index(region->dependences, km_dependence, i);
        int carrier = km_carrier_of(dependence), others = 0;
        for (int depth = carrier + 1; depth < KM_DEEPEST; depth++)
            others += dependence->directions[depth] != 0;
        if (carrier < KM_DEEPEST && !others && km_lies_in(dependence, core, 0))
            pattern.carries[carrier] |= dependence->earlier->writes;
    }
    pattern.carries[core->depth] |= !km_has_private_scalars(region, core);
    return pattern;
}

void km_pattern_clear(km_pattern *pattern) {
    g_array_unref(pattern->streams);
}

unsigned km_lanes_along(const km_pattern *pattern, int depth) {
    double widest = 4;
    for (unsigned i = 0; i < pattern->streams->len; i++) {
        if (stream_at(pattern, i)->along[depth] == JUMPS)
            return 1;
        widest = fmax(widest, stream_at(pattern, i)->size);
    }
    return pattern->carries[depth] ? 1 : (unsigned)(VECTOR_BYTES / widest);
}

/* The lines that these many turns of each loop touch; if `weighs`, by how hard they are to fetch.
 */
static double lines_in(const km_pattern *pattern, const double *turns, bool weighs) {
    double lines = 0;
    for (unsigned i = 0; i < pattern->streams->len; i++) {
        const stream *each = stream_at(pattern, i);
        double runs = 1, elements = 1;
        for (int depth = 0; depth <= pattern->last; depth++) {
            runs *= each->along[depth] == JUMPS ? turns[depth] : 1;
            elements += each->along[depth] == ADJACENT ? turns[depth] - 1 : 0;
        }
        double bytes = elements * each->size;
        double effort =
            fmin(1 + PREFETCHED_BYTES / bytes, SCATTER_FACTOR) * (each->writes ? 1.5 : 1);
        lines += runs * ceil(bytes / LINE_BYTES) * (weighs ? effort : 1);
    }
    return lines;
}

static double tile_trips(const km_pattern *pattern, const km_shape *shape, int depth) {
    double trips = pattern->trips[depth];
    return shape->tiles[depth] ? fmin(shape->tiles[depth], trips) : trips;
}

/* Widens the view loop by loop from the inside. What one turn of a loop touches is reused by the
 * next if it fits, so the first loop whose whole does not fit decides the traffic. */
static double traffic_of(const km_pattern *pattern, const km_shape *shape, double capacity) {
    double turns[KM_DEEPEST], count = 1;
    for (int depth = 0; depth <= pattern->last; depth++)
        turns[depth] = MAX(shape->jams[depth], 1);
    int top = shape->loop->depth;
    for (int pass = 0; pass < 3; pass++)
        for (int place = pass < 2 ? pattern->last : top - 1; place >= (pass < 2 ? top : 0);
             place--) {
            int depth = shape->order[place];
            if (lines_in(pattern, turns, false) * LINE_BYTES <= capacity)
                turns[depth] = pass ? pattern->trips[depth] : tile_trips(pattern, shape, depth);
        }
    for (int depth = 0; depth <= pattern->last; depth++)
        count *= turns[depth];
    return lines_in(pattern, turns, true) / count;
}

static double compute_cycles(const km_pattern *pattern, const km_shape *shape) {
    int innermost = shape->order[pattern->last], along = innermost;
    double lanes = km_lanes_along(pattern, innermost), copies = 1, chains = 1, loads = 0,
           gathers = 0;
    for (int place = 0; place < pattern->last; place++) {
        int depth = shape->order[place];
        double jam = MAX(shape->jams[depth], 1), own = km_lanes_along(pattern, depth);
        copies *= jam;
        chains *= pattern->carries[depth] ? 1 : jam;
        if (place + 1 == pattern->last && pattern->carries[innermost] && fmin(own, jam) > 1)
            lanes = fmin(own, jam), along = depth;
        /* Compilers pack four chains or more into a vector even if they must gather its operands.
         */
        if (place + 1 == pattern->last && pattern->carries[innermost] && !pattern->carries[depth] &&
            own == 1 && jam >= 4)
            gathers = GATHER_CYCLES / (copies / jam);
    }
    for (unsigned i = 0; i < pattern->streams->len; i++) {
        const stream *each = stream_at(pattern, i);
        double share = each->along[innermost] == STAYS ? 0 : 1 + each->writes;
        for (int depth = 0; depth <= pattern->last; depth++)
            share /= each->along[depth] == STAYS ? MAX(shape->jams[depth], 1) : 1;
        share *=
            each->along[innermost] == JUMPS && !pattern->carries[innermost] ? 2 * GATHER_CYCLES : 1;
        loads += each->along[along] == STAYS ? share : share / lanes;
    }
    double in_turn = copies * (along == innermost ? lanes : 1);
    double spills = copies / (along == innermost ? 1 : lanes) > REGISTERS ? 2 : 1;
    double waits = pattern->carries[innermost] ? LATENCY / chains : 0;
    return gathers + spills * fmax(waits, fmax(loads, pattern->operations / lanes) / 2) +
           0.25 / in_turn +
           (ENTRY_CYCLES / copies + 2 / lanes) / tile_trips(pattern, shape, innermost);
}

double km_cost_of(const km_pattern *pattern, const km_shape *shape) {
    double compute = compute_cycles(pattern, shape), memory = 0, left_over = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(caches); i++)
        memory += caches[i].cycles * traffic_of(pattern, shape, caches[i].bytes);
    km_shape plain = *shape;
    for (int depth = 0; depth <= pattern->last; depth++) {
        left_over += shape->jams[depth] / pattern->trips[depth] / 2;
        if (shape->jams[depth])
            left_over +=
                shape->tiles[depth] % shape->jams[depth] / tile_trips(pattern, shape, depth);
        plain.jams[depth] = 0;
    }
    return fmax(compute, memory) + fmin(compute, memory) / 2 +
           (left_over > 0 ? left_over * km_cost_of(pattern, &plain) : 0);
}
