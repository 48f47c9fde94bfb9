/* Sorts keys a byte at a time, and counts the distinct ones. Usage: radix [SEED] */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { KEYS = 60000, ROUNDS = 80 };

uint32_t keys[KEYS], scratch[KEYS];
int starts[256];

void scatter(const uint32_t *from, uint32_t *to, int shift) {
    for (int digit = 0; digit < 256; digit++)
        starts[digit] = 0;
    for (int i = 0; i < KEYS; i++)
        starts[from[i] >> shift & 255]++;
    for (int digit = 0, before = 0; digit < 256; digit++) {
        int count = starts[digit];
        starts[digit] = before;
        before += count;
    }
    for (int i = 0; i < KEYS; i++)
        to[starts[from[i] >> shift & 255]++] = from[i];
}

int main(int argc, char **argv) {
    uint32_t seed = argc > 1 ? (uint32_t)atoi(argv[1]) : 1;
    uint64_t distinct = 0, medians = 0;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        for (uint32_t i = 0; i < KEYS; i++) {
            uint32_t mixed = (i + round * KEYS + seed * 7919) * 2654435761u;
            keys[i] = (mixed ^ mixed >> 15) * 2246822519u;
        }
        for (int shift = 0; shift < 32; shift += 16) {
            scatter(keys, scratch, shift);
            scatter(scratch, keys, shift + 8);
        }
        for (int i = 1; i < KEYS; i++)
            distinct += keys[i] != keys[i - 1];
        medians += keys[KEYS / 2];
    }
    printf("%llu %llu\n", (unsigned long long)distinct, (unsigned long long)medians);
    return 0;
}
