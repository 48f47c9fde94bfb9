/* Writes one launch so that Oclgrind, an independent simulator, can run it. */
#ifndef KM_FORMATS_EXPORT_SIMULATION_H
#define KM_FORMATS_EXPORT_SIMULATION_H

#include "formats/launch/launch.h"
#include "formats/table.h"

typedef struct {
    const char *source, *options, *entry;
    const km_launch *launch;
    km_shape work_group;
    const km_bytes *blobs; /* NULL, or for each allocation its contents (empty: the recipe) */
} km_simulation;

/* What keeps the launch from being a .sim file, such as "an image"; or NULL. */
const char *km_oclgrind_obstacle(const km_simulation *simulation);

/* Writes NAME.cl and NAME.sim. Where there is an obstacle, it writes NAME.json and NAME.N.bin for
 * each allocation in place of NAME.sim, for a host program to run. */
bool km_oclgrind_write(const km_simulation *simulation, const char *folder, const char *name,
                       GError **error);

#endif
