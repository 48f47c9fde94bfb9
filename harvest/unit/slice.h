/* A kernel with what it needs from its unit and nothing else, as the author wrote it. */
#ifndef KM_HARVEST_UNIT_SLICE_H
#define KM_HARVEST_UNIT_SLICE_H

#include "base/json.h"
#include "harvest/unit/unit.h"

typedef struct {
    char *source;
    char *options;     /* -DNAME=VALUE for each open macro */
    char *open_macros; /* their names */
    json_t *macros;    /* for origins.macros */
    char *undefined;   /* a function that it calls and that has only a prototype, or NULL */
    size_t mark;       /* where the entry's directive stands in the source */
} km_slice;

km_slice *km_slice_new(const km_unit *unit, const km_entry *entry);
void km_slice_free(km_slice *slice);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_slice, km_slice_free)

/* Records in slice->macros where something came from; `value` may be NULL. */
json_t *km_slice_record(km_slice *slice, const char *name, const char *value, const char *source);

#endif
