/* RAPL, through libpowercap's stateless interface: its RAPL interface refuses processors with a
 * peak_power constraint. intel-rapl-mmio repeats a package, and is not read. */
#include "labeler/energy/meter.h"

#include <errno.h>
#include <math.h>
#include <powercap-sysfs.h>

static const char control[] = "intel-rapl"; /* AMD's processors use the same driver */

typedef struct {
    uint32_t path[2], depth;
} zone;

static double read_joules(const void *state) {
    const zone *at = state;
    uint64_t microjoules;
    if (powercap_sysfs_zone_get_energy_uj(control, at->path, at->depth, &microjoules) != 0)
        return NAN;
    return (double)microjoules * 1e-6;
}

static bool exists(const zone *at) {
    return powercap_sysfs_zone_exists(control, at->path, at->depth) == 0;
}

static char *zone_name(const zone *at) {
    char name[64];
    if (powercap_sysfs_zone_get_name(control, at->path, at->depth, name, sizeof name) <= 0)
        return g_strdup_printf("zone-%u", at->path[at->depth - 1]);
    return g_strdup(name);
}

/* A package holds its core and uncore but not its dram; psys holds them all, and maybe a GPU. */
static km_meter_role role_of(const char *name) {
    if (g_str_has_prefix(name, "package-"))
        return KM_METER_HOST;
    return g_str_equal(name, "dram") ? KM_METER_MEMORY : KM_METER_DETAIL;
}

static void add_zone(km_meter_search *search, const zone *at, const char *parent) {
    g_autofree char *own = zone_name(at);
    char *name = g_strconcat(parent, at->depth == 1 ? ":" : "/", own, NULL);
    km_meter *meter = km_meter_add(search, name, role_of(own), g_memdup2(at, sizeof *at), g_free);
    meter->joules = read_joules;
    uint64_t value;
    if (powercap_sysfs_zone_get_max_energy_range_uj(control, at->path, at->depth, &value) == 0)
        meter->range_j = (double)value * 1e-6;
    int cause = -powercap_sysfs_zone_get_energy_uj(control, at->path, at->depth, &value);
    if (cause == EACCES || cause == EPERM)
        meter->fault = g_strdup("only root may read RAPL; an administrator grants it with "
                                "`chmod a+r /sys/class/powercap/intel-rapl:*/energy_uj`");
    else if (cause != 0)
        meter->fault = g_strdup(g_strerror(cause));
}

static void find(km_meter_search *search) {
    /* Processors that go offline leave holes among the numbers. */
    enum { MOST_ZONES = 64 };
    for (uint32_t top = 0; top < MOST_ZONES; top++) {
        zone at = {{top, 0}, 1};
        if (!exists(&at))
            continue;
        add_zone(search, &at, "rapl");
        const km_meter *parent = search->meters->pdata[search->meters->len - 1];
        for (at.depth = 2; exists(&at); at.path[1]++)
            add_zone(search, &at, parent->name);
    }
}

const km_meter_kind km_rapl_meters = {find};
