#include "eval/mill/features.h"

static float *put(float *next, const double *values, size_t count, double factor) {
    for (size_t i = 0; i < count; i++) {
        double value = values[i] * factor;
        *next++ = isnan(value) ? NAN : (float)CLAMP(value, -1e30, 1e30);
    }
    return next;
}

void km_mill_features(const km_model_input *input, const km_workload *work, float *features) {
    const double *traffic = work->traffic, *operations = work->operations;
    double total = work->has_code ? MAX(work->total, 1e-3) : NAN, all = total * work->items;
    double bytes = traffic[KM_TRAFFIC_BYTES_READ] + traffic[KM_TRAFFIC_BYTES_WRITTEN];
    double looped = 0, written = 0;
    for (km_operation o = 0; o < KM_OPERATION_COUNT; o++) {
        looped += o == KM_DO_CHAIN ? 0 : work->looped[o];
        written += work->written[o];
    }
    const double launch[] = {
        work->items,
        work->group_items,
        work->items / work->group_items,
        work->uploads + work->downloads,
        work->download_bytes / MAX(work->upload_bytes + work->download_bytes, 1),
        work->payload / work->items,
        total,
        all,
        all / work->payload,
        bytes * work->items,
        bytes * work->items / work->payload,
        traffic[KM_TRAFFIC_SECTORS] / MAX(bytes, 1),
        work->span,
        work->span / total,
        work->unsure / total,
        looped / total,
        operations[KM_DO_TURN] / MAX(work->loop_entries, 1e-3),
    };
    const double code[] = {
        work->dimensions, work->depth, work->private_bytes, work->local_bytes, work->buffers,
        work->extent,     written};
    G_STATIC_ASSERT(KM_SIZE_COUNT + KM_OPERATION_COUNT + KM_TRAFFIC_COUNT + G_N_ELEMENTS(launch) ==
                        KM_LAUNCH_FEATURES &&
                    KM_OPERATION_COUNT + G_N_ELEMENTS(code) == KM_CODE_FEATURES);
    features = put(features, input->sizes, KM_SIZE_COUNT, 1);
    features = put(features, launch, G_N_ELEMENTS(launch), 1);
    features = put(features, operations, KM_OPERATION_COUNT, 1 / total);
    features = put(features, traffic, KM_TRAFFIC_COUNT, 1 / total);
    features = put(features, code, G_N_ELEMENTS(code), work->has_code ? 1 : NAN);
    put(features, work->written, KM_OPERATION_COUNT, work->has_code ? 1 : NAN);
}
