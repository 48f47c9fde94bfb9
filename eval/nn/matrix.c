#include "eval/nn/matrix.h"

#include "base/library.h"
#include "eval/nn/lanes.h"
#include "eval/nn/narrow.h"

#include <cblas.h>

#define FUNCTIONS(X) X(cblas_sgemm) X(openblas_get_corename)
#define SYMBOL(function) KM_LIBRARY_SYMBOL(openblas, function)
static struct {
    FUNCTIONS(KM_LIBRARY_POINTER)
} openblas;
static const km_symbol symbols[] = {FUNCTIONS(SYMBOL)};
static bool has_small_kernels;

/* OpenBLAS goes by a processor's model, and gives one that is newer than itself kernels with
 * narrower vectors than it has. Going by features is always right. */
static const char *best_kernels(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq"))
        return "SkylakeX";
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return "Haswell";
#endif
    return NULL;
}

bool km_matrix_load(GError **error) {
    if (openblas.openblas_get_corename)
        return true;
    /* It reads these only while it loads, and what the user has set prevails. */
    const char *wishes[][2] = {{"OPENBLAS_NUM_THREADS", "1"},
                               {"OPENBLAS_CORETYPE", best_kernels()}};
    bool ours[G_N_ELEMENTS(wishes)];
    for (size_t i = 0; i < G_N_ELEMENTS(wishes); i++)
        ours[i] =
            wishes[i][1] && !g_getenv(wishes[i][0]) && g_setenv(wishes[i][0], wishes[i][1], false);
    bool ok = km_library_load("libopenblas.so.0", "a neural network", symbols,
                              G_N_ELEMENTS(symbols), error);
    for (size_t i = 0; i < G_N_ELEMENTS(wishes); i++)
        if (ours[i])
            g_unsetenv(wishes[i][0]);
    static const char *const widest[] = {"SkylakeX", "Cooperlake", "SapphireRapids", NULL};
    has_small_kernels = ok && g_strv_contains(widest, km_matrix_kernels());
    return ok;
}

const char *km_matrix_kernels(void) {
    return openblas.openblas_get_corename();
}

static void multiply(km_matrix out, km_matrix left, km_matrix right, int flags) {
    bool left_turned = flags & KM_TRANSPOSE_LEFT;
    openblas.cblas_sgemm(CblasRowMajor, left_turned ? CblasTrans : CblasNoTrans,
                         flags & KM_TRANSPOSE_RIGHT ? CblasTrans : CblasNoTrans, (int)out.rows,
                         (int)out.columns, (int)(left_turned ? left.rows : left.columns), 1,
                         left.values, (int)MAX(left.stride, 1), right.values,
                         (int)MAX(right.stride, 1), (float)((flags & KM_ADD) != 0), out.values,
                         (int)out.stride);
}

/* How many of the left factor's rows go into one call. For AVX-512, OpenBLAS has kernels that take
 * products of up to a million terms without first rearranging the factors, and six rows at a time.
 */
static size_t strip_of(km_matrix left, size_t columns, int flags) {
    size_t rows = 1000000 / MAX(left.columns * columns, 1) / 6 * 6;
    return has_small_kernels && rows >= 24 && !(flags & KM_TRANSPOSE_RIGHT) ? rows : left.rows;
}

void km_multiply(km_matrix out, km_matrix left, km_matrix right, int flags) {
    bool left_turned = flags & KM_TRANSPOSE_LEFT, right_turned = flags & KM_TRANSPOSE_RIGHT;
    g_assert(out.rows == (left_turned ? left.columns : left.rows));
    g_assert(out.columns == (right_turned ? right.rows : right.columns));
    g_assert((left_turned ? left.rows : left.columns) ==
             (right_turned ? right.columns : right.rows));
    if (!out.rows || !out.columns || km_multiply_narrow(out, left, right, flags))
        return;
    size_t strip = strip_of(left, out.columns, flags);
    if (strip >= left.rows) {
        multiply(out, left, right, flags);
        return;
    }
    for (size_t first = 0; first < left.rows; first += strip) {
        size_t count = MIN(strip, left.rows - first);
        km_matrix part = km_matrix_rows(left, first, count);
        if (left_turned)
            multiply(out, part, km_matrix_rows(right, first, count),
                     first ? flags | KM_ADD : flags);
        else
            multiply(km_matrix_rows(out, first, count), part, right, flags);
    }
}

void km_matrix_transpose(km_matrix out, km_matrix in) {
    enum { STRIP = 8 };
    for (size_t first = 0; first < in.rows; first += STRIP)
        for (size_t c = 0; c < in.columns; c++)
            for (size_t r = first; r < MIN(first + STRIP, in.rows); r++)
                km_matrix_row(out, c)[r] = km_matrix_row(in, r)[c];
}

KM_VECTORIZED static void add_rows(km_matrix out, km_matrix in, size_t rows) {
    for (size_t r = 0; r < rows; r++)
        km_add_values(km_matrix_row(out, r), km_matrix_row(in, r), out.columns);
}

void km_matrix_add(km_matrix out, km_matrix in) {
    size_t rows = out.rows == 1 ? in.rows : out.rows;
    out.stride *= out.rows != 1;
    in.stride *= in.rows != 1;
    add_rows(out, in, rows);
}

void km_matrix_copy(km_matrix out, km_matrix in) {
    for (size_t r = 0; r < out.rows; r++)
        memcpy(km_matrix_row(out, r), km_matrix_row(in, in.rows == 1 ? 0 : r),
               out.columns * sizeof(float));
}
