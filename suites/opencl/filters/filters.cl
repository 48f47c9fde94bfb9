// Image filters on row-major buffers.

// RGBA to luma, with the BT.601 weights in 8-bit fixed point.
__kernel void rgba_to_gray(__global const uchar4 *rgba, __global uchar *gray)
{
    const size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    const uint4 p = convert_uint4(rgba[i]);
    gray[i] = (uchar)((77 * p.x + 150 * p.y + 29 * p.z + 128) >> 8);
}

#define RADIUS 2
#define TAPS (2 * RADIUS + 1)

// Applies a 5 x 5 mask. The edge pixels repeat outwards.
__kernel void convolve5x5(__global const float *image, __constant float *mask, __global float *result, int width,
                          int height)
{
    int x = get_global_id(0);
    int y = get_global_id(1);
    if (x >= width || y >= height)
        return;

    float sum = 0.0f;
    for (int row = 0; row < TAPS; row++) {
        int sy = clamp(y + row - RADIUS, 0, height - 1);
        for (int col = 0; col < TAPS; col++)
            sum += mask[row * TAPS + col] * image[sy * width + clamp(x + col - RADIUS, 0, width - 1)];
    }
    result[y * width + x] = sum;
}

static uchar median3(uchar a, uchar b, uchar c)
{
    return max(min(a, b), min(max(a, b), c));
}

// The 3 x 3 median of the interior; the border is copied. The median of nine is the median of the rows' largest
// minimum, middle median and smallest maximum.
__kernel void median3x3(__global const uchar *src, __global uchar *dst, const int width, const int height)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    if (x == 0 || y == 0 || x == width - 1 || y == height - 1) {
        dst[y * width + x] = src[y * width + x];
        return;
    }

    uchar low = 0, high = UCHAR_MAX, middle[3];
    for (int r = 0; r < 3; r++) {
        const uchar3 p = vload3(0, src + (y + r - 1) * width + x - 1);
        low = max(low, min(p.x, min(p.y, p.z)));
        high = min(high, max(p.x, max(p.y, p.z)));
        middle[r] = median3(p.x, p.y, p.z);
    }
    dst[y * width + x] = median3(low, median3(middle[0], middle[1], middle[2]), high);
}
