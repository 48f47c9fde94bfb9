/* Makes the pages of regions, within the run's memory limit, and reads off what became of them. */
#include "analysis/trace/machine.h"

enum { CHUNK_BYTES = 1 << 20, KEPT_CHUNKS = 128 };

static bool out_of_memory(km_interpreter *machine) {
    return km_raise(machine, KM_FAULT_MEMORY_LIMIT, "touches too much memory to be traced");
}

static bool reserve(km_interpreter *machine, uint64_t count, uint64_t size) {
    if (size && count > machine->memory_left / size)
        return out_of_memory(machine);
    machine->memory_left -= count * size;
    return true;
}

void *km_claim(km_interpreter *machine, uint64_t count, uint64_t size) {
    if (!reserve(machine, count, size))
        return NULL;
    void *memory = g_try_malloc0(count * size + 1);
    if (!memory)
        out_of_memory(machine);
    return memory;
}

/* Chunks are used again by the next run, which spares it their page faults. */
static void *carve(km_interpreter *machine, size_t size) {
    GPtrArray *chunks = machine->kernel->chunks;
    if (size > machine->chunk_left) {
        if (machine->chunks_used == chunks->len) {
            void *chunk = km_claim(machine, 1, CHUNK_BYTES);
            if (!chunk)
                return NULL;
            g_ptr_array_add(chunks, chunk);
        } else if (!reserve(machine, 1, CHUNK_BYTES)) {
            return NULL;
        }
        machine->chunks_used++;
        machine->chunk_left = CHUNK_BYTES;
    }
    uint8_t *chunk = chunks->pdata[machine->chunks_used - 1];
    machine->chunk_left -= size;
    return chunk + CHUNK_BYTES - machine->chunk_left - size;
}

void km_trim_chunks(km_traced_kernel *kernel) {
    g_ptr_array_set_size(kernel->chunks, (int)MIN(kernel->chunks->len, KEPT_CHUNKS));
}

static km_page **table_for(km_interpreter *machine, km_region *region, uint64_t index) {
    if (index >= region->table_count) {
        uint64_t count = MAX(index + 1, 2 * region->table_count);
        km_page ***tables = km_claim(machine, count, sizeof *tables);
        if (!tables)
            return NULL;
        if (region->tables)
            memcpy(tables, region->tables, region->table_count * sizeof *tables);
        g_free(region->tables);
        region->tables = tables;
        region->table_count = count;
    }
    if (!region->tables[index]) {
        region->tables[index] = carve(machine, KM_TABLE_PAGES * sizeof(km_page *));
        if (region->tables[index])
            memset(region->tables[index], 0, KM_TABLE_PAGES * sizeof(km_page *));
    }
    return region->tables[index];
}

static void initial_contents(const km_region *region, uint64_t from, size_t size, uint8_t *into) {
    if (region->allocation && !region->contents.size) {
        km_contents_fill(region->allocation, from, size, into);
        return;
    }
    size_t given = from < region->contents.size ? MIN(size, region->contents.size - from) : 0;
    if (given)
        memcpy(into, (const uint8_t *)region->contents.data + from, given);
    memset(into + given, 0, size - given);
}

km_page *km_make_page(km_interpreter *machine, km_region *region, uint64_t place) {
    uint64_t number = place / KM_PAGE_BYTES;
    km_page **table = table_for(machine, region, number / KM_TABLE_PAGES);
    km_page *page = table ? carve(machine, sizeof *page) : NULL;
    if (!page)
        return NULL;
    page->cells = page->words;
    page->shift = 2;
    page->start = number * KM_PAGE_BYTES;
    page->next = region->pages;
    initial_contents(region, page->start, KM_PAGE_BYTES, page->data);
    for (size_t i = 0; i < G_N_ELEMENTS(page->words); i++)
        page->words[i] = (km_cell){.sources = region->sources};
    return region->pages = table[number % KM_TABLE_PAGES] = page;
}

bool km_split_page(km_interpreter *machine, km_page *page) {
    km_cell *cells = carve(machine, KM_PAGE_BYTES * sizeof *cells);
    if (!cells)
        return false;
    for (size_t i = 0; i < KM_PAGE_BYTES; i++)
        cells[i] = page->words[i / 4];
    page->cells = cells;
    page->shift = 0;
    return true;
}

/* `cells` has a bit for each of 64 cells from `start` on. */
static void widen(km_extent *extent, uint64_t cells, uint64_t start, unsigned shift) {
    if (!cells)
        return;
    uint64_t from = start + ((uint64_t)__builtin_ctzll(cells) << shift);
    extent->from = extent->to ? MIN(extent->from, from) : from;
    extent->to = MAX(extent->to, start + ((uint64_t)g_bit_storage(cells) << shift));
}

void km_measure_region(km_region *region) {
    km_allocation_use *use = &region->use;
    for (const km_page *page = region->pages; page; page = page->next) {
        for (unsigned first = 0; first < (unsigned)KM_PAGE_BYTES >> page->shift; first += 64) {
            uint64_t read = 0, written = 0;
            for (unsigned i = 64; i-- > 0;) {
                const km_cell *cell = &page->cells[first + i];
                read = 2 * read + ((cell->reader | (cell->writer & KM_STAMP_ATOMIC)) != 0);
                written = 2 * written + (cell->writer != 0);
            }
            widen(&use->read, read, page->start + first, page->shift);
            widen(&use->written, written, page->start + first, page->shift);
            use->touched_bytes += (uint64_t)__builtin_popcountll(read | written) << page->shift;
            use->written_bytes += (uint64_t)__builtin_popcountll(written) << page->shift;
        }
    }
    use->address_sources &= ~KM_MARKS;
    use->value_sources &= ~KM_MARKS;
}

void *km_region_contents(km_interpreter *machine, const km_region *region) {
    uint64_t size = region->allocation->bytes;
    uint8_t *bytes = km_claim(machine, size, 1);
    for (uint64_t from = 0; bytes && from < size; from += KM_PAGE_BYTES) {
        const km_page *page = km_find_page(region, from);
        if (page)
            memcpy(bytes + from, page->data, MIN(KM_PAGE_BYTES, size - from));
        else
            initial_contents(region, from, MIN(KM_PAGE_BYTES, size - from), bytes + from);
    }
    return bytes;
}
