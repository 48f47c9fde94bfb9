"""Trains the model that tells `parallelize` whether a safe loop is worth threads.

    train_worth.py build KERNELMILL FOLDER     generates and compiles the loops
    train_worth.py measure FOLDER > tests/bench/worth.csv       on an idle machine
    train_worth.py fit tests/bench/worth.csv > analysis/loops/weights.h

The loops are generated here from a seed. `fit` prints its cross-validation on standard error.
"""

import csv
import json
import math
import os
import random
import subprocess
import sys
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

import llvm

LOOPS = 300
ELEMENTS = 1 << 22
GAIN = 0.1  # of the serial time, which threads must save to pay
Array: TypeAlias = NDArray[np.float64]

HARNESS = """
static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1e9 + t.tv_nsec;
}
/* The median time of a run. Where `touched` is set, one thread uses the results between runs. */
static double measure(void (*loop)(), long touched, double *a, double *b, double *c, int *x) {
    double times[200], end = now() + 4e6;
    int count = 0;
    for (; count < 200 && (count < 7 || now() < end); count++) {
        double start = now();
        loop(a, b, c, x);
        for (long i = 0; i < touched; i += 8)
            a[i] = 1;
        double time = now() - start;
        int at = count;
        for (; at && times[at - 1] > time; at--)
            times[at] = times[at - 1];
        times[at] = time;
    }
    return times[count / 2];
}
static void nothing() {}
int main(void) {
    double *a = malloc(8 * ELEMENTS), *b = malloc(8 * ELEMENTS), *c = malloc(8 * ELEMENTS);
    int *x = malloc(4 * ELEMENTS);
    for (long i = 0; i < ELEMENTS; i++)
        a[i] = 1, b[i] = 1 + rand() % 100 / 100., c[i] = 1 + rand() % 7 / 7., x[i] = rand() % 9999;
    for (size_t k = 0; k < sizeof loops / sizeof *loops; k++) {
        double touching = measure(nothing, loops[k].touched, a, b, c, x);
        printf("%g\\n", measure(loops[k].run, loops[k].touched, a, b, c, x) - touching);
    }
}
"""


def expression(rng: random.Random, reads: list[str]) -> str:
    text = rng.choice(reads)
    for _ in range(rng.choice([0, 1, 1, 2, 3, 6])):
        text = f"({text} {rng.choice('+*-')} {rng.choice([*reads, '1.5'])})"
    wrappers = ["{0}"] * 6 + ["{0} / {1}", "sqrt(fabs({0}))", "sin({0})", "exp(-{1}) * {0}"]
    return rng.choice([*wrappers, "({1} > 1.5 ? {0} : 0.5)"]).format(text, rng.choice(reads))


def generate(rng: random.Random, number: int) -> tuple[str, int]:
    """A function with one parallel loop, and how many elements it writes."""
    shape = rng.choice(["map", "map", "sum", "grid", "grid", "rows", "rows", "product"])
    turns = math.exp(rng.uniform(math.log(200), math.log(200_000)))
    n, m = int(turns), 1
    if shape in ("grid", "rows", "product"):
        n = max(4, int(turns ** rng.uniform(0.3, 0.6)))
        m = max(2, int(turns / n / (8 if shape == "product" else 1)))
    flat = ["b[i]", "c[i]", "b[i + 1]"] + rng.choice([[], [], ["c[x[i]]"], ["c[9 * i]"]])
    grid = ["b[i * m + j]", "c[j]", "b[i * m + j + 1]"] + rng.choice([[], ["c[j * n + i]"]] * 2)
    inner = "for (int j = 0; j < m; j++)"
    body = {
        "map": f"a[i] = {expression(rng, flat)};",
        "sum": f"s += {expression(rng, flat)};",
        "grid": f"{inner} a[i * m + j] = {expression(rng, grid)};",
        "rows": f"{{ double t = 0; {inner} t += {expression(rng, grid)}; a[i] = t; }}",
        "product": f"for (int k = 0; k < SIZE(8); k++) {inner} a[i * m + j] = b[k] * c[k * m + j];",
    }[shape]
    text = (
        f"void loop{number}(double *a, double *b, double *c, int *x) {{\n"
        f"    int n = SIZE({n}), m = SIZE({m});\n    double s = 0;\n"
        f"    for (int i = 0; i < n; i++)\n        {body}\n    total = s;\n}}\n"
    )
    return text, {"sum": 0, "rows": n}.get(shape, n * m)


def build(program: str, folder: Path) -> None:
    rng = random.Random(0)
    loops = [generate(rng, number) for number in range(LOOPS)]
    table = ", ".join(f"{{loop{k}, {size * (k % 2)}}}" for k, (_, size) in enumerate(loops))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "serial.c").write_text(
        "".join(f"#include <{name}.h>\n" for name in ("math", "stdio", "stdlib", "time"))
        + f"#define ELEMENTS {ELEMENTS}L\nint zero;\ndouble total;\n"
        + "".join(text for text, _ in loops)
        + f"struct {{ void (*run)(); long touched; }} loops[] = {{{table}}};\n{HARNESS}"
    )
    options = ["--all", "--no-alias", "--json", "-DSIZE(n)=n", "-o", "parallel.c", "serial.c"]
    verdicts = subprocess.check_output(
        [Path(program).resolve(), "parallelize", *options], cwd=folder
    )
    (folder / "loops.json").write_bytes(verdicts)
    for name in ("serial", "parallel"):
        flags = ["-O2", "-w", "-fopenmp", "-DSIZE(n)=(n+zero)"]
        subprocess.run(
            [llvm.tool("clang"), *flags, f"{name}.c", "-o", name, "-lm"], cwd=folder, check=True
        )


def measure(folder: Path) -> None:
    loops = json.loads((folder / "loops.json").read_text())["loops"]
    loops = [x for x in loops if x["parallel"] and x["function"].startswith("loop")]
    assert len(loops) == LOOPS
    settings = {**os.environ, "OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "true"}
    runs = [
        [
            subprocess.check_output([folder / name], env=settings).split()
            for name in ("serial", "parallel")
        ]
        for _ in range(3)
    ]
    times = np.median(np.array(runs, dtype=float), axis=0)
    out = csv.writer(sys.stdout, lineterminator="\n")
    out.writerow([*loops[0]["work"], "reduces", "serial_ns", "parallel_ns"])
    for loop, serial, parallel in zip(loops, *times, strict=True):
        row = [*loop["work"].values(), "reduction" in loop["directive"], serial, parallel]
        out.writerow([round(value) for value in row])


def train(rows: Array) -> tuple[Array, Array]:
    """Nanoseconds for each kind of work, by relative error; then the log-odds that threads pay."""
    work, serial, parallel = rows[:, :-3], rows[:, -2], rows[:, -1]
    line = LinearRegression(positive=True, fit_intercept=False)
    weights = line.fit(work / serial[:, None], np.ones(len(rows))).coef_
    inputs = np.column_stack([np.log(work @ weights), rows[:, -3]])
    odds = LogisticRegression(C=100, tol=1e-9, max_iter=1000)
    odds.fit(inputs, parallel < (1 - GAIN) * serial)
    return weights, np.concatenate([odds.intercept_, odds.coef_[0]])


def takes(rows: Array, weights: Array, odds: Array) -> NDArray[np.bool_]:
    return np.asarray(
        odds[0] + odds[1] * np.log(rows[:, :-3] @ weights) + odds[2] * rows[:, -3] > 0
    )


def fit(path: Path) -> None:
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    serial, parallel = rows[:, -2], rows[:, -1]
    taken = np.zeros(len(rows), dtype=bool)
    for training, test in KFold(10, shuffle=True, random_state=0).split(rows):
        taken[test] = takes(rows[test], *train(rows[training]))
    pays = parallel < (1 - GAIN) * serial
    for name, choice in (("model", taken), ("always", taken | True), ("never", taken & False)):
        regret = np.exp(
            np.log(np.where(choice, parallel, serial) / np.minimum(serial, parallel)).mean()
        )
        print(
            f"{name}: accuracy {np.mean(choice == pays):.3f}, regret {regret - 1:.3f}",
            file=sys.stderr,
        )
    weights, odds = (", ".join(f"{value:.3g}" for value in part) for part in train(rows))
    print(f"""/* Written by tests/bench/train_worth.py from tests/bench/worth.csv. */
#ifndef KM_ANALYSIS_LOOPS_WEIGHTS_H
#define KM_ANALYSIS_LOOPS_WEIGHTS_H

/* Nanoseconds for a unit of each kind of work, in the order of work.h. */
#define KM_WORK_WEIGHTS {{{weights}}}

/* The log-odds that threads pay: a constant, and weights for log(ns) and for a reduction. */
#define KM_PAYS_WEIGHTS {{{odds}}}

#endif""")


if __name__ == "__main__":
    if sys.argv[1] == "build":
        build(sys.argv[2], Path(sys.argv[3]))
    else:
        {"measure": measure, "fit": fit}[sys.argv[1]](Path(sys.argv[2]))
