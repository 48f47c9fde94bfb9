// Building blocks of direct and iterative solvers for linear systems.

// One Jacobi sweep for the dense system A x = b.
__kernel void jacobi_sweep(__global const float *matrix, __global const float *rhs, __global const float *x_old,
                           __global float *x_new, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;

    __global const float *row = matrix + (size_t)i * n;
    float sigma = 0.0f;
    for (int j = 0; j < n; ++j) {
        if (j != i)
            sigma += row[j] * x_old[j];
    }
    x_new[i] = (rhs[i] - sigma) / row[i];
}

// One step of Gaussian elimination: updates the block below and to the right of the pivot, in place.
__kernel void eliminate(__global float *a, const int n, const int pivot)
{
    const int j = pivot + 1 + get_global_id(0);
    const int i = pivot + 1 + get_global_id(1);
    if (i < n && j < n)
        a[i * n + j] -= a[i * n + pivot] / a[pivot * n + pivot] * a[pivot * n + j];
}

#define POINTS 32

// Implicit 1-D diffusion on many independent lines, by the Thomas algorithm. Each line solves
// -r u[i-1] + (1 + 2r) u[i] - r u[i+1] = d[i] with its own r, and u replaces d. Lines are interleaved in memory.
__kernel void tridiagonal_batch(__global float *d, __global const float *diffusivity, const uint lines)
{
    const uint line = get_global_id(0);
    if (line >= lines)
        return;

    const float off = -fabs(diffusivity[line]);
    const float diag = 1.0f - 2.0f * off;
    float upper[POINTS], rhs[POINTS];

    upper[0] = off / diag;
    rhs[0] = d[line] / diag;
    for (int i = 1; i < POINTS; i++) {
        const float scale = 1.0f / (diag - off * upper[i - 1]);
        upper[i] = off * scale;
        rhs[i] = (d[i * lines + line] - off * rhs[i - 1]) * scale;
    }

    float u = 0.0f;
    for (int i = POINTS - 1; i >= 0; i--) {
        u = rhs[i] - upper[i] * u;
        d[i * lines + line] = u;
    }
}
