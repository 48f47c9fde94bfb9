// Simulations on periodic two-dimensional lattices.

static int wrap(int i, int n)
{
    return i < 0 ? i + n : (i >= n ? i - n : i);
}

// One generation of Conway's Game of Life. The lowest bit of a cell says whether it lives.
__kernel void life_step(__global const uchar *cells, __global uchar *next, int width, int height)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;

    const int self = cells[y * width + x] & 1;
    int alive = -self;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            alive += cells[wrap(y + dy, height) * width + wrap(x + dx, width)] & 1;
    next[y * width + x] = alive == 3 || (self && alive == 2);
}

#define SPEEDS 9

__constant int CX[SPEEDS] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
__constant int CY[SPEEDS] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
__constant float WEIGHT[SPEEDS] = {4.0f / 9,  1.0f / 9,  1.0f / 9,  1.0f / 9, 1.0f / 9,
                                   1.0f / 36, 1.0f / 36, 1.0f / 36, 1.0f / 36};

// One D2Q9 lattice Boltzmann step: pulls from the neighbours, then relaxes towards equilibrium.
// Each speed has its own plane of nx * ny values.
__kernel void lbm_stream_collide(__global const float *src, __global float *dst, int nx, int ny, float omega)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= nx || y >= ny)
        return;

    const int plane = nx * ny;
    float f[SPEEDS];
    float density = 0.0f;
    float2 velocity = (float2)(0.0f);
    for (int q = 0; q < SPEEDS; q++) {
        f[q] = src[q * plane + wrap(y - CY[q], ny) * nx + wrap(x - CX[q], nx)];
        density += f[q];
        velocity += f[q] * (float2)(CX[q], CY[q]);
    }
    velocity /= density;

    const float speed2 = dot(velocity, velocity);
    for (int q = 0; q < SPEEDS; q++) {
        const float cu = 3.0f * (CX[q] * velocity.x + CY[q] * velocity.y);
        const float equilibrium = WEIGHT[q] * density * (1.0f + cu + 0.5f * cu * cu - 1.5f * speed2);
        dst[q * plane + y * nx + x] = mix(f[q], equilibrium, omega);
    }
}
