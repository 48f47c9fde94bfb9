/* Compresses made-up text with a sliding window, and expands it again. Usage: lzpack [SEED] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TEXT = 500000, WINDOW = 4096, LONGEST = 18, TRIES = 8 };

static unsigned char text[TEXT + LONGEST], packed[3 * TEXT], expanded[TEXT + LONGEST];
static int latest[1 << 12], earlier[WINDOW];

static int hash_at(int place) {
    return (text[place] << 8 ^ text[place + 1] << 4 ^ text[place + 2]) & 4095;
}

static int longest_match(int place, int *distance) {
    int best = 0, tries = TRIES;
    for (int start = latest[hash_at(place)]; start && place - start < WINDOW && tries--;
         start = earlier[start % WINDOW]) {
        int length = 0;
        while (length < LONGEST && text[start + length] == text[place + length])
            length++;
        if (length > best) {
            best = length;
            *distance = place - start;
        }
    }
    return best;
}

static int pack(void) {
    int size = 0;
    for (int place = 0; place < TEXT;) {
        int distance = 0, length = longest_match(place, &distance);
        if (length < 3) {
            length = 1;
            packed[size++] = text[place];
        } else {
            packed[size++] = (unsigned char)(128 | length);
            packed[size++] = (unsigned char)(distance >> 8);
            packed[size++] = (unsigned char)distance;
        }
        for (; length-- && place < TEXT; place++) {
            earlier[place % WINDOW] = latest[hash_at(place)];
            latest[hash_at(place)] = place;
        }
    }
    return size;
}

static void expand(int size) {
    for (int in = 0, out = 0; in < size; in++) {
        if (packed[in] < 128) {
            expanded[out++] = packed[in];
            continue;
        }
        int distance = packed[in + 1] << 8 | packed[in + 2];
        for (int left = packed[in] & 127; left; left--, out++)
            expanded[out] = expanded[out - distance];
        in += 2;
    }
}

int main(int argc, char **argv) {
    static const char *const syllables[] = {"ka", "ren", "to", "mill ", "su", "el ", "no", "ir "};
    unsigned state = argc > 1 ? (unsigned)atoi(argv[1]) : 1, sizes = 0;
    for (int round = 0; round < 3; round++) {
        for (int place = 0; place < TEXT;) {
            state = state * 214013 + 2531011;
            for (const char *letter = syllables[state >> 29]; *letter && place < TEXT; letter++)
                text[place++] = (unsigned char)*letter;
        }
        memset(latest, 0, sizeof latest);
        int size = pack();
        expand(size);
        if (memcmp(text, expanded, TEXT) != 0)
            return 1;
        sizes += (unsigned)size;
    }
    printf("%u\n", sizes);
    return 0;
}
