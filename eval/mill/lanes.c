#include "eval/mill/lanes.h"

#include "formats/launch/contents.h"

#include <math.h>
#include <string.h>

/* What is taken for a loop whose trips are not known, and the range of a value that is not. */
enum { USUAL_TRIPS = 8, MOST_TRIPS = INT32_MAX, OPAQUE_BITS = 20 };

#define EACH_LANE(expression)                                                                      \
    for (size_t l = 0; l < KM_LANES; l++)                                                          \
    out[l] = (int64_t)(expression)

/* A place in [0, range) for a sample lane. Each order visits the twelfths in another sequence, so
 * that ids and turns do not move together. */
static int64_t spread(size_t lane, uint64_t order, int64_t range) {
    static const uint8_t twelfths[][KM_SAMPLE_LANES] = {
        {5, 0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11}, {6, 3, 10, 7, 0, 9, 2, 11, 4, 1, 8, 5},
        {4, 9, 2, 6, 11, 0, 7, 3, 10, 5, 1, 8}, {7, 5, 8, 0, 10, 2, 11, 1, 6, 4, 9, 3},
        {5, 11, 3, 9, 6, 7, 0, 8, 1, 10, 2, 4}, {6, 8, 0, 11, 4, 5, 9, 1, 3, 7, 10, 2},
        {3, 7, 11, 1, 8, 5, 4, 10, 0, 2, 6, 9}};
    uint8_t twelfth = twelfths[order % G_N_ELEMENTS(twelfths)][lane < KM_SAMPLE_LANES ? lane : 0];
    return (int64_t)((twelfth + 0.5) * (1.0 / KM_SAMPLE_LANES) * (double)range);
}

static void place_items(const km_work_node *node, const km_scene *scene, int64_t *out) {
    size_t d = (uint64_t)node->value % 3;
    int64_t size = scene->local[d], groups = (scene->global[d] + size - 1) / size;
    for (size_t l = 0; l < KM_LANES; l++) {
        int64_t group = spread(l, d, groups), local = spread(l, 3 + d, size);
        if (d == 0 && (l == 0 || l >= KM_SAMPLE_LANES))
            local = (local & ~1) + (l == KM_NEXT_ITEM_LANE);
        if (local == size)
            local = 0, group++;
        const int64_t values[] = {group * size + local, local, group,
                                  scene->global[d],     size,  groups};
        out[l] = values[node->kind - KM_NODE_GLOBAL_ID];
    }
}

static void make_opaque(uint64_t changes, int64_t *out) {
    for (size_t l = 0; l < KM_LANES; l++) {
        uint64_t bit = l < KM_SAMPLE_LANES      ? UINT64_MAX
                       : l == KM_NEXT_ITEM_LANE ? KM_WITH_ITEM
                                                : (uint64_t)KM_WITH_TURN << (l - KM_NEXT_TURN_LANE);
        out[l] = (int64_t)(km_mix(changes & bit ? l + 1 : 1) >> (64 - OPAQUE_BITS));
    }
}

static int64_t narrowed(int64_t value, const km_work_node *node, bool is_unsigned) {
    uint64_t raised = (uint64_t)value << (64 - node->bits);
    return is_unsigned ? (int64_t)(raised >> (64 - node->bits))
                       : (int64_t)raised >> (64 - node->bits);
}

static const km_argument *argument_of(const km_work_node *node, const km_scene *scene) {
    return scene->launch && (uint64_t)node->value < scene->launch->argument_count
               ? &scene->launch->arguments[node->value]
               : NULL;
}

/* False if the launch does not say what is there. */
static bool read_bytes(const km_scene *scene, const km_argument *argument, uint64_t offset,
                       size_t size, int64_t *into) {
    *into = 0;
    if (argument && argument->kind == KM_ARGUMENT_VALUE) {
        gsize length = 0;
        const uint8_t *bytes = argument->value ? g_bytes_get_data(argument->value, &length) : NULL;
        if (!bytes || offset >= length || size > length - offset)
            return false;
        memcpy(into, bytes + offset, size);
        return true;
    }
    if (!argument || argument->kind != KM_ARGUMENT_BUFFER || argument->allocation < 0)
        return false;
    const km_allocation *allocation = &scene->launch->allocations[argument->allocation];
    if (!allocation->field_count || !km_id_is_none(allocation->blob))
        return false;
    offset = (int64_t)offset < 0 ? 0 : offset;
    km_contents_fill(allocation, argument->offset + offset, size, into);
    return true;
}

static km_doubt read_memory(const km_work_node *node, const km_scene *scene, const int64_t *offsets,
                            int64_t *out) {
    const km_argument *argument = argument_of(node, scene);
    bool known = true;
    for (size_t l = 0; l < KM_LANES && known; l++) {
        if (l && offsets[l] == offsets[0]) {
            out[l] = out[0];
            continue;
        }
        known = read_bytes(scene, argument, (uint64_t)offsets[l], (node->bits + 7U) / 8, &out[l]);
        out[l] = narrowed(out[l], node, false);
    }
    if (known)
        return KM_EXACT;
    if (node->kind == KM_NODE_ARGUMENT) {
        EACH_LANE(scene->guess);
        return KM_GUESSED;
    }
    EACH_LANE(km_mix((uint64_t)offsets[l] + 1) >> (64 - OPAQUE_BITS));
    return KM_NOT_KNOWN;
}

static km_doubt read_image_size(const km_work_node *node, const km_scene *scene, int64_t dimension,
                                int64_t *out) {
    const km_argument *argument = argument_of(node, scene);
    EACH_LANE(argument ? (int64_t)argument->image.size[dimension & 1] : scene->guess);
    return argument ? KM_EXACT : KM_GUESSED;
}

static int64_t power(int64_t base, int64_t exponent) {
    int64_t result = 1;
    for (int64_t i = 0; i < MIN(exponent, 62); i++)
        if (__builtin_mul_overflow(result, base, &result))
            return INT64_MAX;
    return result;
}

/* The operations for which the bits above a value's own matter. */
static int64_t narrow_operation(const km_work_node *node, int64_t a, int64_t b) {
    bool is_unsigned = node->value;
    a = narrowed(a, node, is_unsigned);
    b = narrowed(b, node, is_unsigned);
    bool less = is_unsigned ? (uint64_t)a < (uint64_t)b : a < b;
    switch (node->kind) {
    case KM_NODE_DIVIDE:
        return b == 0 || b == -1 ? a : a / b;
    case KM_NODE_REMAINDER:
        return b == 0 || b == -1 ? 0 : a % b;
    case KM_NODE_SHIFT_RIGHT:
        return is_unsigned ? (int64_t)((uint64_t)a >> (b & 63)) : a >> (b & 63);
    case KM_NODE_LEAST:
        return less ? a : b;
    case KM_NODE_GREATEST:
        return less ? b : a;
    case KM_NODE_EQUAL:
        return -(int64_t)(a == b);
    case KM_NODE_LESS:
        return -(int64_t)less;
    default:
        return a;
    }
}

typedef union {
    int64_t integer;
    double real;
    float single;
} word;

static word real_operation(int64_t operation, word a, word b) {
    switch (operation) {
    case KM_REAL_FROM_SINGLE:
        return (word){.real = a.single};
    case KM_REAL_FROM_INTEGER:
        return (word){.real = (int32_t)a.integer};
    case KM_REAL_TO_INTEGER:
        return (word){.integer = fabs(a.real) < 0x1p62 ? (int64_t)a.real : 0};
    case KM_REAL_LESS:
        return (word){.integer = -(a.real < b.real)};
    case KM_REAL_ADD:
        return (word){.real = a.real + b.real};
    case KM_REAL_SUBTRACT:
        return (word){.real = a.real - b.real};
    case KM_REAL_MULTIPLY:
        return (word){.real = a.real * b.real};
    case KM_REAL_DIVIDE:
        return (word){.real = a.real / b.real};
    case KM_REAL_LEAST:
        return a.real < b.real ? a : b;
    case KM_REAL_GREATEST:
        return a.real < b.real ? b : a;
    case KM_REAL_FLOOR:
        return (word){.real = floor(a.real)};
    case KM_REAL_CEILING:
        return (word){.real = ceil(a.real)};
    case KM_REAL_MAGNITUDE:
        return (word){.real = fabs(a.real)};
    default:
        return (word){.real = sqrt(fabs(a.real))};
    }
}

static int64_t trips_of(const km_work_node *node, double first, double second, double bound) {
    if (node->kind == KM_NODE_EARLY_EXIT)
        return (int64_t)sqrt(MAX(first, 0) * CLAMP(first, 0, USUAL_TRIPS));
    if (node->kind == KM_NODE_GEOMETRIC_TRIPS) {
        if (first <= 0 || first == second)
            return 0;
        /* Integers fall from 1 to 0, which is as good as a half. */
        double trips = log(MAX(bound, 0.51) / first) / log(MAX(second, 0.5) / first);
        return (int64_t)CLAMP(ceil(trips - 1e-9), 0, 64);
    }
    /* A test for equality can be approached from either side. */
    double sign = node->value && first < 0 ? -1 : 1, step = sign * (first - second);
    if (sign * first <= 0)
        return 0;
    return step > 0 ? (int64_t)MIN((sign * first + step - 1) / step, MOST_TRIPS) : USUAL_TRIPS;
}

/* An equality seldom holds in a sample, so its chance comes from the range of the two sides' gap.
 */
static void chance_of_zero(const km_work_node *node, const km_lanes *gap, int64_t *out) {
    double low = INFINITY, high = -INFINITY;
    for (size_t l = 0; l < KM_SAMPLE_LANES; l++) {
        double own = (double)narrowed(gap->at[l], node, false);
        low = MIN(low, own);
        high = MAX(high, own);
    }
    double range = high - low;
    bool reaches = low - range / 8 <= 0 && high + range / 8 >= 0;
    double chance = gap->doubt == KM_NOT_KNOWN ? 0.5 : reaches / (range + 1);
    EACH_LANE(ceil(chance * KM_CERTAIN));
}

static void evaluate_control(const km_work_node *node, const km_lanes *all, km_lanes *result) {
    const int64_t *a = all[node->a].at, *b = all[node->b].at, *c = all[node->c].at;
    int64_t *out = result->at;
    switch (node->kind) {
    case KM_NODE_TURN:
        EACH_LANE(spread(l, 5 + (uint64_t)node->value,
                         CLAMP(a[l < KM_SAMPLE_LANES ? l : 0], 0, MOST_TRIPS)));
        out[KM_NEXT_TURN_LANE + CLAMP(node->value, 1, KM_WORK_DEPTHS) - 1]++;
        result->doubt = KM_EXACT;
        break;
    case KM_NODE_CHANCE:
        EACH_LANE(result->doubt == KM_NOT_KNOWN ? KM_CERTAIN / 2 : (a[l] & 1) * KM_CERTAIN);
        break;
    case KM_NODE_CHANCE_EQUAL:
        chance_of_zero(node, &all[node->a], out);
        break;
    case KM_NODE_CHANCE_BOTH:
        EACH_LANE(((uint64_t)a[l] * (uint64_t)b[l] + KM_CERTAIN - 1) / KM_CERTAIN);
        break;
    case KM_NODE_CHANCE_GUARD:
        EACH_LANE(result->doubt == KM_GUESSED ? node->value : a[l]);
        break;
    default:
        for (size_t l = 0; l < KM_LANES; l++) {
            bool is_repeat = l && a[l] == a[0] && b[l] == b[0] && c[l] == c[0];
            out[l] = is_repeat ? out[0] : trips_of(node, (double)a[l], (double)b[l], (double)c[l]);
            if (result->doubt == KM_NOT_KNOWN || (result->doubt == KM_GUESSED && !out[l]))
                out[l] = USUAL_TRIPS;
        }
        result->doubt = node->kind == KM_NODE_EARLY_EXIT ? KM_NOT_KNOWN : result->doubt;
    }
}

static void evaluate(const km_work_node *node, const km_scene *scene, const km_lanes *all,
                     km_lanes *result) {
    const int64_t *a = all[node->a].at, *b = all[node->b].at, *c = all[node->c].at;
    int64_t *restrict out = result->at;
    result->doubt = MAX(all[node->a].doubt, MAX(all[node->b].doubt, all[node->c].doubt));
    switch (node->kind) {
    case KM_NODE_CONSTANT:
        EACH_LANE(node->value);
        break;
    case KM_NODE_OPAQUE:
        make_opaque((uint64_t)node->value, out);
        result->doubt = KM_NOT_KNOWN;
        break;
    case KM_NODE_IMAGE_SIZE:
        result->doubt = read_image_size(node, scene, a[0], out);
        break;
    case KM_NODE_ARGUMENT:
    case KM_NODE_LOAD: {
        km_doubt own = read_memory(node, scene, a, out);
        result->doubt = MAX(result->doubt, own);
        break;
    }
    case KM_NODE_ADD:
        EACH_LANE((uint64_t)a[l] + (uint64_t)b[l]);
        break;
    case KM_NODE_MULTIPLY:
        EACH_LANE((uint64_t)a[l] * (uint64_t)b[l]);
        break;
    case KM_NODE_POWER:
        EACH_LANE(power(a[l], b[l]));
        break;
    case KM_NODE_SHIFT_LEFT:
        EACH_LANE((uint64_t)a[l] << (b[l] & 63));
        break;
    case KM_NODE_AND:
        EACH_LANE(a[l] & b[l]);
        break;
    case KM_NODE_OR:
        EACH_LANE(a[l] | b[l]);
        break;
    case KM_NODE_XOR:
        EACH_LANE(a[l] ^ b[l]);
        break;
    case KM_NODE_SELECT:
        EACH_LANE(a[l] & 1 ? b[l] : c[l]);
        break;
    case KM_NODE_REAL:
        EACH_LANE(real_operation(node->value, (word){a[l]}, (word){b[l]}).integer);
        /* A guess is a size, which no real argument is. */
        if (node->value == KM_REAL_FROM_SINGLE && result->doubt == KM_GUESSED)
            result->doubt = KM_NOT_KNOWN;
        break;
    default:
        if (node->kind <= KM_NODE_GROUP_COUNT)
            place_items(node, scene, out);
        else if (node->kind <= KM_NODE_LESS)
            EACH_LANE(narrow_operation(node, a[l], b[l]));
        else
            evaluate_control(node, all, result);
    }
}

km_lanes *km_lanes_evaluate(const km_work *work, const km_scene *scene) {
    km_lanes *all = g_new(km_lanes, work->header.node_count);
    all[0] = (km_lanes){.doubt = KM_EXACT};
    for (uint32_t i = 1; i < work->header.node_count; i++) {
        evaluate(&work->nodes[i], scene, all, &all[i]);
        int64_t *out = all[i].at;
        if (scene->is_short && scene->is_short[i] && all[i].doubt == KM_GUESSED)
            EACH_LANE(MIN(out[l], USUAL_TRIPS));
    }
    return all;
}
