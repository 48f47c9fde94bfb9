/* Writing a file so that it is whole, or as it was, whenever the process or the machine stops. */
#ifndef KM_FORMATS_FILES_H
#define KM_FORMATS_FILES_H

#include "base/id.h"

#include <stdio.h>
#include <sys/stat.h>

/* The absolute path that a write to `path` would reach, whether or not a file is there yet. */
char *km_resolve_links(const char *path);

/* Gives an open file another's owner, group and mode, as far as this user may. */
void km_file_imitate(int fd, const struct stat *like);

/* Syncs the open file `from` and renames it. */
bool km_file_publish(int fd, const char *from, const char *to, GError **error);
bool km_sync_folder_of(const char *path);

/* Streams `write`'s output to a file that then takes the place of `path`. A device or a pipe is
 * written directly. `write` need not check the stream for errors. */
typedef bool (*km_stream_writer)(FILE *stream, void *data, GError **error);
bool km_file_write(const char *path, km_stream_writer write, void *data, GError **error);

/* A km_stream_writer for a GBytes. */
bool km_write_bytes(FILE *stream, void *bytes, GError **error);

bool km_is_same_file(const char *a, const char *b);

/* From the system's generator, so that no seed and no fork repeats it. */
km_id km_random_id(void);

#endif
