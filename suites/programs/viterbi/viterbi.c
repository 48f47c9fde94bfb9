/* The score of the likeliest path through a hidden Markov model. Usage: viterbi [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define STATES 300
#define STEPS 600
#define SYMBOLS 16

static int transition[STATES][STATES], emission[STATES][SYMBOLS], score[STEPS][STATES];

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    for (int s = 0; s < STATES; s++) {
        for (int t = 0; t < STATES; t++)
            transition[s][t] = (s * 19 + t * t + seed) % 83;
        for (int symbol = 0; symbol < SYMBOLS; symbol++)
            emission[s][symbol] = (s * symbol + s / 5) % 41;
    }
    for (int step = 1; step < STEPS; step++)
        for (int to = 0; to < STATES; to++) {
            int best = 0;
            for (int from = 0; from < STATES; from++) {
                int path = score[step - 1][from] + transition[from][to];
                best = path > best ? path : best;
            }
            score[step][to] = best + emission[to][step * step % SYMBOLS];
        }
    long total = 0;
    for (int s = 0; s < STATES; s++)
        total += score[STEPS - 1][s];
    printf("%ld\n", total);
    return 0;
}
