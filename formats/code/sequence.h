/* A sequence of tokens or statements, as the `data` of the representations "tokens", "ir-tokens"
 * and "inst2vec" holds it. It knows nothing of any vocabulary. */
#ifndef KM_FORMATS_CODE_SEQUENCE_H
#define KM_FORMATS_CODE_SEQUENCE_H

#include "base/json.h"
#include "formats/schema.h"

/* An edge of inst2vec's contextual flow graph: a statement that joins two nodes. */
typedef struct {
    uint32_t from, to;
    uint32_t position; /* the statement's place in the sequence */
} km_link;

typedef struct {
    size_t word_count, length, link_count;
    const char **words; /* the distinct ones, in the order in which they first occur */
    uint32_t *items;    /* indices into `words` */
    km_link *links;     /* their nodes are numbered from 0, and there are at most 2 * link_count */
} km_sequence;

/* The words point into `data`. Bytes that are not a sequence are an error. */
km_sequence *km_sequence_read(km_bytes data, GError **error);
void km_sequence_free(km_sequence *sequence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_sequence, km_sequence_free)

/* The different sequences (km_sequence *) among some rows, of which any may be NULL or hold none.
 */
GPtrArray *km_sequences_distinct(const km_representation *const *rows, size_t count);

/* {"tokens": [TEXT...]}, and "links": [[from, to, position]...] if it has any. */
json_t *km_sequence_describe(km_bytes data, GError **error);

typedef struct km_sequence_builder km_sequence_builder;

km_sequence_builder *km_sequence_builder_new(void);
void km_sequence_builder_free(km_sequence_builder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_sequence_builder, km_sequence_builder_free)

/* Returns the new item's position. */
uint32_t km_sequence_add(km_sequence_builder *builder, const char *word);
void km_sequence_link(km_sequence_builder *builder, km_link link);
void km_sequence_write(const km_sequence_builder *builder, GByteArray *data);

#endif
