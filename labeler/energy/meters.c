/* Chooses the meters that make up the total, and turns a window of readings into a row. */
#include "labeler/energy/meters.h"

#include "labeler/energy/hwmon.h"
#include "labeler/energy/window.h"

#include <math.h>

/* Each of these defines km_NAME_meters. Where several read the host, the first readable one counts.
 */
/* clang-format off */
#define METERS(X) \
    X(rapl) \
    X(rail) \
    X(nvml) \
    X(gpu_hwmon)
/* clang-format on */

#define DECLARE(name) extern const km_meter_kind km_##name##_meters;
#define ADDRESS(name) &km_##name##_meters,
METERS(DECLARE)
static const km_meter_kind *const kinds[] = {METERS(ADDRESS)};

struct km_meters {
    GPtrArray *all;          /* of km_meter */
    GPtrArray *thermometers; /* the processor's hwmon chips */
    char *gap, *method, *domains;
    double idle_w;
};

/* A counter that stands still gives way to power readings, where there are any. */
static void settle_method(km_meter *meter) {
    if (meter->fault || !meter->joules || !km_meter_added(meter))
        return;
    meter->period_s = km_window_probe(meter);
    if (!isnan(meter->period_s))
        return;
    meter->joules = NULL;
    if (!meter->watts)
        meter->fault = g_strdup("its counter does not advance");
    if (meter->role == KM_METER_MEMORY)
        meter->role = KM_METER_DETAIL;
}

/* True if the meters in a range read the whole host. */
static bool read_host(GPtrArray *all, guint from, guint to) {
    bool any = false;
    for (guint i = from; i < to; i++) {
        const km_meter *meter = all->pdata[i];
        if (km_meter_on_host(meter) && meter->fault)
            return false;
        any |= meter->role == KM_METER_HOST;
    }
    return any;
}

static void demote_host_meters(GPtrArray *all, guint from, guint to) {
    for (guint i = from; i < to; i++)
        if (km_meter_on_host(all->pdata[i]))
            ((km_meter *)all->pdata[i])->role = KM_METER_DETAIL;
}

/* True if the host is covered. */
static bool find_all(km_meter_search *search) {
    GPtrArray *all = search->meters;
    bool host = false;
    for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++) {
        guint first = all->len;
        kinds[k]->find(search);
        for (guint i = first; i < all->len; i++)
            settle_method(all->pdata[i]);
        if (host) {
            demote_host_meters(all, first, all->len);
        } else if (read_host(all, first, all->len)) {
            demote_host_meters(all, 0, first);
            host = true;
        }
    }
    return host;
}

static char *host_gap(GPtrArray *all) {
    for (guint i = 0; i < all->len; i++) {
        const km_meter *meter = all->pdata[i];
        if (km_meter_on_host(meter) && meter->fault)
            return g_strdup_printf("the host's meter %s cannot be read: %s", meter->name,
                                   meter->fault);
    }
    return g_strdup("the host has no power meter (RAPL or a board's input rail), as is usual in "
                    "a virtual machine");
}

static km_meter *meter_of(GPtrArray *all, const km_local_device *device) {
    for (guint i = 0; i < all->len; i++)
        if (g_ptr_array_find(((km_meter *)all->pdata[i])->devices, device, NULL))
            return all->pdata[i];
    return NULL;
}

/* Given that the host is covered. NULL if the device is too. */
static char *cover_device(GPtrArray *all, const km_local_device *device) {
    km_meter *meter = meter_of(all, device);
    /* A device on the processor's own memory is on its supply too, and must not count twice. */
    bool integrated = device->row->type == KM_DEVICE_CPU || device->row->shares_memory == 1;
    if (integrated && meter && meter->role == KM_METER_DEVICE)
        meter->role = KM_METER_DETAIL;
    if (integrated || (meter && (meter->role != KM_METER_DEVICE || !meter->fault)))
        return NULL;
    if (meter)
        return g_strdup_printf("the meter of %s cannot be read: %s", device->row->name,
                               meter->fault);
    return g_strdup_printf("%s has no power meter that NVML or hwmon lists under its PCI address "
                           "or UUID",
                           device->row->name);
}

km_meters *km_meters_open(const km_local_device *const *devices, size_t count) {
    km_meters *meters = g_new0(km_meters, 1);
    meters->all = g_ptr_array_new_with_free_func(km_meter_free);
    meters->thermometers =
        km_hwmon_chips((const char *[]){"coretemp", "k10temp", "cpu*thermal", NULL});
    meters->idle_w = NAN;
    if (!find_all(&(km_meter_search){devices, count, meters->all}))
        meters->gap = host_gap(meters->all);
    for (size_t i = 0; i < count && !meters->gap; i++)
        meters->gap = cover_device(meters->all, devices[i]);
    return meters;
}

void km_meters_close(km_meters *meters) {
    if (!meters)
        return;
    g_ptr_array_unref(meters->all);
    g_ptr_array_unref(meters->thermometers);
    g_free(meters->gap);
    g_free(meters->method);
    g_free(meters->domains);
    g_free(meters);
}

bool km_meters_any(const km_meters *meters) {
    for (guint i = 0; i < meters->all->len; i++)
        if (!((const km_meter *)meters->all->pdata[i])->fault)
            return true;
    return false;
}

const char *km_meters_gap(const km_meters *meters) {
    return meters->gap;
}

static char *how_read(const km_meter *meter) {
    GString *text = g_string_new(meter->joules ? "counter" : "integrated power");
    if (!isnan(meter->period_s))
        g_string_append_printf(text, ", updated within %.0f ms", meter->period_s * 1e3);
    if (meter->joules && meter->role != KM_METER_DEVICE && meter->range_j == 0)
        g_string_append(text, ", range unknown");
    if (!isnan(meter->idle_w))
        g_string_append_printf(text, ", idle %.2f W", meter->idle_w);
    if (!km_meter_added(meter))
        g_string_append(text, ", not added");
    return g_string_free(text, FALSE);
}

static const char *covered(const km_meter *meter) {
    if (meter->role == KM_METER_DEVICE)
        return ((const km_local_device *)meter->devices->pdata[0])->row->name;
    return km_meter_added(meter) ? "host" : "detail";
}

json_t *km_meters_describe(const km_meters *meters) {
    json_t *list = json_array();
    for (guint i = 0; i < meters->all->len; i++) {
        const km_meter *meter = meters->all->pdata[i];
        g_autofree char *note = meter->fault ? g_strdup(meter->fault) : how_read(meter);
        json_array_append_new(
            list, json_pack("{so so sb so so}", "name", km_json_string(meter->name), "covers",
                            km_json_string(covered(meter)), "readable", !meter->fault, "note",
                            km_json_string(note), "period_s", km_json_real(meter->period_s)));
    }
    return list;
}

static bool rest(double seconds, void *data G_GNUC_UNUSED) {
    g_usleep((gulong)(seconds * G_USEC_PER_SEC));
    return true;
}

void km_meters_calibrate(km_meters *meters) {
    if (!km_meters_any(meters))
        return;
    g_auto(km_window) window = {0};
    km_window_read(&window, meters->all, rest, NULL);
    for (guint i = 0; i < window.traces->len; i++) {
        const km_power_trace *trace = &g_array_index(window.traces, km_power_trace, i);
        trace->meter->idle_w = km_window_watts(&window, trace);
    }
    meters->idle_w = km_window_watts(&window, NULL);
}

static double hottest(const km_meters *meters) {
    double celsius = NAN;
    for (guint i = 0; i < meters->thermometers->len; i++)
        celsius = fmax(celsius, km_hwmon_celsius(meters->thermometers->pdata[i]));
    for (guint i = 0; i < meters->all->len; i++) {
        const km_meter *meter = meters->all->pdata[i];
        if (meter->celsius)
            celsius = fmax(celsius, meter->celsius(meter->state));
    }
    return celsius;
}

/* False if no meter gave a reading. */
static bool write_texts(km_meters *meters, const km_window *window) {
    g_autoptr(json_t) domains = json_object();
    GString *method = g_string_new(NULL);
    g_string_printf(method, "mean over %.1f s, idle included", window->to - window->from);
    for (guint i = 0; i < window->traces->len; i++) {
        const km_power_trace *trace = &g_array_index(window->traces, km_power_trace, i);
        double watts = km_window_watts(window, trace);
        g_autofree char *how = isnan(watts) ? g_strdup("no reading") : how_read(trace->meter);
        g_string_append_printf(method, "; %s: %s", trace->meter->name, how);
        if (isnan(watts))
            continue;
        g_string_append_printf(method, ", peak %.2f W", km_window_peak_watts(window, trace));
        json_object_set_new(domains, trace->meter->name, json_real(watts));
    }
    g_free(meters->method);
    g_free(meters->domains);
    meters->method = g_string_free(method, FALSE);
    meters->domains = km_json_text(domains);
    return json_object_size(domains) > 0;
}

void km_meters_measure(km_meters *meters, km_load load, void *data, km_measurement *row) {
    g_auto(km_window) window = {0};
    if (!km_meters_any(meters) || !km_window_read(&window, meters->all, load, data))
        return;
    row->temperature_c = hottest(meters);
    if (write_texts(meters, &window))
        row->energy_domains = meters->domains;
    row->energy_method = meters->method;
    double watts = km_window_watts(&window, NULL);
    if (meters->gap || isnan(watts))
        return;
    row->energy_j = watts * row->time_s;
    row->peak_power_w = km_window_peak_watts(&window, NULL);
    row->idle_power_w = meters->idle_w;
}
