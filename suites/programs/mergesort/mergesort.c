/* Bottom-up merge sort of records, with insertion sort on short runs. Usage: mergesort [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define COUNT 250000
#define RUN 8

typedef struct {
    unsigned key, place;
} record;

void insertion_sort(record *items, int count) {
    for (int i = 1; i < count; i++) {
        record moved = items[i];
        int j = i;
        for (; j > 0 && items[j - 1].key > moved.key; j--)
            items[j] = items[j - 1];
        items[j] = moved;
    }
}

void merge(const record *from, record *to, int low, int middle, int high) {
    int left = low, right = middle;
    for (int out = low; out < high; out++)
        if (left < middle && (right >= high || from[left].key <= from[right].key))
            to[out] = from[left++];
        else
            to[out] = from[right++];
}

int smaller(int a, int b) {
    return a < b ? a : b;
}

int main(int argc, char **argv) {
    unsigned state = argc > 1 ? (unsigned)atoi(argv[1]) : 1;
    record *items = malloc(COUNT * sizeof *items), *spare = malloc(COUNT * sizeof *spare);
    for (int i = 0; i < COUNT; i++) {
        state = state * 1664525u + 1013904223u;
        items[i] = (record){state >> 8, (unsigned)i};
    }
    for (int low = 0; low < COUNT; low += RUN)
        insertion_sort(items + low, smaller(RUN, COUNT - low));
    for (int width = RUN; width < COUNT; width *= 2) {
        for (int low = 0; low < COUNT; low += 2 * width)
            merge(items, spare, low, smaller(low + width, COUNT), smaller(low + 2 * width, COUNT));
        record *sorted = spare;
        spare = items;
        items = sorted;
    }
    unsigned checksum = 0;
    for (int i = 0; i < COUNT; i++)
        checksum = checksum * 31 + items[i].place;
    printf("%u\n", checksum);
    free(items);
    free(spare);
    return 0;
}
