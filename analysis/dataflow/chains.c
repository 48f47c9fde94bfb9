#include "analysis/dataflow/chains.h"

/* A function's links are shared out between its instructions. */
enum { MOST_LINKS = 4000000, LEAST_SHARE = 64 };

/* Points times sources. The solver takes some seconds for as many bits. */
static const double most_bits = 1e11;

/* The first bits are the places as the function finds them. Then each place has a range: its
 * accesses through pointers, and from `anywhere` on the others. */
typedef struct {
    uint32_t first, anywhere, end;
} layout;

typedef struct {
    const km_footprints *memory;
    const km_chain_query *query;
    km_chains *chains;
    layout *layouts;                   /* by place */
    GArray *anywhere[KM_ACCESS_COUNT]; /* instructions */
    GArray *links;
    uint32_t *room; /* for links, by instruction */
} linker;

static void add_source(const linker *work, uint32_t place, uint32_t instruction, GArray *gen) {
    const km_flat_function *function = work->memory->function;
    uint32_t bit = work->chains->sources->len;
    km_add_range(gen, instruction == KM_NO_INDEX ? 0 : km_point_of(function, instruction), bit,
                 bit + 1);
    g_array_append_vals(work->chains->sources, &(km_chain_source){place, instruction}, 1);
}

static void add_sources(const linker *work, GArray *gen) {
    const km_footprints *memory = work->memory;
    const km_neighbours *accessors = memory->accessors_of[work->query->earlier];
    const GArray *anywhere = work->anywhere[work->query->earlier], *sources = work->chains->sources;
    for (uint32_t place = 0; place < memory->places->len; place++)
        add_source(work, place, KM_NO_INDEX, gen);
    for (uint32_t place = 0; place < memory->places->len; place++) {
        work->layouts[place].first = sources->len;
        for (uint32_t i = accessors->first[place]; i < accessors->first[place + 1]; i++)
            add_source(work, place, accessors->nodes[i], gen);
        work->layouts[place].anywhere = sources->len;
        for (size_t i = 0; !work->query->is_coarse && place >= memory->outside && i < anywhere->len;
             i++)
            add_source(work, place, g_array_index(anywhere, uint32_t, i), gen);
        work->layouts[place].end = sources->len;
    }
    for (size_t i = 0; work->query->is_coarse && i < anywhere->len; i++)
        km_add_range(gen, km_point_of(memory->function, g_array_index(anywhere, uint32_t, i)),
                     memory->outside, memory->places->len);
}

static void add_kills(const linker *work, GArray *kill) {
    const km_footprints *memory = work->memory;
    for (uint32_t i = 0; i < memory->function->instruction_count; i++) {
        if (!memory->is_whole[i] || !memory->effects[i].through[KM_WRITES])
            continue;
        uint32_t place = km_first_place(memory, KM_WRITES, i);
        uint32_t point = km_point_of(memory->function, i);
        km_add_range(kill, point, place, place + 1);
        km_add_range(kill, point, work->layouts[place].first, work->layouts[place].end);
    }
}

typedef struct {
    const km_bit_sets *arriving;
    size_t offset;
} slice;

static void link_range(const linker *work, slice part, uint32_t user, size_t first, size_t end) {
    if (end <= part.offset)
        return;
    uint32_t point = km_point_of(work->memory->function, user);
    end = MIN(end - part.offset, part.arriving->bit_count);
    for (size_t bit = MAX(first, part.offset) - part.offset;
         (bit = km_bits_next(part.arriving, point, bit, end)) < end; bit++) {
        if (!work->room[user]) {
            work->chains->is_crowded[user] = true;
            return;
        }
        work->room[user]--;
        km_add_arc(work->links, user, (uint32_t)(part.offset + bit));
    }
}

static void link_place(const linker *work, slice part, uint32_t place) {
    const km_neighbours *users = work->memory->accessors_of[work->query->later];
    const GArray *anywhere = work->anywhere[work->query->later];
    layout bits = work->layouts[place];
    for (uint32_t i = users->first[place]; i < users->first[place + 1]; i++) {
        link_range(work, part, users->nodes[i], place, place + 1);
        link_range(work, part, users->nodes[i], bits.first, bits.end);
    }
    if (work->query->is_coarse || place < work->memory->outside)
        return;
    for (size_t i = 0; i < anywhere->len; i++)
        link_range(work, part, g_array_index(anywhere, uint32_t, i), bits.first,
                   place == work->memory->outside ? bits.end : bits.anywhere);
}

static void read_links(const km_bit_sets *arriving, size_t offset, void *data) {
    const linker *work = data;
    size_t end = offset + arriving->bit_count;
    for (uint32_t place = 0; place < work->memory->places->len; place++)
        if ((offset <= place && place < end) ||
            (work->layouts[place].first < end && offset < work->layouts[place].end))
            link_place(work, (slice){arriving, offset}, place);
    if (work->query->read)
        work->query->read(arriving, offset, work->query->data);
}

static bool check_size(const linker *work, GError **error) {
    const km_footprints *memory = work->memory;
    size_t count = memory->accessors_of[work->query->earlier]->first[memory->places->len];
    if (!work->query->is_coarse)
        count += (size_t)work->anywhere[work->query->earlier]->len *
                 (memory->places->len - memory->outside);
    return km_check_pairs(count, error) &&
           ((double)count * km_point_count(memory->function) <= most_bits ||
            km_fail(error, "%zu accesses of objects are too many to follow through %u instructions",
                    count, memory->function->instruction_count));
}

static GArray *list_anywhere(const km_footprints *memory, km_access_kind access) {
    GArray *instructions = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < memory->function->instruction_count; i++)
        if (memory->effects[i].anywhere[access])
            g_array_append_val(instructions, i);
    return instructions;
}

km_chains *km_chains_new(const km_footprints *memory, const km_chain_query *query, GError **error) {
    uint32_t count = memory->function->instruction_count;
    g_autoptr(km_chains) chains = g_new(km_chains, 1);
    *chains =
        (km_chains){g_array_new(false, false, sizeof(km_chain_source)), NULL, g_new0(bool, count)};
    g_autofree layout *layouts = g_new(layout, memory->places->len);
    g_autofree uint32_t *room = g_new(uint32_t, count);
    g_autoptr(GArray) readers = list_anywhere(memory, KM_READS),
                      writers = list_anywhere(memory, KM_WRITES),
                      links = g_array_new(false, false, sizeof(km_arc)),
                      gen = g_array_new(false, false, sizeof(km_bit_range)),
                      kill = g_array_new(false, false, sizeof(km_bit_range));
    linker work = {memory, query, chains, layouts, {readers, writers}, links, room};
    if (!check_size(&work, error))
        return NULL;
    for (uint32_t i = 0; i < count; i++)
        room[i] = MAX(MOST_LINKS / count, LEAST_SHARE);
    add_sources(&work, gen);
    add_kills(&work, kill);
    km_dataflow problem = {km_digraph_of(km_point_count(memory->function), query->arcs),
                           chains->sources->len,
                           KM_FORWARD,
                           KM_MEET_UNION,
                           gen,
                           kill};
    km_dataflow_solve_in_slices(&problem, read_links, &work);
    chains->links = km_neighbours_new(km_digraph_of(count, links), KM_FORWARD);
    return g_steal_pointer(&chains);
}

void km_chains_free(km_chains *chains) {
    if (!chains)
        return;
    g_array_unref(chains->sources);
    g_free(chains->links);
    g_free(chains->is_crowded);
    g_free(chains);
}
