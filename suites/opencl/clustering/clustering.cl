// Clustering and nearest neighbours.

#define FEATURES 8

// The assignment step of k-means: the nearest centroid of each point. Points are stored feature by feature.
__kernel void kmeans_assign(__global const float *points, __global const float *centroids, __global int *membership,
                            int num_points, int num_clusters)
{
    int p = get_global_id(0);
    if (p >= num_points)
        return;

    int nearest = 0;
    float nearest_distance = MAXFLOAT;
    for (int c = 0; c < num_clusters; c++) {
        float distance = 0.0f;
        for (int f = 0; f < FEATURES; f++) {
            float difference = points[f * num_points + p] - centroids[c * FEATURES + f];
            distance += difference * difference;
        }
        if (distance < nearest_distance) {
            nearest_distance = distance;
            nearest = c;
        }
    }
    membership[p] = nearest;
}

// The best match of each 256-bit descriptor by Hamming distance, as (index, distance).
__kernel void hamming_match(__global const ulong4 *queries, __global const ulong4 *database, __global uint2 *matches,
                            const uint database_size)
{
    const ulong4 query = queries[get_global_id(0)];
    uint2 best = (uint2)(0, UINT_MAX);
    for (uint i = 0; i < database_size; i++) {
        const ulong4 bits = popcount(query ^ database[i]);
        const uint distance = (uint)(bits.x + bits.y + bits.z + bits.w);
        if (distance < best.y)
            best = (uint2)(i, distance);
    }
    matches[get_global_id(0)] = best;
}
