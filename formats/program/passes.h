/* Pass sequences as text. A sequence is steps with white space between, and a step is
 *
 *     NAME[<PARAMETERS>][@KNOB=NUMBER]...
 *
 * such as `o3-inline@inline-threshold=1000` or `loop-unroll<O3;partial>`. Only the names and knobs
 * listed here are accepted, so that a stranger's sequence can neither write files nor change what a
 * program means. docs/passes.md describes them. */
#ifndef KM_FORMATS_PROGRAM_PASSES_H
#define KM_FORMATS_PROGRAM_PASSES_H

#include "base/error.h"

/* The first word of the recipe of a build that a sequence made; the sequence follows. */
#define KM_PASSES_RECIPE "passes"

/* A library need not hold the functions that its headers mark always_inline, so the bodies of those
 * may go only once they are inlined. */
#define KM_DROP_EXTERNAL_BODIES "always-inline,elim-avail-extern"

enum { KM_SLICE_COUNT = 8, KM_MOST_STEPS = 10000 };

typedef enum {
    KM_GRAIN_SLICES,     /* the slices of O3, in order */
    KM_GRAIN_PASSES,     /* single passes */
    KM_GRAIN_PARAMETERS, /* those, and passes with parameters */
    KM_GRAIN_COUNT
} km_grain;

bool km_grain_parse(const char *name, km_grain *grain, GError **error);

/* The steps that are the actions at a grain; the list ends with NULL. */
const char *const *km_grain_actions(km_grain grain);

/* Steps that are actions at no grain: whole pipelines such as `O3`, and `internalize`. */
extern const char *const km_other_steps[];

/* An option of LLVM's that holds for one step. */
typedef struct {
    const char *name;
    int least, most;
} km_pass_knob;

/* Ends with one that has no name. */
extern const km_pass_knob km_pass_knobs[];

/* The steps of a sequence, or NULL if one is not valid. */
GStrv km_passes_split(const char *sequence, GError **error);

/* A step in LLVM's terms. */
typedef struct {
    int slice;          /* from 0; -1 if it is none, and then there is a pipeline */
    char *pipeline;     /* for `opt -passes=` */
    GPtrArray *options; /* LLVM's own, such as "-unroll-threshold=600" */
    bool needs_main;    /* it is right only for a whole program */
} km_step;

km_step *km_step_parse(const char *text, GError **error);
void km_step_free(km_step *step);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_step, km_step_free)

#endif
