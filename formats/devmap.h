/* The layout of DevMap's CSV files, one for each platform, which the importer and exporter share.
 */
#ifndef KM_FORMATS_DEVMAP_H
#define KM_FORMATS_DEVMAP_H

#include "formats/text/sheet.h"

#define KM_DEVMAP_FILE_PREFIX "cgo17-"

/* The published columns in their order, then those that name the hardware in exported files. */
typedef enum {
    KM_DEVMAP_BENCHMARK,
    KM_DEVMAP_DATASET,
    KM_DEVMAP_FIRST_FEATURE,
    KM_DEVMAP_TRANSFER = KM_DEVMAP_FIRST_FEATURE + 6,
    KM_DEVMAP_WORK_GROUP,
    KM_DEVMAP_ORACLE,
    KM_DEVMAP_RUNTIME_CPU,
    KM_DEVMAP_RUNTIME_GPU,
    KM_DEVMAP_SOURCE,
    KM_DEVMAP_SEQUENCE,
    KM_DEVMAP_DEVICE_CPU,
    KM_DEVMAP_DEVICE_GPU,
    KM_DEVMAP_TYPE_CPU,
    KM_DEVMAP_TYPE_GPU,
    KM_DEVMAP_COLUMN_COUNT
} km_devmap_column;

enum { KM_DEVMAP_FEATURE_COUNT = KM_DEVMAP_TRANSFER - KM_DEVMAP_FIRST_FEATURE };

/* Times are in milliseconds. Spreadsheets keep 15 digits of them, so no more are taken as data. */
enum { KM_DEVMAP_UNITS_PER_SECOND = 1000 };
#define KM_DEVMAP_NUMBER_FORMAT "%.15g"

extern const km_sheet_column km_devmap_columns[KM_DEVMAP_COLUMN_COUNT];

/* What the oracle column calls the two devices. */
extern const char *const km_devmap_sides[2];

/* The name that a device gets when its platform's file has no column for it. */
const char *km_devmap_implied_device(const char *platform, size_t side);

#endif
