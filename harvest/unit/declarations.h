/* Follows expanded tokens, one at a time, to tell where top-level declarations end, what they
 * declare, and which are kernels. It needs no valid program. */
#ifndef KM_HARVEST_UNIT_DECLARATIONS_H
#define KM_HARVEST_UNIT_DECLARATIONS_H

#include "harvest/unit/unit.h"

/* All zeros between declarations. */
typedef struct {
    km_token previous; /* attributes aside */
    int depth, attribute_depth, enum_depth;
    const char *function, *last_name;
    unsigned function_line;
    bool started, in_attribute, in_body, in_initializer, after_enum, after_tag_word;
    bool is_kernel, is_extern, has_name;
    /* Of a definition in old C, whose parameters have their types after the list. */
    bool has_typed_parameter, is_old_style;
} km_declarer;

/* Where a token stands in the source, before expansion. */
typedef struct {
    km_item *item;
    const km_text *text; /* NULL where kernels are not wanted */
    unsigned line;
} km_position;

void km_declarer_feed(km_declarer *state, km_unit *unit, const km_token *token, km_position at);

/* Ends a declaration that is cut short. */
void km_declarer_abandon(km_declarer *state, km_unit *unit, km_position at);

/* The name of the kernel that starts at `token`, as "kernel void" or "void kernel", in unexpanded
 * text; or NULL. */
const km_token *km_kernel_name(const km_token *token);

#endif
