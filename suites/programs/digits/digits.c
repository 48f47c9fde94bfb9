/* Prints the digits of e, and sums those of a large factorial. Usage: digits [SEED] */
#include <stdio.h>
#include <stdlib.h>

unsigned base = 10000;

int scale(unsigned *limbs, int length, unsigned factor) {
    unsigned carry = 0;
    for (int i = 0; i < length; i++) {
        carry += limbs[i] * factor;
        limbs[i] = carry % base;
        carry /= base;
    }
    for (; carry; carry /= base)
        limbs[length++] = carry % base;
    return length;
}

void print_e(int terms, int groups) {
    unsigned *rests = malloc((size_t)terms * sizeof *rests);
    for (int i = 0; i < terms; i++)
        rests[i] = 1;
    while (groups--) {
        unsigned carry = 0;
        for (int i = terms - 1; i >= 0; i--) {
            carry += rests[i] * base;
            rests[i] = carry % (unsigned)(i + 2);
            carry /= (unsigned)(i + 2);
        }
        printf("%04u", carry);
    }
    putchar('\n');
    free(rests);
}

int main(int argc, char **argv) {
    static unsigned limbs[4000] = {1};
    unsigned last = 3000 + (argc > 1 ? (unsigned)atoi(argv[1]) % 50 : 1), sum = 0;
    int length = 1;
    for (unsigned factor = 2; factor <= last; factor++)
        length = scale(limbs, length, factor);
    for (int i = 0; i < length; i++)
        for (unsigned rest = limbs[i]; rest; rest /= 10)
            sum += rest % 10;
    print_e(1200, 700);
    printf("%u\n", sum);
    return 0;
}
