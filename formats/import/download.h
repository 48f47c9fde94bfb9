/* Fetches a file whose contents are known beforehand. */
#ifndef KM_FORMATS_IMPORT_DOWNLOAD_H
#define KM_FORMATS_IMPORT_DOWNLOAD_H

#include "base/error.h"

typedef struct {
    const char *name;
    size_t size;
    const char *sha256;
} km_pinned_file;

/* The file's contents from the folder at an http or https address. They are held in memory only,
 * and anything but the pinned contents is an error. */
GBytes *km_download(const char *folder_url, const km_pinned_file *file, GError **error);

/* Of a file that the caller checks together with others. */
GBytes *km_download_unchecked(const char *folder_url, const char *name, size_t most_bytes,
                              GError **error);

#endif
