/* Where OpenCL drivers are, and what each needs in its worker. */
#ifndef KM_LABELER_DRIVERS_H
#define KM_LABELER_DRIVERS_H

#include "base/json.h"

/* The libraries to try, as paths or sonames. The array frees its strings. */
GPtrArray *km_drivers_find(void);

/* A worker's whole environment: what drivers read and nothing else of the user's. */
GStrv km_driver_environment(const char *library, const char *scratch, bool planning);

/* The variables that a measuring worker gets and that can change this driver's speed, by name. */
json_t *km_driver_settings(const char *library);

/* Whether the driver keeps compiled programs by itself. */
bool km_driver_caches(const char *library);

#endif
