/* One head of scaled dot-product attention. Usage: attention [SEED] */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define TOKENS 600
#define DEPTH 72

static float queries[TOKENS][DEPTH], keys[TOKENS][DEPTH], values[TOKENS][DEPTH];
static float scores[TOKENS][TOKENS], mixed[TOKENS][DEPTH];

static void attend(void) {
    for (int t = 0; t < TOKENS; t++)
        for (int u = 0; u < TOKENS; u++) {
            float dot = 0;
            for (int d = 0; d < DEPTH; d++)
                dot += queries[t][d] * keys[u][d];
            scores[t][u] = dot / 8;
        }
    for (int t = 0; t < TOKENS; t++) {
        float total = 0;
        for (int u = 0; u < TOKENS; u++)
            total += scores[t][u] = expf(scores[t][u]);
        for (int u = 0; u < TOKENS; u++)
            scores[t][u] /= total;
    }
    for (int t = 0; t < TOKENS; t++)
        for (int d = 0; d < DEPTH; d++)
            for (int u = 0; u < TOKENS; u++)
                mixed[t][d] += scores[t][u] * values[u][d];
}

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    for (int t = 0; t < TOKENS; t++)
        for (int d = 0; d < DEPTH; d++) {
            queries[t][d] = (float)((t * 7 + d * 3 + seed) % 17 - 8) / 8;
            keys[t][d] = (float)((t * 5 + d * d) % 13 - 6) / 8;
            values[t][d] = (float)((t + d * seed) % 29);
        }
    attend();
    double sum = 0;
    for (int t = 0; t < TOKENS; t++)
        for (int d = 0; d < DEPTH; d++)
            sum += mixed[t][d] * (d % 3);
    printf("%.4g\n", sum);
    return 0;
}
