"""Times the environment's steps on PolyBench/C, and compares O3's slices with Clang's O3.

Run `make build/pass-steps` first. It needs Gymnasium.
"""

import argparse
import importlib
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
os.environ["KERNELMILL_LIBRARY"] = str(BUILD / "libkernelmill.so.0")
sys.path[:0] = str(ROOT / "examples"), str(ROOT / "tests/support")
pass_order, llvm = importlib.import_module("pass_order"), importlib.import_module("llvm")

# Episodes, and the steps of each: CORL's 16 slices, and 45 passes.
PLAYS = {"slices": (1, 16), "passes": (2, 45), "parameters": (2, 45)}


def through_c(path: Path, options: str, grain: str) -> list[tuple[float, str]]:
    command = [str(BUILD / "pass-steps"), str(path), options, grain, *map(str, PLAYS[grain])]
    lines = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    return [(float(seconds), action) for seconds, _, action in lines]


def through_python(path: Path, options: str, grain: str, actions: list[str]) -> list[float]:
    """The same steps through Gymnasium, which also observes AutoPhase's features after each."""
    times = []
    with pass_order.PassOrder(path, options=options, grain=grain) as env:
        env.step(0)
        for number, action in enumerate(actions):
            if number % PLAYS[grain][1] == 0:
                env.reset()
            index, start = env.actions.index(action), time.perf_counter()
            env.step(index)
            times.append(time.perf_counter() - start)
    return times


def through_opt(path: Path, options: str, actions: list[str], folder: Path) -> list[float]:
    with pass_order.PassOrder(path, options=options) as env:
        env.write(folder / "plain.bc")
    times, bitcode = [], (folder / "plain.bc").read_bytes()
    replay = [str(BUILD / "kernelmill"), "passes", "--opt", " ".join(actions)]
    for command in subprocess.check_output(replay, text=True).split(" | "):
        start = time.perf_counter()
        bitcode = subprocess.check_output(shlex.split(command), input=bitcode)
        times.append(time.perf_counter() - start)
    return times


def machine_code(path: Path) -> list[str]:
    command = [llvm.tool("llvm-objdump"), "-d", "--no-leading-addr", str(path)]
    return subprocess.check_output(command, text=True).splitlines()[3:]


def compare_slices(path: Path, options: str, folder: Path) -> dict[str, bool]:
    clang = [llvm.tool("clang"), "-O3", "-march=native", "-w", *shlex.split(options), "-c"]
    subprocess.run([*clang, str(path), "-o", str(folder / "clang.o")], check=True)
    code = {"clang": machine_code(folder / "clang.o")}
    with pass_order.PassOrder(path, options=options + " -O3", grain="slices") as env:
        for name, steps in (("O3", "O3"), ("slices", " ".join(env.actions))):
            env.reset()
            env.apply(steps)
            env.write(folder / "ours.o")
            code[name] = machine_code(folder / "ours.o")
    pairs = ("O3", "clang"), ("slices", "clang"), ("slices", "O3")
    return {f"{a} = {b}": code[a] == code[b] for a, b in pairs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--slices", action="store_true", help="compare, and time nothing")
    given = parser.parse_args()
    options = shlex.join(["-I", str(given.corpus / "utilities")])
    found: dict[str, list[Any]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for line in (given.corpus / "utilities/benchmark_list").read_text().split():
            path = given.corpus / line
            if given.slices:
                for name, same in compare_slices(path, options, Path(folder)).items():
                    found[name].append(same)
                continue
            for grain in PLAYS:
                steps = through_c(path, options, grain)
                actions = [action for _, action in steps]
                found[f"{grain}, C"] += [seconds for seconds, _ in steps]
                found[f"{grain}, Python"] += through_python(path, options, grain, actions)
                if grain == "passes":
                    found["passes, opt"] += through_opt(path, options, actions[:5], Path(folder))
    for name, values in found.items():
        if given.slices:
            print(f"{name}: the same machine code for {sum(values)} of {len(values)}")
            continue
        middle, mean = statistics.median(values) * 1e3, statistics.mean(values) * 1e3
        print(f"{name}: median {middle:.2f} ms, mean {mean:.2f} ms, of {len(values)} steps")


if __name__ == "__main__":
    main()
