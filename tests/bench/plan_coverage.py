"""Counts, for each suite of a planned dataset, the built kernels with cases at three or more sizes.

Usage: plan_coverage.py FILE
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path

import h5py

LEAST_SIZES = 3


def column(dataset: h5py.File, name: str) -> list[str]:
    """A column of ids, outcomes or text, as strings."""
    stored = dataset[name]
    if isinstance(stored, h5py.Group):
        data, offsets = stored["data"][:].tobytes(), stored["offsets"][:]
        return [data[a:b].decode() for a, b in zip(offsets, offsets[1:], strict=False)]
    if stored.ndim == 2:
        return [row.tobytes().hex() for row in stored[:]]
    names = {value: key for key, value in h5py.check_enum_dtype(stored.dtype).items()}
    return [names[value] for value in stored[:]]


def rows(dataset: h5py.File, table: str, *names: str) -> list[tuple[str, ...]]:
    return list(zip(*(column(dataset, f"{table}/{name}") for name in names), strict=True))


def main(path: Path) -> None:
    with h5py.File(path) as dataset:
        origins = rows(dataset, "origins", "kernel", "suite", "program", "name")
        plans = rows(dataset, "plans", "kernel", "outcome", "reason")
    sizes = Counter(kernel for kernel, outcome, _ in plans if outcome == "ok")
    reasons = {kernel: f"{outcome}: {why}" for kernel, outcome, why in plans if outcome != "ok"}
    suites: dict[str, dict[str, str]] = defaultdict(dict)
    for kernel, suite, program, name in origins:
        if kernel in sizes or kernel in reasons:
            suites[suite][kernel] = suites["total"][kernel] = f"{program}/{name}"
    for suite in sorted(suites, key=lambda name: (name == "total", name)):
        kernels = suites[suite]
        rest = [kernel for kernel in kernels if sizes[kernel] < LEAST_SIZES]
        good = len(kernels) - len(rest)
        print(f"{suite}: {good} of {len(kernels)} ({good / len(kernels):.1%})")
        for kernel in rest if suite != "total" else []:
            print(f"  {kernel[:8]} {kernels[kernel]}, {sizes[kernel]} sizes; {reasons.get(kernel)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
