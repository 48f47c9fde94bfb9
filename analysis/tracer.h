/* Interprets one launch of a kernel, checks every access, and says what the kernel did.
 * Load the table with km_analysis_load("km_tracer_table", error). docs/tracing.md has the rules. */
#ifndef KM_ANALYSIS_TRACER_H
#define KM_ANALYSIS_TRACER_H

#include "formats/launch/launch.h"
#include "formats/schema.h"

/* What a value was computed from, by data flow: a bit for each argument (a scalar's value, or the
 * contents of a buffer or image), and one for the ids and sizes of the launch. */
typedef uint64_t km_sources;
enum { KM_SOURCE_LAST_ARGUMENT = 60, KM_SOURCE_SHAPE_BIT = 62 };

/* Arguments past the last bit share it. */
static inline km_sources km_source_of(size_t argument) {
    return (km_sources)1 << MIN(argument, KM_SOURCE_LAST_ARGUMENT);
}

/* In an OpenMP kernel, an iteration takes the place of a work-group of one item, and the launch's
 * shape is not looked at. The kernel takes itself for the last of so many threads, or in a reversed
 * run for the last but one. Memory that it finds by that number is its own, and has no races. */
enum { KM_TRACED_THREADS = 64 };

typedef struct {
    km_shape work_group;   /* must divide the global size */
    uint64_t group_limit;  /* run at most this many: the first, the last, the corners, neighbours of
                            * the first, then a spread; 0: all */
    uint64_t step_limit;   /* instructions, over all work-items; 0: none */
    uint64_t memory_limit; /* bytes of the tracer's own memory; 0: 1 GiB */
    /* Buffers, or __local arguments, have no end, so that their extents can be observed. An access
     * before the start, or 2^39 bytes past it, is still a fault. */
    bool unbounded_buffers, unbounded_locals;
    bool races;            /* detect data races */
    bool reversed;         /* run the groups, and the items of each, from last to first */
    bool digest;           /* wanted; made only if all groups ran on exact buffers */
    const km_bytes *blobs; /* NULL, or for each allocation its contents (empty: the recipe) */
} km_trace_options;

typedef enum {
    KM_FAULT_NONE,
    KM_FAULT_BEFORE_START, /* these three are KM_OUT_OF_BOUNDS */
    KM_FAULT_PAST_END,
    KM_FAULT_WILD_POINTER,  /* null, or not derived from any object */
    KM_FAULT_RACE_IN_GROUP, /* these two are KM_RACE */
    KM_FAULT_RACE_BETWEEN_GROUPS,
    KM_FAULT_DIVISION_BY_ZERO, /* these six are KM_UNDEFINED */
    KM_FAULT_DIVERGENCE,       /* not all items of a group reach the same barrier */
    KM_FAULT_UNSET_VALUE,      /* decides an output, an address or a branch */
    KM_FAULT_MISALIGNED,
    KM_FAULT_READ_ONLY,
    KM_FAULT_UNREACHABLE,
    KM_FAULT_STEP_LIMIT,   /* KM_TIMEOUT */
    KM_FAULT_MEMORY_LIMIT, /* KM_TOO_LARGE */
    KM_FAULT_UNSUPPORTED,  /* KM_UNSUPPORTED, as is the next */
    KM_FAULT_BAD_LAUNCH    /* it does not fit the kernel's parameters or required group size */
} km_fault_kind;

typedef enum {
    KM_MEMORY_NONE,
    KM_MEMORY_PRIVATE,
    KM_MEMORY_GLOBAL,
    KM_MEMORY_CONSTANT,
    KM_MEMORY_LOCAL
} km_memory;

typedef struct {
    km_fault_kind kind;
    km_memory memory; /* of the object accessed; for an unset value, of the last one read unset */
    int argument;     /* the argument that names the object; -1 for the kernel's own arrays */
    int64_t offset;   /* of the access, in bytes from the object's or argument's start */
    uint64_t size;    /* of the access */
    uint64_t limit;   /* the object's size */
    bool write;
    bool inner;         /* an index left an array that is only a row or a member of the object */
    km_sources sources; /* of the address, the divisor, or the last branch before a step limit */
    uint64_t item[3];   /* the global id */
} km_fault;

/* Bytes [from, to) from the allocation's start; empty if `to` is 0. */
typedef struct {
    uint64_t from, to;
} km_extent;

typedef struct {
    km_extent read, written;
    uint64_t touched_bytes, written_bytes; /* distinct ones */
    bool initial_read;                     /* some byte was read before it was written */
    bool changed;                          /* some write stored another value than was there */
    bool atomic;                           /* atomics touched it */
    bool atomic_result_used;               /* and the kernel uses what they return */
    km_sources address_sources;            /* of all addresses into it */
    km_sources value_sources;              /* of all values written to it */
    km_extent indices[KM_MOST_EXTENTS]; /* those met in each inner dimension that has an extent */
    bool per_thread;                    /* some address came from the thread's number */
} km_allocation_use;

typedef struct {
    km_outcome outcome; /* the run stops at the first fault; the counts then cover what ran */
    char *reason;       /* NULL if the outcome is KM_OK */
    km_fault fault;
    km_allocation_use *allocations; /* one for each of the launch's */
    uint64_t *local_extents;        /* for each argument: the bytes that a __local one needs */
    uint64_t static_local_bytes, private_bytes; /* the kernel's own arrays, per group and item */
    uint64_t steps;
    uint64_t blocks, blocks_run; /* basic blocks */
    uint64_t groups, items;      /* that ran */
    uint64_t iterations;         /* that an OpenMP loop has, run or not */
    uint64_t serial_steps;       /* those of `steps` before and after it */
    /* On buffers with no end, an index passed its extent. The rows then overlapped, and nothing
     * but the indices can be trusted. */
    bool rows_overlap;
    /* Items that wrote global or local memory, or read it at two addresses made from ids. */
    uint64_t active_items;
    uint64_t real_operations;     /* floating-point operations, by lane */
    uint64_t abnormal_operations; /* those that met or made a NaN, an infinity or a denormal */
    km_sources abnormal_sources;  /* of the operations that made one from ordinary operands */
    uint64_t nans, infinities, denormals; /* made from ordinary operands */
    km_sources branch_sources;            /* of all conditions of branches and selections */
    GBytes *digest;                       /* km_output_digest, or NULL */
} km_trace;

typedef struct km_traced_kernel km_traced_kernel;

typedef struct {
    /* Compiles and decodes. On failure `outcome` is KM_BUILD_FAILED or KM_UNSUPPORTED. */
    km_traced_kernel *(*load)(const char *source, const char *options, const char *entry,
                              km_outcome *outcome, GError **error);
    void (*unload)(km_traced_kernel *kernel);
    /* Never NULL. The launch's `work_groups` and its allocations' `read` are not looked at;
     * `written` and `compare` matter to the digest only. */
    km_trace *(*run)(km_traced_kernel *kernel, const km_launch *launch,
                     const km_trace_options *options);
    void (*release)(km_trace *trace);
    /* As `load`, for a kernel of the kind `openmp`. */
    km_traced_kernel *(*load_loop)(const char *source, const char *options, const char *entry,
                                   km_outcome *outcome, GError **error);
} km_tracer;

#endif
