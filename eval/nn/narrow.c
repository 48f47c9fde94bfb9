#include "eval/nn/narrow.h"

#ifdef __x86_64__
#include "eval/nn/lanes.h"

/* Eight sums of one register each keep two multipliers busy. */
enum { LANES = 16, ROWS = 8, WIDEST = 48 };

typedef float vector __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));

/* The left factor, whether it is transposed or not. */
typedef struct {
    const float *values;
    size_t row_step, column_step;
} strided;

/* LANES columns of `count` rows. A constant count keeps the sums in registers. */
KM_LANE void multiply_tile(km_matrix out, strided left, km_matrix right, size_t count, bool adds) {
    vector sums[ROWS];
    for (size_t r = 0; r < count; r++)
        sums[r] = adds ? *(const vector *)km_matrix_row(out, r) : (vector){0};
    for (size_t k = 0; k < right.rows; k++) {
        vector row = *(const vector *)km_matrix_row(right, k);
        for (size_t r = 0; r < count; r++)
            sums[r] += left.values[r * left.row_step + k * left.column_step] * row;
    }
    for (size_t r = 0; r < count; r++)
        *(vector *)km_matrix_row(out, r) = sums[r];
}

__attribute__((target("avx512f"))) static void multiply(km_matrix out, strided left,
                                                        km_matrix right, bool adds) {
    for (size_t first = 0, count; first < out.rows; first += count) {
        count = out.rows - first >= ROWS ? ROWS : 1;
        for (size_t c = 0; c < out.columns; c += LANES) {
            km_matrix tile = km_matrix_columns(km_matrix_rows(out, first, count), c, LANES);
            if (count == ROWS)
                multiply_tile(tile, left, km_matrix_columns(right, c, LANES), ROWS, adds);
            else
                multiply_tile(tile, left, km_matrix_columns(right, c, LANES), 1, adds);
        }
        left.values += count * left.row_step;
    }
}

bool km_multiply_narrow(km_matrix out, km_matrix left, km_matrix right, int flags) {
    if (out.columns % LANES || out.columns > WIDEST || left.columns > WIDEST ||
        (flags & KM_TRANSPOSE_RIGHT && right.columns > WIDEST) ||
        !__builtin_cpu_supports("avx512f"))
        return false;
    float turned[WIDEST * WIDEST];
    if (flags & KM_TRANSPOSE_RIGHT) {
        km_matrix upright = km_matrix_of(turned, right.columns, right.rows);
        km_matrix_transpose(upright, right);
        right = upright;
    }
    multiply(out,
             flags & KM_TRANSPOSE_LEFT ? (strided){left.values, 1, left.stride}
                                       : (strided){left.values, left.stride, 1},
             right, flags & KM_ADD);
    return true;
}
#else
bool km_multiply_narrow(km_matrix out, km_matrix left, km_matrix right, int flags) {
    (void)out, (void)left, (void)right, (void)flags;
    return false;
}
#endif
