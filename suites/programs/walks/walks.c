/* Counts the walks of a graph, modulo 2^32, by squaring its matrix. Usage: walks [SEED] */
#include <stdio.h>
#include <stdlib.h>

static void square(int n, const unsigned *from, unsigned *to) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            unsigned sum = 0;
            for (int k = 0; k < n; k++)
                sum += from[i * n + k] * from[k * n + j];
            to[i * n + j] = sum;
        }
}

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    int n = 270;
    unsigned *even = malloc(sizeof *even * n * n), *odd = malloc(sizeof *odd * n * n);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            even[i * n + j] = (i * i + 3 * j + seed) % 11 < 2;
    for (int round = 0; round < 2; round++) {
        square(n, even, odd);
        square(n, odd, even);
    }
    unsigned hash = 0;
    for (int i = 0; i < n * n; i++)
        hash = hash * 33 + even[i];
    printf("%u\n", hash);
    free(even);
    free(odd);
    return 0;
}
