/* One HDF5 file of a dataset, the main one or a part, as it was when it was opened. */
#ifndef KM_FORMATS_STORE_SOURCE_H
#define KM_FORMATS_STORE_SOURCE_H

#include "formats/store/medium.h"
#include "formats/store/objects.h"

#include <sys/stat.h>

#define KM_FORMAT_NAME "kernelmill"
enum { KM_FORMAT_VERSION = 1 };

/* What a source has of one table. */
typedef struct {
    uint64_t rows;
    bool *skipped; /* marks the rows whose key an earlier source has; NULL marks none */
} km_holding;

typedef struct {
    char *path;
    struct stat status;
    km_medium medium;
    bool mapped;
    /* The generations of the file, oldest first, with spaces between. Each fold adds one. */
    char *lineage;
    GHashTable *holdings; /* by the name of each table that has rows */
} km_source;

/* Takes the descriptor, and keeps it only for a large file that is not `immutable`, so that a
 * process can hold thousands of parts. Nothing is checked yet. */
km_source *km_source_take(int fd, const char *path, bool immutable, GError **error);

/* Whether it begins as an HDF5 file does. */
bool km_source_is_hdf5(km_source *source);

/* Checks the format and its version, and counts the rows. */
bool km_source_inspect(km_source *source, GError **error);

/* Both of the above, for a dataset's main file. */
km_source *km_source_open(const char *path, GError **error);

void km_source_free(km_source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_source, km_source_free)

/* Counts the rows of a table; km_source_inspect does so for the known ones. `file` is the open
 * source. The table's name must outlive it. */
bool km_source_count_rows(km_source *source, hid_t file, const km_table *table, GError **error);

/* NULL if it has no rows of the table. */
km_holding *km_source_holding(const km_source *source, const km_table *table);

/* Gives back the memory that reading a large part has taken. */
void km_source_rest(km_source *source);

/* Whether the file at `path` is still the one that was opened. */
bool km_source_is_current(const km_source *source, const char *path);

/* Sets the error for something that cannot be read, and returns false. `column` may be NULL. */
bool km_source_damaged(const km_source *source, const char *table, const char *column,
                       GError **error);

/* The same, with what is wrong with it if that is known; the fault follows the name. */
bool km_source_refuse(const km_source *source, const char *table, const char *column,
                      const char *fault, GError **error);

#endif
