/* A kernel that is being written: its text so far, its names, and its stream of random numbers.
 *
 * C leaves the order of a call's arguments open, so no call or expression may draw twice: the same
 * seed must give the same text under every compiler. */
#ifndef KM_SYNTH_GENERATE_DRAFT_H
#define KM_SYNTH_GENERATE_DRAFT_H

#include "synth/generate/words.h"

typedef enum { KM_RANK_ATOM, KM_RANK_PRODUCT, KM_RANK_SUM, KM_RANK_BITS } km_rank;

/* An expression. The numbers describe reals; integers are unsigned and may hold anything. */
typedef struct {
    const char *text;
    km_rank rank;
    bool wide;        /* it has the elements' type, which may be a vector */
    double low, high; /* bounds */
    double typical;   /* its size for middling inputs */
    double error; /* an estimate of its rounding error there; 0 only for data as it was loaded */
} km_value;

typedef struct {
    km_value value;
    bool used;
} km_variable;

typedef struct {
    const char *scalar, *suffix; /* the suffix is its literals' */
    unsigned bytes, width;
    bool real;
} km_element;

typedef struct {
    km_value result; /* the text is its name */
    unsigned arity;
    double cost;
} km_helper;

typedef enum {
    KM_WALK_ONCE,    /* an element for each work-item */
    KM_WALK_STRIDED, /* a grid-stride loop */
    KM_WALK_RUNS,    /* a few elements in a row for each work-item */
    KM_WALK_TOGETHER /* as ONCE, but no work-item leaves early, so there may be barriers */
} km_walk;

typedef struct {
    unsigned dimensions;
    km_walk walk;
    bool unguarded; /* once, in one dimension: the launch is taken to fit the data */
    bool sweeps;    /* strided: each work-item takes a whole line, plane or chunk instead */
    const char *at[3], *extent[3]; /* coordinates, always within the extents */
    const char *index;
    const char *inside; /* together: whether the work-item has an element of its own */
    const char *carry;  /* runs: a variable that lasts through the run, or NULL */
} km_grid;

typedef enum {
    KM_PART_MACROS,
    KM_PART_HELPERS,
    KM_PART_ATTRIBUTES,
    KM_PART_INPUTS,
    KM_PART_OUTPUTS,
    KM_PART_SCALARS,
    KM_PART_LOCALS,
    KM_PART_BODY,
    KM_PART_COUNT
} km_part;

enum { KM_MOST_HELPERS = 3, KM_MOST_COEFFICIENTS = 3 };

typedef struct {
    uint64_t state;
    GStringChunk *texts;
    GHashTable *names;
    GString *parts[KM_PART_COUNT];
    int indent;
    const km_theme *theme;
    km_element element;
    const char *type;
    bool restricts;
    bool is_loop;              /* an OpenMP loop, and no OpenCL kernel */
    const char *reduced;       /* the variable of its reduction, or NULL */
    bool light;                /* values are combined by sums and products only */
    unsigned function_percent; /* how often an expression calls sqrt, exp and the like */
    km_grid grid;
    GArray *scope;  /* of km_variable */
    unsigned floor; /* a helper sees no variable below this */
    bool in_helper, in_branch;
    km_helper helpers[KM_MOST_HELPERS];
    const char *coefficients[KM_MOST_COEFFICIENTS];
    unsigned helper_count, coefficient_count;
} km_draft;

void km_draft_init(km_draft *draft, uint64_t seed);
void km_draft_clear(km_draft *draft);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(km_draft, km_draft_clear)

/* The whole source. */
char *km_draft_source(const km_draft *draft, const char *comment, const char *entry);

unsigned km_below(km_draft *draft, unsigned count);
bool km_chance(km_draft *draft, unsigned percent);
double km_between(km_draft *draft, double low, double high);
#define KM_PICK(draft, ...)                                                                        \
    ((const unsigned[]){                                                                           \
        __VA_ARGS__}[km_below(draft, sizeof((unsigned[]){__VA_ARGS__}) / sizeof(unsigned))])

/* Text that lasts as long as the draft. */
const char *km_text_of(km_draft *draft, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* One of some words that are separated by spaces. */
const char *km_word(km_draft *draft, const char *words);
/* The same, but new to the kernel; numbered if need be. */
const char *km_name(km_draft *draft, const char *words);

/* Defines a macro, and returns its name. */
const char *km_define(km_draft *draft, const char *words, unsigned value);
/* Declares a parameter, and returns its name. The type ends with a space or a star. */
const char *km_parameter_of(km_draft *draft, km_part part, const char *type, const char *words);
const char *km_input_of(km_draft *draft, const char *type, const char *words);
const char *km_output_of(km_draft *draft, const char *type, const char *words);
/* Declares an array in local memory; `shape` is its brackets. */
const char *km_local_array(km_draft *draft, const char *type, const char *words, const char *shape);

/* Adds a line to the body. Braces at its ends open and close blocks. */
void km_line(km_draft *draft, const char *format, ...) G_GNUC_PRINTF(2, 3);
void km_blank_line(km_draft *draft);
void km_barrier(km_draft *draft);
/* Opens a loop from 0 to below `end`, and returns its counter. */
const char *km_count_to(km_draft *draft, const char *words, const char *end);

/* The name of a scalar type with the elements' width. */
const char *km_vector_of(km_draft *draft, const char *scalar);

#endif
