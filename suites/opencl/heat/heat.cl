// One explicit time step of the heat equation in one, two and three dimensions.

// A rod whose ends keep their temperature.
__kernel void heat1d(__global const float *u, __global float *u_next, const float r, const uint n)
{
    const uint i = get_global_id(0);
    if (i >= n)
        return;
    u_next[i] = (i == 0 || i == n - 1) ? u[i] : u[i] + r * (u[i - 1] - 2.0f * u[i] + u[i + 1]);
}

// A plate with heat sources and insulated edges.
__kernel void heat2d(__global const float *temp, __global const float *source, __global float *next, int nx, int ny,
                     float alpha, float dt)
{
    int x = get_global_id(0);
    int y = get_global_id(1);
    if (x >= nx || y >= ny)
        return;

    int c = y * nx + x;
    float west = temp[x > 0 ? c - 1 : c];
    float east = temp[x < nx - 1 ? c + 1 : c];
    float south = temp[y > 0 ? c - nx : c];
    float north = temp[y < ny - 1 ? c + nx : c];
    next[c] = temp[c] + dt * (alpha * (west + east + south + north - 4.0f * temp[c]) + source[c]);
}

#define AT(i, j, k) (((k) * ny + (j)) * nx + (i))

// The seven-point stencil on the interior of a block. The faces are left alone.
__kernel void heat3d(__global const float *in, __global float *out, const int nx, const int ny, const int nz,
                     const float r)
{
    const int i = get_global_id(0);
    const int j = get_global_id(1);
    const int k = get_global_id(2);

    if (i > 0 && j > 0 && k > 0 && i < nx - 1 && j < ny - 1 && k < nz - 1) {
        const float neighbours = in[AT(i - 1, j, k)] + in[AT(i + 1, j, k)] + in[AT(i, j - 1, k)] +
                                 in[AT(i, j + 1, k)] + in[AT(i, j, k - 1)] + in[AT(i, j, k + 1)];
        out[AT(i, j, k)] = (1.0f - 6.0f * r) * in[AT(i, j, k)] + r * neighbours;
    }
}
