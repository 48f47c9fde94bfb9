/* Harvests one file of a tree. */
#ifndef KM_HARVEST_FILE_H
#define KM_HARVEST_FILE_H

#include "harvest/extract.h"
#include "harvest/program/whole.h"
#include "harvest/tree/layout.h"

/* What a process keeps from one file to the next. */
typedef struct {
    const km_frontend_table *frontend; /* needed by km_harvest_file only */
    const km_tree *tree;
    km_layout *layout;
    char *const *defines;
    km_library *library;
    km_clues *clues;
    GHashTable *licences;
    const km_lowering_table *lowering;
    bool takes_opencl, takes_openmp;
    const km_parallelizer_table *parallelizer; /* NULL: serial loops are not taken */
    const km_whole_request *whole;             /* NULL: whole programs are not */
} km_harvester;

/* It calls Clang, so it runs in a pool's child. A kernel file that cannot be read gets a row; any
 * other, which may well hold no kernel, gets this error. */
bool km_harvest_file(km_harvester *harvester, const km_file *file, km_batch *into, GError **unread);

/* Adds the row for a file that took its process down. */
void km_harvest_lost_file(km_harvester *harvester, const km_file *file, km_outcome outcome,
                          const char *reason, km_batch *into);

#endif
