"""Invented data in the layout of DevMap's files."""

import csv
import random

from tables import read_table

FEATURES = ["comp", "rational", "mem", "localmem", "coalesced", "atomic"]
TERMS = ["a[i]", "a[i + 1]", "sqrt(a[i])", "fabs(a[i])", "(a[i] > 0 ? 1 : 2)", "exp(a[2 * i])"]


def source(draw):
    """A kernel that is unlike any other drawn."""
    steps = "".join(
        f"  a[i] {draw.choice('+-*/')}= {draw.choice(TERMS)} * {draw.randint(2, 999)}.0f;\n"
        for _ in range(draw.randint(2, 6))
    )
    head = '// "a", b; c\n__kernel void A(__global float* a) {\n  int i = get_global_id(0);\n'
    return head + steps + "}\n"


def invent(programs=12, sizes=5, seed=0):
    """Rows in which the GPU tends to win on large payloads."""
    draw = random.Random(seed)
    rows = []
    for program in range(programs):
        counts = {name: draw.randint(1, 90) for name in FEATURES}
        text = source(draw)
        for size in range(sizes):
            transfer = int(4 ** (size + 5) * draw.uniform(0.7, 1.4))
            cpu = round(transfer * 1e-4 * draw.lognormvariate(0, 0.7), 6)
            gpu = round(draw.uniform(1, 2), 6)
            rows.append(
                {
                    "": len(rows),
                    "benchmark": f"suite-{program % 3}.0-program{program}-work",
                    "dataset": f"size{size}",
                    **counts,
                    "transfer": transfer,
                    "wgsize": draw.choice([0, 64, 256]),
                    "oracle": "GPU" if gpu < cpu else "CPU",
                    "runtime_cpu": cpu,
                    "runtime_gpu": gpu,
                    "src": text,
                    "seq": "",
                }
            )
    return rows


def write(path, rows, **dialect):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), **{"lineterminator": "\n", **dialect})
        writer.writeheader()
        writer.writerows(rows)
    return path


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def column(path, table, name):
    return [row[name] for row in read_table(path, table)]
