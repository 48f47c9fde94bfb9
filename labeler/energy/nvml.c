/* NVIDIA's management library, loaded when needed. Only its reading calls are looked up. */
#include "labeler/energy/meter.h"

#include <dlfcn.h>
#include <math.h>

enum { POWER_INSTANT = 186, VALUE_UNSIGNED_INT = 1, SENSOR_GPU = 0 };

/* The layout of nvmlFieldValue_t. */
typedef struct {
    unsigned id, scope;
    long long timestamp, latency;
    int type, status;
    union {
        unsigned narrow;
        unsigned long long wide;
    } value;
} field;

/* Every call returns 0 for success. Old drivers lack `energy` and `fields`. */
typedef struct {
    int (*start)(void), (*stop)(void);
    int (*by_uuid)(const char *uuid, void **gpu), (*by_address)(const char *address, void **gpu);
    int (*energy)(void *gpu, unsigned long long *millijoules);
    int (*fields)(void *gpu, int count, field *values);
    int (*power)(void *gpu, unsigned *milliwatts);
    int (*temperature)(void *gpu, int sensor, unsigned *celsius);
} library;

typedef struct {
    library *calls; /* reference-counted */
    void *gpu;
} card;

static library *open_library(void) {
    /* Container runtimes mount the driver here, and do not always tell the dynamic linker. */
    void *handle = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        handle = dlopen("/usr/local/nvidia/lib64/libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return NULL;
    library calls = {
        .start = dlsym(handle, "nvmlInit_v2"),
        .stop = dlsym(handle, "nvmlShutdown"),
        .by_uuid = dlsym(handle, "nvmlDeviceGetHandleByUUID"),
        .by_address = dlsym(handle, "nvmlDeviceGetHandleByPciBusId_v2"),
        .energy = dlsym(handle, "nvmlDeviceGetTotalEnergyConsumption"),
        .fields = dlsym(handle, "nvmlDeviceGetFieldValues"),
        .power = dlsym(handle, "nvmlDeviceGetPowerUsage"),
        .temperature = dlsym(handle, "nvmlDeviceGetTemperature"),
    };
    bool whole = calls.start && calls.stop && calls.by_uuid && calls.by_address && calls.power &&
                 calls.temperature;
    return whole && calls.start() == 0 ? g_rc_box_dup(sizeof calls, &calls) : NULL;
}

static void stop_library(void *calls) {
    ((library *)calls)->stop();
}

static void release_card(void *state) {
    g_rc_box_release_full(((card *)state)->calls, stop_library);
    g_free(state);
}

static double read_joules(const void *state) {
    const card *at = state;
    unsigned long long millijoules;
    if (!at->calls->energy || at->calls->energy(at->gpu, &millijoules) != 0)
        return NAN;
    return (double)millijoules * 1e-3;
}

static double read_instant_watts(const void *state) {
    const card *at = state;
    field power = {.id = POWER_INSTANT};
    if (!at->calls->fields || at->calls->fields(at->gpu, 1, &power) != 0 || power.status != 0 ||
        power.type != VALUE_UNSIGNED_INT)
        return NAN;
    return power.value.narrow * 1e-3;
}

static double read_averaged_watts(const void *state) {
    const card *at = state;
    unsigned milliwatts;
    if (at->calls->power(at->gpu, &milliwatts) != 0)
        return NAN;
    return milliwatts * 1e-3;
}

static double read_celsius(const void *state) {
    const card *at = state;
    unsigned celsius;
    if (at->calls->temperature(at->gpu, SENSOR_GPU, &celsius) != 0)
        return NAN;
    return celsius;
}

/* NVML and OpenCL number their devices differently, so an index is never used. */
static void *match(const library *calls, const km_local_device *device) {
    void *gpu;
    const char *hex = device->uuid;
    if (strlen(hex) == 32) {
        g_autofree char *uuid = g_strdup_printf("GPU-%.8s-%.4s-%.4s-%.4s-%.12s", hex, hex + 8,
                                                hex + 12, hex + 16, hex + 20);
        if (calls->by_uuid(uuid, &gpu) == 0)
            return gpu;
    }
    return *device->pci_address && calls->by_address(device->pci_address, &gpu) == 0 ? gpu : NULL;
}

static km_meter *add_card(km_meter_search *search, card at, const km_local_device *device) {
    char *name =
        g_strconcat("nvml:", *device->pci_address ? device->pci_address : device->uuid, NULL);
    g_rc_box_acquire(at.calls);
    km_meter *meter =
        km_meter_add(search, name, KM_METER_DEVICE, g_memdup2(&at, sizeof at), release_card);
    meter->celsius = read_celsius;
    meter->least_window_s = 1;
    if (!isnan(read_joules(&at)))
        meter->joules = read_joules;
    if (!isnan(read_instant_watts(&at))) {
        meter->watts = read_instant_watts;
        meter->lag_s = 0.3;
    } else if (!isnan(read_averaged_watts(&at))) {
        meter->watts = read_averaged_watts;
        meter->lag_s = 1.1; /* recent cards average over a second */
    }
    if (!meter->joules && !meter->watts)
        meter->fault = g_strdup("NVML reports neither energy nor power for this card");
    return meter;
}

static void find(km_meter_search *search) {
    library *calls = NULL;
    /* Two drivers may offer one card, which is still read once. */
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < search->device_count; i++) {
        const km_local_device *device = search->devices[i];
        if (device->row->type == KM_DEVICE_CPU)
            continue;
        calls = calls ? calls : open_library();
        void *gpu = calls ? match(calls, device) : NULL;
        if (!gpu)
            continue;
        if (!g_hash_table_contains(found, gpu))
            g_hash_table_insert(found, gpu, add_card(search, (card){calls, gpu}, device));
        km_meter *meter = g_hash_table_lookup(found, gpu);
        g_ptr_array_add(meter->devices, (void *)device);
    }
    if (calls)
        g_rc_box_release_full(calls, stop_library);
}

const km_meter_kind km_nvml_meters = {find};
