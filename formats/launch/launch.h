/* All that is needed to run a kernel once: its shape, its arguments and the contents of its memory.
 * Cases store it as JSON, and workers receive it as JSON. */
#ifndef KM_FORMATS_LAUNCH_LAUNCH_H
#define KM_FORMATS_LAUNCH_LAUNCH_H

#include "base/id.h"
#include "base/json.h"

typedef enum {
    KM_I8,
    KM_U8,
    KM_I16,
    KM_U16,
    KM_I32,
    KM_U32,
    KM_I64,
    KM_U64,
    KM_F16,
    KM_F32,
    KM_F64
} km_scalar;

/* OpenCL C's names: "char", "uchar", ... "double". */
extern const char *const km_scalar_names[];
size_t km_scalar_size(km_scalar type);
bool km_scalar_is_real(km_scalar type);

/* What the n-th value of a field is. It depends on n and the seed, never on the buffer's length. */
typedef enum {
    KM_FILL_CONSTANT,  /* low */
    KM_FILL_UNIFORM,   /* random: integers in [low, high], reals in [low, high) */
    KM_FILL_ASCENDING, /* low + n * step, as offsets into another buffer are; at most high */
    KM_FILL_RAGGED,    /* the same, plus a random part of a step after the first value */
    KM_FILL_SHUFFLED   /* each integer of [low, high] once, in random order, and then again */
} km_fill;

/* `count` adjacent scalars at `offset` in each element: a vector, an array or a struct's member. */
typedef struct {
    uint32_t offset, count;
    km_scalar type;
    km_fill fill;
    double low, high, step;
} km_field;

/* How a written allocation is compared with the reference. */
typedef enum {
    KM_COMPARE_ORDERED,
    KM_COMPARE_UNORDERED, /* the same values in any order, as atomic appends leave them */
    KM_COMPARE_NOTHING    /* scratch whose contents rightly depend on the schedule */
} km_compare;

typedef struct {
    uint64_t bytes;
    uint32_t stride; /* an element's size; bytes between its fields are zero */
    size_t field_count;
    km_field *fields;
    uint64_t seed;
    km_id blob;         /* if set, the contents; the fields then give only the types */
    bool read, written; /* whether the kernel uses the initial contents; whether it writes */
    km_compare compare;
} km_allocation;

typedef enum {
    KM_ARGUMENT_VALUE,
    KM_ARGUMENT_BUFFER, /* __global or __constant */
    KM_ARGUMENT_LOCAL,
    KM_ARGUMENT_IMAGE,
    KM_ARGUMENT_SAMPLER
} km_argument_kind;

typedef struct {
    uint64_t size[3]; /* width, height, depth; 0 for dimensions it lacks. Rows have no padding. */
    uint32_t channel_order, channel_type; /* OpenCL's constants */
} km_image;

enum { KM_NULL_BUFFER = -1 };

/* An OpenMP kernel's array is one block. The lengths of its inner dimensions, where they vary, are
 * the 64-bit parameters right before it, which have its name, this mark and a number. */
#define KM_EXTENT_MARK "_extent"
enum { KM_MOST_EXTENTS = 6 };

typedef struct {
    km_argument_kind kind;
    char *name;
    GBytes *value;   /* value: its bytes, little-endian */
    km_scalar type;  /* value: the type of its scalars; KM_U8 for a struct */
    int allocation;  /* buffer, image: an index, which arguments may share; or KM_NULL_BUFFER */
    uint64_t offset; /* buffer: where it starts in the allocation */
    uint64_t bytes, bytes_per_item; /* local: its size is bytes + bytes_per_item * group size */
    km_image image;
    uint32_t sampler;        /* sampler: OpenCL C's CLK_ bits */
    uint32_t pointer_levels; /* buffer: it is reached through so many tables of row pointers */
} km_argument;

/* Dimensions past the launch's are 1. A local size of all zeros is left to the driver. */
typedef struct {
    uint64_t size[3];
} km_shape;

typedef struct {
    unsigned dimensions;
    km_shape global;
    uint64_t global_offset[3];
    size_t argument_count, allocation_count, work_group_count;
    km_argument *arguments;
    km_allocation *allocations;
    km_shape *work_groups; /* the legal ones; the first made the reference output */
    /* An OpenMP loop: `global` counts its iterations, and it has no work-group sizes. */
    bool is_loop;
    uint32_t most_threads; /* that its arrays have room for; 0: any number */
    /* A whole program's arguments; else NULL. Its buffers are the files that it finds, by name, and
     * one with no name is its standard input. */
    GStrv command;
} km_launch;

/* A launch owns its arrays, names, values and fields; all come from GLib's allocator. */
void km_launch_free(km_launch *launch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_launch, km_launch_free)
km_launch *km_launch_copy(const km_launch *launch);

json_t *km_launch_to_json(const km_launch *launch);
char *km_launch_to_text(const km_launch *launch);

/* These check that every index, offset and field lies within what it refers to. */
km_launch *km_launch_from_json(const json_t *json, GError **error);
km_launch *km_launch_parse(const char *text, GError **error);

uint64_t km_shape_items(km_shape shape);
/* A size that is left to the driver divides any. */
bool km_shape_divides(km_shape group, km_shape global);
uint64_t km_argument_local_bytes(const km_argument *argument, km_shape work_group);

/* The value of an argument that is an extent; 0 for one that cannot be. */
uint64_t km_launch_extent(const km_launch *launch, size_t argument);

/* The size of all allocations; and of those read plus those written. */
uint64_t km_launch_payload(const km_launch *launch);
uint64_t km_launch_transfer(const km_launch *launch);

#endif
