/* What a representation exports from the shared object, as "km_extract_NAME". api/represent.c lists
 * them, and analysis/ir/subject.h gives them the code and its IR. */
#ifndef KM_ANALYSIS_EXTRACTOR_H
#define KM_ANALYSIS_EXTRACTOR_H

#include "analysis/frontend.h"

/* One piece of code, compiled at most once however many representations are made of it. */
typedef struct km_subject km_subject;

/* The columns of a row of `representations`. All start empty. */
typedef struct {
    GString *labels;  /* the names of the values, with spaces between */
    GArray *values;   /* double; new elements are zero */
    GByteArray *data; /* what is not a vector */
} km_form;

typedef struct {
    bool (*extract)(km_subject *subject, km_form *form, GError **error);
    /* It never asks for a module, so nothing need be compiled for it. */
    bool source_only;
} km_extractor;

/* The table "km_subjects". */
typedef struct {
    /* The code is borrowed. With `compile`, what can share a run of Clang is compiled now, and
     * the rest when its module is first asked for. The array frees its subjects. */
    GPtrArray *(*open)(const km_code *codes, size_t count, bool compile);
} km_subjects_table;

#endif
