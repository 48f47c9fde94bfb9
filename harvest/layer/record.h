/* One launch's record in the spool. The file is mapped, and the driver reads memory straight into
 * it, so a record that is complete survives a crash or an exit at any later moment. */
#ifndef KM_HARVEST_LAYER_RECORD_H
#define KM_HARVEST_LAYER_RECORD_H

#include "harvest/layer/layer.h"

typedef struct {
    km_kernel_state *kernel;
    km_spooled_launch *launch; /* on the heap, until km_record_create maps it */
    cl_mem *memory;            /* for each argument: its object, unless an earlier one has it too */
    char *path;
    size_t mapped_size;
} km_record;

/* Describes a launch, without its range. NULL if the kernel is not known. */
km_record *km_record_new(cl_kernel kernel);
void km_record_free(km_record *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_record, km_record_free)

/* Writes the record, with room for the contents if its state is KM_SPOOLED_CONTENTS. */
bool km_record_create(km_record *record);

#endif
