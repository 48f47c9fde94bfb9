/* What an environment and its host say to each other over base/channel.h. Each message is one of
 * these structs, followed by the bytes named below. */
#ifndef KM_LABELER_PASSES_PROTOCOL_H
#define KM_LABELER_PASSES_PROTOCOL_H

#include "analysis/passes.h"

typedef enum {
    KM_PASS_OPEN,    /* IR, into slot 0 */
    KM_PASS_STEP,    /* steps, on the module in `from` if that is `into`, or else on a copy */
    KM_PASS_OBSERVE, /* a representation's name; the reply is a packed batch with its row */
    KM_PASS_BITCODE, /* the reply is bitcode */
    /* A host of another kind holds no modules, but times one program. */
    KM_PASS_OPEN_TIMER, /* JSON: "folder", "path", "options", and maybe "arguments" and "input" */
    KM_PASS_RUN,        /* bitcode for its main file; the reply is a double, in seconds */
} km_pass_verb;

/* The host keeps modules in numbered slots. One stays until another takes its place. */
typedef struct {
    km_pass_verb verb;
    uint32_t from, into, limit_ms;
} km_pass_request;

/* After a failure comes its message. */
typedef struct {
    km_module_size size;
    uint64_t failed;
} km_pass_reply;

#endif
