/* The state of one run. Groups run one after another; so do the items of a group, each until it
 * ends or waits for the others. Functions that return false have recorded a fault. */
#ifndef KM_ANALYSIS_TRACE_MACHINE_H
#define KM_ANALYSIS_TRACE_MACHINE_H

#include "analysis/trace/code.h"

/* Each item gets a new stamp after each fence, so a stamp says who made an access and when.
 * Stamps rise in steps that leave room for flags. Local and global memory have a clock each. */
enum {
    KM_STAMP_SEVERAL = 1, /* others with a stamp of the same interval did the same */
    KM_STAMP_ATOMIC = 2,
    KM_STAMP_ONCE_PLAIN = 4, /* its group also wrote there without an atomic */
    KM_STAMP_STEP = 8
};

typedef struct {
    uint32_t item;     /* the running item's stamp */
    uint32_t interval; /* the first stamp since the last fence */
    uint32_t group;    /* the first stamp of the group */
    uint32_t foreign;  /* stamps from 1 to this are of other groups that share the memory */
} km_clock;

typedef struct {
    km_sources sources;
    uint32_t reader, writer; /* stamps, or 0 */
} km_cell;

/* Pages are small because a sample of groups often touches one word of each row. */
enum { KM_PAGE_BYTES = 256, KM_TABLE_PAGES = 512 };

typedef struct km_page {
    km_cell *cells;
    unsigned shift; /* a cell covers a word (2), until an access splits them into bytes (0) */
    uint64_t start;
    struct km_page *next;
    uint8_t data[KM_PAGE_BYTES];
    km_cell words[KM_PAGE_BYTES / 4];
} km_page;

/* Global, constant or local memory, whose pages are made when they are first touched. */
typedef struct {
    km_page ***tables;
    uint64_t table_count;
    km_page *pages;
    const km_clock *clock;
    const km_allocation *allocation; /* or NULL */
    km_bytes contents;               /* if empty, the allocation's recipe gives them */
    km_sources sources;              /* of the contents */
    bool local;
    km_allocation_use use;
} km_region;

/* The kernel is told that each inner dimension has 2^bits elements, so that an address shows its
 * indices. Each access is then moved to where the launch's own extents put it. */
typedef struct {
    unsigned count, bits;
    uint64_t element_bytes, extents[KM_MOST_EXTENTS];
} km_rows;

typedef struct {
    uint64_t count, taken, last_step;
    GList *sample, *next;     /* the iterations to run, unless all are */
    int guards;               /* the critical sections that the running one is in */
    km_sources thread_source; /* the bit of the thread's number; 0 if the arguments need all */
} km_loop_state;

typedef struct {
    uint64_t size;
    uint64_t start;    /* in its region, or in an item's frame */
    km_region *region; /* NULL: private */
    km_memory memory;
    int argument; /* or -1 */
    const char *name;
    const km_image *image;
    km_rows *rows; /* or NULL */
} km_object;

/* An item's private memory, with a flag for each byte and the sources of each word. */
typedef struct {
    uint8_t *data, *unset;
    km_sources *sources;
} km_frame;

typedef struct {
    km_traced_kernel *kernel;
    const km_launch *launch;
    const km_trace_options *options;
    km_trace *trace;
    km_value *registers;
    km_object *objects;
    size_t object_count;
    km_region *regions; /* one for each allocation, then one for each object */
    bool *entered;      /* for km_trace_count_blocks */
    km_frame frame;
    km_clock local_clock, global_clock;
    uint64_t step_limit, memory_left;
    uint64_t effort;               /* the running item's; see KM_ACTIVE_EFFORT */
    const km_object *unset_origin; /* where an unset value was last read */
    unsigned chunks_used;
    size_t chunk_left;
    km_loop_state loop;
    km_rows *rows; /* room for each argument's */
} km_interpreter;

/* A write counts this much, and a read at an address that depends on the ids counts 1. */
enum { KM_ACTIVE_EFFORT = 2 };

/* faults.c */
bool km_raise(km_interpreter *machine, km_fault_kind kind, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* The reason is "reads byte N of OBJECT, WHY". */
bool km_raise_at(km_interpreter *machine, km_fault_kind kind, km_value pointer, uint64_t size,
                 bool write, const char *why);
bool km_raise_unset(km_interpreter *machine, km_sources sources, const char *decides);
/* Says what is wrong with an access that may not be made. */
bool km_raise_access(km_interpreter *machine, km_value pointer, uint64_t size, bool write);
bool km_raise_index(km_interpreter *machine, const km_instruction *check);
bool km_raise_steps(km_interpreter *machine, km_sources sources);

/* pages.c */
/* Zeroed memory within the limit, for g_free; or NULL. */
void *km_claim(km_interpreter *machine, uint64_t count, uint64_t size);
km_page *km_make_page(km_interpreter *machine, km_region *region, uint64_t place);
bool km_split_page(km_interpreter *machine, km_page *page);
/* Completes the region's `use`. */
void km_measure_region(km_region *region);
/* The bytes that an allocation holds now, for g_free; or NULL. */
void *km_region_contents(km_interpreter *machine, const km_region *region);
void km_trim_chunks(km_traced_kernel *kernel);

static inline km_page *km_find_page(const km_region *region, uint64_t place) {
    uint64_t number = place / KM_PAGE_BYTES, table = number / KM_TABLE_PAGES;
    if (table >= region->table_count || !region->tables[table])
        return NULL;
    return region->tables[table][number % KM_TABLE_PAGES];
}

/* memory.c. Accesses are of 1 to 8 bytes. */
bool km_load(km_interpreter *machine, km_value pointer, unsigned size, unsigned misaligned,
             km_value *into);
bool km_store(km_interpreter *machine, km_value pointer, unsigned size, unsigned misaligned,
              km_value value);
bool km_update(km_interpreter *machine, const km_instruction *atomic);
bool km_copy(km_interpreter *machine, km_value to, km_value from, km_value size);
bool km_fill_bytes(km_interpreter *machine, km_value to, km_value byte, km_value size);

static inline km_value km_pointer_plus(km_value pointer, uint64_t bytes) {
    return (km_value){km_address_plus(pointer.bits, bytes), pointer.sources};
}

static inline uint64_t km_offset_of(uint64_t address) {
    return (address & (2 * KM_OFFSET_BIAS - 1)) - KM_OFFSET_BIAS;
}

static inline const km_object *km_object_at(const km_interpreter *machine, uint64_t address) {
    size_t number = address >> KM_OBJECT_SHIFT;
    return &machine->objects[number < machine->object_count ? number : 0];
}

/* images.c */
bool km_access_image(km_interpreter *machine, const km_instruction *instruction);

/* execute.c: runs an item from `at`. Returns where it ended or waits, or NULL after a fault. */
const km_instruction *km_execute(km_interpreter *machine, const km_instruction *at);

/* groups.c */
bool km_run_groups(km_interpreter *machine);
/* The ascending numbers of `wanted` groups in a grid of three `counts`. */
GList *km_sample_groups(const km_value *counts, uint64_t total, uint64_t wanted);

/* iterations.c */
bool km_loop_step(km_interpreter *machine, const km_instruction *event);
void km_bind_rows(km_interpreter *machine, size_t argument);
/* Replaces the offset of an access to an object that has rows. */
bool km_pack_offset(km_interpreter *machine, km_value pointer, uint64_t size, bool write,
                    uint64_t *offset);

#endif
