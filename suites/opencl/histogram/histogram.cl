// Histograms. Both kernels add to the counts that are already there.

#define BINS 256

// Counts byte values. Each work-group counts in local memory and then merges its counts.
__kernel void histogram_bytes(__global const uchar4 *data, const uint count, __global uint *histogram)
{
    __local uint bins[BINS];

    for (uint b = get_local_id(0); b < BINS; b += get_local_size(0))
        bins[b] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint i = get_global_id(0); i < count; i += get_global_size(0)) {
        const uchar4 bytes = data[i];
        atomic_inc(&bins[bytes.x]);
        atomic_inc(&bins[bytes.y]);
        atomic_inc(&bins[bytes.z]);
        atomic_inc(&bins[bytes.w]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint b = get_local_id(0); b < BINS; b += get_local_size(0)) {
        if (bins[b] != 0)
            atomic_add(&histogram[b], bins[b]);
    }
}

#define GRID 64

// Counts points of the unit square in a GRID x GRID map. A point outside counts in the nearest cell.
__kernel void density_map(__global const float2 *points, volatile __global int *cells, int num_points)
{
    int i = get_global_id(0);
    if (i < num_points) {
        int2 cell = clamp(convert_int2_sat(points[i] * GRID), (int2)(0), (int2)(GRID - 1));
        atomic_inc(cells + cell.y * GRID + cell.x);
    }
}
