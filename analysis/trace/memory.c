/* Every access to memory: its bounds, its alignment, its races and its unset bytes. */
#include "analysis/trace/machine.h"

/* Inlined into a copy for each common size, in which the loops and the memcpy calls vanish. */
#define SPECIALIZED static inline __attribute__((always_inline))

typedef enum { READ, WRITE, UPDATE } access_kind;

/* The object, if the access may be made; and its place in the object's region or frame. */
SPECIALIZED const km_object *locate(km_interpreter *machine, km_value pointer, uint64_t size,
                                    unsigned misaligned, bool write, uint64_t *place) {
    const km_object *object = km_object_at(machine, pointer.bits);
    uint64_t offset = km_offset_of(pointer.bits);
    if (G_UNLIKELY(object->rows) && !(pointer.sources & KM_MARKS) &&
        !km_pack_offset(machine, pointer, size, write, &offset))
        return NULL;
    *place = object->start + offset;
    if (G_UNLIKELY(offset >= object->size || size > object->size - offset || offset & misaligned ||
                   pointer.sources & KM_MARKS || (write && object->memory == KM_MEMORY_CONSTANT))) {
        km_raise_access(machine, pointer, size, write);
        return NULL;
    }
    return object;
}

/* The page, with cells that are no larger than the access. */
SPECIALIZED km_page *page_for(km_interpreter *machine, km_region *region, uint64_t place,
                              unsigned size) {
    km_page *page = km_find_page(region, place);
    if (G_UNLIKELY(!page))
        page = km_make_page(machine, region, place);
    if (size < 4 && page && page->shift && !km_split_page(machine, page))
        return NULL;
    return page;
}

static inline bool is_foreign(const km_clock *clock, uint32_t stamp) {
    return stamp - 1 < clock->foreign;
}

/* Whether no fence orders the stamped access before the running item's. */
static inline bool is_concurrent(const km_clock *clock, uint32_t stamp) {
    if (stamp >= clock->interval)
        return (stamp ^ clock->item) & ~(uint32_t)(KM_STAMP_ATOMIC | KM_STAMP_ONCE_PLAIN);
    return is_foreign(clock, stamp);
}

/* True if races are not looked for, if both accesses are in critical sections, or if the memory is
 * the thread's own. */
static bool tolerate_race(km_interpreter *machine, km_value pointer, unsigned size,
                          access_kind kind, const km_clock *clock, uint32_t other,
                          bool other_writes) {
    if (!machine->options->races || machine->trace->rows_overlap ||
        clock->item & other & KM_STAMP_ATOMIC || pointer.sources & machine->loop.thread_source)
        return true;
    bool between = is_foreign(clock, other);
    g_autofree char *why = g_strdup_printf("which %s %s",
                                           machine->kernel->arrays ? "another iteration"
                                           : between               ? "another work-group"
                                                     : "another work-item of the group",
                                           other_writes ? "writes" : "reads");
    return km_raise_at(machine, between ? KM_FAULT_RACE_BETWEEN_GROUPS : KM_FAULT_RACE_IN_GROUP,
                       pointer, size, kind != READ, why);
}

/* What a cell holds. Local memory is not cleared between groups: its stamps show what is stale. */
static inline km_sources sources_in(km_interpreter *machine, const km_object *object,
                                    const km_cell *cell) {
    km_region *region = object->region;
    if (!region->local) {
        region->use.initial_read |= !cell->writer;
        return cell->sources;
    }
    if (G_LIKELY(cell->writer >= region->clock->group))
        return cell->sources;
    machine->unset_origin = object;
    return KM_UNSET;
}

/* The readers count as guarded by a critical section only while all are. */
static inline uint32_t add_reader(uint32_t stamp, uint32_t item) {
    const uint32_t guarded = KM_STAMP_ATOMIC;
    return (stamp & (item | ~guarded)) | ((stamp ^ item) & ~guarded ? KM_STAMP_SEVERAL : 0U);
}

SPECIALIZED bool load_shared(km_interpreter *machine, const km_object *object, uint64_t place,
                             km_value pointer, unsigned size, km_value *into) {
    km_region *region = object->region;
    km_page *page = page_for(machine, region, place, size);
    if (!page)
        return false;
    const km_clock *clock = region->clock;
    km_value value = {0};
    km_cell *cell = &page->cells[place % KM_PAGE_BYTES >> page->shift];
    for (const km_cell *end = cell + (size >> page->shift); cell < end; cell++) {
        if (G_UNLIKELY(is_concurrent(clock, cell->writer)) &&
            !tolerate_race(machine, pointer, size, READ, clock, cell->writer, true))
            return false;
        /* The stamp that is kept is the one that conflicts with the most later writes. */
        if (cell->reader >= clock->interval)
            cell->reader = add_reader(cell->reader, clock->item);
        else if (!is_foreign(clock, cell->reader))
            cell->reader = clock->item;
        value.sources |= sources_in(machine, object, cell);
    }
    memcpy(&value.bits, &page->data[place % KM_PAGE_BYTES], size);
    region->use.address_sources |= pointer.sources;
    machine->effort += pointer.sources >> KM_SOURCE_SHAPE_BIT;
    *into = value;
    return true;
}

/* Whether a byte of an allocation belongs to no field. */
static bool is_padding(const km_allocation *allocation, uint64_t place) {
    uint64_t offset = place % MAX(allocation->stride, 1);
    for (size_t i = 0; i < allocation->field_count; i++) {
        const km_field *field = &allocation->fields[i];
        if (offset >= field->offset &&
            offset - field->offset < field->count * km_scalar_size(field->type))
            return false;
    }
    return allocation->field_count > 0;
}

/* Two plain writes of one value are harmless, and so are two atomics. */
SPECIALIZED bool stamp_write(km_interpreter *machine, const km_clock *clock, km_cell *cell,
                             km_value pointer, unsigned size, access_kind kind, bool same) {
    if (G_UNLIKELY(is_concurrent(clock, cell->reader)) &&
        !tolerate_race(machine, pointer, size, kind, clock, cell->reader, false))
        return false;
    uint32_t writer = cell->writer;
    bool was_atomic = writer & KM_STAMP_ATOMIC;
    if (is_concurrent(clock, writer)) {
        bool mixed = writer & KM_STAMP_ONCE_PLAIN && is_foreign(clock, writer);
        bool harmless = kind == UPDATE ? was_atomic && !mixed : !was_atomic && same;
        cell->writer |= KM_STAMP_SEVERAL;
        return harmless || tolerate_race(machine, pointer, size, kind, clock, writer, true);
    }
    if (kind == WRITE)
        cell->writer = clock->item | KM_STAMP_ONCE_PLAIN;
    else if (was_atomic || writer < clock->interval)
        cell->writer = clock->item | KM_STAMP_ATOMIC | (writer & KM_STAMP_ONCE_PLAIN);
    return true;
}

SPECIALIZED bool store_shared(km_interpreter *machine, const km_object *object, uint64_t place,
                              km_value pointer, unsigned size, km_value value, access_kind kind) {
    km_region *region = object->region;
    km_page *page = page_for(machine, region, place, size);
    if (!page)
        return false;
    if (G_UNLIKELY(value.sources & KM_UNSET) && !region->local) {
        if (!is_padding(region->allocation, place))
            return km_raise_unset(machine, value.sources, "an output");
        value = (km_value){0};
    }
    uint8_t *data = &page->data[place % KM_PAGE_BYTES];
    uint64_t old = 0;
    memcpy(&old, data, size);
    bool same = old == (value.bits & km_width_mask(8 * size));
    km_cell *cell = &page->cells[place % KM_PAGE_BYTES >> page->shift];
    for (const km_cell *end = cell + (size >> page->shift); cell < end; cell++) {
        if (!stamp_write(machine, region->clock, cell, pointer, size, kind, same))
            return false;
        cell->sources = value.sources;
    }
    memcpy(data, &value.bits, size);
    region->use.changed |= !same;
    region->use.address_sources |= pointer.sources;
    region->use.value_sources |= value.sources;
    machine->effort += KM_ACTIVE_EFFORT;
    return true;
}

SPECIALIZED void load_private(km_interpreter *machine, const km_object *object, uint64_t place,
                              unsigned size, km_value *into) {
    const km_frame *frame = &machine->frame;
    km_value value = {0, frame->sources[place / 4] | frame->sources[(place + size - 1) / 4]};
    uint64_t unset = 0;
    memcpy(&value.bits, &frame->data[place], size);
    memcpy(&unset, &frame->unset[place], size);
    if (G_UNLIKELY(unset)) {
        /* Local memory is the likelier first cause: private arrays often hold copies of it. */
        if (!machine->unset_origin || machine->unset_origin->memory != KM_MEMORY_LOCAL)
            machine->unset_origin = object;
        value.sources = KM_UNSET;
    }
    *into = value;
}

SPECIALIZED void store_private(const km_frame *frame, uint64_t place, unsigned size,
                               km_value value) {
    km_sources sources = value.sources & ~KM_UNSET;
    memcpy(&frame->data[place], &value.bits, size);
    memset(&frame->unset[place], sources != value.sources, size);
    if (size < 4)
        sources |= frame->sources[place / 4];
    frame->sources[place / 4] = frame->sources[(place + size - 1) / 4] = sources;
}

/* An access that may straddle cells or pages goes byte by byte. */
static inline bool is_ragged(uint64_t place, unsigned size) {
    return (place | size) & (size - 1);
}

static bool load_bytes(km_interpreter *machine, km_value pointer, unsigned size, km_value *into) {
    km_value whole = {0}, byte;
    for (unsigned i = 0; i < size; i++) {
        if (!km_load(machine, km_pointer_plus(pointer, i), 1, 0, &byte))
            return false;
        whole = (km_value){whole.bits | byte.bits << 8 * i, whole.sources | byte.sources};
    }
    *into = whole;
    return true;
}

static bool store_bytes(km_interpreter *machine, km_value pointer, unsigned size, km_value value) {
    for (unsigned i = 0; i < size; i++, value.bits >>= 8)
        if (!km_store(machine, km_pointer_plus(pointer, i), 1, 0, value))
            return false;
    return true;
}

SPECIALIZED bool load(km_interpreter *machine, km_value pointer, unsigned size, unsigned misaligned,
                      km_value *into) {
    uint64_t place;
    const km_object *object = locate(machine, pointer, size, misaligned, false, &place);
    if (!object)
        return false;
    if (!object->region) {
        load_private(machine, object, place, size, into);
        return true;
    }
    return G_UNLIKELY(is_ragged(place, size))
               ? load_bytes(machine, pointer, size, into)
               : load_shared(machine, object, place, pointer, size, into);
}

SPECIALIZED bool store(km_interpreter *machine, km_value pointer, unsigned size,
                       unsigned misaligned, km_value value) {
    uint64_t place;
    const km_object *object = locate(machine, pointer, size, misaligned, true, &place);
    if (!object)
        return false;
    if (!object->region) {
        store_private(&machine->frame, place, size, value);
        return true;
    }
    return G_UNLIKELY(is_ragged(place, size))
               ? store_bytes(machine, pointer, size, value)
               : store_shared(machine, object, place, pointer, size, value, WRITE);
}

bool km_load(km_interpreter *machine, km_value pointer, unsigned size, unsigned misaligned,
             km_value *into) {
    if (size == 4)
        return load(machine, pointer, 4, misaligned, into);
    if (size == 8)
        return load(machine, pointer, 8, misaligned, into);
    if (size == 1)
        return load(machine, pointer, 1, misaligned, into);
    return load(machine, pointer, MIN(size, 8), misaligned, into);
}

bool km_store(km_interpreter *machine, km_value pointer, unsigned size, unsigned misaligned,
              km_value value) {
    if (size == 4)
        return store(machine, pointer, 4, misaligned, value);
    if (size == 8)
        return store(machine, pointer, 8, misaligned, value);
    if (size == 1)
        return store(machine, pointer, 1, misaligned, value);
    return store(machine, pointer, MIN(size, 8), misaligned, value);
}

bool km_update(km_interpreter *machine, const km_instruction *atomic) {
    km_value *registers = machine->registers;
    km_value pointer = registers[atomic->a], b = registers[atomic->b], c = registers[atomic->c];
    unsigned size = atomic->size == 8 ? 8 : 4;
    uint64_t place;
    const km_object *object = locate(machine, pointer, size, size - 1, true, &place);
    if (!object)
        return false;
    if (!object->region || is_ragged(place, size))
        return km_raise_at(machine, KM_FAULT_MISALIGNED, pointer, size, true,
                           "where no atomic may be made");
    km_page *page = page_for(machine, object->region, place, size);
    if (!page)
        return false;
    km_value old = {
        0, sources_in(machine, object, &page->cells[place % KM_PAGE_BYTES >> page->shift])};
    memcpy(&old.bits, &page->data[place % KM_PAGE_BYTES], size);
    bool replaces = g_str_equal(atomic->integer->name, "xchg");
    km_value value = {km_integer_apply(atomic->integer, atomic->type, old.bits, b.bits, c.bits),
                      (replaces ? 0 : old.sources) | b.sources | c.sources};
    object->region->use.atomic = true;
    object->region->use.atomic_result_used |= atomic->mode != 0;
    registers[atomic->d] = old;
    return store_shared(machine, object, place, pointer, size, value, UPDATE);
}

/* Checks a whole range at once, and charges for it. */
static const km_object *locate_range(km_interpreter *machine, km_value pointer, km_value size,
                                     bool write, uint64_t *place) {
    pointer.sources |= size.sources;
    const km_object *object = locate(machine, pointer, size.bits, 0, write, place);
    if (!object)
        return NULL;
    machine->trace->steps += size.bits / (object->region ? 4 : 64);
    if (machine->trace->steps <= machine->step_limit)
        return object;
    km_raise_steps(machine, size.sources);
    return NULL;
}

/* A word that is partly unset, as a struct's padding leaves it, is copied byte by byte. */
static bool copy_piece(km_interpreter *machine, km_value to, km_value from, unsigned size) {
    km_value value;
    if (!km_load(machine, from, size, 0, &value))
        return false;
    if (size == 1 || !(value.sources & KM_UNSET))
        return km_store(machine, to, size, 0, value);
    for (unsigned i = 0; i < size; i++)
        if (!copy_piece(machine, km_pointer_plus(to, i), km_pointer_plus(from, i), 1))
            return false;
    return true;
}

bool km_copy(km_interpreter *machine, km_value to, km_value from, km_value size) {
    uint64_t source, target;
    if (!size.bits)
        return true;
    if (!locate_range(machine, from, size, false, &source) ||
        !locate_range(machine, to, size, true, &target))
        return false;
    unsigned piece = (source | target | size.bits) % 4 ? 1 : 4;
    bool backwards = to.bits - from.bits < size.bits;
    for (uint64_t done = 0; done < size.bits; done += piece) {
        uint64_t at = backwards ? size.bits - done - piece : done;
        if (!copy_piece(machine, km_pointer_plus(to, at), km_pointer_plus(from, at), piece))
            return false;
    }
    return true;
}

bool km_fill_bytes(km_interpreter *machine, km_value to, km_value byte, km_value size) {
    uint64_t place;
    if (!size.bits)
        return true;
    const km_object *object = locate_range(machine, to, size, true, &place);
    if (!object)
        return false;
    if (!object->region && byte.sources & KM_UNSET) {
        memset(&machine->frame.unset[place], true, size.bits);
        return true;
    }
    unsigned piece = (place | size.bits) % 4 ? 1 : 4;
    byte.bits *= 0x01010101;
    for (uint64_t at = 0; at < size.bits; at += piece)
        if (!km_store(machine, km_pointer_plus(to, at), piece, 0, byte))
            return false;
    return true;
}
