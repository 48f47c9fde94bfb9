/* The folder FILE.parts. A part is named TIME-RANDOM.GENERATION.h5, and belongs to FILE if FILE's
 * lineage has that generation. Files that end in .tmp are being written, and are locked meanwhile.
 * `file` is always a path from km_resolve_links. */
#ifndef KM_FORMATS_STORE_PARTS_H
#define KM_FORMATS_STORE_PARTS_H

#include "base/error.h"

char *km_parts_folder(const char *file);

/* The paths of all parts, of any lineage, oldest first. */
GPtrArray *km_parts_list(const char *file, GError **error);

/* A name that sorts after all that this process has made. */
char *km_part_name(const char *lineage);
bool km_part_belongs(const char *path, const char *lineage);

/* A lineage with one more generation; `lineage` may be NULL. */
char *km_lineage_extend(const char *lineage);

/* Whether `later` is the lineage of the same file as `earlier`, then or after more folds. */
bool km_lineage_continues(const char *later, const char *earlier);

/* An empty temporary file in the folder, locked until it is released. */
typedef struct {
    char *path;
    int fd;
} km_draft;

/* It gets the owner and mode of `file`. Waits while another process has a draft of this name. */
bool km_draft_claim(km_draft *draft, const char *file, const char *name, GError **error);

/* Syncs it and renames it. */
bool km_draft_publish(km_draft *draft, const char *path, GError **error);

/* Removes it unless it was published. */
void km_draft_release(km_draft *draft);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(km_draft, km_draft_release)

/* Removes the drafts of dead processes, and the folder if that leaves it empty. */
void km_parts_tidy(const char *file);

#endif
