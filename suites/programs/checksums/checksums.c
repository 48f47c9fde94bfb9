/* CRC-32, Adler-32 and a rotating hash of one buffer. Usage: checksums [SEED] */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define BYTES 32768

static uint32_t table[256];

static void make_table(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t rest = byte;
        for (int bit = 0; bit < 8; bit++)
            rest = rest & 1 ? rest >> 1 ^ 0xedb88320u : rest >> 1;
        table[byte] = rest;
    }
}

static uint32_t crc(const uint8_t *data, size_t length) {
    uint32_t rest = ~0u;
    while (length--)
        rest = table[(rest ^ *data++) & 255] ^ rest >> 8;
    return ~rest;
}

static uint32_t adler(const uint8_t *data, size_t length) {
    uint32_t low = 1, high = 0;
    for (size_t i = 0; i < length; i++) {
        low = (low + data[i]) % 65521;
        high = (high + low) % 65521;
    }
    return high << 16 | low;
}

static uint32_t rotating(const uint8_t *data, size_t length) {
    uint32_t lanes[16] = {0}, all = 0;
    for (size_t block = 0; block + 16 <= length; block += 16)
        for (int lane = 0; lane < 16; lane++) {
            uint32_t sum = lanes[lane] + data[block + (size_t)lane] * 2246822519u;
            lanes[lane] = (sum << 13 | sum >> 19) * 2654435761u;
        }
    for (int lane = 0; lane < 16; lane++)
        all ^= lanes[lane];
    return all;
}

int main(int argc, char **argv) {
    uint32_t total = argc > 1 ? (uint32_t)atoi(argv[1]) : 1;
    uint8_t *data = malloc(BYTES);
    make_table();
    for (int round = 0; round < 100; round++) {
        for (uint32_t i = 0; i < BYTES; i++)
            data[i] = (uint8_t)((total + i * i) >> 5);
        total += crc(data, BYTES) ^ adler(data, BYTES) ^ rotating(data, BYTES);
    }
    printf("%08x\n", total);
    free(data);
    return 0;
}
