/* Linux's hardware-monitoring class: a folder of attributes for each chip. */
#ifndef KM_LABELER_ENERGY_HWMON_H
#define KM_LABELER_ENERGY_HWMON_H

#include "base/error.h"

/* The folders, in a fixed order, of the chips whose name matches one of the shell patterns. */
GPtrArray *km_hwmon_chips(const char *const *patterns);

bool km_hwmon_has(const char *chip, const char *attribute);

/* An attribute's number, or NaN with errno set. */
double km_hwmon_number(const char *chip, const char *attribute);

/* NULL if the attribute can be read; otherwise why not. */
char *km_hwmon_fault(const char *chip, const char *attribute);

/* A km_reader of the first temperature, for a chip's folder. */
double km_hwmon_celsius(const void *chip);

#endif
