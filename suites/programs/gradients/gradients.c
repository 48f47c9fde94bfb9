/* Conjugate gradients on a sparse matrix in compressed rows. Usage: gradients [SEED] */
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int size, *starts, *columns;
    double *values;
} sparse;

sparse grid_laplacian(int side) {
    int size = side * side, used = 0;
    sparse made = {size, malloc((size + 1) * sizeof(int)), malloc(5 * size * sizeof(int)),
                   malloc(5 * size * sizeof(double))};
    const int offsets[] = {-side, -1, 0, 1, side};
    for (int row = 0; row < size; row++) {
        made.starts[row] = used;
        for (int i = 0; i < 5; i++)
            if (row + offsets[i] >= 0 && row + offsets[i] < size) {
                made.columns[used] = row + offsets[i];
                made.values[used++] = offsets[i] ? -1 : 4.001;
            }
    }
    made.starts[size] = used;
    return made;
}

void apply(const sparse *matrix, const double *in, double *out) {
    for (int row = 0; row < matrix->size; row++) {
        out[row] = 0;
        for (int i = matrix->starts[row]; i < matrix->starts[row + 1]; i++)
            out[row] += matrix->values[i] * in[matrix->columns[i]];
    }
}

double dot(int size, const double *a, const double *b) {
    double sum = 0;
    for (int i = 0; i < size; i++)
        sum += a[i] * b[i];
    return sum;
}

void combine(int size, double *out, const double *a, double factor, const double *b) {
    for (int i = 0; i < size; i++)
        out[i] = a[i] + factor * b[i];
}

int main(int argc, char **argv) {
    int seed = argc > 1 ? abs(atoi(argv[1])) % 1000 : 1;
    sparse matrix = grid_laplacian(100);
    int size = matrix.size;
    double *x = calloc(4 * (size_t)size, sizeof *x);
    double *residual = x + size, *direction = residual + size, *bent = direction + size;
    for (int i = 0; i < size; i++)
        direction[i] = residual[i] = (i + seed) % 7 - 2;
    double error = dot(size, residual, residual);
    for (int iteration = 0; iteration < 350; iteration++) {
        apply(&matrix, direction, bent);
        double stride = error / dot(size, direction, bent), before = error;
        combine(size, x, x, stride, direction);
        combine(size, residual, residual, -stride, bent);
        error = dot(size, residual, residual);
        combine(size, direction, residual, error / before, direction);
    }
    printf("%.5e\n", dot(size, x, x));
    free(x);
    free(matrix.starts);
    free(matrix.columns);
    free(matrix.values);
    return 0;
}
