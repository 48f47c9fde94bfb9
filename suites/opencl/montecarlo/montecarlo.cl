// Monte Carlo estimates.

#include "random.h"

// Throws darts at a square and counts those inside the quarter circle: about pi / 4 of them.
__kernel void estimate_pi(__global uint *hits, const uint seed, const uint darts)
{
    uint state = random_start(seed, get_global_id(0));
    uint inside = 0;
    for (uint i = 0; i < darts; i++) {
        const uint x = random_bits(&state) >> 17;
        const uint y = random_bits(&state) >> 17;
        inside += x * x + y * y < (1u << 30);
    }
    hits[get_global_id(0)] = inside;
}

#define MONTHS 12

// The discounted payoff of a one-year Asian call along one path of monthly prices for each work-item.
__kernel void asian_option_paths(__global const float *spot, __global float *payoff, float strike, float rate,
                                 float volatility, uint seed, int num_paths)
{
    int path = get_global_id(0);
    if (path >= num_paths)
        return;

    const float dt = 1.0f / MONTHS;
    const float drift = (rate - 0.5f * volatility * volatility) * dt;
    const float shock = volatility * sqrt(dt);

    uint state = random_start(seed, path);
    float price = spot[path], total = 0.0f;
    for (int month = 0; month < MONTHS; month += 2) {
        float2 growth = exp(drift + shock * random_normals(&state));
        price *= growth.x;
        total += price;
        price *= growth.y;
        total += price;
    }
    payoff[path] = exp(-rate) * fmax(total / MONTHS - strike, 0.0f);
}
