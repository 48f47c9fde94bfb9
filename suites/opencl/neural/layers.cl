// Inference layers of a neural network.

// A numerically stable softmax over each row of logits.
__kernel void softmax_rows(__global const float *logits, __global float *probabilities, int batch, int classes)
{
    int row = get_global_id(0);
    if (row >= batch)
        return;
    logits += row * classes;
    probabilities += row * classes;

    float peak = logits[0];
    for (int c = 1; c < classes; c++)
        peak = fmax(peak, logits[c]);

    float total = 0.0f;
    for (int c = 0; c < classes; c++) {
        float e = exp(logits[c] - peak);
        probabilities[c] = e;
        total += e;
    }
    for (int c = 0; c < classes; c++)
        probabilities[c] /= total;
}

// 2 x 2 max pooling and a ReLU. The range is the output's width, height and channels.
__kernel void maxpool_relu(__global const float *input, __global float *output)
{
    const size_t x = get_global_id(0), y = get_global_id(1), channel = get_global_id(2);
    const size_t width = get_global_size(0), height = get_global_size(1);

    __global const float *top = input + (channel * height + y) * 4 * width;
    const float2 pair = fmax(vload2(x, top), vload2(x, top + 2 * width));
    output[(channel * height + y) * width + x] = fmax(fmax(pair.x, pair.y), 0.0f);
}

#define EMBEDDING_VECTORS 4

// Looks up each token's row of 16 floats and applies the tanh form of GELU to it.
__kernel void embed_gelu(__global const int *tokens, __global const float4 *table, __global float4 *activations,
                         const int num_tokens)
{
    const int id = get_global_id(0);
    const int token = id / EMBEDDING_VECTORS;
    if (token < num_tokens) {
        const float4 v = table[tokens[token] * EMBEDDING_VECTORS + id % EMBEDDING_VECTORS];
        activations[id] = 0.5f * v * (1.0f + tanh(0.7978846f * (v + 0.044715f * v * v * v)));
    }
}
