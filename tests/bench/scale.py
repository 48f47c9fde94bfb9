"""Times info, merge and export on a large dataset, and gives their peak memory.

make build/big-dataset && build/big-dataset big.h5 5000000 1
python3 tests/bench/scale.py big.h5
"""

import argparse
import tempfile
from pathlib import Path

import timing

BUILD = Path(__file__).resolve().parents[2] / "build"


def measure(title: str, *command: str | Path) -> None:
    cost = timing.measure(list(command))
    print(f"{title:28}{cost.wall_s:8.2f} s{cost.processor_s:8.2f} s of CPU{cost.megabytes:7.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--all", action="store_true", help="also the slow cldrive and t4 exports")
    arguments = parser.parse_args()
    big, program = arguments.dataset, BUILD / "kernelmill"
    measure("info", program, "info", big)
    measure("info --wins", program, "info", big, "--wins")
    for name in ["csv", "cldrive", "t4"] if arguments.all else ["csv"]:
        measure(f"export --format {name}", program, "export", big, "--format", name)
    with tempfile.TemporaryDirectory(dir=big.parent) as folder:
        # The worst case for memory: every key of the second input is held, to find the repeats.
        measure("merge with itself", program, "merge", big, big, "-o", Path(folder) / "all.h5")


if __name__ == "__main__":
    main()
