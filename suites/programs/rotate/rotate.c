/* Turns an image by quarters, and brightens it on the way. Usage: rotate [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define SIDE 1024

static unsigned first[SIDE][SIDE], second[SIDE][SIDE];

static void turn(unsigned from[SIDE][SIDE], unsigned to[SIDE][SIDE], unsigned light) {
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            to[x][SIDE - 1 - y] = from[y][x] + light;
}

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            first[y][x] = (unsigned)((x ^ (y * seed)) & 255);
    for (unsigned round = 0; round < 3; round++) {
        turn(first, second, round);
        turn(second, first, 1);
    }
    unsigned hash = 0;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            hash += first[y][x] * (unsigned)(x + 3 * y);
    printf("%u\n", hash);
    return 0;
}
