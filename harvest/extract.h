/* From one text, in OpenCL C or with OpenMP loops, to the rows of its kernels. It calls Clang, so
 * it runs in a pool's child.
 */
#ifndef KM_HARVEST_EXTRACT_H
#define KM_HARVEST_EXTRACT_H

#include "analysis/frontend.h"
#include "analysis/lower.h"
#include "formats/batch.h"
#include "formats/schema.h"
#include "harvest/missing/clues.h"
#include "harvest/openmp/serial.h"

typedef struct {
    const km_frontend_table *frontend;
    const km_lowering_table *lowering; /* needed for C only */
    km_serial *serial;                 /* needed if the scope lists serial loops */
    const km_scope *scope;
    km_clues *clues;     /* NULL: the supplies are taken as complete */
    GPtrArray *supplies; /* the user's; as they were on return */
    const char *options; /* for every build; may be NULL */
    const char *entry;   /* the one kernel that is wanted, or NULL */
    const char *root;    /* what origins' paths are relative to; may be NULL */
    km_origin origin;    /* what all its kernels' origins share */
    km_batch *into;
} km_extraction;

void km_extract(const km_extraction *job, const km_text *text);

/* Adds the rows that stand for a file that could not be read or parsed. */
void km_add_unread(km_batch *into, km_kernel_kind kind, const km_origin *origin, km_outcome outcome,
                   const char *reason);

/* Supplies NAME or NAME=VALUE, as -D would. False if it does not start with a name. */
bool km_supply_option(GPtrArray *supplies, const char *definition, const char *source);

#endif
