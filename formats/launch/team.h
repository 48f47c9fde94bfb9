/* The threads that run an OpenMP loop, and how its iterations are dealt to them. */
#ifndef KM_FORMATS_LAUNCH_TEAM_H
#define KM_FORMATS_LAUNCH_TEAM_H

#include "base/error.h"

enum { KM_MOST_THREADS = 4096 };

/* OpenMP's own numbers. */
typedef enum { KM_SCHEDULE_STATIC = 1, KM_SCHEDULE_DYNAMIC, KM_SCHEDULE_GUIDED } km_schedule_kind;

typedef struct {
    km_schedule_kind kind;
    int chunk; /* 0: the kind's default */
} km_schedule;

typedef struct {
    int threads; /* 0 where an OpenCL device runs the code */
    km_schedule schedule;
} km_team;

/* Reads "dynamic" or "dynamic:64". */
bool km_schedule_parse(const char *text, km_schedule *schedule);

/* A choice's `settings` for a schedule; and the schedule's text in those, or "". */
char *km_schedule_settings(km_schedule schedule);
char *km_settings_schedule(const char *settings);

#endif
