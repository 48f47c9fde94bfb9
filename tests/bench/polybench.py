"""PolyBench/C after `parallelize`: its output, its races, and its speed beside Polly's and GCC's.

    polybench.py check KERNELMILL POLYBENCH FOLDER [SIZE]    output, and ThreadSanitizer with Archer
    polybench.py build KERNELMILL POLYBENCH FOLDER [SCALE]
    polybench.py time FOLDER [SECONDS]                       on an idle machine, with two threads

`check` tries the default choice of loops and --all. Each speedup is over the same compiler's
serial code, by the medians of interleaved runs of the kernel. Timed programs have the LARGE sizes,
which are multiplied by SCALE (0.4) where the work grows faster than the square.
"""

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

import llvm

CLANG = llvm.tool("clang")
POLLY = "-mllvm -polly -mllvm -polly-parallel -mllvm -polly-omp-backend=LLVM -fopenmp"
VARIANTS = {
    "clang": f"{CLANG} -O3",
    "kernelmill": f"{CLANG} -O3 -fopenmp",
    "polly": f"{CLANG} -O3 {POLLY}",
    "gcc": "gcc -O3",
    "autopar": "gcc -O3 -ftree-parallelize-loops=2",
}
QUADRATIC = "atax bicg deriche durbin gemver gesummv jacobi-1d mvt trisolv".split()
BASELINES = {"kernelmill": "clang", "polly": "clang", "autopar": "gcc"}
SETTINGS = {**os.environ, "OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "true"}


def programs(root: Path, size: str) -> Iterator[tuple[Path, list[str]]]:
    for name in (root / "utilities/benchmark_list").read_text().split():
        source = root / name
        yield source, [f"-I{root}/utilities", f"-I{source.parent}", f"-D{size}_DATASET"]


def compile_to(binary: Path, command: str, source: Path, flags: list[str], root: Path) -> Path:
    support = binary.with_name(f"support{'-timed' * ('-DPOLYBENCH_TIME' in flags)}.o")
    if not support.exists():
        subprocess.run(
            ["gcc", "-O2", "-w", "-c", *flags, root / "utilities/polybench.c", "-o", support],
            check=True,
        )
    subprocess.run(
        [*command.split(), "-w", *flags, source, support, "-o", binary, "-lm"], check=True
    )
    return binary


def rewritten(program: str, source: Path, flags: list[str], folder: Path) -> Path:
    subprocess.run(
        [program, "parallelize", "-q", *flags, source, "-o", folder / source.name], check=True
    )
    return folder / source.name


def check(program: str, root: Path, folder: Path, size: str = "SMALL") -> None:
    archer = {
        "OMP_NUM_THREADS": "3",
        "OMP_WAIT_POLICY": "passive",
        "OMP_TOOL_LIBRARIES": str(llvm.PREFIX / "lib" / "libarcher.so"),
        "TSAN_OPTIONS": "ignore_noninstrumented_modules=1",
    }
    failures = 0
    for source, flags in programs(root, size):
        flags.append("-DPOLYBENCH_DUMP_ARRAYS")
        serial = compile_to(folder / "serial", f"{CLANG} -O1", source, flags, root)
        expected = subprocess.run([serial], capture_output=True, check=True).stderr
        for options in ([], ["--all", "--exact"]):
            result = rewritten(program, source, flags + options, folder)
            binary = compile_to(
                folder / "checked", f"{CLANG} -O1 -fopenmp -fsanitize=thread", result, flags, root
            )
            done = subprocess.run(
                [binary], capture_output=True, env=os.environ | archer, check=False
            )
            if done.returncode or done.stderr != expected:
                failures += 1
                print(
                    source.stem,
                    *options,
                    "races" if b"ThreadSanitizer" in done.stderr else "differs",
                )
    print(f"{failures} failures")
    sys.exit(failures > 0)


def build(program: str, root: Path, folder: Path, scale: str = "0.4") -> None:
    for source, flags in programs(root, "LARGE"):
        large = (
            source.with_suffix(".h").read_text().split("ifdef LARGE_DATASET")[1].split("endif")[0]
        )
        factor = 1 if source.stem in QUADRATIC else float(scale)
        sizes = re.findall(r"define (\w+) (\d+)", large)
        flags += ["-DPOLYBENCH_TIME", *(f"-D{key}={round(int(n) * factor)}" for key, n in sizes)]
        for name, command in VARIANTS.items():
            own = rewritten(program, source, flags, folder) if name == "kernelmill" else source
            binary = folder / f"{source.stem}.{name}"
            if name == "kernelmill" or not binary.exists():
                compile_to(binary, command, own, flags, root)


def measure(folder: Path, budget: float) -> None:
    names = sorted(path.stem for path in folder.glob("*.kernelmill"))
    speedups: dict[str, list[float]] = {variant: [] for variant in BASELINES}
    print("| Program | Serial (s) |", " | ".join(BASELINES), "|")
    for name in names:
        times: dict[str, list[float]] = {variant: [] for variant in VARIANTS}
        start, rounds = time.monotonic(), 0
        while rounds < 3 or time.monotonic() - start < budget / len(names):
            rounds += 1
            for variant, own in times.items():
                own.append(
                    float(subprocess.check_output([folder / f"{name}.{variant}"], env=SETTINGS))
                )
        middle = {variant: statistics.median(own) for variant, own in times.items()}
        for variant, baseline in BASELINES.items():
            speedups[variant].append(middle[baseline] / middle[variant])
        row = " | ".join(f"{own[-1]:.2f}" for own in speedups.values())
        print(f"| {name} | {middle['clang']:.3g} | {row} | {rounds} runs", flush=True)
    for title, summary in (("Geometric mean", statistics.geometric_mean), ("Least", min)):
        print(f"| {title} | |", " | ".join(f"{summary(own):.2f}" for own in speedups.values()), "|")


if __name__ == "__main__":
    if sys.argv[1] == "time":
        measure(Path(sys.argv[2]), float(sys.argv[3]) if sys.argv[3:] else 20)
    else:
        Path(sys.argv[4]).mkdir(parents=True, exist_ok=True)
        step = {"check": check, "build": build}[sys.argv[1]]
        step(sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]), *sys.argv[5:])
