/* The potential of point charges on a grid. Usage: charges [SEED] */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define SIDE 150
#define CHARGES 500

static double xs[CHARGES], ys[CHARGES], strengths[CHARGES], potential[SIDE][SIDE];

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    for (int c = 0; c < CHARGES; c++) {
        xs[c] = (c * 61 + seed) % SIDE + 0.5;
        ys[c] = (c * c) % SIDE + 0.25;
        strengths[c] = c % 3 + 1;
    }
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            for (int c = 0; c < CHARGES; c++)
                potential[y][x] += strengths[c] / sqrt((x - xs[c]) * (x - xs[c]) + (y - ys[c]) * (y - ys[c]));
    double total = 0;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            total += potential[y][x];
    printf("%.6g\n", total);
    return 0;
}
