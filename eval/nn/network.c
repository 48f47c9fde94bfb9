#include "eval/nn/network.h"

#include "base/arrays.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 64, HUGE_PAGE = 2 << 20 };

typedef struct {
    km_backward_step *step;
    const void *record;
} entry;

/* Memory comes from one block that every pass uses again. What does not fit is allocated apart, and
 * the next pass starts with a block that is large enough. */
struct km_pass {
    char *block;
    size_t capacity, used, wanted; /* `wanted` is the most that was used */
    GPtrArray *overflow;
    GArray *tape; /* of entry */
};

static void free_parameter(void *data) {
    km_tensor *parameter = data;
    g_aligned_free(parameter->values);
    g_aligned_free(parameter->gradients);
    g_free(parameter);
}

km_network *km_network_new(uint32_t seed, GError **error) {
    if (!km_matrix_load(error))
        return NULL;
    km_network *network = g_new(km_network, 1);
    *network = (km_network){
        .parameters = g_ptr_array_new_with_free_func(free_parameter),
        .random = g_rand_new_with_seed(seed),
        .pass = g_new0(struct km_pass, 1),
    };
    network->pass->overflow = g_ptr_array_new_with_free_func(g_aligned_free);
    network->pass->tape = g_array_new(false, false, sizeof(entry));
    return network;
}

void km_network_free(km_network *network) {
    if (!network)
        return;
    g_ptr_array_unref(network->parameters);
    g_rand_free(network->random);
    g_aligned_free(network->pass->block);
    g_ptr_array_unref(network->pass->overflow);
    g_array_unref(network->pass->tape);
    g_free(network->pass);
    g_free(network);
}

static float *zeros(size_t count) {
    return g_aligned_alloc0(MAX(count, 1), sizeof(float), ALIGNMENT);
}

km_tensor *km_fixed_parameter(km_network *network, size_t rows, size_t columns) {
    km_tensor *parameter = g_new(km_tensor, 1);
    *parameter = (km_tensor){rows, columns, zeros(rows * columns), NULL};
    g_ptr_array_add(network->parameters, parameter);
    return parameter;
}

km_tensor *km_learned_parameter(km_network *network, size_t rows, size_t columns) {
    km_tensor *parameter = km_fixed_parameter(network, rows, columns);
    parameter->gradients = zeros(rows * columns);
    return parameter;
}

GVariant *km_network_save(const km_network *network) {
    GVariantBuilder all;
    g_variant_builder_init(&all, G_VARIANT_TYPE("aad"));
    for (guint p = 0; p < network->parameters->len; p++) {
        const km_tensor *parameter = network->parameters->pdata[p];
        size_t count = km_tensor_size(parameter);
        g_autofree double *values = g_new(double, count);
        for (size_t i = 0; i < count; i++)
            values[i] = parameter->values[i];
        g_variant_builder_add_value(&all, km_reals_save(values, count));
    }
    return g_variant_builder_end(&all);
}

static bool load_parameter(km_tensor *parameter, GVariant *saved) {
    gsize count;
    const double *values = g_variant_get_fixed_array(saved, &count, sizeof *values);
    if (count != km_tensor_size(parameter))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!(fabs(values[i]) <= FLT_MAX))
            return false;
        parameter->values[i] = (float)values[i];
    }
    return true;
}

bool km_network_load(km_network *network, GVariant *saved, GError **error) {
    bool fits = g_variant_is_of_type(saved, G_VARIANT_TYPE("aad")) &&
                g_variant_n_children(saved) == network->parameters->len;
    for (guint p = 0; fits && p < network->parameters->len; p++) {
        g_autoptr(GVariant) values = g_variant_get_child_value(saved, p);
        fits = load_parameter(network->parameters->pdata[p], values);
    }
    return fits || km_fail(error, "the saved weights do not fit the network");
}

static void grow(struct km_pass *pass) {
#ifndef __SANITIZE_ADDRESS__ /* which sees overruns only between separate allocations */
    size_t pages = (pass->wanted + pass->wanted / 4) / HUGE_PAGE + 1;
    g_aligned_free(pass->block);
    pass->block = g_aligned_alloc(pages, HUGE_PAGE, HUGE_PAGE);
    pass->capacity = pages * HUGE_PAGE;
    madvise(pass->block, pass->capacity, MADV_HUGEPAGE);
#else
    (void)pass;
#endif
}

void km_pass_begin(km_network *network, bool training) {
    struct km_pass *pass = network->pass;
    g_ptr_array_set_size(pass->overflow, 0);
    g_array_set_size(pass->tape, 0);
    if (pass->wanted > pass->capacity)
        grow(pass);
    pass->used = pass->wanted = 0;
    network->training = training;
}

void km_backward(km_network *network) {
    GArray *tape = network->pass->tape;
    for (guint i = tape->len; i-- > 0;) {
        entry recorded = g_array_index(tape, entry, i);
        recorded.step(network, recorded.record);
    }
    g_array_set_size(tape, 0);
}

void *km_scratch(km_network *network, size_t count, size_t size) {
    struct km_pass *pass = network->pass;
    size_t bytes = MAX(count * size, 1), start = pass->used;
    pass->used += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    pass->wanted = MAX(pass->wanted, pass->used);
    if (pass->used <= pass->capacity)
        return pass->block + start;
    void *apart = g_aligned_alloc(bytes, 1, ALIGNMENT);
    g_ptr_array_add(pass->overflow, apart);
    return apart;
}

km_scratch_mark km_scratch_here(const km_network *network) {
    return (km_scratch_mark){network->pass->used, network->pass->overflow->len};
}

void km_scratch_rewind(km_network *network, km_scratch_mark mark) {
    g_assert(!network->training);
    network->pass->used = mark.bytes;
    g_ptr_array_set_size(network->pass->overflow, (gint)mark.apart);
}

km_matrix km_scratch_matrix(km_network *network, size_t rows, size_t columns) {
    return km_matrix_of(km_scratch(network, rows * columns, sizeof(float)), rows, columns);
}

km_tensor *km_constant_tensor(km_network *network, size_t rows, size_t columns) {
    km_tensor *tensor = km_scratch(network, 1, sizeof *tensor);
    *tensor = (km_tensor){rows, columns, km_scratch_matrix(network, rows, columns).values, NULL};
    return tensor;
}

km_tensor *km_output(km_network *network, size_t rows, size_t columns) {
    km_tensor *tensor = km_constant_tensor(network, rows, columns);
    if (network->training) {
        tensor->gradients = km_scratch_matrix(network, rows, columns).values;
        memset(tensor->gradients, 0, rows * columns * sizeof(float));
    }
    return tensor;
}

void km_record(km_network *network, km_backward_step *step, const void *record, size_t size) {
    if (!network->training)
        return;
    entry recorded = {step, memcpy(km_scratch(network, 1, size), record, size)};
    g_array_append_val(network->pass->tape, recorded);
}
