/* Spreads smoke through a room, a cell and its six neighbours at a time. Usage: smoke [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define SIDE 72

static int density[2][SIDE][SIDE][SIDE];

static void spread(int (*now)[SIDE][SIDE], int (*next)[SIDE][SIDE]) {
    for (int z = 1; z < SIDE - 1; z++)
        for (int y = 1; y < SIDE - 1; y++)
            for (int x = 1; x < SIDE - 1; x++)
                next[z][y][x] = (2 * now[z][y][x] + now[z - 1][y][x] + now[z + 1][y][x] + now[z][y - 1][x] +
                                 now[z][y + 1][x] + now[z][y][x - 1] + now[z][y][x + 1]) / 8;
}

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    for (int step = 0; step < 80; step++) {
        density[0][10 + seed % 40][SIDE / 2][20 + step / 3] += 1 << 26;
        spread(density[0], density[1]);
        spread(density[1], density[0]);
    }
    long total = 0;
    for (int z = 0; z < SIDE; z++)
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                total += (long)density[0][z][y][x] * z;
    printf("%ld\n", total);
    return 0;
}
