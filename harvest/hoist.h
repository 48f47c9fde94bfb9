/* Some drivers let a kernel declare __local arrays in an inner block, and programs rely on it. */
#ifndef KM_HARVEST_HOIST_H
#define KM_HARVEST_HOIST_H

/* The source with such declarations moved to the start of their function, which means the same; or
 * NULL if there are none that can move. */
char *km_hoist_locals(const char *source);

#endif
