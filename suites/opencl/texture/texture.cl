// Filters on image objects.

__constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

// The Sobel gradient's magnitude in each channel.
__kernel void sobel(__read_only image2d_t input, __write_only image2d_t output)
{
    const int2 p = (int2)(get_global_id(0), get_global_id(1));
    if (p.x >= get_image_width(output) || p.y >= get_image_height(output))
        return;

    float4 gx = 0.0f, gy = 0.0f;
    for (int d = -1; d <= 1; d++) {
        const float weight = d == 0 ? 2.0f : 1.0f;
        gx += weight * (read_imagef(input, nearest, p + (int2)(1, d)) - read_imagef(input, nearest, p + (int2)(-1, d)));
        gy += weight * (read_imagef(input, nearest, p + (int2)(d, 1)) - read_imagef(input, nearest, p + (int2)(d, -1)));
    }
    write_imagef(output, p, sqrt(gx * gx + gy * gy));
}

// Halves an image in both directions by averaging, for the next level of a pyramid.
__kernel void downsample(read_only image2d_t fine, sampler_t sampler, write_only image2d_t coarse)
{
    int x = get_global_id(0);
    int y = get_global_id(1);
    if (x < get_image_width(coarse) && y < get_image_height(coarse)) {
        int2 corner = 2 * (int2)(x, y);
        float4 sum = read_imagef(fine, sampler, corner) + read_imagef(fine, sampler, corner + (int2)(1, 0)) +
                     read_imagef(fine, sampler, corner + (int2)(0, 1)) + read_imagef(fine, sampler, corner + 1);
        write_imagef(coarse, (int2)(x, y), 0.25f * sum);
    }
}
