/* AMD's and Intel's GPUs, through hwmon. Channel 1 is the whole card. Chips named i915_gtN are
 * parts of the one named i915, and are not read. */
#include "labeler/energy/hwmon.h"
#include "labeler/energy/meter.h"

#include "base/system.h"

static double read_joules(const void *chip) {
    return km_hwmon_number(chip, "energy1_input") * 1e-6;
}

static double read_instant_watts(const void *chip) {
    return km_hwmon_number(chip, "power1_input") * 1e-6;
}

static double read_averaged_watts(const void *chip) {
    return km_hwmon_number(chip, "power1_average") * 1e-6;
}

static char *pci_address(const char *chip) {
    g_autofree char *link = g_build_filename(chip, "device", NULL);
    g_autofree char *target = g_file_read_link(link, NULL);
    return target ? g_path_get_basename(target) : NULL;
}

/* Only an APU has a northbridge voltage, and its power includes the processor's. */
static bool is_apu(const char *chip) {
    g_autofree char *label = km_read_attribute(chip, "in1_label");
    return g_strcmp0(label, "vddnb") == 0;
}

static km_meter *add_chip(km_meter_search *search, const char *chip, const char *address) {
    km_meter *meter =
        km_meter_add(search, g_strconcat("hwmon:", address, NULL),
                     is_apu(chip) ? KM_METER_HOST : KM_METER_DEVICE, g_strdup(chip), g_free);
    meter->celsius = km_hwmon_celsius;
    meter->least_window_s = 1;
    /* Cards list attributes that they cannot read, so each is tried. */
    static const struct {
        const char *attribute;
        km_reader joules, watts;
        double lag_s;
    } ways[] = {{"energy1_input", read_joules, NULL, 0},
                {"power1_input", NULL, read_instant_watts, 0.3},
                {"power1_average", NULL, read_averaged_watts, 1.1}};
    g_autofree char *fault = g_strdup("its driver reports neither energy nor power");
    for (size_t i = 0; i < G_N_ELEMENTS(ways) && !meter->watts; i++) {
        if (!km_hwmon_has(chip, ways[i].attribute))
            continue;
        g_free(fault);
        fault = km_hwmon_fault(chip, ways[i].attribute);
        if (fault)
            continue;
        meter->joules = meter->joules ? meter->joules : ways[i].joules;
        meter->watts = ways[i].watts;
        meter->lag_s = ways[i].lag_s;
    }
    if (!meter->joules && !meter->watts)
        meter->fault = g_steal_pointer(&fault);
    return meter;
}

static void find(km_meter_search *search) {
    g_autoptr(GPtrArray) chips = km_hwmon_chips((const char *[]){"amdgpu", "i915", "xe", NULL});
    for (guint i = 0; i < chips->len; i++) {
        g_autofree char *address = pci_address(chips->pdata[i]);
        km_meter *meter = NULL;
        for (size_t d = 0; address && d < search->device_count; d++) {
            if (g_ascii_strcasecmp(search->devices[d]->pci_address, address) != 0)
                continue;
            meter = meter ? meter : add_chip(search, chips->pdata[i], address);
            g_ptr_array_add(meter->devices, (void *)search->devices[d]);
        }
    }
}

const km_meter_kind km_gpu_hwmon_meters = {find};
