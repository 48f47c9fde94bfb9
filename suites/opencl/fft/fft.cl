// Forward Fourier transforms.

#include "complex.h"

// One radix-2 Stockham pass, with a work-item for each butterfly. Passes 0 to log2(n) - 1 transform n points.
__kernel void fft_radix2_pass(__global const cfloat *src, __global cfloat *dst, const uint pass)
{
    const uint i = get_global_id(0);
    const uint span = 1u << pass;
    const uint k = i & (span - 1);

    const cfloat even = src[i];
    const cfloat odd = cmul(src[i + get_global_size(0)], twiddle(k, 2 * span));

    const uint j = 2 * i - k;
    dst[j] = even + odd;
    dst[j + span] = even - odd;
}

#define POINTS 64

// Transforms a batch of 64-point signals in place, each in the local memory of one work-group.
__kernel __attribute__((reqd_work_group_size(POINTS / 2, 1, 1)))
void fft64_batch(__global cfloat *signals)
{
    __local cfloat stage[POINTS];
    __global cfloat *signal = signals + get_group_id(0) * POINTS;
    const uint t = get_local_id(0);

    cfloat a = signal[t];
    cfloat b = signal[t + POINTS / 2];
    for (uint span = 1; span < POINTS; span *= 2) {
        const uint k = t % span;
        b = cmul(b, twiddle(k, 2 * span));
        stage[2 * t - k] = a + b;
        stage[2 * t - k + span] = a - b;
        barrier(CLK_LOCAL_MEM_FENCE);
        a = stage[t];
        b = stage[t + POINTS / 2];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    signal[t] = a;
    signal[t + POINTS / 2] = b;
}

// The power spectrum of a real signal of any length, straight from the definition.
__kernel void dft_power(__global const float *samples, __global float *power, uint n)
{
    uint bin = get_global_id(0);
    if (bin >= n)
        return;

    cfloat sum = (cfloat)(0.0f, 0.0f);
    uint phase = 0;
    for (uint t = 0; t < n; t++) {
        sum += samples[t] * twiddle(phase, n);
        phase = (phase + bin) % n;
    }
    power[bin] = dot(sum, sum) / n;
}
