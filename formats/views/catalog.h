/* What gives names to a dataset's ids: its smaller tables, without sources, launches or IR. */
#ifndef KM_FORMATS_VIEWS_CATALOG_H
#define KM_FORMATS_VIEWS_CATALOG_H

#include "formats/dataset.h"

typedef struct {
    /* Kernels, origins, builds, cases, choices, devices and machines. */
    km_batch *rows;
    GHashTable *first_origins; /* by kernel */
} km_catalog;

km_catalog *km_catalog_read(km_dataset *dataset, GError **error);
void km_catalog_free(km_catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_catalog, km_catalog_free)

/* The one kernel that a user means by a name, program/name, suite/program/name, or the start of
 * an id. If there are several, the error lists them. */
const km_kernel *km_catalog_find_kernel(const km_catalog *catalog, const char *wanted,
                                        GError **error);

/* The one case of a kernel, or of any if that is NULL, with this name or start of an id. */
const km_case *km_catalog_find_case(const km_catalog *catalog, const km_kernel *kernel,
                                    const char *wanted, GError **error);

/* The rows that a measurement refers to. One that the dataset lacks has only missing values. */
typedef struct {
    km_case input;
    km_kernel kernel;
    km_origin origin; /* the kernel's first */
    km_build build;
    km_choice choice;
    km_device device;
    km_machine machine;
} km_context;

void km_catalog_context(const km_catalog *catalog, const km_measurement *measurement,
                        km_context *context);

typedef struct {
    char text[64];
} km_work_group_text;

/* "64", "16x16" or "8x8x4"; "auto" where the driver chooses; empty if it is missing. */
km_work_group_text km_choice_work_group(const km_choice *choice);

#endif
