/* An id is the first 128 bits of SHA-256 over a list of fields, each preceded by its length as a
 * little-endian 64-bit number. All zeros means "none". */
#ifndef KM_BASE_ID_H
#define KM_BASE_ID_H

#include "base/error.h"

typedef struct {
    uint8_t bytes[16];
} km_id;

typedef struct {
    char text[33];
} km_id_hex;

/* The id of some text fields; the list ends with NULL. Ids and numbers go in as hex and decimal. */
km_id km_id_of(const char *first, ...) G_GNUC_NULL_TERMINATED;
km_id km_id_of_bytes(const void *data, size_t size);

/* km_hex(id).text lives until the end of the full expression. */
km_id_hex km_hex(km_id id);
bool km_id_parse(const char *hex, km_id *id);
bool km_id_same(km_id a, km_id b);
bool km_id_is_none(km_id id);

/* For hash tables whose keys point to ids. */
guint km_id_hash(gconstpointer id);
gboolean km_id_equal(gconstpointer a, gconstpointer b);

#endif
