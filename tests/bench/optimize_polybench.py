"""Runs `optimize` on PolyBench/C, and prints the cuts in whole-program run time beside Polly's.

Usage: optimize_polybench.py POLYBENCH RESULTS [--programs gemm,lu] [--budget 120] [--sizes-only]

Each program's result is kept in the folder RESULTS, and an interrupted run goes on from there.

Sizes: all of a program's MEDIUM dimensions grow by one factor, in steps of 1.2, until a run built
with -O3 -march=native takes 0.1 s of processor time. They are rounded to tens, and multiples of
32, whose rows would collide in the caches, are avoided. The timed build prints nothing. The winner
is checked at two other sizes, whose builds dump their arrays as hexadecimal floating point.
The column `best` takes the best of Polly's four builds for each program.
"""

import argparse
import json
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
LEAST_SECONDS, STEP = 0.1, 1.2
CHECK_SCALES = (0.31, 0.07)
MOST_CHECK_SIZE = 700
# At its default place in the pipeline, Polly misses many kernels once they are inlined into main.
EARLY, THREADS = " -mllvm -polly-position=early", " -mllvm -polly-parallel -lgomp"
POLLY = {
    "Polly": "-mllvm -polly",
    "early": "-mllvm -polly" + EARLY,
    "threads": "-mllvm -polly" + THREADS,
    "both": "-mllvm -polly" + EARLY + THREADS,
}

Sizes = dict[str, int]


def medium_sizes(source: Path) -> Sizes:
    header = source.with_suffix(".h").read_text()
    block = header.split("ifdef MEDIUM_DATASET")[1].split("endif")[0]
    return {name: int(value) for name, value in re.findall(r"define\s+(\w+)\s+(\d+)", block)}


def grown(sizes: Sizes, factor: float) -> Sizes:
    tens = {name: round(size * factor / 10) * 10 for name, size in sizes.items()}
    return {name: size + 10 * (size % 32 == 0) for name, size in tens.items()}


def macros(sizes: Sizes) -> list[str]:
    return [f"-D{name}={size}" for name, size in sizes.items()]


def processor_seconds(program: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([program], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def find_sizes(clang: str, source: Path, utilities: Path) -> Sizes:
    medium, steps = medium_sizes(source), 0
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "program"
        while True:
            sizes = grown(medium, STEP**steps)
            options = ["-O3", "-march=native", "-w", f"-I{utilities}", *macros(sizes)]
            files = [str(source), str(utilities / "polybench.c")]
            subprocess.run([clang, *options, *files, "-lm", "-o", program], check=True)
            seconds = min(processor_seconds(program) for _ in range(2))
            if seconds >= LEAST_SECONDS:
                return sizes
            # No program's time grows faster than the fourth power, so these steps fall short too.
            steps += 1
            while (seconds := max(seconds, 1e-3) * STEP**4) * STEP**4 < LEAST_SECONDS:
                steps += 1


def check_options(sizes: Sizes, scale: float) -> str:
    """Odd sizes in the same proportions, which no tile or vector divides."""
    factor = scale * min(1, MOST_CHECK_SIZE / CHECK_SCALES[0] / max(sizes.values()))
    odd = {name: max(int(size * factor), 4) | 1 for name, size in sizes.items()}
    return " ".join(["-DPOLYBENCH_DUMP_ARRAYS", *(f"-U{name}" for name in odd), *macros(odd)])


def optimize(arguments: argparse.Namespace, source: Path, sizes: Sizes) -> dict[str, Any]:
    """Works on a copy whose header prints every bit of each number."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path in [source, *(arguments.polybench / "utilities").glob("polybench.[ch]")]:
            shutil.copy(path, folder)
        header = source.with_suffix(".h")
        (folder / header.name).write_text(re.sub(r'"%0\.2l?f "', '"%a "', header.read_text()))
        command = [arguments.kernelmill, "optimize", source.name, "--source", "polybench.c", "-I."]
        command += [*macros(sizes), "--budget", str(arguments.budget), "--json"]
        command += [f"--check-with={check_options(sizes, scale)}" for scale in CHECK_SCALES]
        command += [f"--compare={options}" for options in POLLY.values()]
        output = subprocess.check_output(command, cwd=folder, text=True)
    return {**json.loads(output), "sizes": sizes}


def cuts(result: dict[str, Any]) -> list[float]:
    """Net of the control, but for the control's own. What failed counts as no cut."""
    control = result["control"]["cut"]
    own = [result["result"], result["one_thread"]] if result["improved"] else [None, None]
    timings = [*own, *result["compared"]]
    net = [t["cut"] - control if t and t["cut"] is not None else 0 for t in timings]
    return [*net, max(net[len(own) :]), control]


def print_row(name: str, middle: str, values: list[float], form: str, tail: str = "") -> None:
    cells = "".join(f"{format(value, form):>10}" for value in values)
    print(f"{name:<18}{middle:>24}{cells}  {tail}".rstrip(), flush=True)


def print_result(name: str, result: dict[str, Any]) -> None:
    notes = [rejection["reason"] for rejection in result["rejected"]]
    notes += [f"{t['options']}: {t['reason']}" for t in result["compared"] if t["reason"]]
    notes += ["busy machine"] * result["busy"]
    milliseconds = result["unchanged"]["time_s"] * 1e3
    middle = f"{milliseconds:8.0f}{result['variants']:10}{result['seconds']:6.0f}"
    print_row(name, middle, cuts(result), ".1%", "; ".join(notes))


def print_totals(results: list[dict[str, Any]]) -> None:
    columns = list(zip(*map(cuts, results), strict=True))
    seconds = statistics.mean(result["seconds"] for result in results)
    print_row(f"mean of {len(results)}", f"{seconds:.0f}", [*map(statistics.mean, columns)], ".1%")
    print_row("median", "", [*map(statistics.median, columns)], ".1%")
    no_losses = [statistics.mean(max(cut, 0) for cut in column) for column in columns[:-1]]
    print_row("mean, losses as 0", "", no_losses, ".1%")
    controls = [1 - cut for cut in columns[-1]]
    speedups = [
        statistics.geometric_mean(t / (t - cut) for cut, t in zip(column, controls, strict=True))
        for column in columns[:-1]
    ]
    print_row("geomean speedup", "", speedups, ".2f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("polybench", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--programs", help="names with commas between (default: all)")
    parser.add_argument("--budget", type=float, default=120)
    parser.add_argument("--sizes-only", action="store_true", help="find the sizes, and stop")
    parser.add_argument("--kernelmill", type=Path, default=ROOT / "build/kernelmill")
    arguments = parser.parse_args()
    arguments.kernelmill = arguments.kernelmill.resolve()
    version = subprocess.check_output([arguments.kernelmill, "--version"], text=True)
    clang = version.splitlines()[1].split(maxsplit=2)[2]
    utilities = arguments.polybench / "utilities"
    listed = (utilities / "benchmark_list").read_text().split()
    sources = sorted((arguments.polybench / line for line in listed), key=lambda path: path.stem)
    if arguments.programs:
        sources = [source for source in sources if source.stem in arguments.programs.split(",")]
    if not sources:
        sys.exit("no such program")
    arguments.results.mkdir(parents=True, exist_ok=True)
    names = "".join(f"{name:>10}" for name in ["optimize", "1 thread", *POLLY, "best", "control"])
    print(f"{'program':<18}{'ms':>8}{'variants':>10}{'s':>6}{names}", flush=True)
    results = []
    for source in sources:
        sizes = arguments.results / f"{source.stem}.sizes.json"
        kept = arguments.results / f"{source.stem}.json"
        if not sizes.exists():
            sizes.write_text(json.dumps(find_sizes(clang, source, utilities)))
        if arguments.sizes_only:
            print(source.stem, sizes.read_text(), flush=True)
            continue
        if not kept.exists():
            kept.write_text(json.dumps(optimize(arguments, source, json.loads(sizes.read_text()))))
        results.append(json.loads(kept.read_text()))
        print_result(source.stem, results[-1])
    if results:
        print_totals(results)


if __name__ == "__main__":
    main()
