#include "labeler/label/quiet.h"

#include "base/system.h"
#include "formats/launch/contents.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

/* Others may use this share of the processors, and the clock may slow by this factor. */
#define QUIET_SHARE 0.08
#define STEADY_PACE 1.2

int km_turn_take(double deadline, const km_progress *progress) {
    /* Every user can open this file, none can remove it, and other machines do not share it. */
    int lock = open("/sys/devices/system/cpu/online", O_RDONLY | O_CLOEXEC);
    static bool told;
    while (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK || km_now() >= deadline) {
            close(lock);
            return -1;
        }
        if (!told)
            km_progress_note(progress,
                             "another command is measuring on this machine; taking turns");
        told = true;
        if (isinf(deadline) && flock(lock, LOCK_EX) == 0)
            break;
        g_usleep(2000);
    }
    return lock;
}

/* Of this process's processors. Linux counts idle time exactly, and busy time only by sampling. */
static double idle_seconds(void) {
    g_autofree char *table = NULL;
    cpu_set_t allowed;
    if (!g_file_get_contents("/proc/stat", &table, NULL, NULL) ||
        sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 0;
    enum { IDLE = 4, WAITING = 5 };
    uint64_t ticks = 0;
    for (char *line = strstr(table, "\ncpu"); line; line = strstr(line, "\ncpu")) {
        uint64_t fields[WAITING + 1];
        line += strlen("\ncpu");
        for (size_t i = 0; i <= WAITING; i++)
            fields[i] = g_ascii_strtoull(line, &line, 10);
        if (CPU_ISSET(fields[0], &allowed))
            ticks += fields[IDLE] + fields[WAITING];
    }
    return (double)ticks / (double)sysconf(_SC_CLK_TCK);
}

static double own_seconds(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

/* A chain of dependent operations takes a fixed number of cycles, so its time shows the clock. */
static double pace_seconds(void) {
    static volatile uint64_t result;
    double best = INFINITY;
    for (int tries = 0; tries < 5; tries++) {
        double began = km_now();
        uint64_t value = result;
        for (int i = 0; i < 10000; i++)
            value = km_mix(value + 1);
        result = value;
        best = fmin(best, km_now() - began);
    }
    return best;
}

void km_watch_begin(km_watch *watch, double workers_s) {
    if (watch->usual_pace_s == 0)
        watch->usual_pace_s = pace_seconds();
    watch->began = km_now();
    watch->idle_s = idle_seconds();
    watch->own_s = own_seconds() + workers_s;
}

double km_watch_end(km_watch *watch, double workers_s) {
    double processors = km_processor_count(), offered_s = (km_now() - watch->began) * processors;
    double idle_s = idle_seconds(), own_s = own_seconds() + workers_s - watch->own_s;
    /* Each processor's idle time is given in whole ticks. Some sandboxes give none at all. */
    double rounding_s = processors / (double)sysconf(_SC_CLK_TCK);
    double others =
        idle_s > 0 ? (offered_s - (idle_s - watch->idle_s) - own_s - rounding_s) / offered_s : 0;

    /* A machine that stays slow is at its true sustained speed, so the usual pace follows it. */
    double pace_s = pace_seconds(), slowing = pace_s / watch->usual_pace_s;
    watch->usual_pace_s += (pace_s - watch->usual_pace_s) / 4;

    /* A launch waits for its slowest thread, so it can lose more than the share that others took.
     */
    return (others > QUIET_SHARE ? 1 + 2 * others : 1) * (slowing > STEADY_PACE ? slowing : 1);
}
