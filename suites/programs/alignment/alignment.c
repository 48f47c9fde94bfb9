/* Local alignment scores of random DNA reads against a genome. Usage: alignment [SEED] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int match = 2, mismatch = -1, gap = -2;

int larger(int a, int b) {
    return a > b ? a : b;
}

char *random_bases(int length, unsigned *state) {
    char *bases = malloc((size_t)length + 1);
    for (int i = 0; i < length; i++) {
        *state = *state * 69069 + 12345;
        bases[i] = "ACGT"[*state >> 30];
    }
    bases[length] = 0;
    return bases;
}

int align(const char *read, const char *genome) {
    int length = (int)strlen(genome), best = 0;
    int *row = calloc((size_t)length + 1, sizeof *row);
    for (int i = 0; read[i]; i++) {
        int diagonal = 0;
        for (int j = 1; j <= length; j++) {
            int score = diagonal + (read[i] == genome[j - 1] ? match : mismatch);
            diagonal = row[j];
            row[j] = larger(larger(score, 0), larger(row[j], row[j - 1]) + gap);
            best = larger(best, row[j]);
        }
    }
    free(row);
    return best;
}

int main(int argc, char **argv) {
    unsigned state = argc > 1 ? (unsigned)atoi(argv[1]) : 1, checksum = 0;
    char *genome = random_bases(3000, &state);
    for (int i = 0; i < 16; i++) {
        char *read = random_bases(100, &state);
        checksum = checksum * 131 + (unsigned)align(read, genome);
        free(read);
    }
    printf("%u\n", checksum);
    free(genome);
    return 0;
}
