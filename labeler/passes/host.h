/* An environment's end of the process that holds its modules. */
#ifndef KM_LABELER_PASSES_HOST_H
#define KM_LABELER_PASSES_HOST_H

#include "labeler/passes/protocol.h"

#include <sys/types.h>

typedef struct {
    char *program;
    km_pass_verb opening; /* the first request of each life */
    GBytes *given;        /* with that */
    double limit_s;
    uint64_t life;       /* rises with each start, which leaves only slot 0 filled */
    km_module_size size; /* of that slot */
    GPid pid;            /* 0: not running */
    pid_t starter;
    int channel, log;
    unsigned copies;
} km_pass_host;

/* The limit for what is no single step. */
enum { KM_PASS_LONG_MS = 600000 };

/* Starts it unless it is running and fit to go on. */
bool km_pass_host_wake(km_pass_host *host, GError **error);

/* Stops it, and releases what it holds. */
void km_pass_host_clear(km_pass_host *host);

/* Returns what follows the reply. `size` may be NULL. If the host dies, it is stopped. */
GBytes *km_pass_host_ask(km_pass_host *host, km_pass_request request, km_bytes rest,
                         km_module_size *size, GError **error);

#endif
