#include "analysis/dataflow/available.h"

#include "analysis/dataflow/registers.h"

typedef struct {
    const km_footprints *memory;
    const km_available_query *query;
    km_available *result;
    km_access_kind access;
    km_bit_range *by_pointer; /* by value: the bits of the stores through it */
} finder;

static uint32_t first_of(const finder *work, size_t bit) {
    return g_array_index(work->result->firsts, uint32_t, bit);
}

static uint32_t pointer_of(const km_flat_value *access) {
    return access->operands[access->operand_count - 1].value;
}

/* In this order, what one write kills is mostly one range. */
typedef struct {
    uint32_t is_shared, place, pointer, instruction;
} rank;

static int compare_ranks(const void *left, const void *right) {
    const rank *a = left, *b = right;
    return a->is_shared != b->is_shared ? (a->is_shared > b->is_shared ? 1 : -1)
           : a->place != b->place       ? (a->place > b->place ? 1 : -1)
                                        : (a->pointer > b->pointer) - (a->pointer < b->pointer);
}

static rank rank_of(const finder *work, uint32_t instruction) {
    const km_flat_value *value = &work->memory->function->values[instruction];
    if (value->is_expression)
        return (rank){.instruction = instruction};
    return (rank){km_touches_shared(work->memory, work->access, instruction),
                  1 + km_first_place(work->memory, work->access, instruction), pointer_of(value),
                  instruction};
}

/* Returns the first bit that a call kills. */
static uint32_t number_twins(const finder *work) {
    const km_flat_function *function = work->memory->function;
    g_autofree bool *wanted = g_new(bool, function->instruction_count);
    for (uint32_t i = 0; i < function->instruction_count; i++)
        wanted[i] =
            (work->memory->effects[i].size && work->memory->effects[i].through[work->access]) ||
            (!work->query->of_stores && function->values[i].is_expression);
    uint32_t *bits = work->result->bits = km_find_twins(function, wanted), private = 0;
    g_autoptr(GArray) ranks = g_array_new(false, false, sizeof(rank));
    for (uint32_t i = 0; i < function->instruction_count; i++)
        if (bits[i] == i)
            g_array_append_vals(ranks, (rank[]){rank_of(work, i)}, 1);
    g_array_sort(ranks, compare_ranks);
    g_autofree uint32_t *numbers = g_new(uint32_t, function->instruction_count);
    for (uint32_t bit = 0; bit < ranks->len; bit++) {
        rank each = g_array_index(ranks, rank, bit);
        g_array_append_val(work->result->firsts, each.instruction);
        numbers[each.instruction] = bit;
        private += !each.is_shared;
        km_bit_range *range = &work->by_pointer[each.pointer];
        *range = (km_bit_range){0, range->end ? range->first : bit, bit + 1};
    }
    for (uint32_t i = 0; i < function->instruction_count; i++)
        bits[i] = wanted[i] ? numbers[bits[i]] : KM_NO_INDEX;
    return private;
}

/* For each place, the ranges of the bits that depend on it. */
static GPtrArray *find_victims(const finder *work) {
    const km_neighbours *places = work->memory->places_of[work->access];
    GPtrArray *victims = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    while (victims->len < work->memory->places->len)
        g_ptr_array_add(victims, g_array_new(false, false, sizeof(km_bit_range)));
    for (uint32_t bit = 0; bit < work->result->firsts->len; bit++) {
        uint32_t first = first_of(work, bit);
        for (uint32_t i = places->first[first]; i < places->first[first + 1]; i++)
            km_add_range(victims->pdata[places->nodes[i]], 0, bit, bit + 1);
    }
    return victims;
}

static bool add_kills(const finder *work, uint32_t first_shared, GArray *kill, GError **error) {
    const km_footprints *memory = work->memory;
    const km_neighbours *written = memory->places_of[KM_WRITES];
    g_autoptr(GPtrArray) victims = find_victims(work);
    for (uint32_t writer = 0; writer < memory->function->instruction_count; writer++) {
        uint32_t point = km_point_of(memory->function, writer);
        for (uint32_t i = written->first[writer]; i < written->first[writer + 1]; i++) {
            const GArray *ranges = victims->pdata[written->nodes[i]];
            for (size_t n = 0; n < ranges->len; n++)
                km_add_range(kill, point, g_array_index(ranges, km_bit_range, n).first,
                             g_array_index(ranges, km_bit_range, n).end);
        }
        if (memory->effects[writer].anywhere[KM_WRITES])
            km_add_range(kill, point, first_shared, work->result->firsts->len);
        if (!km_check_pairs(kill->len, error))
            return false;
    }
    return true;
}

/* The bits that would make an instruction redundant. */
static km_bit_range sought_by(const finder *work, uint32_t instruction) {
    const km_flat_value *value = &work->memory->function->values[instruction];
    uint32_t own = work->result->bits[instruction];
    if (!work->query->of_stores)
        return own == KM_NO_INDEX ? (km_bit_range){0} : (km_bit_range){0, own, own + 1};
    return value->opcode == LLVMLoad && work->memory->effects[instruction].size
               ? work->by_pointer[pointer_of(value)]
               : (km_bit_range){0};
}

static void read_available(const km_bit_sets *arriving, size_t offset, void *data) {
    const finder *work = data;
    const km_flat_function *function = work->memory->function;
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        km_bit_range sought = sought_by(work, i);
        if (sought.end <= offset)
            continue;
        size_t end = MIN(sought.end - offset, arriving->bit_count);
        size_t bit = km_bits_next(arriving, km_point_of(function, i),
                                  MAX(sought.first, offset) - offset, end);
        if (bit == end)
            continue;
        const km_flat_value *first = &function->values[first_of(work, offset + bit)];
        if (!work->query->of_stores ||
            function->values[first->operands[0].value].type == function->values[i].type)
            work->result->found[i] = first_of(work, offset + bit);
    }
    if (work->query->read)
        work->query->read(arriving, offset, work->query->data);
}

/* To define a register anew kills nothing: on the path to its first definition, nothing that uses
 * it has been computed. */
km_available *km_available_new(const km_footprints *memory, const km_available_query *query,
                               GError **error) {
    const km_flat_function *function = memory->function;
    g_autoptr(km_available) result = g_new(km_available, 1);
    *result = (km_available){.firsts = g_array_new(false, false, sizeof(uint32_t)),
                             .found = g_new(uint32_t, function->instruction_count)};
    g_autofree km_bit_range *by_pointer = g_new0(km_bit_range, function->value_count);
    finder work = {memory, query, result, query->of_stores ? KM_WRITES : KM_READS, by_pointer};
    g_autoptr(GArray) gen = g_array_new(false, false, sizeof(km_bit_range)),
                      kill = g_array_new(false, false, sizeof(km_bit_range));
    if (!add_kills(&work, number_twins(&work), kill, error))
        return NULL;
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        result->found[i] = KM_NO_INDEX;
        if (result->bits[i] != KM_NO_INDEX)
            km_add_range(gen, km_point_of(function, i), result->bits[i], result->bits[i] + 1);
    }
    km_dataflow problem = {km_digraph_of(km_point_count(function), query->arcs),
                           result->firsts->len,
                           KM_FORWARD,
                           KM_MEET_INTERSECTION,
                           gen,
                           kill};
    km_dataflow_solve_in_slices(&problem, read_available, &work);
    return g_steal_pointer(&result);
}

void km_available_free(km_available *available) {
    if (!available)
        return;
    g_array_unref(available->firsts);
    g_free(available->bits);
    g_free(available->found);
    g_free(available);
}
