/* Raises a Markov chain's dense matrix to a power. Usage: markov [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define STATES 130

typedef double matrix[STATES][STATES];

static void multiply(int size, matrix product, matrix left, matrix right) {
    for (int i = 0; i < size; i++)
        for (int j = 0; j < size; j++) {
            product[i][j] = 0;
            for (int k = 0; k < size; k++)
                product[i][j] += left[i][k] * right[k][j];
        }
}

static void normalize(int size, matrix chances) {
    for (int i = 0; i < size; i++) {
        double sum = 0;
        for (int j = 0; j < size; j++)
            sum += chances[i][j];
        for (int j = 0; j < size; j++)
            chances[i][j] /= sum;
    }
}

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    matrix *step = malloc(sizeof *step), *power = malloc(sizeof *power), *next = malloc(sizeof *next);
    for (int i = 0; i < STATES; i++)
        for (int j = 0; j < STATES; j++)
            (*step)[i][j] = (*power)[i][j] = (i * j + seed) % 13 + (i == j) * 900;
    normalize(STATES, *step);
    for (int round = 0; round < 7; round++) {
        multiply(STATES, *next, *power, *step);
        multiply(STATES, *power, *next, *step);
        normalize(STATES, *power);
    }
    double trace = 0;
    for (int i = 0; i < STATES; i++)
        trace += (*power)[i][i];
    printf("%.8f\n", trace);
    free(step);
    free(power);
    free(next);
    return 0;
}
