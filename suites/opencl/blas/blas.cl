// Level 1 and level 2 dense linear algebra. Matrices are row-major.

// y = alpha * x + y
__kernel void axpy(const int n, const float alpha, __global const float *x, __global float *y)
{
    const int i = get_global_id(0);
    if (i < n)
        y[i] = mad(alpha, x[i], y[i]);
}

// y = A * x, one work-item for each row.
__kernel void gemv(__global const float *restrict a, __global const float *restrict x, __global float *restrict y,
                   const int rows, const int cols)
{
    const int row = get_global_id(0);
    if (row >= rows)
        return;

    float sum = 0.0f;
    for (int col = 0; col < cols; col++)
        sum += a[row * cols + col] * x[col];
    y[row] = sum;
}

// The rank-one update A += alpha * x * y^T.
__kernel void ger(__global float *a, __global const float *x, __global const float *y, float alpha, int rows, int cols)
{
    int col = get_global_id(0);
    int row = get_global_id(1);
    if (row < rows && col < cols)
        a[row * cols + col] += alpha * x[row] * y[col];
}
