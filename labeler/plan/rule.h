/* A rule gives a launch for every problem size n. It is one setting for each knob: the global
 * sizes, the work-group size, each number that the kernel is given, and each open macro. */
#ifndef KM_LABELER_PLAN_RULE_H
#define KM_LABELER_PLAN_RULE_H

#include "labeler/plan/subject.h"

typedef enum {
    KM_UNIT_ONE,
    KM_UNIT_LOG,    /* log2 of n */
    KM_UNIT_ITEMS,  /* the launch's work-items */
    KM_UNIT_GROUPS, /* its work-groups */
    KM_UNIT_GROUP   /* a work-group's items; in a global size, its size in that dimension */
} km_unit;

/* factor * n^power * unit + plus */
typedef struct {
    double factor, plus;
    unsigned power;
    km_unit unit;
} km_term;

/* A single number is a constant fill, given by `low`. */
typedef struct {
    km_fill fill;
    km_term low, high, step;
    km_shape shape;   /* a work-group size */
    const char *text; /* a macro's value, interned; NULL where `low` gives it */
} km_setting;

typedef enum {
    KM_KNOB_START,  /* the least n */
    KM_KNOB_GROUP,  /* the work-group size */
    KM_KNOB_AXIS,   /* a global size */
    KM_KNOB_MEMBER, /* a scalar's value or the contents of a buffer's field */
    KM_KNOB_IMAGE,  /* an image's side */
    KM_KNOB_MACRO
} km_knob_kind;

typedef struct {
    km_knob_kind kind;
    size_t target;      /* the dimension, member or parameter */
    const char *name;   /* interned */
    const char *family; /* knobs that share one are also turned together; interned */
    km_sources sources; /* the tracer's bits for what it sets */
    bool firm;          /* a guard, stride or loop in the code implies its first setting */
    GArray *settings;   /* of km_setting, the likeliest first */
} km_knob;

typedef struct {
    const km_signature *signature;
    GArray *knobs; /* of km_knob: the start, the group, the axes, then the rest */
} km_space;

/* The index of each knob's setting. */
typedef const uint8_t *km_rule;

static inline km_knob *km_space_knob(const km_space *space, size_t index) {
    return &g_array_index(space->knobs, km_knob, index);
}

static inline const km_setting *km_knob_setting(const km_knob *knob, size_t index) {
    return &g_array_index(knob->settings, km_setting, index);
}

/* The index of a setting, or -1. */
int km_knob_find(const km_knob *knob, const km_setting *setting);

/* The least n at which the rule fills a work-group. */
uint64_t km_rule_start(const km_space *space, km_rule rule);

/* The build options at n. */
char *km_rule_options(const km_space *space, km_rule rule, uint64_t n, const char *options);

/* The launch at n, with one work-group size, and with buffers and local arguments of their least
 * size. NULL if a number does not fit its type or an image is too large. */
km_launch *km_rule_launch(const km_space *space, km_rule rule, uint64_t n,
                          const km_signature *variant);

/* For people: "global 2n x n, group 16x16, width=n, ...". */
char *km_rule_describe(const km_space *space, km_rule rule);

/* The ordinary work-group sizes for so many dimensions, the most ordinary first; ends with zeros.
 */
const km_shape *km_ordinary_groups(unsigned dimensions);

#endif
