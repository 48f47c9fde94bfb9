/* The process that holds the modules of labeler/passes/environment.h. */
#ifndef KM_API_PASS_HOST_H
#define KM_API_PASS_HOST_H

#include "base/error.h"

/* Answers requests on a socket until it closes. */
bool km_pass_host_serve(int channel, GError **error);

#endif
