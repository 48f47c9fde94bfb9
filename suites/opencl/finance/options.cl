// Option prices.

#define RATE 0.03f
#define VOLATILITY 0.25f

static float normal_cdf(float x)
{
    return 0.5f * erfc(-x * M_SQRT1_2_F);
}

// European calls and puts by the Black-Scholes formula.
__kernel void black_scholes(__global const float *spot, __global const float *strike, __global const float *years,
                            __global float *call, __global float *put, const unsigned int count)
{
    for (unsigned int i = get_global_id(0); i < count; i += get_global_size(0)) {
        const float s = spot[i], k = strike[i], t = years[i];
        const float spread = VOLATILITY * sqrt(t);
        const float d1 = (log(s / k) + RATE * t) / spread + 0.5f * spread;
        const float discounted = k * exp(-RATE * t);

        const float price = s * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
        call[i] = price;
        put[i] = price - s + discounted;
    }
}

typedef struct {
    float spot;
    float strike;
    float years;
} Option;

#define STEPS 24

// American puts on a Cox-Ross-Rubinstein tree, which each work-item rolls back in private memory.
__kernel void binomial_put(__global const Option *options, __global float *prices, int count)
{
    int id = get_global_id(0);
    if (id >= count)
        return;

    Option option = options[id];
    float dt = option.years / STEPS;
    float up = exp(VOLATILITY * sqrt(dt));
    float growth = exp(RATE * dt);
    float p = (growth * up - 1.0f) / (up * up - 1.0f);

    float value[STEPS + 2] = {0.0f};
    float lowest = option.spot * pown(up, -STEPS);
    for (int step = STEPS; step >= 0; step--) {
        float price = lowest;
        for (int node = 0; node <= step; node++) {
            float hold = (p * value[node + 1] + (1.0f - p) * value[node]) / growth;
            value[node] = fmax(hold, option.strike - price);
            price *= up * up;
        }
        lowest *= up;
    }
    prices[id] = value[0];
}
