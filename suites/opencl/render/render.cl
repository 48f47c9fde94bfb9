// Pictures computed pixel by pixel.

#define MAX_ITERATIONS 128

// Escape times of the Mandelbrot set over [-2, 1] x [-1.5, 1.5].
__kernel void mandelbrot(__global ushort *iterations, const int width, const int height)
{
    // Orbits near the edge of the set are chaotic, so every device has to round alike.
#pragma OPENCL FP_CONTRACT OFF
    const int px = get_global_id(0), py = get_global_id(1);
    if (px >= width || py >= height)
        return;

    const float cr = (px * 3072 / width - 2048) * 0x1p-10f;
    const float ci = (py * 3072 / height - 1536) * 0x1p-10f;
    float zr = 0.0f, zi = 0.0f;
    ushort count = 0;
    while (count < MAX_ITERATIONS && zr * zr + zi * zi <= 4.0f) {
        const float next = zr * zr - zi * zi + cr;
        zi = 2.0f * zr * zi + ci;
        zr = next;
        count++;
    }
    iterations[py * width + px] = count;
}

typedef struct {
    float4 centre_radius;
    float4 colour;
} Blob;

// Casts a ray from (0, 0, -2) through each pixel and blends glowing blobs from front to back, in the order given.
__kernel void render_blobs(__global const Blob *blobs, int num_blobs, __global float4 *frame)
{
    int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    int2 size = (int2)(get_global_size(0), get_global_size(1));

    float3 eye = (float3)(0.0f, 0.0f, -2.0f);
    float3 ray = normalize((float3)((convert_float2(pixel) + 0.5f) / convert_float2(size) - 0.5f, 1.0f));

    float3 light = 0.0f;
    float transmittance = 1.0f;
    for (int b = 0; b < num_blobs; b++) {
        float4 sphere = blobs[b].centre_radius;
        float miss = length(cross(sphere.xyz - eye, ray));
        if (miss < sphere.w) {
            float opacity = 0.5f * smoothstep(0.0f, 1.0f, 1.0f - miss / sphere.w);
            light += transmittance * opacity * blobs[b].colour.xyz;
            transmittance *= 1.0f - opacity;
        }
    }
    frame[pixel.y * size.x + pixel.x] = (float4)(light, 1.0f - transmittance);
}
