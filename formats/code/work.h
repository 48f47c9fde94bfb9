/* The `data` of the representation "work": what one work-item does, as a function of the launch.
 * It is a flow graph whose blocks carry counts of operations, with the integer expressions that
 * decide its branches, trip counts and addresses. docs/mill.md describes how it is made and used.
 */
#ifndef KM_FORMATS_CODE_WORK_H
#define KM_FORMATS_CODE_WORK_H

#include "base/json.h"
#include "formats/table.h"

/* clang-format off */
#define KM_OPERATIONS(X) \
    X(INTEGER) X(REAL) X(SELECT) X(CONVERT) X(VECTOR) X(DOUBLE) X(INTEGER_DIVIDE) X(REAL_DIVIDE) \
    X(SIMPLE_CALL) X(ROOT) X(EXPONENTIAL) X(LOGARITHM) X(TRIGONOMETRIC) X(SPECIAL) \
    X(UNIFORM_BRANCH) X(ITEM_BRANCH) X(DATA_BRANCH) X(TURN) X(CHAIN) \
    X(GLOBAL_LOAD) X(GLOBAL_STORE) X(CONSTANT_LOAD) X(LOCAL_ACCESS) X(PRIVATE_ACCESS) \
    X(IMAGE_ACCESS) X(GLOBAL_ATOMIC) X(LOCAL_ATOMIC) X(BARRIER)
/* clang-format on */
#define KM_OPERATION_VALUE(name) KM_DO_##name,

/* VECTOR and DOUBLE count operations that have another kind too. TURN is a turn of a loop, and
 * CHAIN the cycles by which each turn must wait for the one before. */
typedef enum { KM_OPERATIONS(KM_OPERATION_VALUE) KM_OPERATION_COUNT } km_operation;

/* Such as "global_load". The text is interned. */
const char *km_operation_name(km_operation operation);

/* What a value changes with. Loops deeper than the last bit share it. */
enum { KM_WITH_ITEM = 1, KM_WITH_DATA = 2, KM_WITH_TURN = 4, KM_WORK_DEPTHS = 3 };

/* A chance is a share of this. */
enum { KM_CERTAIN = 1 << 16 };

/* Values are right modulo 2^bits. The operands are a, b and c; `value` is in square brackets. */
typedef enum {
    KM_NODE_CONSTANT,  /* [the value] */
    KM_NODE_OPAQUE,    /* not known; [what it changes with] */
    KM_NODE_GLOBAL_ID, /* these six: [the dimension] */
    KM_NODE_LOCAL_ID,
    KM_NODE_GROUP_ID,
    KM_NODE_GLOBAL_SIZE,
    KM_NODE_LOCAL_SIZE,
    KM_NODE_GROUP_COUNT,
    KM_NODE_IMAGE_SIZE, /* of dimension a of [the parameter] */
    KM_NODE_ARGUMENT,   /* at byte a of [the parameter] */
    KM_NODE_LOAD,       /* at byte a of the buffer of [the parameter] */
    KM_NODE_ADD,
    KM_NODE_MULTIPLY,
    KM_NODE_POWER,
    KM_NODE_DIVIDE, /* from here to LESS: [1 if the operands are unsigned] */
    KM_NODE_REMAINDER,
    KM_NODE_SHIFT_RIGHT,
    KM_NODE_LEAST,
    KM_NODE_GREATEST,
    KM_NODE_WIDEN,
    KM_NODE_EQUAL, /* these two give 0 or -1 */
    KM_NODE_LESS,
    KM_NODE_SHIFT_LEFT,
    KM_NODE_AND,
    KM_NODE_OR,
    KM_NODE_XOR,
    KM_NODE_SELECT,
    KM_NODE_REAL,            /* [a km_real_operation] */
    KM_NODE_LINEAR_TRIPS,    /* turns while a margin that goes a, b, ... stays above 0 */
    KM_NODE_GEOMETRIC_TRIPS, /* turns until what goes a, b, ... by a ratio has reached c */
    KM_NODE_EARLY_EXIT,      /* a trips at most, but data can end the loop */
    KM_NODE_TURN,            /* some turn of a loop of a trips at [a depth] */
    KM_NODE_CHANCE,          /* that the condition a holds */
    KM_NODE_CHANCE_EQUAL,    /* that a is 0 */
    KM_NODE_CHANCE_BOTH,
    KM_NODE_CHANCE_GUARD, /* a, or [this chance] if a rests on guessed arguments */
    KM_NODE_KIND_COUNT
} km_node_kind;

/* A real is the bits of a double. */
typedef enum {
    KM_REAL_FROM_SINGLE, /* the bits of a float */
    KM_REAL_FROM_INTEGER,
    KM_REAL_TO_INTEGER,
    KM_REAL_LESS,
    KM_REAL_ADD,
    KM_REAL_SUBTRACT,
    KM_REAL_MULTIPLY,
    KM_REAL_DIVIDE,
    KM_REAL_LEAST,
    KM_REAL_GREATEST,
    KM_REAL_FLOOR,
    KM_REAL_CEILING,
    KM_REAL_MAGNITUDE,
    KM_REAL_ROOT
} km_real_operation;

/* All indices refer to earlier entries. Node 0 is the constant 0, and stands for "none". */
typedef struct __attribute__((packed)) {
    int64_t value;
    uint32_t a, b, c;
    uint8_t kind, bits;
} km_work_node;

typedef struct __attribute__((packed)) {
    uint32_t edge_count, site_count; /* the next so many are its own */
    uint32_t trips;                  /* a node, in a loop's header */
    uint8_t depth;                   /* of loops around it */
    uint8_t in_open_loop;            /* one of them has a trip count that no compiler knows */
    float counts[KM_OPERATION_COUNT];
} km_work_block;

/* A way into a block. Edges back to a loop's header are left out. */
typedef struct __attribute__((packed)) {
    uint32_t from, chance;
    uint8_t ends_loop; /* `from` is a header, and the edge is taken once for each entry to it */
} km_work_edge;

/* Accesses to global memory that lie within one cache line. */
typedef struct __attribute__((packed)) {
    uint32_t address; /* a node */
    uint32_t count, bytes;
    uint8_t buffer; /* the parameter, modulo 256 */
    uint8_t is_store, is_indirect;
} km_work_site;

typedef struct __attribute__((packed)) {
    uint32_t node_count, block_count, edge_count, site_count;
    uint32_t private_bytes, local_bytes; /* of its own arrays */
    uint32_t dimensions, buffer_count;
    uint32_t extent; /* the length of the longest array type in its buffers */
} km_work_header;

/* The data is the header and these arrays, little-endian and in this order. */
typedef struct {
    km_work_header header;
    const km_work_node *nodes;
    const km_work_block *blocks;
    const km_work_edge *edges;
    const km_work_site *sites;
} km_work;

void km_work_write(const km_work *work, GByteArray *data);

/* The result points into `data`. False unless every count and index is sound. */
bool km_work_read(km_bytes data, km_work *work);

/* For `analyze`. */
json_t *km_work_describe(km_bytes data, GError **error);

#endif
