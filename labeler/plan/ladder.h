/* One rule's launches at the sizes n = 1, 2, 4, ... and halfway between, each probed when it is
 * first needed. */
#ifndef KM_LABELER_PLAN_LADDER_H
#define KM_LABELER_PLAN_LADDER_H

#include "labeler/plan/probe.h"
#include "labeler/plan/rule.h"

enum { KM_LEVELS = 32, KM_LEAST_RUNGS = 3 };

typedef struct {
    km_subject *subject;
    const km_space *space;
    uint8_t *rule;
    unsigned start; /* the level of the least n */
    km_probe *levels[KM_LEVELS];
    km_probe *halves[KM_LEVELS]; /* at one and a half times the level's n */
} km_ladder;

/* A payload size, the valid level nearest to it, and its launch, or NULL if none is near enough. */
typedef struct {
    int64_t size;
    unsigned level;
    km_probe *probe;
} km_rung;

/* The payload sizes that are planned by default, of int64_t. */
GArray *km_default_sizes(void);

km_ladder *km_ladder_new(km_subject *subject, const km_space *space, km_rule rule);
void km_ladder_free(km_ladder *ladder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_ladder, km_ladder_free)

/* The first probe that fails among the two at the start, or NULL if the rule holds and grows. */
const km_probe *km_ladder_begin(km_ladder *ladder);

/* For a rule that has begun: a rung for each size, ascending. With no sizes, the default ones, and
 * others where fewer than KM_LEAST_RUNGS of those are found. */
GArray *km_ladder_climb(km_ladder *ladder, const GArray *sizes);

/* Why a rung was not found. */
km_probe *km_ladder_excuse(const km_ladder *ladder, const km_rung *rung);

#endif
