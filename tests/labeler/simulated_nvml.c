/* A stand-in for NVML, for tests only. Its cards draw a fixed power and differ in what they report.
 * As on real cards, the counter moves in steps. The last card replays a recording instead. */
#include "tests/labeler/simulated_nvml.h"

#include <string.h>
#include <time.h>

enum { SUCCESS = 0, UNINITIALIZED = 1, NOT_SUPPORTED = 3, NOT_FOUND = 6, STEP_MS = 50 };

typedef struct {
    const char *address, *uuid;
    int counter_w, instant_w, averaged_w; /* -1: not supported */
} card;

typedef struct {
    unsigned fieldId, scopeId;
    long long timestamp, latencyUsec;
    int valueType, nvmlReturn;
    union {
        double dVal;
        unsigned uiVal;
    } value;
} field_value;

static card cards[] = {
    {"0000:01:00.0", "GPU-00112233-4455-6677-8899-aabbccddeeff", 300, 900, 900},
    {"0000:02:00.0", "", -1, 120, 900},
    {"0000:03:00.0", "", 0, -1, 70},
    {"0000:04:00.0", "", -1, -1, -1},
    {"0000:05:00.0", "", 0, -1, -1},
};
static card *const replaying = &cards[4];
static const recording *replayed;
static int users;

EXPORTED int nvmlInit_v2(void), nvmlShutdown(void);
EXPORTED int nvmlDeviceGetHandleByUUID(const char *uuid, card **gpu);
EXPORTED int nvmlDeviceGetHandleByPciBusId_v2(const char *address, card **gpu);
EXPORTED int nvmlDeviceGetTotalEnergyConsumption(card *gpu, unsigned long long *millijoules);
EXPORTED int nvmlDeviceGetFieldValues(card *gpu, int count, field_value *values);
EXPORTED int nvmlDeviceGetPowerUsage(card *gpu, unsigned *milliwatts);
EXPORTED int nvmlDeviceGetTemperature(card *gpu, int sensor, unsigned *celsius);

void simulated_nvml_replay(const recording *readings) {
    replayed = readings;
}

static double replayed_millijoules(double now) {
    size_t row = 0;
    while (row + 1 < replayed->count && replayed->rows[row + 1].time_s <= now - replayed->start)
        row++;
    return replayed->rows[row].counter_mj;
}

int nvmlInit_v2(void) {
    users++;
    return SUCCESS;
}

int nvmlShutdown(void) {
    users--;
    return SUCCESS;
}

static int status(int watts) {
    if (users <= 0)
        return UNINITIALIZED;
    return watts < 0 ? NOT_SUPPORTED : SUCCESS;
}

static int find(const char *name, card **gpu) {
    for (*gpu = cards; *gpu < cards + sizeof cards / sizeof *cards; ++*gpu)
        if (strcmp((*gpu)->address, name) == 0 || strcmp((*gpu)->uuid, name) == 0)
            return status(0);
    return NOT_FOUND;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, card **gpu) {
    return find(uuid, gpu);
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, card **gpu) {
    return find(address, gpu);
}

int nvmlDeviceGetTotalEnergyConsumption(card *gpu, unsigned long long *millijoules) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long long steps = (now.tv_sec * 1000LL + now.tv_nsec / 1000000) / STEP_MS;
    *millijoules = (unsigned long long)(steps * STEP_MS * gpu->counter_w + 12345);
    if (gpu == replaying)
        *millijoules = (unsigned long long)replayed_millijoules((double)now.tv_sec +
                                                                (double)now.tv_nsec * 1e-9);
    return status(gpu->counter_w);
}

int nvmlDeviceGetFieldValues(card *gpu, int count, field_value *values) {
    for (int i = 0; i < count; i++) {
        values[i].nvmlReturn = values[i].fieldId == 186 ? status(gpu->instant_w) : NOT_SUPPORTED;
        values[i].valueType = 1;
        values[i].value.uiVal = (unsigned)gpu->instant_w * 1000;
    }
    return status(0);
}

int nvmlDeviceGetPowerUsage(card *gpu, unsigned *milliwatts) {
    *milliwatts = (unsigned)gpu->averaged_w * 1000;
    return status(gpu->averaged_w);
}

int nvmlDeviceGetTemperature(card *gpu, int sensor, unsigned *celsius) {
    *celsius = 60 + (unsigned)(gpu - cards);
    return sensor == 0 ? status(0) : NOT_SUPPORTED;
}
