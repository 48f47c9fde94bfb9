"""Time and memory of `analyze` on very large functions, and on a module with very many."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from flow_programs import draw_module

ANALYSES = (
    "reachability dominance liveness definitions dependence available constants copies dead-code "
    "points-to"
).split()
REPRESENTATIONS = ["programl", "dataflow", "dataflow-extra"]
VARIABLES = 100


def work(rng: random.Random, i: int) -> Iterator[str]:
    """Reads and writes a local or a global variable, and sometimes calls."""
    read, written = (f"{rng.choice('%%@')}x{rng.randrange(VARIABLES)}" for _ in range(2))
    yield f"%a{i} = load i32, ptr {read}"
    yield f"%s{i} = add i32 %a{i}, %n"
    yield f"store i32 %s{i}, ptr {written}" if i % 20 else f"call void @emit(i32 %s{i})"


def function(body: Iterator[str]) -> str:
    lines = ["declare void @emit(i32)"]
    lines += [f"@x{i} = global i32 0" for i in range(VARIABLES)]
    lines += ["define void @f(i32 %n, i1 %c) {", *(f"%x{i} = alloca i32" for i in range(VARIABLES))]
    return "\n".join([*lines, *body, "ret void", "}"])


def blocks(count: int, leave: Callable[[random.Random, int], str]) -> str:
    def body(rng: random.Random) -> Iterator[str]:
        yield "br label %b0"
        for i in range(count):
            yield from (f"b{i}:", *work(rng, i), leave(rng, i))
        yield f"b{count}:"

    return function(body(random.Random(0)))


def shapes(size: int) -> dict[str, Callable[[], str]]:
    def two_ways(other: Callable[[random.Random, int], int]) -> str:
        return blocks(size, lambda rng, i: f"br i1 %c, label %b{i + 1}, label %b{other(rng, i)}")

    def switch(_: random.Random, i: int) -> str:
        cases = (f"i32 {n}, label %b{n}" for n in range(1, size))
        return "br label %b0" if i else f"switch i32 %n, label %b{size} [ {' '.join(cases)} ]"

    rng = random.Random(0)
    return {
        "straight": lambda: function(line for i in range(size // 3) for line in work(rng, i)),
        "ifs": lambda: two_ways(lambda _, i: min(i + 2, size)),
        "loops": lambda: two_ways(lambda _, i: i - i % 10),
        "gotos": lambda: two_ways(lambda rng, _: rng.randrange(size)),
        "switch": lambda: blocks(size, switch),
        "functions": lambda: draw_module(0, size // 30).text(),
    }


def measure(*command: str | Path) -> str:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    seconds, busy = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return f"{seconds:6.2f} s {busy:6.2f} core-s {usage.ru_maxrss >> 10:5} MB" + " failed" * bool(
        status
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=50000, help="blocks, or instructions")
    parser.add_argument("--shapes", nargs="+", default=list(shapes(0)))
    parser.add_argument("--only", nargs="+", default=ANALYSES + REPRESENTATIONS)
    parser.add_argument("--kernelmill", default="build/kernelmill")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for shape in arguments.shapes:
            path = Path(folder) / f"{shape}.ll"
            path.write_text(shapes(arguments.size)[shape]())
            for name in arguments.only:
                option = "--dataflow" if name in ANALYSES else "-r"
                cost = measure(arguments.kernelmill, "analyze", path, option, name)
                print(f"{shape:10} {name:15} {cost}", flush=True)


if __name__ == "__main__":
    main()
