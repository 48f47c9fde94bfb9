/* Counts a knight's self-avoiding walks by backtracking. Usage: knights [SEED] */
#include <stdio.h>
#include <stdlib.h>

int side = 6;
int row_steps[8] = {1, 2, 2, 1, -1, -2, -2, -1}, column_steps[8] = {2, 1, -1, -2, -2, -1, 1, 2};
char visited[8][8];

int is_free(int row, int column) {
    return row >= 0 && row < side && column >= 0 && column < side && !visited[row][column];
}

long walks(int row, int column, int steps) {
    if (steps == 0)
        return 1;
    long count = 0;
    visited[row][column] = 1;
    for (int move = 0; move < 8; move++)
        if (is_free(row + row_steps[move], column + column_steps[move]))
            count += walks(row + row_steps[move], column + column_steps[move], steps - 1);
    visited[row][column] = 0;
    return count;
}

int main(int argc, char **argv) {
    int blocked = argc > 1 ? abs(atoi(argv[1])) % 6 : 1;
    visited[5][blocked] = 1;
    printf("%ld\n", walks(0, 0, 12));
    return 0;
}
