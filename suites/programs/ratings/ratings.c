/* How alike every two films are, by their viewers' ratings. Usage: ratings [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define VIEWERS 700
#define FILMS 400

static double stars[VIEWERS][FILMS], likeness[FILMS][FILMS];

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    for (int v = 0; v < VIEWERS; v++)
        for (int f = 0; f < FILMS; f++)
            stars[v][f] = (v * f + v / 3 + seed) % 5 - 2;
    for (int f = 0; f < FILMS; f++)
        for (int g = 0; g < f; g++)
            for (int v = 0; v < VIEWERS; v++)
                likeness[f][g] += stars[v][f] * stars[v][g];
    long alike = 0;
    for (int f = 0; f < FILMS; f++)
        for (int g = 0; g < f; g++)
            alike += (long)likeness[f][g] * (g % 3);
    printf("%ld\n", alike);
    return 0;
}
