/* Inserts, finds and removes keys in a table with linear probing. Usage: hashtable [SEED] */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

uint32_t capacity = 40009;
long operations = 1200000;
uint32_t *slots;
long stored;

uint32_t home(uint32_t key) {
    return key * 2654435761u % capacity;
}

uint32_t locate(uint32_t key) {
    uint32_t slot = home(key);
    while (slots[slot] && slots[slot] != key)
        slot = (slot + 1) % capacity;
    return slot;
}

/* Later keys move back into the hole, so that no marker is left. */
void erase(uint32_t hole) {
    for (uint32_t next = (hole + 1) % capacity; slots[next]; next = (next + 1) % capacity) {
        uint32_t distance = (next + capacity - home(slots[next])) % capacity;
        if (distance >= (next + capacity - hole) % capacity) {
            slots[hole] = slots[next];
            hole = next;
        }
    }
    slots[hole] = 0;
    stored--;
}

int main(int argc, char **argv) {
    uint64_t state = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    long hits = 0;
    slots = calloc(capacity, sizeof *slots);
    for (long i = 0; i < operations; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        uint32_t key = 1 + (uint32_t)(state >> 40) % 32768, slot = locate(key);
        if (!slots[slot]) {
            slots[slot] = key;
            stored++;
        } else if (state >> 38 & 1) {
            erase(slot);
        } else {
            hits++;
        }
    }
    printf("%ld %ld\n", hits, stored);
    free(slots);
    return 0;
}
