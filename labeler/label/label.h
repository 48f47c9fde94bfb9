/* Measures a dataset's cases on this machine's devices, and stores what is new. */
#ifndef KM_LABELER_LABEL_LABEL_H
#define KM_LABELER_LABEL_LABEL_H

#include "labeler/plan/plan.h"

typedef enum { KM_ENERGY_FASTEST, KM_ENERGY_ALL, KM_ENERGY_NONE } km_energy_scope;

#define KM_DEFAULT_TIMEOUT_S 10.0
#define KM_DEFAULT_COMPILE_TIMEOUT_S 60.0

typedef struct {
    const char *devices;             /* as km_host_select takes them; NULL: all hardware */
    const char *const *kernels;      /* as km_kernels_named takes them */
    const GArray *sizes;             /* of int64_t; NULL: every case */
    const char *work_groups;         /* "all" or NULL, "first", or a list such as "64,16x16" */
    const char *threads, *schedules; /* for OpenMP loops, as km_teams_parse takes them */
    double budget_s;                 /* 0: none */
    double timeout_s, compile_timeout_s;
    unsigned visits;        /* for every choice; 0: as many as it takes to decide */
    unsigned shard, shards; /* from 1; no shards: everything, and the parts are folded at the end */
    km_energy_scope energy;
    bool again;      /* measure what is already measured, too */
    bool again_busy; /* or only what was measured on a busy machine */
    bool unconfined;
    const km_progress *progress;
} km_label_options;

typedef struct {
    size_t cases, measurements, failures, decided, disturbed;
    size_t cases_left;
    double seconds;  /* without planning */
    double driver_s; /* the part of that during which a driver was at work */
} km_label_summary;

void km_label_summary_add(km_label_summary *total, const km_label_summary *part);

/* The planning that must come first, with no deadline. */
km_plan_options km_label_planning(const km_label_options *options);

/* Plans first, where that is needed. The caller must not have started threads. */
bool km_label_dataset(const char *path, const km_label_options *options, km_label_summary *summary,
                      GError **error);

#endif
