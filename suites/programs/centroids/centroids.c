/* Lloyd's clustering of integer points. Usage: centroids [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define POINTS 20000
#define AXES 12
#define GROUPS 24

static int points[POINTS][AXES], centres[GROUPS][AXES], owner[POINTS];

static void assign(void) {
    for (int p = 0; p < POINTS; p++) {
        int least = 1 << 30, nearest = 0;
        for (int g = 0; g < GROUPS; g++) {
            int distance = 0;
            for (int a = 0; a < AXES; a++)
                distance += (points[p][a] - centres[g][a]) * (points[p][a] - centres[g][a]);
            if (distance < least) {
                least = distance;
                nearest = g;
            }
        }
        owner[p] = nearest;
    }
}

static void recentre(void) {
    int sums[GROUPS][AXES] = {{0}}, sizes[GROUPS] = {0};
    for (int p = 0; p < POINTS; p++) {
        sizes[owner[p]]++;
        for (int a = 0; a < AXES; a++)
            sums[owner[p]][a] += points[p][a];
    }
    for (int g = 0; g < GROUPS; g++)
        for (int a = 0; a < AXES && sizes[g]; a++)
            centres[g][a] = sums[g][a] / sizes[g];
}

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    unsigned state = (unsigned)seed;
    for (int p = 0; p < POINTS; p++)
        for (int a = 0; a < AXES; a++) {
            state = state * 1664525 + 1013904223;
            centres[p % GROUPS][a] = points[p][a] = (int)(state >> 22);
        }
    for (int round = 0; round < 30; round++) {
        assign();
        recentre();
    }
    long sum = 0;
    for (int p = 0; p < POINTS; p++)
        sum += (long)owner[p] * (p % 7);
    printf("%ld\n", sum);
    return 0;
}
