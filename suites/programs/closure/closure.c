/* Widest paths between all pairs of a dense graph, then its bottleneck sum. Usage: closure [SEED] */
#include <stdio.h>
#include <stdlib.h>

void widen(int count, int **width) {
    for (int via = 0; via < count; via++)
        for (int from = 0; from < count; from++)
            for (int to = 0; to < count; to++) {
                int through = width[from][via] < width[via][to] ? width[from][via] : width[via][to];
                if (through > width[from][to])
                    width[from][to] = through;
            }
}

int main(int argc, char **argv) {
    const int count = 330;
    unsigned state = argc > 1 ? (unsigned)atoi(argv[1]) : 1;
    int **width = malloc(count * sizeof *width);
    for (int from = 0; from < count; from++) {
        width[from] = malloc(count * sizeof **width);
        for (int to = 0; to < count; to++) {
            state = state * 22695477u + 1;
            width[from][to] = state >> 26 ? 0 : (int)(state >> 12 & 1023);
        }
    }
    widen(count, width);
    long sum = 0;
    for (int from = 0; from < count; from++) {
        for (int to = 0; to < count; to++)
            sum += width[from][to];
        free(width[from]);
    }
    printf("%ld\n", sum);
    free(width);
    return 0;
}
