/* What the worker needs from each way of running code. A backend holds one device, the program last
 * prepared and the memory last filled. */
#ifndef KM_LABELER_WORKER_BACKEND_H
#define KM_LABELER_WORKER_BACKEND_H

#include "labeler/worker.h"

/* Backends' errors have an outcome as their code. */
#define KM_OUTCOME_ERROR (g_quark_from_static_string("kernelmill-outcome"))
#define km_fail_as(error, outcome, ...)                                                            \
    (g_set_error(error, KM_OUTCOME_ERROR, outcome, __VA_ARGS__), false)

typedef struct {
    const char *entry, *source, *options;
    bool cache;         /* keep the binary in the scratch folder, as the driver does not */
    GBytes *binary;     /* native code for the source, or NULL */
    const char *recipe; /* this and the next are for whole programs */
    GBytes *files;
} km_code;

/* Where an allocation's first contents come from. */
typedef struct {
    const km_allocation *allocation;
    GBytes *blob; /* or NULL, for the recipe */
} km_contents;

typedef struct {
    const char *name;
    json_t *(*list)(void);
    bool (*open)(unsigned device, GError **error);
    bool (*prepare)(const km_code *code, km_prepared *prepared, GError **error);
    /* The launch and the contents outlive the next call of `release`. */
    bool (*fill)(const km_launch *launch, const km_contents *contents, km_memory_mode mode,
                 GError **error);
    void (*release)(void);
    /* One launch on fresh inputs; with `afresh`, buffers that are only written are reset too. */
    bool (*run)(km_shape work_group, bool afresh, km_sample *sample, GError **error);
    /* Shows `inspect` each allocation as the last launch left it; only written ones are valid. */
    bool (*read)(void (*inspect)(const void *const *memory, void *data), void *data,
                 GError **error);
    /* Before and after the launches of one request; both may be NULL. */
    void (*gather)(km_team team);
    void (*dismiss)(void);
    /* For code that runs in a process of its own; else NULL. The first says when to stop such a
     * process, and the second takes the place of `read`. */
    void (*limit)(double seconds);
    GBytes *(*behaviour)(void);
} km_backend;

extern const km_backend km_opencl_backend, km_openmp_backend, km_program_backend;

/* Writes the first `size` bytes. The time it takes is not the driver's. */
void km_contents_write(const km_contents *contents, size_t size, void *into);

#endif
