/* The cheapest fare with one change of plane, as a min-plus product. Usage: fares [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define TOWNS 420

static int out[TOWNS][TOWNS], onward[TOWNS][TOWNS], fare[TOWNS][TOWNS];

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    for (int a = 0; a < TOWNS; a++)
        for (int b = 0; b < TOWNS; b++) {
            out[a][b] = 40 + (a * 37 + b * b + seed) % 900;
            onward[a][b] = 40 + (a * a + b * 53) % 700;
            fare[a][b] = 5000;
        }
    for (int a = 0; a < TOWNS; a++)
        for (int b = 0; b < TOWNS; b++)
            for (int via = 0; via < TOWNS; via++) {
                int both = out[a][via] + onward[via][b];
                fare[a][b] = both < fare[a][b] ? both : fare[a][b];
            }
    long total = 0;
    for (int a = 0; a < TOWNS; a++)
        for (int b = 0; b < TOWNS; b++)
            total += fare[a][b];
    printf("%ld\n", total);
    return 0;
}
