/* Whether the turns of a loop may run at once, and on what terms. */
#ifndef KM_ANALYSIS_LOOPS_VERDICT_H
#define KM_ANALYSIS_LOOPS_VERDICT_H

#include "analysis/loops/survey.h"

/* A thread's stack holds its copies. */
enum { KM_LARGEST_COPY = 1 << 19 };

typedef enum {
    KM_PRIVATE,
    KM_FIRSTPRIVATE,
    KM_LASTPRIVATE,
    KM_LINEAR,
    KM_REDUCTION,
    KM_WORKSPACE /* no clause: each turn but the last points it to an array of its own */
} km_sharing_kind;

typedef struct {
    km_sharing_kind kind;
    const km_c_symbol *variable;
    const char *operation;      /* of a reduction */
    int64_t step;               /* of a linear one */
    const km_poly *low, *count; /* the section that a pointer leads to */
} km_sharing;

typedef struct {
    km_survey survey;    /* its refusal is NULL if the loop is safe */
    GArray *sharing;     /* km_sharing */
    GPtrArray *guards;   /* conditions in C, which must all hold */
    bool is_surveyed;    /* the survey saw all of it, whatever was refused afterwards */
    bool tests_overlap;  /* some guard uses KM_APART */
    bool needs_original; /* where a guard fails, one thread under the same clauses would not do */
    bool reorders_reals, reorders_array; /* a reduction changes the rounding; of many elements */
} km_verdict;

km_verdict *km_judge(const km_usage *usage, km_solver *solver, const km_c_node *loop,
                     bool distinct_pointers);
/* For other questions than whether it is parallel: the survey alone; and, once those have been
 * asked, the guards under which their answers hold and different bases are apart. */
km_verdict *km_survey_loop(const km_usage *usage, km_solver *solver, const km_c_node *loop,
                           bool distinct_pointers);
bool km_guard_loop(km_verdict *verdict);
void km_verdict_free(km_verdict *verdict);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_verdict, km_verdict_free)

void km_add_guard(km_verdict *verdict, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* conflicts.c */
typedef struct {
    const km_access *write, *other;
} km_conflict;
/* Makes places that leave their row cover the whole base. */
void km_settle(km_survey *survey, km_base *base);
/* Whether two turns may touch one place of a base, and one write it. With `needs`, conditions that
 * rule that out may be added. */
bool km_find_conflict(km_survey *survey, const km_base *base, GPtrArray *needs, km_conflict *found);
/* Whether two accesses may touch one place where `turns` holds of the first one's counters and of
 * the twins of the second one's. Conditions that rule it out may be added to the survey's needs. */
bool km_may_meet_when(km_survey *survey, const km_access *a, const km_access *b,
                      const km_formula *turns);
/* Whether any turn may write what this access reads. */
bool km_is_ever_written(km_survey *survey, const km_access *read);

/* copies.c: resolve a base's conflicts by giving each thread a copy, or return false. */
bool km_reduce_base(km_verdict *verdict, km_base *base);
bool km_privatize_base(km_verdict *verdict, km_base *base);
bool km_replace_workspace(km_verdict *verdict, km_base *base);

/* overlap.c. The first subscripts of a pointer's accesses lie in [low, high]. */
typedef struct {
    const km_poly *low, *high;
    const km_layout *view;
} km_extent;
bool km_extent_of(km_survey *survey, km_base *base, km_extent *extent);
/* The C for a base's first byte in use and the one after its last, as two arguments; or NULL. */
const char *km_range_text(km_survey *survey, km_base *base);
bool km_rule_out_overlap(km_verdict *verdict);

#endif
