/* A layer of 3 x 3 convolutions over integer feature maps. Usage: convolve [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define SIDE 62
#define INPUTS 32
#define OUTPUTS 48

static int maps[INPUTS][SIDE + 2][SIDE + 2], filters[OUTPUTS][INPUTS][3][3], result[OUTPUTS][SIDE][SIDE];

static void convolve(void) {
    for (int o = 0; o < OUTPUTS; o++)
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                for (int c = 0; c < INPUTS; c++)
                    for (int dy = 0; dy < 3; dy++)
                        for (int dx = 0; dx < 3; dx++)
                            result[o][y][x] += maps[c][y + dy][x + dx] * filters[o][c][dy][dx];
}

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    for (int c = 0; c < INPUTS; c++)
        for (int y = 0; y < SIDE + 2; y++)
            for (int x = 0; x < SIDE + 2; x++)
                maps[c][y][x] = (x * y + c * 5 + seed) % 31;
    for (int o = 0; o < OUTPUTS; o++)
        for (int c = 0; c < INPUTS; c++)
            for (int k = 0; k < 9; k++)
                filters[o][c][k / 3][k % 3] = (o * 3 + c * k) % 7 - 3;
    convolve();
    unsigned hash = 0;
    for (int o = 0; o < OUTPUTS; o++)
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                hash = hash * 31 + (unsigned)result[o][y][x];
    printf("%u\n", hash);
    return 0;
}
