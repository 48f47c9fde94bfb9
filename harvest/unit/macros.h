/* Macro definitions and their expansion, with a record of which ones each expansion used. */
#ifndef KM_HARVEST_UNIT_MACROS_H
#define KM_HARVEST_UNIT_MACROS_H

#include "formats/c/tokens.h"

typedef struct {
    const char *name;
    const km_token *parameters; /* the first, with commas between; NULL for an object */
    size_t parameter_count;
    bool variadic, expanding;
    const km_token *body;
    size_t body_count;
    void *owner; /* the definer's own */
} km_macro;

typedef struct {
    GHashTable *defined; /* name -> km_macro */
    GPtrArray *used;     /* each km_macro as it is expanded; the caller empties it */
    size_t budget;       /* tokens that may still be made; at 0, nothing more is expanded */
    const char *overrun; /* why, once the budget is 0 */
    GPtrArray *all;
    GStringChunk *texts;
    unsigned depth;
} km_macros;

km_macros *km_macros_new(void);
void km_macros_free(km_macros *macros);

/* Ends all expansion, for a reason that follows "its". */
void km_macros_stop(km_macros *macros, const char *overrun);

/* Defines the macro whose name and body are [name, end), which must outlive the table. */
km_macro *km_macros_define(km_macros *macros, const km_token *name, const km_token *end);

/* Appends to `out` what the first token, or the invocation that it starts, expands to. Returns how
 * many tokens that took. */
size_t km_macros_expand_first(km_macros *macros, const km_token *first, size_t count, GArray *out);

/* The expansion of all the tokens. */
GArray *km_macros_expand(km_macros *macros, const km_token *first, size_t count);

/* An empty array of km_token. */
GArray *km_token_array_new(void);

static inline km_token *km_token_array(const GArray *tokens) {
    return (km_token *)(void *)tokens->data;
}

#endif
