/* Escape times of the Mandelbrot set in fixed point. Usage: escape [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define WIDTH 360
#define HEIGHT 240
#define ONE (1L << 24)

static int times[HEIGHT][WIDTH];

static int escape(long re, long im) {
    long x = 0, y = 0;
    int steps = 0;
    for (; steps < 300 && x * x + y * y < 4 * ONE * ONE; steps++) {
        long next = (x * x - y * y) / ONE + re;
        y = 2 * x * y / ONE + im;
        x = next;
    }
    return steps;
}

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    for (int row = 0; row < HEIGHT; row++)
        for (int column = 0; column < WIDTH; column++)
            times[row][column] = escape(3 * ONE * column / WIDTH - 2 * ONE + seed, 2 * ONE * row / HEIGHT - ONE);
    long total = 0;
    for (int row = 0; row < HEIGHT; row++)
        for (int column = 0; column < WIDTH; column++)
            total += times[row][column];
    printf("%ld\n", total);
    return 0;
}
