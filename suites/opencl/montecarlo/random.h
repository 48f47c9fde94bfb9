// A small generator with one word of state for each work-item.
#ifndef RANDOM_H
#define RANDOM_H

// Scrambles a seed and a stream number into a state that is not zero.
static uint random_start(uint seed, uint stream)
{
    uint x = seed + 0x9E3779B9u * (stream + 1);
    x = (x ^ (x >> 16)) * 0x85EBCA6Bu;
    x = (x ^ (x >> 13)) * 0xC2B2AE35u;
    return (x ^ (x >> 16)) | 1;
}

// Marsaglia's xorshift32.
static uint random_bits(uint *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return *state;
}

// Uniform in (0, 1].
static float random_uniform(uint *state)
{
    return ((random_bits(state) >> 8) + 1) * 0x1p-24f;
}

// Two independent standard normal values, by the Box-Muller transform.
static float2 random_normals(uint *state)
{
    const float radius = sqrt(-2.0f * log(random_uniform(state)));
    const float angle = 2.0f * M_PI_F * random_uniform(state);
    return radius * (float2)(cos(angle), sin(angle));
}

#endif
