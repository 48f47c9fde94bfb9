/* The wave equation on a square membrane. Usage: wave [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define SIDE 96

void advance(int side, double stiffness, double before[SIDE][SIDE], double now[SIDE][SIDE]) {
    for (int y = 1; y < side - 1; y++)
        for (int x = 1; x < side - 1; x++) {
            double bend = now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1];
            before[y][x] = 2 * now[y][x] - before[y][x] + stiffness * (bend - 4 * now[y][x]);
        }
}

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    double(*even)[SIDE] = calloc(SIDE, sizeof *even), (*odd)[SIDE] = calloc(SIDE, sizeof *odd);
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++)
            even[y][x] = odd[y][x] = (x * y + seed) % 17 / 17.0;
    for (int step = 0; step < 3000; step++) {
        advance(SIDE, 0.25, even, odd);
        advance(SIDE, 0.25, odd, even);
    }
    double energy = 0;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            energy += odd[y][x] * odd[y][x];
    printf("%.4f\n", energy);
    free(even);
    free(odd);
    return 0;
}
