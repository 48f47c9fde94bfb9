// Checksums, hashes and a stream cipher.

#define RECORD_BYTES 64

// The CRC-32 (as in zlib) of each fixed-size record, a bit at a time.
__kernel void crc32_records(__global const uchar *records, __global uint *checksums, const uint num_records)
{
    const uint id = get_global_id(0);
    if (id >= num_records)
        return;

    __global const uchar *record = records + (size_t)id * RECORD_BYTES;
    uint crc = 0xFFFFFFFFu;
    for (int i = 0; i < RECORD_BYTES; i++) {
        crc ^= record[i];
        for (int bit = 0; bit < 8; bit++)
            crc = (crc >> 1) ^ (0xEDB88320u & -(crc & 1));
    }
    checksums[id] = ~crc;
}

// The output function of SplitMix64.
static ulong mix64(ulong z)
{
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9UL;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBUL;
    return z ^ (z >> 31);
}

#define PROBES 4

// Adds keys to a Bloom filter of num_words 32-bit words, by double hashing.
__kernel void bloom_insert(__global const ulong *keys, uint num_keys, __global uint *filter, uint num_words)
{
    uint i = get_global_id(0);
    if (i >= num_keys)
        return;

    ulong hash = mix64(keys[i]);
    uint position = (uint)hash;
    uint step = (uint)(hash >> 32) | 1;
    for (int probe = 0; probe < PROBES; probe++, position += step)
        atomic_or(&filter[(position >> 5) % num_words], 1u << (position & 31));
}

// Four ChaCha quarter-rounds at once, one in each lane.
static void quarter_rounds(uint4 *a, uint4 *b, uint4 *c, uint4 *d)
{
    *a += *b;
    *d = rotate(*d ^ *a, (uint4)(16));
    *c += *d;
    *b = rotate(*b ^ *c, (uint4)(12));
    *a += *b;
    *d = rotate(*d ^ *a, (uint4)(8));
    *c += *d;
    *b = rotate(*b ^ *c, (uint4)(7));
}

// Encrypts 64-byte blocks in place with ChaCha20. counter_nonce holds the first block's counter, then the nonce.
__kernel void chacha20_xor(__global uint16 *blocks, __constant uint4 *key, const uint4 counter_nonce)
{
    const uint id = get_global_id(0);
    const uint4 sigma = (uint4)(0x61707865, 0x3320646E, 0x79622D32, 0x6B206574);
    const uint16 state = (uint16)(sigma, key[0], key[1], counter_nonce + (uint4)(id, 0, 0, 0));

    uint4 a = state.s0123, b = state.s4567, c = state.s89ab, d = state.scdef;
    for (int round = 0; round < 20; round += 2) {
        quarter_rounds(&a, &b, &c, &d);
        b = b.yzwx, c = c.zwxy, d = d.wxyz; // turns the diagonals into columns
        quarter_rounds(&a, &b, &c, &d);
        b = b.wxyz, c = c.zwxy, d = d.yzwx;
    }
    blocks[id] ^= state + (uint16)(a, b, c, d);
}
