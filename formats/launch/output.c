#include "formats/launch/output.h"

#include "formats/launch/contents.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { BUCKETS = 16 };

/* A digest is a hash of all the compared bytes, then one of these for each field. */
typedef struct {
    uint64_t count;
    uint64_t hash;            /* of the values and their places */
    uint64_t non_finite_hash; /* of the places of NaNs and infinities */
    uint64_t abnormal;
    double norm;
    /* Each value goes to a random bucket with a random sign. The distance between two outputs'
     * buckets then estimates the distance between the outputs. Stored in units of the norm. */
    float buckets[BUCKETS];
} sketch;

G_STATIC_ASSERT(sizeof(sketch) == 104 && G_BYTE_ORDER == G_LITTLE_ENDIAN);

km_bytes km_bytes_view(GBytes *bytes) {
    return (km_bytes){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
}

static bool is_compared(const km_allocation *allocation) {
    return allocation->written && allocation->compare != KM_COMPARE_NOTHING;
}

static uint64_t hash_bytes(const km_launch *launch, const void *const *memory) {
    uint64_t hash = 0;
    for (size_t i = 0; i < launch->allocation_count; i++)
        if (is_compared(&launch->allocations[i]))
            hash = XXH3_64bits_withSeed(memory[i], launch->allocations[i].bytes, hash);
    return hash;
}

/* Inlined for each common type, so that the loads are plain ones. */
G_ALWAYS_INLINE static inline sketch sketch_scalars(const km_allocation *allocation,
                                                    const km_field *field, const uint8_t *memory,
                                                    km_scalar type, size_t size) {
    bool ordered = allocation->compare == KM_COMPARE_ORDERED;
    double least_normal = type == KM_F64 ? DBL_MIN : type == KM_F16 ? 0x1p-14 : FLT_MIN;
    double sums[BUCKETS] = {0}, squares = 0;
    sketch result = {0};
    for (uint64_t start = 0; start < allocation->bytes; start += allocation->stride) {
        uint64_t at = start + field->offset;
        for (uint32_t lane = 0; lane < field->count && at + size <= allocation->bytes; lane++) {
            union {
                uint64_t bits;
                float real;
            } raw = {0};
            memcpy(&raw, memory + at, size);
            double value = type == KM_F32 ? raw.real : km_scalar_load(type, memory + at);
            at += size;
            result.count++;
            uint64_t place = ordered ? km_mix(result.count) : BUCKETS;
            result.hash += km_mix(raw.bits + place);
            if (isfinite(value)) {
                result.abnormal += value != 0 && fabs(value) < least_normal;
                squares += value * value;
                sums[place % BUCKETS] += value * (double)(1 - 2 * (int)(place >> 63));
            } else {
                result.abnormal++;
                result.non_finite_hash += place;
            }
        }
    }
    result.norm = sqrt(squares);
    /* Without signs the sum can reach the norm times the root of the count. */
    double unit = result.norm * (ordered ? 1 : sqrt((double)result.count));
    for (size_t i = 0; i < BUCKETS && unit > 0; i++)
        result.buckets[i] = (float)(sums[i] / unit);
    return result;
}

static sketch sketch_field(const km_allocation *allocation, const km_field *field,
                           const uint8_t *memory) {
    size_t size = km_scalar_size(field->type);
    if (field->type == KM_F32)
        return sketch_scalars(allocation, field, memory, KM_F32, 4);
    if (size == 4)
        return sketch_scalars(allocation, field, memory, field->type, 4);
    if (size == 8)
        return sketch_scalars(allocation, field, memory, field->type, 8);
    return sketch_scalars(allocation, field, memory, field->type, size);
}

GBytes *km_output_digest_again(const km_launch *launch, const void *const *memory, GBytes *known) {
    uint64_t hash = hash_bytes(launch, memory);
    if (known && g_bytes_get_size(known) >= sizeof hash &&
        memcmp(g_bytes_get_data(known, NULL), &hash, sizeof hash) == 0)
        return g_bytes_ref(known);
    GByteArray *digest = g_byte_array_append(g_byte_array_new(), (guint8 *)&hash, sizeof hash);
    for (size_t i = 0; i < launch->allocation_count; i++) {
        const km_allocation *allocation = &launch->allocations[i];
        if (!is_compared(allocation))
            continue;
        /* Memory of no known type is compared as bytes. */
        const km_field bytes = {.count = allocation->stride, .type = KM_U8};
        for (size_t f = 0; f < MAX(allocation->field_count, 1); f++) {
            const km_field *field = allocation->field_count ? &allocation->fields[f] : &bytes;
            sketch made = sketch_field(allocation, field, memory[i]);
            g_byte_array_append(digest, (guint8 *)&made, sizeof made);
        }
    }
    return g_byte_array_free_to_bytes(digest);
}

GBytes *km_output_digest(const km_launch *launch, const void *const *memory) {
    return km_output_digest_again(launch, memory, NULL);
}

static size_t sketch_count(km_bytes digest) {
    return digest.size < sizeof(uint64_t) ? 0 : (digest.size - sizeof(uint64_t)) / sizeof(sketch);
}

static sketch sketch_at(km_bytes digest, size_t index) {
    sketch found;
    memcpy(&found, (const uint8_t *)digest.data + sizeof(uint64_t) + index * sizeof found,
           sizeof found);
    return found;
}

static double sketch_error(const sketch *a, const sketch *b) {
    if (a->count != b->count || a->non_finite_hash != b->non_finite_hash)
        return INFINITY;
    if (a->hash == b->hash)
        return 0;
    double scale = MAX(MAX(a->norm, b->norm), DBL_MIN), squares = 0;
    for (size_t i = 0; i < BUCKETS; i++) {
        double gap = a->buckets[i] * (a->norm / scale) - b->buckets[i] * (b->norm / scale);
        squares += gap * gap;
    }
    double error = MAX(sqrt(squares), fabs(a->norm - b->norm) / scale);
    return isnan(error) ? INFINITY : MAX(error, DBL_MIN);
}

double km_output_error(km_bytes a, km_bytes b) {
    if (a.size != b.size)
        return INFINITY;
    double worst = 0;
    for (size_t i = 0; i < sketch_count(a); i++) {
        sketch first = sketch_at(a, i), second = sketch_at(b, i);
        worst = fmax(worst, sketch_error(&first, &second));
    }
    return worst;
}

double km_output_abnormal_share(km_bytes digest) {
    double worst = 0;
    for (size_t i = 0; i < sketch_count(digest); i++) {
        sketch field = sketch_at(digest, i);
        worst = fmax(worst, (double)field.abnormal / (double)MAX(field.count, 1));
    }
    return worst;
}
