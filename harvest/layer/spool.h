/* The private folder in which the layer leaves what it saw for `capture`. Both sides come from one
 * build and run on one machine, so records are plain structs. It holds:
 *
 *   ledger          a km_ledger, mapped by every process of the run
 *   launch-N        a km_spooled_launch, its arguments, then the bytes that they point to
 *   unit-ID/        one compilation: the files `text`, `options` and `folder` (the current one)
 *     headers/NAME  the headers that were given to clCompileProgram
 *     tree/PATH     a copy of each included file, under its absolute path
 *   binary-ID       the units from which the program binary with that hash was built
 *
 * A list of units is their ids with spaces between. */
#ifndef KM_HARVEST_LAYER_SPOOL_H
#define KM_HARVEST_LAYER_SPOOL_H

#include "formats/launch/launch.h"

#include <stdatomic.h>

#define KM_SPOOL_VARIABLE "KERNELMILL_CAPTURE_SPOOL"
#define KM_SPOOL_LAUNCH_NAME "launch-%" G_GUINT64_FORMAT

typedef struct {
    uint64_t shapes;  /* for each kernel; a shape is a launch's range and its memory's sizes */
    uint64_t repeats; /* launches of each shape */
    uint64_t bytes;   /* of memory, over all launches */
} km_capture_limits;

typedef struct {
    km_capture_limits limits;
    _Atomic uint64_t processes;                 /* that loaded the layer */
    _Atomic uint64_t records, bytes;            /* taken so far; a record may have been withdrawn */
    _Atomic uint64_t past_shapes, past_repeats; /* launches left out for these limits */
    _Atomic uint64_t unwritten;                 /* launches for which no record could be made */
} km_ledger;

/* A part of a record. */
typedef struct {
    uint64_t start, size;
} km_span;

/* The layer cannot tell a handle from a number with the same bits, so it records each reading that
 * fits, and the kernel's signature decides. */
typedef struct {
    uint64_t size;         /* as given to clSetKernelArg */
    km_span value;         /* empty if the pointer was NULL */
    uint64_t root, origin; /* memory: the object that it is part of, and where; else 0 */
    km_span before, after; /* memory: its contents */
    km_image image;        /* all zeros for a buffer */
    uint32_t pixel_bytes;
    uint32_t sampler; /* OpenCL C's CLK_ bits, or 0 */
} km_spooled_argument;

typedef enum {
    KM_SPOOLED_CONTENTS,
    KM_SPOOLED_PAST_BYTES, /* from here on, the record has sizes but no contents */
    KM_SPOOLED_SHARED_MEMORY,
    KM_SPOOLED_IMAGE_KIND,
    KM_SPOOLED_READ_REFUSED,
    KM_SPOOLED_STATE_COUNT
} km_spooled_state;

typedef struct {
    uint32_t state; /* a km_spooled_state */
    /* The driver itself sets this, after the last contents have arrived. */
    uint32_t finished;
    km_span units, entry; /* text; the units are empty if the source is not known */
    uint32_t dimensions, argument_count;
    km_shape global, local;
    uint64_t global_offset[3];
    uint64_t memory_bytes;
    km_spooled_argument arguments[];
} km_spooled_launch;

#endif
