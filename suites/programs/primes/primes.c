/* Sieves primes, and prints each with its gap to the one before. Usage: primes [SEED] */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int limit = 3000000 + (argc > 1 ? abs(atoi(argv[1])) % 1000 * 100 : 100);
    char *composite = calloc((size_t)limit + 1, 1);
    for (int factor = 2; factor * factor <= limit; factor++)
        if (!composite[factor])
            for (int multiple = factor * factor; multiple <= limit; multiple += factor)
                composite[multiple] = 1;
    for (int number = 2, before = 2; number <= limit; number++)
        if (!composite[number]) {
            printf("%d %d\n", number, number - before);
            before = number;
        }
    free(composite);
    return 0;
}
