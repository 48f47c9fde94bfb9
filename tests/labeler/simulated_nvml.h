/* What the stand-in for NVML offers beyond NVML's own calls. */
#ifndef KM_TESTS_LABELER_SIMULATED_NVML_H
#define KM_TESTS_LABELER_SIMULATED_NVML_H

#include <stddef.h>

#define EXPORTED __attribute__((visibility("default")))

/* The rows that tests/bench/nvml_counter.py records. */
typedef struct {
    double start; /* when their time begins, on km_now's clock */
    size_t count;
    struct {
        double time_s, counter_mj, instant_mw;
    } rows[8192];
} recording;

EXPORTED void simulated_nvml_replay(const recording *readings);

#endif
