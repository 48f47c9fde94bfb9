/* Named vectors, in the text format of IR2Vec's vocabularies: `name:[1.5, -2],` on each line. */
#ifndef KM_FORMATS_CODE_EMBEDDING_H
#define KM_FORMATS_CODE_EMBEDDING_H

#include "formats/schema.h"

typedef struct km_embedding km_embedding;

km_embedding *km_embedding_new(size_t dimensions);
void km_embedding_free(km_embedding *embedding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_embedding, km_embedding_free)

size_t km_embedding_dimensions(const km_embedding *embedding);

/* In the order in which they were added. */
const GPtrArray *km_embedding_names(const km_embedding *embedding);

/* The name must be new. */
void km_embedding_add_floats(km_embedding *embedding, const char *name, const float *vector);

/* NULL if the name is not there. */
const double *km_embedding_find(const km_embedding *embedding, const char *name);

/* `origin` names the text in errors. */
km_embedding *km_embedding_parse(const char *origin, const char *text, GError **error);
km_embedding *km_embedding_read(const char *path, GError **error);
char *km_embedding_text(const km_embedding *embedding);

/* The sum of the vectors of a row's labels, each times its value. Other labels add nothing. */
double *km_embedding_apply(const km_embedding *embedding, const km_representation *row);

/* An IR2Vec vocabulary from a file, which must know some of IR2Vec's entities. */
km_embedding *km_embedding_read_entities(const char *path, GError **error);

#endif
