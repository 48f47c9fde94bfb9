"""How long `parallelize` takes on 1,000 lines that are nearly all loops.

Usage: parallelize_speed.py KERNELMILL POLYBENCH

The file is made of PolyBench/C's kernels and the functions that fill their arrays.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

import llvm


def functions(root: Path) -> list[str]:
    lines: list[str] = []
    for number, name in enumerate((root / "utilities/benchmark_list").read_text().split()):
        text = subprocess.check_output(
            [llvm.tool("clang"), "-E", "-P", f"-I{root}/utilities", root / name], text=True
        )
        for found in re.finditer(
            r"^static\s+void (init_array|kernel_\w+).*?^}", text, re.DOTALL | re.MULTILINE
        ):
            lines += [
                x
                for x in found[0].replace(found[1], f"{found[1]}{number}").splitlines()
                if x.strip()
            ]
            if len(lines) >= 1000:
                return lines
    return lines


def main() -> None:
    lines = [f"#include <{name}.h>" for name in ("math", "stdio", "stdlib", "string")]
    lines += [
        "typedef char base; void *polybench_alloc_data(long, int);",
        *functions(Path(sys.argv[2])),
    ]
    with tempfile.NamedTemporaryFile("w", suffix=".c") as file:
        print(*lines, sep="\n", file=file, flush=True)
        times = []
        for _ in range(11):
            start = time.perf_counter()
            output = subprocess.check_output([sys.argv[1], "parallelize", "--json", file.name])
            times.append(time.perf_counter() - start)
    loops = len(json.loads(output)["loops"])
    print(f"{len(lines)} lines, {loops} loops: median {1e3 * statistics.median(times):.0f} ms")


if __name__ == "__main__":
    main()
