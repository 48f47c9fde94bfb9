/* Contracts two tensors over two of their indices. Usage: tensors [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define N 20

static double left[N][N][N][N], right[N][N][N][N], joined[N][N][N][N];

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    for (int a = 0; a < N; a++)
        for (int b = 0; b < N; b++)
            for (int c = 0; c < N; c++)
                for (int d = 0; d < N; d++) {
                    left[a][b][c][d] = (a + 2 * b + c * d + seed) % 9 - 4;
                    right[a][b][c][d] = (a * b + c + 3 * d) % 7 - 3;
                }
    for (int a = 0; a < N; a++)
        for (int b = 0; b < N; b++)
            for (int c = 0; c < N; c++)
                for (int d = 0; d < N; d++)
                    for (int e = 0; e < N; e++)
                        for (int f = 0; f < N; f++)
                            joined[a][b][c][d] += left[a][e][b][f] * right[f][c][e][d];
    long total = 0;
    for (int a = 0; a < N; a++)
        for (int b = 0; b < N; b++)
            for (int c = 0; c < N; c++)
                for (int d = 0; d < N; d++)
                    total += (long)joined[a][b][c][d] * (a + d);
    printf("%ld\n", total);
    return 0;
}
