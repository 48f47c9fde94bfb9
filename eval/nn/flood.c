#include "eval/nn/flood.h"

#include "eval/nn/lanes.h"

typedef struct {
    km_flood flood;
    const km_tensor *levels, *output;
    km_matrix arriving;
} flood_record;

KM_LANE float *group_of(km_matrix matrix, int32_t row, int32_t group) {
    return km_matrix_row(matrix, (size_t)row) + (size_t)group * KM_FLOOD_GROUP;
}

KM_VECTORIZED static void rise(const flood_record *record) {
    const km_flood *flood = &record->flood;
    km_matrix levels = km_values(record->levels), arriving = record->arriving;
    size_t count = km_tensor_size(record->output);
    memset(arriving.values, 0, count * sizeof(float));
    for (size_t c = 0; c < flood->channel_count; c++) {
        km_channel way = flood->channels[c];
        const float *restrict sent = group_of(levels, way.sender, way.group);
        float *restrict greatest = group_of(arriving, way.receiver, way.group);
#pragma omp simd
        for (size_t i = 0; i < KM_FLOOD_GROUP; i++)
            greatest[i] = sent[i] > greatest[i] ? sent[i] : greatest[i];
    }
    const float *sources = flood->sources->values, *gates = flood->gates->values;
    float *out = record->output->values;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        float passed = gates[i] * arriving.values[i];
        out[i] = passed > sources[i] ? passed : sources[i];
    }
}

/* A change goes to the source, or through the gate to the first sender with the greatest level. */
KM_VECTORIZED static void ebb(const flood_record *record) {
    const km_flood *flood = &record->flood;
    const float *sources = flood->sources->values, *gates = flood->gates->values;
    const float *out = record->output->values;
    float *to_sources = flood->sources->gradients, *to_gates = flood->gates->gradients;
    km_matrix changes = km_gradients(record->output), arriving = record->arriving;
    size_t count = km_tensor_size(record->output);
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        float passed = out[i] > sources[i] ? changes.values[i] : 0;
        to_sources[i] += changes.values[i] - passed;
        to_gates[i] += passed * arriving.values[i];
        changes.values[i] = km_flush(passed * gates[i]);
    }
    km_matrix levels = km_values(record->levels), to_levels = km_gradients(record->levels);
    for (size_t c = 0; c < flood->channel_count; c++) {
        km_channel way = flood->channels[c];
        const float *restrict sent = group_of(levels, way.sender, way.group);
        const float *restrict greatest = group_of(arriving, way.receiver, way.group);
        float *restrict change = group_of(changes, way.receiver, way.group);
        float *restrict sum = group_of(to_levels, way.sender, way.group);
#pragma omp simd
        for (size_t i = 0; i < KM_FLOOD_GROUP; i++) {
            float taken = sent[i] < greatest[i] ? 0 : change[i];
            sum[i] += taken;
            change[i] -= taken;
        }
    }
}

static void flood_backward(G_GNUC_UNUSED km_network *network, const void *record) {
    ebb(record);
}

km_tensor *km_flood_apply(km_network *network, const km_flood *flood, const km_tensor *levels) {
    km_tensor *output = km_output(network, levels->rows, levels->columns);
    flood_record record = {*flood, levels, output,
                           km_scratch_matrix(network, levels->rows, levels->columns)};
    rise(&record);
    km_record(network, flood_backward, &record, sizeof record);
    return output;
}
