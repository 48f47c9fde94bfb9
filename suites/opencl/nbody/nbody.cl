// Particle simulations. A body is its position in xyz and its mass in w.

#define SOFTENING 0.01f

static float3 attraction(float3 position, float4 other)
{
    const float3 r = other.xyz - position;
    const float inverse = rsqrt(dot(r, r) + SOFTENING);
    return r * (other.w * inverse * inverse * inverse);
}

// All-pairs gravity, with a work-item for each body. The bodies pass through local memory a tile at a time.
__kernel void gravity_tiled(__global const float4 *bodies, __global float4 *acceleration, __local float4 *tile)
{
    const size_t lid = get_local_id(0);
    const size_t tile_size = get_local_size(0);
    const float3 position = bodies[get_global_id(0)].xyz;

    float3 sum = (float3)(0.0f);
    for (size_t t = 0; t < get_num_groups(0); t++) {
        tile[lid] = bodies[t * tile_size + lid];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (size_t j = 0; j < tile_size; j++)
            sum += attraction(position, tile[j]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    acceleration[get_global_id(0)] = (float4)(sum, 0.0f);
}

typedef struct {
    float dt;
    float drag;
} StepParams;

// A semi-implicit Euler step with linear drag, in place.
__kernel void integrate(__global float4 *bodies, __global float4 *velocity, __global const float4 *acceleration,
                        const StepParams params, const int count)
{
    const int i = get_global_id(0);
    if (i >= count)
        return;

    const float4 v = velocity[i] + params.dt * (acceleration[i] - params.drag * velocity[i]);
    velocity[i] = v;
    bodies[i].xyz += params.dt * v.xyz;
}

#define NEIGHBOURS 16
#define CUTOFF_SQUARED 6.25f

// Softened Lennard-Jones forces in reduced units, over a column-major neighbour list. w receives the atom's energy.
__kernel void lennard_jones(__global const float4 *atoms, __global const int *neighbour_list, __global float4 *forces,
                            int num_atoms)
{
    int i = get_global_id(0);
    if (i >= num_atoms)
        return;

    float3 centre = atoms[i].xyz;
    float4 total = 0.0f;
    for (int slot = 0; slot < NEIGHBOURS; slot++) {
        float3 d = centre - atoms[neighbour_list[slot * num_atoms + i]].xyz;
        float r2 = dot(d, d);
        if (r2 > 0.0f && r2 < CUTOFF_SQUARED) {
            float inv2 = 1.0f / (r2 + SOFTENING);
            float inv6 = inv2 * inv2 * inv2;
            total.xyz += d * (24.0f * inv2 * inv6 * (2.0f * inv6 - 1.0f));
            total.w += 2.0f * inv6 * (inv6 - 1.0f);
        }
    }
    forces[i] = total;
}
