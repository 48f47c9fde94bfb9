/* Least squares by the normal equations and Gaussian elimination. Usage: regression [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define SAMPLES 600
#define TERMS 72

static double data[SAMPLES][TERMS + 1], equations[TERMS][TERMS + 1], solution[TERMS];

static void accumulate(void) {
    for (int i = 0; i < TERMS; i++)
        for (int j = 0; j <= TERMS; j++) {
            equations[i][j] = i == j;
            for (int sample = 0; sample < SAMPLES; sample++)
                equations[i][j] += data[sample][i] * data[sample][j];
        }
}

static void solve(void) {
    for (int pivot = 0; pivot < TERMS; pivot++)
        for (int row = pivot + 1; row < TERMS; row++) {
            double factor = equations[row][pivot] / equations[pivot][pivot];
            for (int column = pivot; column <= TERMS; column++)
                equations[row][column] -= factor * equations[pivot][column];
        }
    for (int row = TERMS - 1; row >= 0; row--) {
        double rest = equations[row][TERMS];
        for (int column = row + 1; column < TERMS; column++)
            rest -= equations[row][column] * solution[column];
        solution[row] = rest / equations[row][row];
    }
}

int main(int argc, char **argv) {
    unsigned state = argc > 1 ? (unsigned)atoi(argv[1]) : 1;
    double sum = 0;
    for (int fit = 0; fit < 8; fit++) {
        for (int sample = 0; sample < SAMPLES; sample++)
            for (int term = 0; term <= TERMS; term++) {
                state = state * 1597334677u + 3;
                data[sample][term] = (state >> 20) / 4096.0 - 0.5;
            }
        accumulate();
        solve();
        for (int term = 0; term < TERMS; term++)
            sum += solution[term];
    }
    printf("%.6f\n", sum);
    return 0;
}
