// Steps of graph algorithms.

// One bottom-up level of a breadth-first search over adjacency lists: a vertex that is not yet reached (its level is
// negative) looks for a neighbour in the frontier.
__kernel void bfs_bottom_up(__global const int *offsets, __global const int *neighbours, __global const int *level,
                            __global int *next_level, const int depth, const int num_vertices)
{
    const int v = get_global_id(0);
    if (v >= num_vertices)
        return;

    int mine = level[v];
    for (int e = offsets[v]; mine < 0 && e < offsets[v + 1]; e++) {
        if (level[neighbours[e]] == depth)
            mine = depth + 1;
    }
    next_level[v] = mine;
}

#define DAMPING 0.85f

// One PageRank iteration, in which each vertex pulls from the vertices that link to it.
__kernel void pagerank_pull(uint num_vertices, __global const uint *in_offsets, __global const uint *in_sources,
                            __global const uint *out_degree, __global const float *rank, __global float *new_rank)
{
    uint v = get_global_id(0);
    if (v >= num_vertices)
        return;

    float incoming = 0.0f;
    for (uint e = in_offsets[v]; e < in_offsets[v + 1]; e++) {
        uint u = in_sources[e];
        incoming += rank[u] / max(out_degree[u], 1u);
    }
    new_rank[v] = (1.0f - DAMPING) / num_vertices + DAMPING * incoming;
}

typedef struct {
    int from;
    int to;
    uint weight;
} Edge;

// One Bellman-Ford round over an edge list. next_distance starts as a copy of distance; UINT_MAX means unreached.
__kernel void relax_edges(__global const Edge *edges, int num_edges, __global const uint *distance,
                          __global uint *next_distance)
{
    int e = get_global_id(0);
    if (e < num_edges) {
        Edge edge = edges[e];
        atomic_min(&next_distance[edge.to], add_sat(distance[edge.from], edge.weight));
    }
}

// One Floyd-Warshall round on a matrix of distances: keeps the paths that are shorter through the vertex `via`.
__kernel void floyd_warshall_round(__global uint *dist, const uint n, const uint via)
{
    const uint j = get_global_id(0);
    const uint i = get_global_id(1);
    if (i >= n || j >= n)
        return;

    // Row and column `via` never improve, so nothing that another work-item reads is written.
    const uint detour = add_sat(dist[i * n + via], dist[via * n + j]);
    if (detour < dist[i * n + j])
        dist[i * n + j] = detour;
}
