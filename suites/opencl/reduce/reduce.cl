// Reductions. The first two leave one partial result for each work-group, whose size is a power of two.

// Partial dot products of two vectors of n float4 values.
__kernel void dot_partial(__global const float4 *a, __global const float4 *b, __global float *partial,
                          __local float *scratch, const uint n)
{
    const uint gid = get_global_id(0);
    const uint lid = get_local_id(0);

    scratch[lid] = gid < n ? dot(a[gid], b[gid]) : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint offset = get_local_size(0) / 2; offset > 0; offset /= 2) {
        if (lid < offset)
            scratch[lid] += scratch[lid + offset];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lid == 0)
        partial[get_group_id(0)] = scratch[0];
}

typedef struct {
    float value;
    int index;
} Candidate;

static Candidate better(Candidate a, Candidate b)
{
    return (b.value > a.value || (b.value == a.value && b.index < a.index)) ? b : a;
}

// The largest element that each work-group sees and its position. The lower position wins a tie.
__kernel void argmax_partial(__global const float *data, int length, __global Candidate *winners,
                             __local Candidate *shared)
{
    Candidate best = {-FLT_MAX, INT_MAX};
    for (int i = get_global_id(0); i < length; i += get_global_size(0)) {
        Candidate next = {data[i], i};
        best = better(best, next);
    }

    int tid = get_local_id(0);
    shared[tid] = best;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int stride = get_local_size(0) >> 1; stride > 0; stride >>= 1) {
        if (tid < stride)
            shared[tid] = better(shared[tid], shared[tid + stride]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (tid == 0)
        winners[get_group_id(0)] = shared[0];
}

// The mean and the variance of each column of a row-major table, by Welford's update.
__kernel void column_moments(__global const float *table, __global float2 *moments, uint rows, uint columns)
{
    uint column = get_global_id(0);
    if (column >= columns)
        return;

    float mean = 0.0f, m2 = 0.0f;
    for (uint row = 0; row < rows; row++) {
        float value = table[row * columns + column];
        float delta = value - mean;
        mean += delta / (row + 1);
        m2 += delta * (value - mean);
    }
    moments[column] = (float2)(mean, m2 / rows);
}
