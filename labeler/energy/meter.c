#include "labeler/energy/meter.h"

#include <math.h>

km_meter *km_meter_add(km_meter_search *search, char *name, km_meter_role role, void *state,
                       GDestroyNotify release) {
    km_meter *meter = g_new(km_meter, 1);
    *meter = (km_meter){.name = name,
                        .role = role,
                        .devices = g_ptr_array_new(),
                        .state = state,
                        .release = release,
                        .period_s = NAN,
                        .idle_w = NAN};
    g_ptr_array_add(search->meters, meter);
    return meter;
}

void km_meter_free(void *data) {
    km_meter *meter = data;
    meter->release(meter->state);
    g_ptr_array_unref(meter->devices);
    g_free(meter->name);
    g_free(meter->fault);
    g_free(meter);
}

bool km_meter_added(const km_meter *meter) {
    return meter->role != KM_METER_DETAIL;
}

bool km_meter_on_host(const km_meter *meter) {
    return meter->role == KM_METER_HOST || meter->role == KM_METER_MEMORY;
}
