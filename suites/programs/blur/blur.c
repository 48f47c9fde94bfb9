/* Blurs an image by rows and by columns, and sums its edges. Usage: blur [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define WIDTH 400
#define HEIGHT 300
#define RADIUS 3

float image[HEIGHT][WIDTH], halfway[HEIGHT][WIDTH];
float weights[2 * RADIUS + 1] = {0.03125f, 0.109375f, 0.21875f, 0.28125f, 0.21875f, 0.109375f, 0.03125f};

void blur_rows(void) {
    for (int y = 0; y < HEIGHT; y++)
        for (int x = RADIUS; x < WIDTH - RADIUS; x++) {
            float sum = 0;
            for (int k = -RADIUS; k <= RADIUS; k++)
                sum += weights[k + RADIUS] * image[y][x + k];
            halfway[y][x] = sum;
        }
}

void blur_columns(void) {
    for (int x = 0; x < WIDTH; x++)
        for (int y = RADIUS; y < HEIGHT - RADIUS; y++) {
            float sum = 0;
            for (int k = -RADIUS; k <= RADIUS; k++)
                sum += weights[k + RADIUS] * halfway[y + k][x];
            image[y][x] = sum;
        }
}

long count_edges(float threshold) {
    long count = 0;
    for (int y = 1; y < HEIGHT; y++)
        for (int x = 1; x < WIDTH; x++) {
            float across = image[y][x] - image[y][x - 1], down = image[y][x] - image[y - 1][x];
            count += across * across + down * down > threshold;
        }
    return count;
}

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    long edges = 0;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            image[y][x] = (float)((x / 24 * 7 + y / 18 * 13 + seed) % 11 * 25);
    for (int pass = 0; pass < 120; pass++) {
        blur_rows();
        blur_columns();
        edges += count_edges(9);
    }
    printf("%ld\n", edges);
    return 0;
}
