/* A nest of loops that may be written anew: its parts, their dependences, and its other shapes. */
#ifndef KM_ANALYSIS_EDITS_REGION_H
#define KM_ANALYSIS_EDITS_REGION_H

#include "analysis/edits/candidates.h"

enum { KM_DEEPEST = 6, KM_LONGEST_UNROLLED = 32 };

/* A loop that counts between steady bounds and is never left early; or any other statement. */
typedef struct km_part km_part;
struct km_part {
    const km_c_node *node;
    km_part *outer;
    int depth;           /* the root's is 0 */
    unsigned first, end; /* its statements, as they are numbered through the region */
    /* Of a loop: */
    GPtrArray *parts;
    km_c_counted counted;
    const km_nest *nest;
    uint32_t head_end; /* after the parenthesis */
    bool is_threaded;  /* the model would give it a directive */
    bool is_relied_on; /* and has counted on that */
};

/* Two accesses that may touch one place, the earlier first, and one of them writing it. */
typedef struct {
    const km_access *earlier, *later;
    unsigned from, to; /* their statements */
    /* By depth, whether the later is in a later turn (1), the same or an earlier one. Unless both
     * lie directly in one loop, only the first that is not 0 is known. */
    int directions[KM_DEEPEST];
} km_dependence;

typedef struct {
    km_candidates *all;
    km_part *root;
    GPtrArray *statements, *loops; /* km_part, in the text's order */
    km_verdict *verdict;           /* the root's survey, and the guards that all rests on */
    GHashTable *pinned;            /* loads that the region never changes, by node */
    GArray *dependences;
    GPtrArray *bands;
} km_region;

/* region.c. NULL if the loop cannot be the root of one. */
km_region *km_region_new(km_candidates *all, const km_c_node *loop);
void km_region_free(void *item);
/* The innermost part that holds a node, or NULL. */
const km_part *km_part_at(const km_region *region, const km_c_node *node);
/* Whether an expression has no effect, and one value throughout a part of the region. */
bool km_is_invariant(const km_region *region, const km_c_node *node, const km_c_node *scope);
/* Whether a loop's body has a break or a continue of that loop. */
bool km_jumps_out(const km_c_node *node, bool in_switch);
/* The plain scalars that a part assigns or declares, other than to count its parts. */
GPtrArray *km_scalars_of(const km_region *region, const km_part *part);
/* Whether each turn of a loop sets its scalars before it reads them, and nothing does afterwards.
 */
bool km_has_private_scalars(const km_region *region, const km_part *loop);

/* dependences.c. False if there are too many. */
bool km_find_dependences(km_region *region);
/* The depth of the loop that carries it; KM_DEEPEST if none does. */
int km_carrier_of(const km_dependence *dependence);
/* Whether both its ends lie in a loop, and in one run of the loop at that depth. */
bool km_lies_in(const km_dependence *dependence, const km_part *loop, int depth);
/* Whether all turns of a loop may run the statements before a position, and then all the others. */
bool km_may_cut(const km_region *region, const km_part *loop, unsigned position);

/* ranges.c. Bounds are sums over the counters, their tiles and blocks, and steady expressions. */
enum {
    KM_TILE_TERMS = KM_DEEPEST,
    KM_BLOCK_TERMS = 2 * KM_DEEPEST,
    KM_STEADY_TERMS = 3 * KM_DEEPEST,
    KM_TERMS = KM_STEADY_TERMS + 12,
    KM_MOST_SUMS = 24
};
typedef struct {
    int64_t of[KM_TERMS], constant;
} km_sum;
typedef struct {
    unsigned count;
    km_sum at[KM_MOST_SUMS];
} km_sums;
/* From the greatest of the first, up to but not including the least of the second. */
typedef struct {
    km_sums lower, upper;
} km_range;

/* A chain of loops, each the only part of the one before once cuts have made it so. */
typedef struct {
    const km_region *region;
    const km_part *loops[KM_DEEPEST]; /* by depth, from the root on */
    int top, last;
    bool is_linear[KM_DEEPEST]; /* it steps by 1 or -1 between these two: */
    km_sum lower[KM_DEEPEST], upper[KM_DEEPEST];
    char *names[KM_TERMS];
    bool is_triangular, has_unsigned;
    int deepest_risk; /* the last loop whose bounds may be evaluated only if those around it run */
} km_band;

/* It belongs to the region. NULL if the loops' bounds allow them no other order. */
const km_band *km_band_new(km_region *region, const km_part *top, const km_part *last);
/* The range of each linear loop, by depth, in an order of the loops; false if there is none. */
bool km_band_ranges(const km_band *band, const int *order, km_range *ranges);
/* All the values that one counter takes. */
bool km_band_extent(const km_band *band, int depth, km_range *extent);
bool km_is_tileable(const km_band *band, int depth);
void km_add_sum(km_sums *sums, km_sum sum);
char *km_sum_text(const km_band *band, const km_sum *sum);

/* One edit of a region. Those that are chosen for the same statements add up. */
typedef struct km_shape {
    const km_part *loop; /* the outermost that it changes */
    unsigned first, end; /* its statements; for a cut, both are the position */
    const km_band *band;
    int order[KM_DEEPEST];                        /* the depths, from the outermost on */
    unsigned tiles[KM_DEEPEST], jams[KM_DEEPEST]; /* sizes by depth, or 0 */
    bool holds;                                   /* accumulators are kept in variables */
    unsigned
        strip; /* this many turns of the band's one loop run side by side, statement by statement */
    bool packs; /* operands that the vectors would have to gather are copied, tile by tile */
    bool threads, rotates;
} km_shape;

/* shapes.c */
bool km_shapes_clash(const km_shape *a, const km_shape *b);
bool km_is_permuted(const km_shape *shape);
bool km_has_sizes(const unsigned *sizes);

/* arrangements.c. One legal order of a band, or strips of one loop, with its legal variants. */
typedef struct {
    km_shape order;
    GArray *jams, *tiles; /* km_variant, the cheapest first; the sizes of strips count as jams */
    km_shape best;
    double cost; /* of the best, threads included */
    bool may_thread,
        needs_threads; /* of its own: they are legal and pay; and no outer loop has any */
} km_arrangement;
typedef struct {
    double cost;
    km_shape shape;
} km_variant;
/* Those of an innermost loop, the cheapest first; and the cost of leaving it as it is. */
GPtrArray *km_arrangements_of(km_region *region, const km_part *core, double *unchanged);

/* held.c. An element of memory that a variable stands for, or an array with a row for each jam. */
typedef struct {
    const km_c_node *place;
    bool across_loop; /* throughout the innermost loop; otherwise, within each of its turns */
} km_held;
GArray *km_find_held(const km_shape *shape);
/* The elements that a band of three only reads, always, and at places that only its two inner loops
 * decide; those that lie apart along the middle one. */
GPtrArray *km_find_packed(const km_shape *shape);
/* The same three with the outermost moved inside the others. */
km_shape km_face_first(const km_shape *shape);

/* strips.c. The scalars that need a copy for each turn of a strip; NULL if there can be no strips.
 */
GPtrArray *km_strip_scalars(const km_region *region, const km_part *loop);
/* The type of such a copy. */
const char *km_copy_type(const km_c_symbol *scalar);

/* cost.c. How the statements of an innermost loop move through memory. */
typedef struct {
    int last;
    double trips[KM_DEEPEST];
    bool
        carries[KM_DEEPEST]; /* as the innermost, it would make each turn wait for the one before */
    double operations;
    GArray *streams;
} km_pattern;
/* `packing`, which may be NULL, is a shape whose copies are used. */
km_pattern km_pattern_of(const km_region *region, const km_part *core, const km_shape *packing);
bool km_lies_apart(const km_access *access, const km_part *loop);
void km_pattern_clear(km_pattern *pattern);
/* How many elements of the widest stream fill a vector, if all lie side by side along this loop. */
unsigned km_lanes_along(const km_pattern *pattern, int depth);
/* Cycles for one turn of the innermost loop, on one thread. */
double km_cost_of(const km_pattern *pattern, const km_shape *shape);

/* lines.c. New text for one loop, which keeps the comments of the old. */
typedef struct {
    const km_c_span *span;
    GString *text;
    char *margin, *unit; /* of indentation */
    unsigned depth;
    uint64_t braces; /* by depth, whether one is open */
    uint32_t read;   /* the comments before this offset have been written */
} km_lines;
km_lines km_lines_for(const km_part *loop);
/* Writes the text in the loop's place, and frees it. */
void km_lines_finish(km_lines *lines, km_edits *edits);
void km_write_line(km_lines *lines, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Writes a head, and indents what follows until it is closed. An empty one only adds a brace. */
void km_open_lines(km_lines *lines, bool with_brace, const char *format, ...) G_GNUC_PRINTF(3, 4);
void km_close_lines(km_lines *lines, unsigned depth);
void km_write_else(km_lines *lines);
/* The comments up to a part; and a loop's head, or a statement under edits that may be NULL. */
void km_write_comments(km_lines *lines, const km_part *part);
void km_write_head(km_lines *lines, const km_part *loop, bool with_brace);
void km_write_statement(km_lines *lines, const km_part *statement, const km_edits *edits);

/* heads.c. The loops that a shape makes of its band's. */
typedef struct {
    const km_shape *shape;
    const km_band *band;
    km_lines *lines;
    km_range ranges[KM_DEEPEST]; /* within the tiles */
    const unsigned *blocks;      /* by depth, how many turns run side by side, or 0 */
} km_heads;
/* Starts a shape, with its directive and the loops over its tiles. */
void km_open_tiles(km_heads *heads);
/* Opens two loops over what any turn of the third one visits in the tiles. */
void km_open_face(km_heads *heads);
/* Opens the loops up to this place in the order. Those in blocks step by their size. */
void km_open_outer_loops(km_heads *heads, int last_place);
void km_write_directive(const km_heads *heads);
void km_open_loop(km_heads *heads, int depth, bool with_brace);
/* Opens an if for whole blocks, and for a loop that has a turn unless that depth is negative. */
void km_open_if_whole(km_heads *heads, int running);
/* Opens the loop within a block: one that is known to be whole, or any. */
void km_open_block(km_heads *heads, int depth, bool is_whole, bool with_brace);
/* "i - i_first", or a block's own start where it may not be whole. */
char *km_offset_in_block(const km_heads *heads, int depth, bool is_whole);

/* write.c. Replaces the outermost loops that the shapes change. */
void km_write_shapes(const km_region *region, const GPtrArray *shapes, km_edits *edits);
/* Replaces the region by its text under `inside`, beside the original if it has guards. */
void km_write_guarded(const km_region *region, const km_edits *inside, km_edits *edits);

#endif
