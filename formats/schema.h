/* The dataset's tables. schema.c says what each column means; docs/format.md gives the ids. */
#ifndef KM_FORMATS_SCHEMA_H
#define KM_FORMATS_SCHEMA_H

#include "formats/table.h"

/* How an attempt ended. Files store the names, so values may be added anywhere after the first. */
#define KM_OUTCOMES(X)                                                                             \
    X(UNKNOWN, "unknown")                                                                          \
    X(OK, "ok")                                                                                    \
    X(UNREADABLE, "unreadable")           /* not source text, or past a limit */                   \
    X(BUILD_FAILED, "build-failed")       /* a compiler refused it */                              \
    X(UNSUPPORTED, "unsupported")         /* needs what the tool or the device lacks */            \
    X(OUT_OF_BOUNDS, "out-of-bounds")     /* an access outside its buffer or array */              \
    X(RACE, "race")                       /* its result depends on the order of work-items */      \
    X(UNDEFINED, "undefined")             /* division by zero, divergent barrier, unset value */   \
    X(DEGENERATE, "degenerate")           /* no output, idle work-items, or no growth with size */ \
    X(ABNORMAL_VALUES, "abnormal-values") /* computes on NaNs, infinities or denormals */          \
    X(TOO_LARGE, "too-large")             /* past a limit on memory, group size or work */         \
    X(WRONG_OUTPUT, "wrong-output")       /* differs from the reference */                         \
    X(UNCHECKED, "unchecked")             /* only its size was taken; it was not run */            \
    X(TIMEOUT, "timeout")                                                                          \
    X(CRASHED, "crashed")                                                                          \
    X(DRIVER_ERROR, "driver-error")

#define KM_OUTCOME_VALUE(value, name) KM_##value,
typedef enum { KM_OUTCOMES(KM_OUTCOME_VALUE) KM_OUTCOME_COUNT } km_outcome;
typedef enum { KM_KIND_OPENCL, KM_KIND_OPENMP, KM_KIND_PROGRAM } km_kernel_kind;
typedef enum { KM_CASE_PLANNED, KM_CASE_CAPTURED, KM_CASE_IMPORTED } km_case_source;
typedef enum { KM_DEVICE_CPU, KM_DEVICE_GPU, KM_DEVICE_ACCELERATOR } km_device_type;

extern const char *const km_outcome_names[],
    *const km_kernel_kind_names[], *const km_case_source_names[], *const km_device_type_names[];

typedef struct {
    km_id id;
    km_kernel_kind kind;
    const char *entry, *source;
    km_outcome outcome;
    const char *reason;
    km_bytes files;
} km_kernel;

typedef struct {
    km_id id, kernel, parent;
    const char *suite, *program, *name, *path;
    int64_t line;
    const char *licence, *macros;
} km_origin;

/* Kernels that share a trait, directly or through others or through a parent, are one family. */
typedef struct {
    km_id kernel, trait;
    const char *kind;
} km_trait;

typedef struct {
    km_id id, kernel;
    const char *recipe, *options, *open_macros;
    km_bytes ir;
    const char *source;
    km_bytes binary;
} km_build;

typedef struct {
    km_id build;
    const char *name;
    int64_t version;
    const char *labels;
    km_reals values;
    km_bytes data;
    const char *reason;
} km_representation;

typedef struct {
    km_id kernel;
    int64_t size;
    km_id case_id;
    km_outcome outcome;
    const char *reason;
} km_plan;

typedef struct {
    km_id id, kernel, build;
    km_case_source source;
    const char *name;
    int64_t size, payload_bytes, transfer_bytes, work_items;
    const char *launch;
    km_bytes reference;
    double tolerance, active_share, steps;
    int64_t input_dependent;
} km_case;

typedef struct {
    km_id case_id, machine;
    int64_t transfer_bytes, work_group;
} km_input;

typedef struct {
    km_id id;
    km_bytes data;
} km_blob;

/* Machines that are alike share a row, and their devices form a platform. */
typedef struct {
    km_id id;
    const char *name, *architecture, *processor, *accelerators, *governor;
    int64_t cores, memory_bytes;
} km_machine;

typedef struct {
    km_id id, machine;
    const char *name;
    km_device_type type;
    const char *vendor, *driver;
    int64_t compute_units, clock_mhz, memory_bytes, shares_memory;
    const char *properties;
} km_device;

typedef struct {
    km_id id, device, build;
    int64_t local_x, local_y, local_z, threads;
    const char *settings;
} km_choice;

typedef struct {
    km_id case_id, choice, run;
    km_outcome outcome;
    const char *reason;
    double time_s, time_low_s, time_high_s;
    double kernel_time_s, kernel_time_low_s, kernel_time_high_s;
    double upload_s, download_s, compile_s;
    int64_t transfer_bytes, memory_bytes, instructions, text_bytes;
    double energy_j, idle_power_w, peak_power_w, temperature_c;
    const char *energy_method, *energy_domains;
    km_reals time_samples, kernel_samples, upload_samples, download_samples;
} km_measurement;

typedef struct {
    km_id build;
    const char *task;
    int64_t root, node;
    double value;
} km_annotation;

typedef struct {
    km_id split, case_id;
    const char *name;
    int64_t seed, fold;
} km_fold;

typedef struct {
    km_id id, run, machine, split;
    const char *task, *objective, *split_name, *model;
    int64_t seed;
    const char *scores;
} km_evaluation;

typedef struct {
    km_id evaluation, case_id, choice;
    int64_t fold;
    km_bytes nodes;
} km_result;

typedef struct {
    km_id key, run;
    const char *model;
    km_reals picks;
    double cpu_s;
    int64_t peak_bytes;
} km_trained_fold;

typedef struct {
    km_id id;
    const char *started, *command, *version, *llvm, *system;
    int64_t seed;
} km_run;

extern const km_table km_kernels, km_origins, km_traits, km_builds, km_representations, km_plans,
    km_cases, km_inputs, km_blobs, km_machines, km_devices, km_choices, km_measurements,
    km_annotations, km_splits, km_evaluations, km_results, km_folds, km_runs;

/* Every table, ending with NULL. */
extern const km_table *const km_tables[];

/* The ids of rows that are made, not imported, from their other members. */
km_id km_kernel_id(const km_kernel *kernel);
km_id km_origin_id(const km_origin *origin);
km_id km_build_id(const km_build *build);
km_id km_case_id(const km_case *input);
km_id km_choice_id(const km_choice *choice);

/* The `version` of the representations that this program makes by that version of a method. It
 * tells the LLVM too, so that what different ones made is never mixed. */
int64_t km_cached_version(int64_t method_version);

#endif
