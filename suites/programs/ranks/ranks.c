/* Ranks the pages of a dense web by power iteration. Usage: ranks [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define PAGES 900

static double links[PAGES][PAGES], rank[PAGES], fresh[PAGES];

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    for (int from = 0; from < PAGES; from++) {
        int count = 0;
        for (int to = 0; to < PAGES; to++)
            count += (from * to + to / 7 + seed) % 13 < 2 || from == to;
        for (int to = 0; to < PAGES; to++)
            links[from][to] = ((from * to + to / 7 + seed) % 13 < 2 || from == to) / (double)count;
        rank[from] = 1;
    }
    for (int round = 0; round < 40; round++) {
        for (int to = 0; to < PAGES; to++) {
            fresh[to] = 0;
            for (int from = 0; from < PAGES; from++)
                fresh[to] += links[from][to] * rank[from];
        }
        for (int page = 0; page < PAGES; page++)
            rank[page] = 0.15 + 0.85 * fresh[page];
    }
    double spread = 0;
    for (int page = 0; page < PAGES; page++)
        spread += rank[page] * page;
    printf("%.6g\n", spread);
    return 0;
}
