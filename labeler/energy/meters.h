/* The machine's power meters, read together so that every choice is charged the same set. */
#ifndef KM_LABELER_ENERGY_METERS_H
#define KM_LABELER_ENERGY_METERS_H

#include "base/json.h"
#include "labeler/devices.h"

typedef struct km_meters km_meters;

/* Finds the meters of the host and of the given devices. It never fails; there may be none. */
km_meters *km_meters_open(const km_local_device *const *devices, size_t count);
void km_meters_close(km_meters *meters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_meters, km_meters_close)

bool km_meters_any(const km_meters *meters);

/* NULL if the meters cover the host and every device. Otherwise one sentence on what is not
 * covered and how to grant access; energy is then missing, and only the domains are stored. */
const char *km_meters_gap(const km_meters *meters);

/* An array with an object for each meter, readable or not: `name`, `covers`, `readable`, `note`. */
json_t *km_meters_describe(const km_meters *meters);

/* Reads idle power. Call it while nothing runs, before the first measurement. */
void km_meters_calibrate(km_meters *meters);

/* Repeats the choice back to back for at least `seconds`; false if it failed. */
typedef bool (*km_load)(double seconds, void *data);

/* Reads the meters under load, and sets the energy, power, temperature, method and domains of a row
 * whose time_s is set. What could not be measured stays missing. Its text lasts until the next
 * call. No thread outlives the call. */
void km_meters_measure(km_meters *meters, km_load load, void *data, km_measurement *row);

#endif
