/* Tables that this version does not know, but whose `key` attribute tells how to join their rows.
 */
#ifndef KM_FORMATS_STORE_KEYED_H
#define KM_FORMATS_STORE_KEYED_H

#include "formats/store/source.h"

bool km_is_known_table(const char *name);

/* Gives each as a km_table of its key columns alone, and counts its rows in the sources that have
 * it with that key. */
GPtrArray *km_keyed_tables_find(GPtrArray *sources);

#endif
