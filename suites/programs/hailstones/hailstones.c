/* Logs the Collatz path lengths on standard error, and prints the longest. Usage: hailstones [SEED] */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    int longest = 0;
    for (long start = seed + 1; start < seed + 30000; start++) {
        int steps = 0;
        for (long n = start; n > 1; n = n % 2 ? 3 * n + 1 : n / 2)
            steps++;
        fprintf(stderr, "%ld takes %d\n", start, steps);
        longest = steps > longest ? steps : longest;
    }
    printf("%d\n", longest);
    return 0;
}
