/* Rows that every importer makes alike. */
#ifndef KM_FORMATS_IMPORT_IMPORTED_H
#define KM_FORMATS_IMPORT_IMPORTED_H

#include "formats/batch.h"
#include "formats/schema.h"

/* Adds a kernel, with the entry and the traits that its source shows. False if it was there. */
bool km_import_kernel(km_batch *into, km_id id, const char *source);

/* Adds a platform, and the run of its measurements, which has its id: the same file is the same run
 * wherever it is imported, so that merging adds nothing. */
void km_import_machine(km_batch *into, const km_machine *machine, const char *format);

#endif
