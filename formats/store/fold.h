/* Replaces a dataset's file by one that also holds its parts. */
#ifndef KM_FORMATS_STORE_FOLD_H
#define KM_FORMATS_STORE_FOLD_H

#include "formats/store/snapshot.h"

/* Creates the file if there is none. It takes the sources of `added`, which may be NULL, and puts
 * their rows last. `slim` leaves out the samples and the cached representations. */
bool km_fold_parts(const char *path, km_dataset *added, bool slim, GError **error);

#endif
