/* What the parts of the OpenCL loader layer share. It runs inside a stranger's program, so it never
 * prints, never waits for the device, and passes a call on unchanged when it cannot record it. */
#ifndef KM_HARVEST_LAYER_LAYER_H
#define KM_HARVEST_LAYER_LAYER_H

#include "harvest/layer/spool.h"

#include <CL/cl_layer.h>

/* The next layer or the driver. */
extern const cl_icd_dispatch *km_next;

extern km_ledger *km_layer_ledger;
extern const char *km_layer_spool;

/* One lock guards all the layer's tables. Drivers call back into the layer from their own threads,
 * so it is never held during a call to one. */
GMutexLocker *km_layer_lock(void);

/* Each makes its tables and puts its functions into the layer's dispatch table. */
void km_programs_install(cl_icd_dispatch *layer);
void km_memory_install(cl_icd_dispatch *layer);
void km_kernels_install(cl_icd_dispatch *layer);
void km_events_install(cl_icd_dispatch *layer);
void km_launches_install(cl_icd_dispatch *layer);

/* Spools one compilation with the files that it includes now, and returns its id in hex.
 * `headers` holds names and texts in turn. */
char *km_unit_spool(const char *text, const char *options, const GPtrArray *headers);

/* The units that a program was built from; "" if they are not known. */
char *km_program_units(cl_program program);

/* Fills in what an argument's value may be the handle of, and returns it if it is live memory.
 * Only the sizes of `before` and `after` are set. */
cl_mem km_handle_describe(GBytes *value, km_spooled_argument *argument, km_spooled_state *state);

/* Commands that each wait for the one before, on any kind of queue. Each also waits for the
 * program's own list, because some drivers pass a failure on to direct dependants only. */
typedef struct {
    cl_command_queue queue;
    cl_uint count;
    const cl_event *waits; /* for the next command */
    GPtrArray *list;       /* what `waits` points into, once a command has been added */
    GPtrArray *events;     /* of all the commands; or NULL */
} km_chain;

/* Makes `event` the chain's end, and takes over the reference to it. */
void km_chain_extend(km_chain *chain, cl_event event);
cl_event km_chain_end(const km_chain *chain);

/* Calls `release` when the commands have completed, which may be at once. */
void km_chain_finish(km_chain *chain, GDestroyNotify release, void *data);

/* These add commands that fill `into` when their turn comes: with an argument's memory, and with a
 * word that is not zero. */
bool km_chain_read(km_chain *chain, cl_mem memory, const km_spooled_argument *argument, void *into);
bool km_chain_signal(km_chain *chain, uint32_t *into);

/* A kernel as it stands. The arrays and texts are the caller's own. */
typedef struct {
    char *units, *entry;
    GArray *arguments; /* of km_set_argument */
} km_kernel_state;

typedef struct {
    size_t size;
    GBytes *value;      /* or NULL */
    bool shared_memory; /* it was set to a shared virtual memory pointer */
} km_set_argument;

/* NULL if the kernel is not known. */
km_kernel_state *km_kernel_state_of(cl_kernel kernel);
void km_kernel_state_free(km_kernel_state *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_kernel_state, km_kernel_state_free)

/* Makes `stand_in`, which the program gets, answer for the kernel's own event when asked for its
 * times and its type. Takes over the reference to `kernel_event`. */
void km_event_stand_in(cl_event stand_in, cl_event kernel_event);

#endif
