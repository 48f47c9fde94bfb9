/* The process that holds the modules of labeler/passes/environment.h. */
#ifndef KM_API_OPTIMIZE_PASS_HOST_H
#define KM_API_OPTIMIZE_PASS_HOST_H

#include "base/error.h"

/* Answers requests on the socket that is its standard input, until it closes. */
bool km_pass_host_serve(GError **error);

#endif
