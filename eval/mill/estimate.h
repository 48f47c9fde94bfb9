/* How much work a launch is, by the representation "work". Nothing is run or measured. */
#ifndef KM_EVAL_MILL_ESTIMATE_H
#define KM_EVAL_MILL_ESTIMATE_H

#include "eval/model.h"
#include "formats/code/work.h"

/* Of the accesses to global memory. */
typedef enum {
    KM_TRAFFIC_BYTES_READ,
    KM_TRAFFIC_BYTES_WRITTEN,
    KM_TRAFFIC_SHARED,    /* these four sort them by the next work-item's address: the same, */
    KM_TRAFFIC_ADJACENT,  /* the next, */
    KM_TRAFFIC_STRIDED,   /* one further off, */
    KM_TRAFFIC_SCATTERED, /* or one that data decides */
    KM_TRAFFIC_SECTORS,   /* of 32 bytes, when neighbouring work-items run together */
    KM_TRAFFIC_LINES,     /* of 64 bytes, when work-items run one after the other */
    KM_TRAFFIC_JUMPS,     /* those of the lines that do not follow the one before */
    KM_TRAFFIC_CONFLICTS, /* those of the jumps that compete for a few sets of a cache */
    KM_TRAFFIC_REWRITES,  /* stores to the same place in every turn of a loop */
    KM_TRAFFIC_COUNT
} km_traffic;

typedef struct {
    bool has_code, has_launch; /* without a launch, one is guessed from the sizes */
    double items, group_items, dimensions;
    double payload, uploads, downloads, upload_bytes, download_bytes;
    /* For the average work-item. */
    double operations[KM_OPERATION_COUNT], traffic[KM_TRAFFIC_COUNT];
    double looped[KM_OPERATION_COUNT]; /* those operations that are in loops of open length */
    double total, unsure;              /* all operations; those in loops whose trips are guessed */
    double loop_entries;
    double span; /* operations, if every branch that any work-item takes were taken by all */
    /* Of the code alone. */
    double written[KM_OPERATION_COUNT];
    double depth, private_bytes, local_bytes, buffers, extent;
} km_workload;

/* The input's first representation is "work", or NULL. */
km_workload km_estimate_work(const km_model_input *input);

#endif
