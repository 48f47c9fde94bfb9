// Dense matrix products and the transpose. Matrices are row-major.

#define TILE 8

// C = A * B, where A is m x k and B is k x n.
__kernel void matmul_naive(int m, int n, int k, __global const float *a, __global const float *b, __global float *c)
{
    const int col = get_global_id(0);
    const int row = get_global_id(1);
    if (row >= m || col >= n)
        return;

    float acc = 0.0f;
    for (int i = 0; i < k; i++)
        acc += a[row * k + i] * b[i * n + col];
    c[row * n + col] = acc;
}

// C = A * B for square matrices, staged through local memory. Tiles are padded with zeros at the edges.
__kernel __attribute__((reqd_work_group_size(TILE, TILE, 1)))
void matmul_tiled(__global const float *a, __global const float *b, __global float *c, const int n)
{
    __local float a_tile[TILE][TILE];
    __local float b_tile[TILE][TILE];

    const int tx = get_local_id(0), ty = get_local_id(1);
    const int col = get_group_id(0) * TILE + tx;
    const int row = get_group_id(1) * TILE + ty;

    float acc = 0.0f;
    for (int base = 0; base < n; base += TILE) {
        a_tile[ty][tx] = (row < n && base + tx < n) ? a[row * n + base + tx] : 0.0f;
        b_tile[ty][tx] = (col < n && base + ty < n) ? b[(base + ty) * n + col] : 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE);

        for (int i = 0; i < TILE; i++)
            acc = mad(a_tile[ty][i], b_tile[i][tx], acc);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < n && col < n)
        c[row * n + col] = acc;
}

// out = in^T. The tile makes both the reads and the writes contiguous; its extra column avoids bank conflicts.
// Work-groups must be TILE x TILE.
__kernel void transpose(__global float *out, __global const float *in, uint width, uint height)
{
    __local float tile[TILE][TILE + 1];

    uint lx = get_local_id(0), ly = get_local_id(1);
    uint x = get_group_id(0) * TILE + lx;
    uint y = get_group_id(1) * TILE + ly;
    if (x < width && y < height)
        tile[ly][lx] = in[y * width + x];

    barrier(CLK_LOCAL_MEM_FENCE);

    x = get_group_id(1) * TILE + lx;
    y = get_group_id(0) * TILE + ly;
    if (x < height && y < width)
        out[y * height + x] = tile[lx][ly];
}
