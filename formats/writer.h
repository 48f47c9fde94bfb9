/* Adding rows to a dataset. No file is changed in place: rows go to immutable parts beside it, and
 * folding writes a new file and renames it. A row whose key is already stored is dropped. */
#ifndef KM_FORMATS_WRITER_H
#define KM_FORMATS_WRITER_H

#include "formats/batch.h"
#include "formats/schema.h"

typedef struct km_writer km_writer;

/* Creates the dataset if there is none, and refuses a file that is not one. */
km_writer *km_writer_open(const char *path, GError **error);

/* Refuses what km_writer_open would, and creates nothing. */
bool km_writer_check(const char *path, GError **error);

/* Drops the rows that are not yet in a part. */
void km_writer_free(km_writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_writer, km_writer_free)

/* The id of this command's row in `runs`, which is stored with the first rows added. */
km_id km_writer_run(const km_writer *writer);

/* Flushes, and puts the rows that follow under a newer run, so that they overrule earlier ones. */
bool km_writer_next_run(km_writer *writer, GError **error);

/* These copy the rows, and hold them until a checkpoint. */
void km_writer_add(km_writer *writer, const km_table *table, const void *row);
void km_writer_add_batch(km_writer *writer, const km_batch *batch);

/* Marks a point where the rows so far make sense together. They become a part, all or none, if
 * about two seconds have passed since the last one or they fill much memory. */
bool km_writer_checkpoint(km_writer *writer, GError **error);

/* Makes a part of the rows so far, now. */
bool km_writer_flush(km_writer *writer, GError **error);

/* Flushes, then folds every part into the file. */
bool km_writer_finish(km_writer *writer, GError **error);

/* What `runs` records of this process. `seed` may be KM_MISSING. */
void km_provenance_set_command(const char *command_line);
void km_provenance_set_seed(int64_t seed);

#endif
