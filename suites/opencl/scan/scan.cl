// Prefix sums.

// The exclusive scan of each block of twice the work-group size (a power of two), by Blelloch's two sweeps.
// Each block's total goes to block_sums.
__kernel void scan_blocks(__global const uint *input, __global uint *output, __global uint *block_sums,
                          __local uint *tree)
{
    const uint lid = get_local_id(0);
    const uint gid = get_global_id(0);
    const uint block = 2 * get_local_size(0);

    tree[2 * lid] = input[2 * gid];
    tree[2 * lid + 1] = input[2 * gid + 1];

    for (uint stride = 1; stride < block; stride <<= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint right = 2 * stride * (lid + 1) - 1;
        if (right < block)
            tree[right] += tree[right - stride];
    }

    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid == 0) {
        block_sums[get_group_id(0)] = tree[block - 1];
        tree[block - 1] = 0;
    }

    for (uint stride = block >> 1; stride > 0; stride >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint right = 2 * stride * (lid + 1) - 1;
        if (right < block) {
            const uint left = tree[right - stride];
            tree[right - stride] = tree[right];
            tree[right] += left;
        }
    }

    barrier(CLK_LOCAL_MEM_FENCE);
    output[2 * gid] = tree[2 * lid];
    output[2 * gid + 1] = tree[2 * lid + 1];
}

// Completes a scan: adds the scanned block totals to the blocks that scan_blocks left.
__kernel void add_block_offsets(__global uint2 *data, __global const uint *block_offsets)
{
    data[get_global_id(0)] += block_offsets[get_group_id(0)];
}

// The inclusive scan of each row of an image, which is the first pass of a summed-area table.
__kernel void scan_rows(__global const uchar *pixels, __global uint *sums, int width, int height)
{
    int y = get_global_id(0);
    if (y >= height)
        return;

    uint running = 0;
    for (int x = 0; x < width; x++) {
        running += pixels[y * width + x];
        sums[y * width + x] = running;
    }
}
