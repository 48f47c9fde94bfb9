/* Runs batches through two dense layers. Usage: perceptron [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define BATCH 200
#define WIDE 256

static float inputs[BATCH][WIDE], hidden[BATCH][WIDE], outputs[BATCH][WIDE], weights[2][WIDE][WIDE];

static void layer(int rows, float in[][WIDE], float by[][WIDE], float out[][WIDE]) {
    for (int r = 0; r < rows; r++)
        for (int unit = 0; unit < WIDE; unit++) {
            float sum = 0;
            for (int k = 0; k < WIDE; k++)
                sum += in[r][k] * by[unit][k];
            out[r][unit] = sum > 0 ? sum : 0;
        }
}

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    for (int unit = 0; unit < WIDE; unit++)
        for (int k = 0; k < WIDE; k++) {
            weights[0][unit][k] = (float)((unit * k + unit) % 5 - 2);
            weights[1][unit][k] = (float)((unit + k * k) % 3 - 1);
        }
    long total = 0;
    for (int batch = 0; batch < 2; batch++) {
        for (int r = 0; r < BATCH; r++)
            for (int k = 0; k < WIDE; k++)
                inputs[r][k] = (float)((r * k + batch + seed) % 4);
        layer(BATCH, inputs, weights[0], hidden);
        layer(BATCH, hidden, weights[1], outputs);
        for (int r = 0; r < BATCH; r++)
            for (int unit = 0; unit < WIDE; unit++)
                total += (long)outputs[r][unit];
    }
    printf("%ld\n", total);
    return 0;
}
