"""Counts, for each suite of a planned dataset, the built kernels with cases at three or more
sizes, and gives the reasons for the rest.

    python3 tests/bench/plan_coverage.py planned.h5
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from tables import read_table

LEAST_SIZES = 3


def main(path: Path) -> None:
    sizes: Counter[str] = Counter()
    reasons: dict[str, str] = {}
    for plan in read_table(path, "plans"):
        sizes[plan["kernel"]] += plan["outcome"] == "ok"
        if plan["outcome"] != "ok":
            reasons[plan["kernel"]] = f"{plan['outcome']}: {plan['reason']}"
    suites: dict[str, dict[str, str]] = defaultdict(dict)
    for origin in read_table(path, "origins"):
        if origin["kernel"] in sizes:
            for suite in (origin["suite"], "total"):
                suites[suite][origin["kernel"]] = f"{origin['program']}/{origin['name']}"
    for suite in sorted(suites, key=lambda name: (name == "total", name)):
        kernels = suites[suite]
        rest = [kernel for kernel in kernels if sizes[kernel] < LEAST_SIZES]
        good = len(kernels) - len(rest)
        print(f"{suite}: {good} of {len(kernels)} ({good / len(kernels):.1%})")
        for kernel in rest if suite != "total" else []:
            print(f"  {kernel[:8]} {kernels[kernel]}, {sizes[kernel]} sizes; {reasons.get(kernel)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
