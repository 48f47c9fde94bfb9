"""Labels the OpenMP regions of a tree's C files, and gives the share that got a measurement and a
reason for each of the rest.

    python3 tests/bench/openmp_corpus.py TREE [--dataset FILE] [--confirm-races]

Regions are counted from the text, not by the harvester: a region is a loop directive outside
comments that does not lie in the loop of another. --confirm-races runs each kernel that was refused
as a race under ThreadSanitizer with Archer.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests" / "support"))

import llvm  # noqa: E402
from signatures import parameters_of  # noqa: E402
from tables import read_table  # noqa: E402

PROGRAM = os.environ.get("KERNELMILL", str(ROOT / "build" / "kernelmill"))
NOT_CODE = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\'', re.S)
TOKEN = re.compile(r"^[ \t]*#(?:[^\n]*\\\r?\n)*[^\n]*|\w+|\S", re.M)
LOOP_DIRECTIVE = re.compile(
    r"\s*#\s*pragma\s+omp[\s\\]+(?:(?:target|teams|parallel|master|masked)[\s\\]+)*"
    r"(?:for|simd|distribute|loop|taskloop)\b"
)


def past_brackets(words: list[str], at: int) -> int:
    depth = 0
    for end in range(at, len(words)):
        depth += (words[end] in ("(", "{")) - (words[end] in (")", "}"))
        if depth == 0:
            return end + 1
    return len(words)


def past_statement(words: list[str], at: int) -> int:
    while at < len(words) and words[at].lstrip().startswith("#"):
        at += 1
    word = words[at] if at < len(words) else ";"
    if word == "{":
        return past_brackets(words, at)
    if word in ("for", "while", "if", "switch"):
        end = past_statement(words, past_brackets(words, at + 1))
        has_else = word == "if" and words[end : end + 1] == ["else"]
        return past_statement(words, end + 1) if has_else else end
    while at < len(words) and words[at] != ";":
        at = past_brackets(words, at)
    return at + 1


def region_lines(text: str) -> Iterator[range]:
    """From each directive to its loop, since an #if may offer several for one loop."""
    code = NOT_CODE.sub(lambda found: "\n" * found[0].count("\n") + " ", text)
    tokens = list(TOKEN.finditer(code))
    words, at = [token[0] for token in tokens], 0
    while at < len(words):
        if LOOP_DIRECTIVE.match(words[at]):
            loop = next((i for i in range(at, len(words)) if "#" not in words[i]), at)
            first, last = (code.count("\n", 0, tokens[i].start()) + 1 for i in (at, loop))
            yield range(first, last + 1)
            at = past_statement(words, at)
        else:
            at += 1


def sanitizer_sees_race(kernel: dict[str, Any], folder: Path) -> bool:
    """Every size is 12, every row has 16 elements, and every array is large and holds ones."""
    values = []
    for kind, name in parameters_of(kernel["source"], kernel["entry"]):
        is_array = "*" in kind or "[" in kind
        values.append("block()" if is_array else "16" if "_extent" in name else "12")
    (folder / "main.c").write_text(
        f"{kernel['source']}\nvoid *malloc(unsigned long);\n"
        "static void *block(void) { float *all = malloc(1 << 20);\n"
        "    for (int i = 0; i < 1 << 18; i++) all[i] = 1 + i % 7;\n    return all; }\n"
        f"int main(void) {{ {kernel['entry']}({', '.join(values)}); }}\n"
    )
    compiler = [llvm.tool("clang"), "-w", "-fopenmp", "-fsanitize=thread"]
    if subprocess.run([*compiler, "main.c", "-lm"], cwd=folder, check=False).returncode:
        return False
    settings = {
        "OMP_NUM_THREADS": "2",
        "OMP_SCHEDULE": "static,1",
        "OMP_TOOL_LIBRARIES": str(llvm.PREFIX / "lib" / "libarcher.so"),
        "TSAN_OPTIONS": "ignore_noninstrumented_modules=1 halt_on_error=1 symbolize=0",
    }
    done = subprocess.run([folder / "a.out"], env=settings, capture_output=True, check=False)
    return b"data race" in done.stderr


def report(tree: Path, dataset: Path, scratch: Path | None) -> None:
    kernels = {row["id"]: row for row in read_table(dataset, "kernels")}
    found = {(row["path"], row["line"]): row["kernel"] for row in read_table(dataset, "origins")}
    kernel_of = {row["id"]: row["kernel"] for row in read_table(dataset, "cases")}
    measurements = read_table(dataset, "measurements")
    labelled = {kernel_of[row["case"]] for row in measurements if row["outcome"] == "ok"}
    sizes = Counter(kernel_of.values())
    plans = {row["kernel"]: row for row in read_table(dataset, "plans")}
    counts: Counter[str] = Counter()
    for path in sorted(tree.rglob("*.c")):
        name = str(path.relative_to(tree))
        for lines in region_lines(path.read_text(errors="replace")):
            keys = [found[name, line] for line in lines if (name, line) in found]
            key = max(keys, key=labelled.__contains__, default="")
            counts["regions"] += 1
            counts["labelled"] += key in labelled
            counts["three sizes"] += key in labelled and sizes[key] >= 3
            if key in labelled:
                continue
            row = plans.get(key) or kernels.get(key) or {"outcome": "NO ROW", "reason": ""}
            counts[row["outcome"]] += 1
            if scratch and row["outcome"] == "race":
                counts["races that Archer sees too"] += sanitizer_sees_race(kernels[key], scratch)
            print(f"{name}:{lines[0]}: {row['outcome']}: {row['reason']}")
    counts["failed measurements"] = sum(row["outcome"] != "ok" for row in measurements)
    print(", ".join(f"{count} {name}" for name, count in counts.items() if count))
    print(f"Labelled: {counts['labelled'] / max(counts['regions'], 1):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--dataset", type=Path, help="keep the dataset here, and resume from it")
    parser.add_argument("--confirm-races", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        dataset = options.dataset or Path(folder) / "regions.h5"
        for command in (
            ["harvest", "--kind", "openmp", options.tree, "-o", dataset],
            ["label", dataset, "--devices", "openmp", "--schedules", "static"],
        ):
            subprocess.run([PROGRAM, *command], check=True, stdout=subprocess.DEVNULL)
        report(options.tree, dataset, Path(folder) if options.confirm_races else None)


if __name__ == "__main__":
    main()
