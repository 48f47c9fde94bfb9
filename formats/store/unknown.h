/* Carries through a rewrite what this version does not know: other tools' and later versions'
 * tables, columns, attributes and enum values. */
#ifndef KM_FORMATS_STORE_UNKNOWN_H
#define KM_FORMATS_STORE_UNKNOWN_H

#include "formats/store/snapshot.h"

/* An enum column's own names, followed by the others that the holders have. */
char **km_unknown_enum_names(GPtrArray *holders, const km_table *table, const km_column *column,
                             GError **error);

/* Completes a table that was written to `file` from these holders. */
bool km_unknown_carry_columns(GPtrArray *holders, const km_table *table, hid_t file,
                              GError **error);

/* Completes a file whose known tables are written. */
bool km_unknown_carry_root(GPtrArray *sources, hid_t file, GError **error);

#endif
