/* A process's view of a tree: its files as tokens, each read once, and where #includes lead. */
#ifndef KM_HARVEST_UNIT_LIBRARY_H
#define KM_HARVEST_UNIT_LIBRARY_H

#include "harvest/tree/tree.h"
#include "harvest/unit/unit.h"

typedef struct km_library km_library;

km_library *km_library_new(const km_tree *tree);
void km_library_free(km_library *library);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_library, km_library_free)

/* OpenCL C that is wrapped for host code to include comes unwrapped. */
const km_text *km_library_text(km_library *library, const char *path, GError **error);

/* Drops the texts if they fill much memory. Nothing may refer to them any more. */
void km_library_trim(km_library *library);

/* Where one source looks for what it lacks. */
typedef struct {
    km_library *library;
    const GPtrArray *first_folders; /* include paths; may be NULL */
    const GPtrArray *nearby;        /* as from km_tree_nearby; the first is the source's own */
    const char *program_folder, *suite_folder; /* may be NULL */
    const GArray *pieces; /* km_text: the code in the strings of the same host file; may be NULL */
    bool is_c, lists_serial;
} km_scope;

const km_tree *km_scope_tree(const km_scope *scope);

/* Preprocesses a text. `supplies` may be NULL. */
km_unit *km_scope_unit(const km_scope *scope, const km_text *text, const GPtrArray *supplies);

#endif
