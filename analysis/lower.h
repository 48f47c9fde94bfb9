/* C to the tree of formats/c/tree.h. Load the table "km_lowering". */
#ifndef KM_ANALYSIS_LOWER_H
#define KM_ANALYSIS_LOWER_H

#include "formats/c/tree.h"

/* Stands in for -fopenmp, with which libclang would hide the loops under directives. */
#define KM_DEFINE_OPENMP "-D_OPENMP=201511"

typedef struct {
    const char *path; /* quoted includes are found beside it; it need not exist */
    const char *text; /* its contents, or NULL to read them */
    size_t size;      /* of the text; 0 if it ends at its first NUL */
    const char *const
        *options;      /* for Clang, such as -I, -D and -std=; ends with NULL, or is NULL */
    bool tolerant;     /* goes on after errors; what Clang cannot read is left out, or opaque */
    bool is_cplusplus; /* all that C cannot say is opaque; classes and namespaces only list their
                          members */
} km_c_source;

typedef struct {
    /* _OPENMP is defined only if the options define it. What C89 allowed, such as a call with no
     * declaration, is accepted. Otherwise the error holds Clang's diagnostics, one a line. */
    km_c_tree *(*lower)(const km_c_source *source, GError **error);
} km_lowering_table;

/* The same, for code inside the shared object. */
km_c_tree *km_c_lower(const km_c_source *source, GError **error);

#endif
