/* Multiplies two polynomials, modulo 2^64, term by term. Usage: polynomials [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define TERMS 12000

static unsigned long left[TERMS], right[TERMS], product[2 * TERMS];

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    for (int i = 0; i < TERMS; i++) {
        left[i] = (unsigned long)i * i + (unsigned long)seed;
        right[i] = (unsigned long)(i ^ 5461) * 2654435761UL;
    }
    for (int i = 0; i < TERMS; i++)
        for (int j = 0; j < TERMS; j++)
            product[i + j] += left[i] * right[j];
    unsigned long hash = 0;
    for (int i = 0; i < 2 * TERMS; i++)
        hash = hash * 131 + product[i];
    printf("%lu\n", hash);
    return 0;
}
