/* A running median, with a scratch array for each window. Usage: medians [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define LENGTH 400000
#define WINDOW 5

static int samples[LENGTH + WINDOW];

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    for (int t = 0; t < LENGTH + WINDOW; t++)
        samples[t] = (t % 97 * (t % 13) + seed) % 1000;
    long total = 0;
    int width = WINDOW - seed / 1000;
    for (int t = 0; t < LENGTH; t++) {
        int *window = malloc(width * sizeof *window);
        for (int k = 0; k < width; k++) {
            int at = k;
            for (; at > 0 && window[at - 1] > samples[t + k]; at--)
                window[at] = window[at - 1];
            window[at] = samples[t + k];
        }
        total += window[width / 2];
        free(window);
    }
    printf("%ld\n", total);
    return 0;
}
