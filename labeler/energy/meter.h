/* One source of readings, and the kinds that find them. Only labeler/energy/ includes this. */
#ifndef KM_LABELER_ENERGY_METER_H
#define KM_LABELER_ENERGY_METER_H

#include "labeler/devices.h"

typedef enum {
    KM_METER_HOST,   /* a share of the host that no other meter of its kind reads */
    KM_METER_MEMORY, /* likewise, but some processors list it without ever counting */
    KM_METER_DEVICE, /* a device that draws its power apart from the host */
    KM_METER_DETAIL  /* overlaps another meter, so it is stored and never added */
} km_meter_role;

/* A reading, or NaN. */
typedef double (*km_reader)(const void *state);

typedef struct {
    char *name;
    km_meter_role role;
    GPtrArray *devices;               /* the km_local_devices that it was matched to */
    km_reader joules, watts, celsius; /* any may be NULL; a counter is preferred to power */
    double range_j;                   /* where the counter wraps; 0 if that is not known */
    double lag_s;                     /* how long `watts` takes to follow a change */
    double least_window_s;
    char *fault; /* why it cannot be read, and the remedy; NULL if it can */
    void *state;
    GDestroyNotify release;
    double period_s, idle_w; /* measured here; NaN until then */
} km_meter;

typedef struct {
    const km_local_device *const *devices;
    size_t device_count;
    GPtrArray *meters;
} km_meter_search;

typedef struct {
    void (*find)(km_meter_search *search);
} km_meter_kind;

/* Adds a meter, which takes over `name` and `state`. */
km_meter *km_meter_add(km_meter_search *search, char *name, km_meter_role role, void *state,
                       GDestroyNotify release);
void km_meter_free(void *data);

/* Whether its energy is part of the total. */
bool km_meter_added(const km_meter *meter);
bool km_meter_on_host(const km_meter *meter);

#endif
