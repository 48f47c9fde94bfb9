/* Evaluates the expressions of formats/code/work.h for a launch, in lanes. Each of the first lanes
 * is one work-item, caught in one turn of each loop; they are spread evenly over both. The others
 * repeat lane 0 for the next work-item, and for the next turn at each depth, which gives the
 * strides. */
#ifndef KM_EVAL_MILL_LANES_H
#define KM_EVAL_MILL_LANES_H

#include "formats/code/work.h"
#include "formats/launch/launch.h"

enum {
    KM_SAMPLE_LANES = 12,
    KM_NEXT_ITEM_LANE = KM_SAMPLE_LANES,
    KM_NEXT_TURN_LANE,
    KM_LANES = KM_NEXT_TURN_LANE + KM_WORK_DEPTHS
};

typedef enum { KM_EXACT, KM_GUESSED, KM_NOT_KNOWN } km_doubt;

typedef struct {
    int64_t at[KM_LANES];
    km_doubt doubt;
} km_lanes;

typedef struct {
    int64_t global[3], local[3]; /* none is below 1 */
    const km_launch *launch;     /* or NULL: every integer argument is then `guess` */
    int64_t guess;
    bool *is_short; /* NULL, or for each node: trips that are few, whatever the guess */
} km_scene;

/* One entry for each node. */
km_lanes *km_lanes_evaluate(const km_work *work, const km_scene *scene);

/* How far an address in that lane is from lane 0's. */
static inline uint64_t km_lanes_stride(const km_lanes *address, size_t lane) {
    uint64_t gap = (uint64_t)address->at[lane] - (uint64_t)address->at[0];
    return MIN(gap, 0 - gap);
}

#endif
