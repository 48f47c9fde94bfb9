/* Prices American puts on binomial trees. Usage: options [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define CONTRACTS 600
#define LEVELS 400

static double prices[CONTRACTS];

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    for (int c = 0; c < CONTRACTS; c++) {
        double worth[LEVELS + 1], strike = 80 + (c + seed) % 41;
        for (int up = 0; up <= LEVELS; up++) {
            double gain = strike - (100 + (2 * up - LEVELS) * 0.5);
            worth[up] = gain > 0 ? gain : 0;
        }
        for (int level = LEVELS - 1; level >= 0; level--)
            for (int up = 0; up <= level; up++) {
                double hold = 0.4999 * (worth[up] + worth[up + 1]), sell = strike - (100 + (2 * up - level) * 0.5);
                worth[up] = hold > sell ? hold : sell;
            }
        prices[c] = worth[0];
    }
    double total = 0;
    for (int c = 0; c < CONTRACTS; c++)
        total += prices[c];
    printf("%.6g\n", total);
    return 0;
}
