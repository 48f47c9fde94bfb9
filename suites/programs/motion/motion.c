/* Finds each block's motion between two frames by absolute differences. Usage: motion [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define WIDTH 640
#define HEIGHT 480
#define BLOCK 8
#define REACH 12

static unsigned char before[HEIGHT + 2 * REACH][WIDTH + 2 * REACH], after[HEIGHT][WIDTH];
static int moves[HEIGHT / BLOCK][WIDTH / BLOCK];

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    for (int y = 0; y < HEIGHT + 2 * REACH; y++)
        for (int x = 0; x < WIDTH + 2 * REACH; x++)
            before[y][x] = (unsigned char)(x * x / 7 + y * y / 5 + x * y / 64);
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            after[y][x] = before[y + (x / 100 + seed) % 20][x + y / 40];
    for (int by = 0; by < HEIGHT / BLOCK; by++)
        for (int bx = 0; bx < WIDTH / BLOCK; bx++) {
            int least = 1 << 30;
            for (int dy = 0; dy < 2 * REACH; dy++)
                for (int dx = 0; dx < 2 * REACH; dx++) {
                    int gap = 0;
                    for (int y = 0; y < BLOCK; y++)
                        for (int x = 0; x < BLOCK; x++)
                            gap += abs(after[by * BLOCK + y][bx * BLOCK + x] - before[by * BLOCK + y + dy][bx * BLOCK + x + dx]);
                    if (gap < least) {
                        least = gap;
                        moves[by][bx] = dy * 2 * REACH + dx;
                    }
                }
        }
    long total = 0;
    for (int by = 0; by < HEIGHT / BLOCK; by++)
        for (int bx = 0; bx < WIDTH / BLOCK; bx++)
            total += moves[by][bx];
    printf("%ld\n", total);
    return 0;
}
