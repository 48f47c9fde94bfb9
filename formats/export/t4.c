/* T4 1.0.0, the autotuners' format for results: one for each measurement, in milliseconds. */
#include "base/json.h"
#include "formats/export/export.h"
#include "formats/launch/team.h"

#include <math.h>

typedef struct {
    FILE *stream;
    bool begun;
} document;

static const char *invalidity(km_outcome outcome) {
    switch (outcome) {
    case KM_OK:
        return "correct";
    case KM_TIMEOUT:
        return "timeout";
    case KM_BUILD_FAILED:
        return "compile";
    case KM_WRONG_OUTPUT:
        return "correctness";
    case KM_UNSUPPORTED:
    case KM_TOO_LARGE:
        return "constraints";
    default:
        return "runtime";
    }
}

static void set_count(json_t *object, const char *key, int64_t value) {
    if (value != KM_MISSING)
        json_object_set_new(object, key, json_integer(value));
}

static json_t *configuration(const km_measurement *measured, const km_context *context) {
    json_t *object = json_pack("{ssssssss}", "kernel", context->kernel.entry, "case",
                               km_hex(measured->case_id).text, "platform", context->machine.name,
                               "device", context->device.name);
    set_count(object, "block_size_x", context->choice.local_x);
    set_count(object, "block_size_y", context->choice.local_y);
    set_count(object, "block_size_z", context->choice.local_z);
    set_count(object, "threads", context->choice.threads);
    if (context->choice.threads > 0) {
        g_autofree char *schedule = km_settings_schedule(context->choice.settings);
        json_object_set_new(object, "schedule", json_string(schedule));
    }
    if (*context->build.recipe)
        json_object_set_new(object, "variant", json_string(context->build.recipe));
    return object;
}

static json_t *times(const km_measurement *measured) {
    json_t *runtimes = json_array(), *object = json_object();
    for (size_t i = 0; i < measured->time_samples.count; i++)
        json_array_append_new(runtimes, json_real(measured->time_samples.values[i] * 1e3));
    if (isfinite(measured->compile_s))
        json_object_set_new(object, "compilation_time", json_real(measured->compile_s * 1e3));
    json_object_set_new(object, "runtimes", runtimes);
    return object;
}

static json_t *metrics(const km_measurement *measured) {
    const struct {
        const char *name, *unit;
        double value;
    } known[] = {
        {"time", "ms", measured->time_s * 1e3},
        {"kernel_time", "ms", measured->kernel_time_s * 1e3},
        {"upload_time", "ms", measured->upload_s * 1e3},
        {"download_time", "ms", measured->download_s * 1e3},
        {"energy", "J", measured->energy_j},
        {"peak_power", "W", measured->peak_power_w},
    };
    json_t *list = json_array();
    for (size_t i = 0; measured->outcome == KM_OK && i < G_N_ELEMENTS(known); i++)
        if (isfinite(known[i].value))
            json_array_append_new(list, json_pack("{sssfss}", "name", known[i].name, "value",
                                                  known[i].value, "unit", known[i].unit));
    return list;
}

static void write_result(const km_measurement *measured, const km_context *context, void *data) {
    document *out = data;
    g_autoptr(json_t) result = json_pack(
        "{sososssis[s]so}", "configuration", configuration(measured, context), "times",
        times(measured), "invalidity", invalidity(measured->outcome), "correctness",
        measured->outcome == KM_OK, "objectives", "time", "measurements", metrics(measured));
    (void)fputs(out->begun ? ",\n" : "\n", out->stream);
    json_dumpf(result, out->stream, JSON_COMPACT | JSON_REAL_PRECISION(15));
    out->begun = true;
}

static bool write_t4(const km_export *job, FILE *stream, GError **error) {
    (void)fputs("{\"schema_version\":\"1.0.0\",\"results\":[", stream);
    if (!km_export_measurements(job,
                                "outcome time_s kernel_time_s upload_s download_s compile_s "
                                "energy_j peak_power_w time_samples",
                                stream, write_result, &(document){.stream = stream}, error))
        return false;
    (void)fputs("\n]}\n", stream);
    return true;
}

const km_exporter km_t4_exporter = {.name = "t4",
                                    .summary = "the autotuners' JSON results, version 1.0.0",
                                    .selections = KM_SELECT_MEASUREMENTS,
                                    .write_stream = write_t4};
