/* What Clang can tell of self-contained code. Load the table "km_frontend". */
#ifndef KM_ANALYSIS_FRONTEND_H
#define KM_ANALYSIS_FRONTEND_H

#include "formats/schema.h"

typedef struct {
    const char *source, *options;
    const char *entry;   /* the kernel's name; NULL for the whole file */
    km_kernel_kind kind; /* OpenCL C by default; the other kinds are C */
    bool is_cpp;         /* C++ in place of C */
    bool threaded;       /* whether OpenMP's directives are obeyed; by default they are ignored */
    char **includes;     /* folders to search for headers; never from a dataset. May be NULL */
    const km_kernel *program; /* a whole one, whose own headers api/represent.h gives Clang */
    km_bytes ir;  /* imported text or bitcode, which stands in for compiling the source */
    void *module; /* an LLVMModuleRef, borrowed, which stands in for both */
} km_code;

typedef struct {
    /* Whether the code is accepted. If not, the error holds the first diagnostic, and `unknown`
     * receives a copy of each name that was used with no declaration. */
    bool (*check)(const km_code *code, GPtrArray *unknown, GError **error);
} km_frontend_table;

#endif
