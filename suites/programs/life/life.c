/* Conway's game of life on a torus. Usage: life [SEED] */
#include <stdio.h>
#include <stdlib.h>

int rows = 120, columns = 160, generations = 100;

int neighbours(const unsigned char *cells, int row, int column) {
    int count = 0;
    for (int down = -1; down <= 1; down++)
        for (int across = -1; across <= 1; across++)
            if (down || across)
                count += cells[(row + down + rows) % rows * columns +
                               (column + across + columns) % columns];
    return count;
}

void step(const unsigned char *cells, unsigned char *next) {
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++) {
            int count = neighbours(cells, row, column);
            next[row * columns + column] = count == 3 || (count == 2 && cells[row * columns + column]);
        }
}

int main(int argc, char **argv) {
    unsigned state = argc > 1 ? (unsigned)atoi(argv[1]) : 1, checksum = 0;
    unsigned char *cells = malloc((size_t)(rows * columns)), *next = malloc((size_t)(rows * columns));
    for (int i = 0; i < rows * columns; i++) {
        state = state * 2891336453u + 7;
        cells[i] = state >> 30 == 0;
    }
    for (int generation = 0; generation < generations; generation += 2) {
        step(cells, next);
        step(next, cells);
    }
    for (int i = 0; i < rows * columns; i++)
        checksum = checksum * 33 + cells[i];
    printf("%u\n", checksum);
    free(cells);
    free(next);
    return 0;
}
