/* Short ways to write launches and to trace kernels named k. */
#ifndef KM_TESTS_TRACING_H
#define KM_TESTS_TRACING_H

#include "analysis/tracer.h"

const km_tracer *test_tracer(void);

/* A one-dimensional launch. Each word is an argument, named a, b, c and so on: "int=3" is a value,
 * "local=64" that many bytes, "float[8]=1:2" a buffer of random values and "float[8]" one of 0. */
km_launch *test_launch(uint64_t items, uint64_t group, const char *arguments);

/* An options' work-group size of zeros stands for the launch's first. Aborts if it cannot load. */
km_trace *test_trace(const char *source, const km_launch *launch, km_trace_options options);

static inline void test_release(km_trace *trace) {
    test_tracer()->release(trace);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_trace, test_release)

#endif
