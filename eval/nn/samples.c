#include "eval/nn/samples.h"

#include "eval/nn/layers.h"
#include "eval/nn/loss.h"
#include "eval/splits/split.h"

static uint8_t *marks_of(const km_task *task) {
    uint8_t *marks = g_malloc_n(task->sample_count, task->choice_count), *next = marks;
    for (size_t i = 0; i < task->sample_count; i++)
        for (size_t c = 0; c < task->choice_count; c++)
            *next++ = !km_cell_is_legal(&km_task_row(task, i)[c]) ? KM_MARK_ILLEGAL
                      : km_task_is_right(task, i, c)              ? KM_MARK_RIGHT
                                                                  : KM_MARK_WRONG;
    return marks;
}

/* Both tables hold a code's number plus one. */
static bool find_codes(km_samples *samples, km_preparation by, const km_model_input *inputs,
                       GError **error) {
    g_autoptr(GHashTable) by_build = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_contents = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    for (size_t i = 0; i < samples->count; i++) {
        const km_representation *build = inputs[i].code[0];
        void *number = g_hash_table_lookup(by_build, build);
        if (build && !number) {
            g_autoptr(GBytes) code = by.encoder->prepare(by.state, &inputs[i], error);
            if (!code)
                return false;
            number = g_hash_table_lookup(by_contents, code);
            if (!number) {
                g_ptr_array_add(samples->codes, g_bytes_ref(code));
                number = GUINT_TO_POINTER(samples->codes->len);
                g_hash_table_insert(by_contents, code, number);
            }
            g_hash_table_insert(by_build, (void *)build, number);
        }
        samples->code_of[i] = number ? GPOINTER_TO_INT(number) - 1 : KM_NO_ROW;
    }
    return true;
}

km_samples *km_samples_new(km_preparation by, const km_model_input *inputs, size_t count,
                           const km_task *task, GError **error) {
    size_t size_count = by.scaler->count;
    g_autoptr(km_samples) samples = g_new(km_samples, 1);
    *samples = (km_samples){
        .count = count,
        .codes = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
        .code_of = g_new(int32_t, count),
        .sizes = {count, size_count, g_new(float, MAX(count * size_count, 1)), NULL},
        .marks = task ? marks_of(task) : NULL,
    };
    for (size_t i = 0; i < count; i++)
        km_scaler_apply(by.scaler, &inputs[i], samples->sizes.values + i * size_count);
    return find_codes(samples, by, inputs, error) ? g_steal_pointer(&samples) : NULL;
}

void km_samples_free(km_samples *samples) {
    if (!samples)
        return;
    g_ptr_array_unref(samples->codes);
    g_free(samples->code_of);
    g_free(samples->sizes.values);
    g_free(samples->marks);
    g_free(samples);
}

static int by_code(const void *a, const void *b, void *code_of) {
    const int32_t *codes = code_of;
    return codes[*(const size_t *)a] - codes[*(const size_t *)b];
}

km_bundles *km_bundles_new(const km_samples *samples, size_t most, GRand *random) {
    size_t count = samples->count, *members = g_new(size_t, count);
    km_bundles *bundles = g_new(km_bundles, 1);
    *bundles = (km_bundles){0, g_new0(size_t, count + 1), members};
    for (size_t i = 0; i < count; i++)
        members[i] = i;
    km_shuffle(members, count, random);
    g_qsort_with_data(members, (int)count, sizeof *members, by_code, samples->code_of);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_code(members + first, members + end, samples->code_of) == 0)
            end++;
        size_t parts = (end - first + most - 1) / most;
        for (size_t part = 1; part <= parts; part++)
            bundles->starts[++bundles->count] = first + (end - first) * part / parts;
    }
    return bundles;
}

void km_bundles_free(km_bundles *bundles) {
    if (!bundles)
        return;
    g_free(bundles->starts);
    g_free(bundles->members);
    g_free(bundles);
}
