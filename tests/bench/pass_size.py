"""Scores a search for size by CompilerGym's measure, on a sample of LLVM's SingleSource benchmarks.

The searches were developed on the programs that follow the first 30 in the order of seed 1.
"""

import argparse
import json
import random
import re
import shlex
import statistics
import subprocess
from pathlib import Path
from typing import Any

KERNELMILL = Path(__file__).resolve().parents[2] / "build/kernelmill"


def programs_of(corpus: Path, seed: int) -> list[Path]:
    files = (p for p in corpus.rglob("*") if p.suffix in (".c", ".cpp"))
    programs = sorted(p for p in files if "utilities" not in p.parts and b"main" in p.read_bytes())
    random.Random(seed).shuffle(programs)
    return programs


def options_of(path: Path, corpus: Path) -> list[str]:
    """What the build files above it set for every system, and the suite's smaller inputs."""
    options = ["-DSMALL_PROBLEM_SIZE", "-Wno-c++11-narrowing"]
    for folder in path.relative_to(corpus).parents:
        script = corpus / folder / "CMakeLists.txt"
        text = script.read_text() if script.exists() else ""
        options += re.findall(r"-D(?!HAS_)\w+(?:=[\w.-]+)?|-ffp-contract=off|-pthread", text)
        if (corpus / folder / "utilities").is_dir():
            options.append(f"-I{corpus / folder / 'utilities'}")
    return options


def search(path: Path, options: list[str], more: list[str]) -> dict[str, Any]:
    """A program that cannot be checked, as when it has no output, is searched without."""
    command = [str(KERNELMILL), "optimize", str(path), "--passes", "--objective=size", "--json"]
    command += ["--processor-time", "--cflags", shlex.join(options), *more]
    done = subprocess.run(command, capture_output=True, text=True)
    if "--unchecked does without" in done.stderr:
        print(f"# {done.stderr.strip()}")
        done = subprocess.run([*command, "--unchecked"], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    summary: dict[str, Any] = json.loads(done.stdout)
    return summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to kernelmill.")
    parser.add_argument("corpus", type=Path, help="SingleSource/Benchmarks")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--order", type=int, default=1, help="the sample's seed")
    parser.add_argument("--with-cflags", default="", help="such as -Oz, for another start")
    given, more = parser.parse_known_args()
    results = []
    for path in programs_of(given.corpus, given.order)[given.first : given.first + given.count]:
        options = options_of(path, given.corpus) + shlex.split(given.with_cflags)
        found = search(path, options, more)
        results.append(found)
        sizes = found["baseline_size"]["instructions"], found["size"]["instructions"]
        print(
            f"{found['score']:.3f} {path.relative_to(given.corpus)}: {found['start_instructions']},"
            f" Oz {sizes[0]}, ours {sizes[1]}; {found['tries']} tries in {found['search_s']:.1f} s,"
            f" {found['failures']} failed, {len(found['rejected'])} rejected",
            flush=True,
        )
        for each in found["rejected"]:
            print(f"# {each['reason']}, after {each['sequence']}")
    print(f"score {statistics.geometric_mean(each['score'] for each in results):.4f}")
    for size in ("instructions", "text_bytes"):
        ratios = (each["size"][size] / each["baseline_size"][size] for each in results)
        print(f"{size} over Oz's {statistics.geometric_mean(ratios):.3f}")
    print(f"checked {sum(each['checked'] for each in results)} of {len(results)}")


if __name__ == "__main__":
    main()
