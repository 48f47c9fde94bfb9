// Sparse matrix-vector products, y = A * x.

// Compressed sparse rows, one work-item for each row.
__kernel void spmv_csr(const int num_rows, __global const int *row_ptr, __global const int *col_idx,
                       __global const float *values, __global const float *x, __global float *y)
{
    const int row = get_global_id(0);
    if (row < num_rows) {
        float dot = 0.0f;
        const int end = row_ptr[row + 1];
        for (int jj = row_ptr[row]; jj < end; jj++)
            dot += values[jj] * x[col_idx[jj]];
        y[row] = dot;
    }
}

// Compressed sparse rows, one work-group for each row, which suits long rows. The group size is a power of two.
__kernel void spmv_csr_vector(__global const uint *row_ptr, __global const uint *col_idx, __global const float *values,
                              __global const float *x, __global float *y, __local float *partial)
{
    const uint row = get_group_id(0);
    const uint lane = get_local_id(0);
    const uint lanes = get_local_size(0);

    float sum = 0.0f;
    for (uint jj = row_ptr[row] + lane; jj < row_ptr[row + 1]; jj += lanes)
        sum += values[jj] * x[col_idx[jj]];
    partial[lane] = sum;

    for (uint active = lanes >> 1; active > 0; active >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < active)
            partial[lane] += partial[lane + active];
    }
    if (lane == 0)
        y[row] = partial[0];
}

// ELLPACK, column-major: every row has the same number of slots, and a negative column marks padding.
__kernel void spmv_ell(int num_rows, int slots, __global const int *columns, __global const float *values,
                       __global const float *x, __global float *y)
{
    int row = get_global_id(0);
    if (row >= num_rows)
        return;

    float dot = 0.0f;
    for (int s = 0; s < slots; s++) {
        int col = columns[s * num_rows + row];
        if (col >= 0)
            dot = fma(values[s * num_rows + row], x[col], dot);
    }
    y[row] = dot;
}
