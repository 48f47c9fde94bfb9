// Sorting and searching.

// One compare-and-exchange pass of a bitonic network, with a work-item for each pair. Stage s has passes 0 to s.
__kernel void bitonic_pass(__global uint *keys, const uint stage, const uint pass)
{
    const uint id = get_global_id(0);
    const uint distance = 1u << (stage - pass);
    const uint left = 2 * id - (id & (distance - 1));
    const uint right = left + distance;

    const uint low = min(keys[left], keys[right]);
    const uint high = max(keys[left], keys[right]);
    const bool ascending = ((id >> stage) & 1) == 0;
    keys[left] = ascending ? low : high;
    keys[right] = ascending ? high : low;
}

// Sorts each work-group's keys and their values. A key's place is the number of keys that go before it, so the sort is
// stable.
__kernel void rank_sort_blocks(__global const float *keys, __global const int *values, __global float *sorted_keys,
                               __global int *sorted_values, __local float *block)
{
    const int me = get_local_id(0);
    const int size = get_local_size(0);
    const int base = get_group_id(0) * size;

    const float key = keys[base + me];
    block[me] = key;
    barrier(CLK_LOCAL_MEM_FENCE);

    int rank = 0;
    for (int other = 0; other < size; other++)
        rank += block[other] < key || (block[other] == key && other < me);

    sorted_keys[base + rank] = key;
    sorted_values[base + rank] = values[base + me];
}

// For each query, the first position in a sorted table whose key is not smaller.
__kernel void lower_bound(__global const int *table, uint table_size, __global const int *queries,
                          __global uint *positions, uint query_count)
{
    size_t q = get_global_id(0);
    if (q >= query_count)
        return;

    int wanted = queries[q];
    uint low = 0, high = table_size;
    while (low < high) {
        uint middle = low + (high - low) / 2;
        if (table[middle] < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    positions[q] = low;
}
