"""Outlining of OpenMP loops. GCC builds the stored kernels, and NumPy says what they must give."""

import ctypes
import subprocess

import numpy as np
import pytest
from harvested import read_found
from signatures import parameters_of

PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
#include "sizes.h"
#include "generated.h"

typedef struct { int rows, spare; double **cells; } grid;
struct options { double gain; int offset; };
double table[SIDE][SIDE][3], unused[GENERATED_SIZE];
static const double weights[3] = {1, 2, 4};
double bias;
extern double shift(double);

static double biased(double x) { return x + bias; }

void old_style(n, out, in)
int n;
double *out, *in;
{
    int i;
#define TWICE(x) (2 * (x))
#ifdef USE_THREADS
#pragma omp parallel for \\
    schedule(dynamic) num_threads(n)
#endif
    for (i = 0; i < n; i++)
        out[i] = TWICE(shift(biased(in[i])));
}

double orphan(int n) {
    double part = 0, cell;
    int i, j, m;
#pragma omp for nowait
    for (i = 0; i < n; i++)
        for (j = 0; j < n; j++)
            for (m = 0; m < 3; m++) {
                cell = table[i][j][m];
                part = part + weights[m] * cell;
            }
    return part;
}

void records(grid *g, struct options how, int width) {
    typedef double real;
    int last = width - 1;
    FILE *log = no_such_function();
#pragma omp target teams distribute parallel for collapse(2) map(g[0:1])
    for (int y = 0; y < g->rows; y++)
        for (int x = 0; x < last; x++)
            g->cells[y][x] = (real)(x + how.offset) * how.gain;
}

int main(void) {
    int a[SIDE], b[100], at, top = 0;
    double inner;
#pragma omp parallel private(inner)
    {
#pragma omp for lastprivate(at) reduction(max : top)
        for (int i = 0; i < SIDE; i++) {
            at = a[i];
            top = a[i] > top ? a[i] : top;
#pragma omp simd
            for (int k = 0; k < 4; k++)
                a[i] += 0;
        }
    }
    _Pragma("omp parallel for")
    for (int i = 0; i < 100; i++)
        b[i] = 100 - i;
    printf("%d %d\\n", at, top);
}
"""

FAULTY = """
#include <stdlib.h>
struct node { struct node *next; int value; };
void ordered(int n, int *a) {
#pragma omp parallel for ordered
    for (int i = 1; i < n; i++)
#pragma omp ordered
        a[i] += a[i - 1];
}
void linked(int n, struct node *all) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        all[i].value = all[i].next->value;
}
void misspelt(int n, int *a) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        a[i] = nowhere;
}
int elsewhere(int);
void unlinked(int n, int *a) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        a[i] = elsewhere(i);
}
void no_loop(int *a) {
#pragma omp parallel for
    a[0] = 1;
}
void fine(int n, int *a) {
#pragma omp simd
    for (int i = 0; i < n; i++)
        a[i] = i;
}
"""

SCALARS = {"int": ctypes.c_int, "long": ctypes.c_long, "double": ctypes.c_double}


def write_tree(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


@pytest.fixture(scope="module")
def kernels(kernelmill, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outline")
    files = {
        "tree/solver/main.c": PROGRAM,
        "tree/solver/sizes.h": "#define SIDE (1 << 9)\n",
        "tree/solver/shift.c": '#include "sizes.h"\ndouble shift(double x) { return x + 0.5; }\n',
    }
    kernelmill("harvest", write_tree(folder, files) / "tree", "-o", folder / "data.h5")
    return {found.name: found for found in read_found(folder / "data.h5")}


def call(found, folder, options=(), **values):
    library = folder / "kernel.so"
    command = ["gcc", "-xc", "-w", "-fopenmp", "-shared", "-fPIC", *options, "-o", library, "-"]
    subprocess.run(command, input=found.source, text=True, check=True)
    parameters = parameters_of(found.source, found.name)
    assert {name for _, name in parameters} == set(values)
    getattr(ctypes.CDLL(str(library)), found.name)(
        *(
            SCALARS[kind](values[name]) if kind in SCALARS else values[name].ctypes
            for kind, name in parameters
        )
    )


def test_each_outermost_directive_is_one_kernel(kernels):
    lines = PROGRAM.split("\n")
    assert sorted(kernels) == ["main_1", "main_3", "old_style", "orphan", "records"]
    for found in kernels.values():
        assert found.outcome == "ok" and found.program == "solver"
        assert "omp" in lines[found.line - 1] and found.source.count("schedule(runtime)") == 1
        assert "unused" not in found.source and "stdio" not in found.source


def test_helpers_come_from_other_files_and_get_their_globals(kernels, tmp_path):
    given, out = np.arange(9.0), np.zeros(9)
    call(kernels["old_style"], tmp_path, n=9, out=out, bias_value=3, **{"in": given})
    assert (out == 2 * (given + 3.5)).all()
    assert kernels["old_style"].macros["USE_THREADS"]["source"] == "guessed"


def test_a_threads_own_sum_becomes_a_reduction_and_long_rows_get_a_length(kernels, tmp_path):
    table, part = np.arange(5 * 7 * 3.0).reshape(5, 7, 3), np.array([10.0])
    call(kernels["orphan"], tmp_path, n=5, table=table, table_extent1=7, part_result=part)
    assert part[0] == 10 + (table[:, :5] * [1, 2, 4]).sum()


def test_records_are_taken_apart_and_formulas_are_kept(kernels, tmp_path):
    cells = np.zeros((3, 5))
    rows = np.array([row.ctypes.data for row in cells], dtype=np.uintp)
    how = np.array([(0.5, 2)], dtype=np.dtype([("gain", "f8"), ("offset", "i4")], align=True))
    call(kernels["records"], tmp_path, g_rows=3, width=5, g_cells=rows, g_cells_extent1=5, how=how)
    assert (cells == [1, 1.5, 2, 2.5, 0]).all()


def test_a_macro_that_fixes_the_length_is_left_open(kernels, tmp_path):
    found = kernels["main_1"]
    assert (found.options, found.open_macros) == ("-DSIDE=512", "SIDE")
    a, at, top = np.array([3, 9, 4, 99], "i4"), np.zeros(1, "i4"), np.zeros(1, "i4")
    call(found, tmp_path, ["-DSIDE=3"], a=a, at_result=at, top_result=top)
    assert (at[0], top[0]) == (4, 9)


def test_a_literal_that_fixes_the_length_becomes_a_parameter(kernels, tmp_path):
    b = np.zeros(4, "i4")
    call(kernels["main_3"], tmp_path, size_100=3, b=b)
    assert b.tolist() == [3, 2, 1, 0]


def test_a_size_is_not_taken_for_another_name(kernelmill, tmp_path):
    source = """
void down(int *a) {
#pragma omp parallel for
    for (int i = 1000; i > 100; i--)
        a[i] = 1;
}
void own(int *a, int size_100) {
#pragma omp parallel for
    for (int i = 0; i < 100; i++)
        a[i] = size_100;
}
"""
    tree = write_tree(tmp_path, {"tree/a.c": source}) / "tree"
    kernelmill("harvest", tree, "-o", tmp_path / "data.h5")
    rows = {found.name: found for found in read_found(tmp_path / "data.h5")}
    a, b = np.zeros(4, "i4"), np.zeros(100, "i4")
    call(rows["down"], tmp_path, size_1000=2, size_100=0, a=a)
    call(rows["own"], tree, size_100=7, a=b)
    assert a.tolist() == [0, 1, 1, 0] and (b == 7).all()


def test_every_loop_that_fails_says_why(kernelmill, tmp_path):
    files = {"tree/a.c": FAULTY, "tree/b.cpp": "void f() {\n#pragma omp for\nfor (;;);\n}\n"}
    kernelmill("harvest", write_tree(tmp_path, files) / "tree", "-o", tmp_path / "data.h5")
    rows = {found.name: found for found in read_found(tmp_path / "data.h5")}
    expected = {
        "ordered": ("unsupported", "ordered"),
        "linked": ("unsupported", "all has elements that hold pointers"),
        "misspelt": ("build-failed", "'nowhere'"),
        "unlinked": ("build-failed", "'elsewhere' has no definition"),
        "no_loop": ("unsupported", "no loop"),
        "fine": ("ok", ""),
        "": ("unsupported", "C++"),
    }
    assert set(rows) == set(expected) and rows[""].line == 2
    for name, (outcome, words) in expected.items():
        assert rows[name].outcome == outcome and words in rows[name].reason


def test_line_ends_and_comments_leave_a_kernel_as_it_is(kernelmill, tmp_path):
    clean = FAULTY[FAULTY.index("void fine") :]
    saved = "\ufeff" + clean.replace("= i;", "= i; // its place").replace("\n", "\r\n")
    tree = write_tree(tmp_path, {"tree/a.c": clean, "tree/b.c": saved}) / "tree"
    counts = kernelmill.json("harvest", tree, "-o", tmp_path / "data.h5")
    assert (counts["found"], counts["kernels"], counts["built"]) == (2, 1, 1)


def test_one_kind_can_be_taken_alone(kernelmill, tmp_path):
    files = {
        "tree/a.c": FAULTY[FAULTY.index("void fine") :],
        "tree/b.cl": "kernel void device_side(global int *a) { a[0] = 1; }",
    }
    tree = write_tree(tmp_path, files) / "tree"
    for kind, name in ("openmp", "fine"), ("opencl", "device_side"):
        kernelmill("harvest", tree, "--kind", kind, "-o", tmp_path / f"{kind}.h5")
        assert [found.name for found in read_found(tmp_path / f"{kind}.h5")] == [name]
    kernelmill("harvest", tree, "--kind", "cuda", "-o", tmp_path / "no.h5", status=2)


SERIAL = """
#define EACH(i, n) for (int i = 0; i < n; i++)
double steps(int n, double a[][64], double *b) {
    double sum = 0;
    for (int t = 1; t < n; t++) for (int j = 0; j < 64; j++) a[t][j] += a[t - 1][j];
    for (int i = 1; i < n; i++)
        b[i] = b[i - 1] / 2;
    for (int i = 0; i < n; i++)
        EACH(j, 64)
            sum += a[i][j];
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < 64; j++)
            a[i][j] = sum;
    return sum;
}
void broken(int n, int *a) { for (int i = 0; i < n; i++) a[i] = nowhere; }
"""


def test_safe_loops_of_serial_code_are_taken_on_request(kernelmill, tmp_path):
    tree = write_tree(tmp_path, {"tree/a.c": SERIAL}) / "tree"
    kernelmill("harvest", tree, "-o", tmp_path / "plain.h5")
    kernelmill("harvest", tree, "--serial", "-o", tmp_path / "all.h5")
    (written,) = read_found(tmp_path / "plain.h5")
    rows = {found.name: found for found in read_found(tmp_path / "all.h5")}
    assert {name: found.line for name, found in rows.items()} == {
        "steps": 11,
        "steps_for2": 5,
        "steps_for4": 8,
        "broken_for1": 17,
    }
    assert rows["steps"].kernel == written.kernel
    assert "reduction(+ : sum)" in rows["steps_for4"].source
    assert rows["steps_for2"].macros["#pragma omp"]["source"] == "parallelized"
    assert "'nowhere'" in rows["broken_for1"].reason
    kernelmill("harvest", tree, "--serial", "--kind", "opencl", "-o", tmp_path / "no.h5", status=2)
