/* Summed-area tables, built down each column and then along each row. Usage: areas [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define ROWS 900
#define COLUMNS 1280

static unsigned table[ROWS][COLUMNS];

static void accumulate(void) {
    for (int x = 0; x < COLUMNS; x++)
        for (int y = 1; y < ROWS; y++)
            table[y][x] += table[y - 1][x];
    for (int y = 0; y < ROWS; y++)
        for (int x = 1; x < COLUMNS; x++)
            table[y][x] += table[y][x - 1];
}

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    unsigned hash = 0;
    for (int frame = 0; frame < 10; frame++) {
        for (int y = 0; y < ROWS; y++)
            for (int x = 0; x < COLUMNS; x++)
                table[y][x] = (unsigned)((x + frame) ^ (y + seed)) & 63;
        accumulate();
        for (int y = 0; y < ROWS; y += 30)
            hash = hash * 31 + table[y][COLUMNS - 1 - y];
    }
    printf("%u\n", hash);
    return 0;
}
