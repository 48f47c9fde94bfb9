"""Writes the inputs that commands.py times, from a seed: workloads.py KIND COUNT SEED.

It is a program of its own, because a child's peak memory starts at its parent's.
"""

import json
import random
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from tables import read_column, read_table

KERNELS_IN_PROGRAM = 5
NESTS = [
    "for (int i = 0; i < N; i++)\n    for (int j = 0; j < N; j++)\n"
    "      {a}[i][j] = {b}[i][j] * {k} + {c}[j][i];",
    "for (int i = 1; i < N - 1; i++)\n    for (int j = 1; j < N - 1; j++)\n"
    "      {a}[i][j] = ({b}[i - 1][j] + {b}[i + 1][j] + {c}[i][j - 1]) / {k};",
    "for (int i = 0; i < N; i++)\n    for (int j = 0; j < N; j++) {{\n      unsigned sum = {k};\n"
    "      for (int l = 0; l < N; l++)\n        sum += {b}[i][l] * {c}[l][j];\n"
    "      {a}[i][j] = sum;\n    }}",
    "for (int i = 1; i < N; i++)\n    for (int j = 0; j <= i; j++)\n"
    "      {a}[i][j] += {a}[i - 1][j] > {k} ? {b}[i][j] : {c}[j][j];",
]


def tree(count: int, seed: int) -> None:
    """An OpenCL file in tree/ for each kernel."""
    subprocess.run(["kernelmill", "synth", f"-n{count}", f"--seed={seed}", "-otree.h5"], check=True)
    for number, kernel in enumerate(read_table(Path("tree.h5"), "kernels")):
        folder = Path("tree") / f"program{number // KERNELS_IN_PROGRAM}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"k{number}.cl").write_text(kernel["source"])


def program(count: int, seed: int) -> None:
    """program.c, with a function of eight lines or so for each loop nest."""
    draw = random.Random(seed)
    lines = ["#include <stdio.h>", "#define N 96", "static unsigned u[N][N], v[N][N], w[N][N];"]
    for number in range(count):
        a, b, c = draw.sample("uvw", 3)
        nest = draw.choice(NESTS).format(a=a, b=b, c=c, k=draw.randrange(2, 1000))
        lines.append(f"\nvoid step{number}(void) {{\n  {nest}\n}}")
    lines.append("\nint main(void) {\n  unsigned sum = 0;\n  for (int i = 0; i < N * N; i++)")
    lines.append("    u[i / N][i % N] = v[i % N][i / N] = w[i / N][i % N] = i;")
    lines += [f"  step{number}();" for number in range(count)]
    lines.append("  for (int i = 0; i < N; i++)\n    sum += u[i][i] + v[i][1] + w[1][i];")
    lines.append('  printf("%u\\n", sum);\n}\n')
    Path("program.c").write_text("\n".join(lines))


def csv(_count: int, _seed: int) -> None:
    """A peer of `export`: the measurements' ids and numbers, with no joins and no verdicts."""
    import h5py
    import pandas

    with h5py.File("data.h5") as file:
        table = file["measurements"]
        names = "case choice outcome time_s kernel_time_s upload_s download_s transfer_bytes"
        columns = {name: read_column(table[name]) for name in names.split()}
    pandas.DataFrame(columns).to_csv(sys.stdout, index=False)


def manifest(_count: int, _seed: int) -> None:
    """manifest.json, for the benchmark that is defined here."""
    pinned = json.loads(Path("datasets/leaderboard/made-up-v1/benchmark.json").read_text())
    entry = {"name": "copy", "benchmark": "made-up", "dataset_hash": pinned["dataset_hash"]}
    Path("manifest.json").write_text(json.dumps(entry | {"seeds": [pinned["seed"]]}))


if __name__ == "__main__":
    kinds = {"tree": tree, "program": program, "csv": csv, "manifest": manifest}
    kinds[sys.argv[1]](int(sys.argv[2]), int(sys.argv[3]))
