/* Changes to a user's text that leave all else as it was: byte order mark, line ends, tabs. Offsets
 * are always those of the original, so edits can be made in any order. */
#ifndef KM_FORMATS_C_EDITS_H
#define KM_FORMATS_C_EDITS_H

#include "base/error.h"

typedef struct km_edits km_edits;

/* The text is borrowed. */
km_edits *km_edits_new(const char *text, size_t size);
void km_edits_free(km_edits *edits);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_edits, km_edits_free)

/* Replaces bytes [begin, end). Each newline in `text` becomes the line end that is used there.
 * Insertions at one place keep their order. False, with no change, if it overlaps an earlier edit.
 */
bool km_edits_replace(km_edits *edits, size_t begin, size_t end, const char *text);

/* Puts whole lines before what starts at `offset`, indented as its line is. If other text precedes
 * it on that line, the line is broken. */
bool km_edits_insert_lines(km_edits *edits, size_t offset, const char *lines);

/* Puts whole lines after what ends at `offset`, indented as the line of `like` is. */
bool km_edits_append_lines(km_edits *edits, size_t offset, size_t like, const char *lines);

GString *km_edits_apply(const km_edits *edits);

/* A unified diff that `patch` takes; empty if nothing changes. */
GString *km_edits_diff(const km_edits *edits, const char *path);

#endif
