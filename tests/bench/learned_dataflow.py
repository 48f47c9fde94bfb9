"""The F1 of the network on DeepDataFlow's five tasks, on real programs that it never saw.

    learned_dataflow.py build FOLDER DEVMAP.h5 SINGLE_SOURCE RODINIA
    learned_dataflow.py validation|test FOLDER [OPTIONS OF EVAL]

SINGLE_SOURCE is that folder of LLVM's test suite. Whole suites go to each part:

    training     the built-in suite, generated kernels and functions, a sample of LLVM's
                 regression and unit tests, and DevMap's NPB and AMD SDK
    validation   Rodinia's C files, and DevMap's NVIDIA SDK and Parboil
    test         the C files of LLVM's Benchmarks, and DevMap's SHOC, Rodinia and PolyBench

Settings are chosen on the validation part, whose file does not hold the test part.
"""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests" / "support"))
import llvm  # noqa: E402
from h5writer import Id, Row, make_id, write_dataset  # noqa: E402
from tables import read_table  # noqa: E402
from tangles import tangle_tables  # noqa: E402

KERNELMILL = os.environ.get("KERNELMILL", str(ROOT / "build" / "kernelmill"))
DEVMAP_SUITES = {
    "training": ("npb", "amd"),
    "validation": ("nvidia", "parboil"),
    "test": ("shoc", "rodinia", "polybench"),
}
TRAINING_FILES = 400
GENERATED_KERNELS = 300
TANGLES = 4000
# Cummins et al., ICML 2021, on DDF-30. Their labels depart from the textbook's, and ours do not.
PUBLISHED = {
    "reachability": 0.998,
    "dominance": 1.000,
    "dependence": 0.997,
    "liveness": 0.937,
    "subexpressions": 0.996,
}

Tables = dict[str, list[Row]]


def kernelmill(*arguments: object) -> str:
    return subprocess.check_output([KERNELMILL, *map(str, arguments)], text=True)


def compile_file(path: Path, includes: list[Path]) -> str | None:
    """The IR that kernelmill makes of source: unoptimized, but with its scalars in registers."""
    options = "-w -std=gnu17 -Wno-error -Wno-implicit-int -Wno-implicit-function-declaration"
    options += " -Wno-int-conversion -Wno-incompatible-pointer-types -DFP_ABSTOLERANCE=1e-5"
    options += " -O1 -Xclang -disable-llvm-passes -emit-llvm -c -o-"
    command = [llvm.tool("clang"), *options.split(), *(f"-I{folder}" for folder in includes)]
    plain = subprocess.run([*command, str(path)], capture_output=True, check=False)
    if plain.returncode:
        return None
    promote = [llvm.tool("opt"), "-passes=mem2reg", "-S"]
    return subprocess.check_output(promote, input=plain.stdout).decode(errors="replace")


def add_kernel(tables: Tables, part: str, kernel: Id, program: str, ir: str) -> None:
    tables["kernels"].append({"id": kernel, "kind": "program", "source": program})
    origin = {"id": make_id(f"origin {kernel}"), "kernel": kernel, "suite": part}
    tables["origins"].append(origin | {"program": program})
    tables["builds"].append({"id": make_id(f"build {kernel}"), "kernel": kernel, "ir": ir})


def add_files(tables: Tables, part: str, root: Path, files: list[Path]) -> None:
    includes = [path for path in root.rglob("utilities") if path.is_dir()]
    failed = 0
    for path in files:
        name = str(path.relative_to(root))
        if ir := compile_file(path, includes):
            add_kernel(tables, part, make_id(name), name, ir)
        else:
            failed += 1
    print(f"{part}: {len(files) - failed} of {len(files)} C files compile", file=sys.stderr)


def add_devmap(parts: dict[str, Tables], devmap: Path) -> None:
    """One build of each kernel, with the traits that keep its relatives out of training."""
    builds = {row["kernel"]: row["ir"] for row in read_table(devmap, "builds") if len(row["ir"])}
    traits = read_table(devmap, "traits")
    for origin in read_table(devmap, "origins"):
        kernel, suite = Id(origin["kernel"]), origin["suite"]
        if kernel not in builds:
            continue
        part = next(name for name, suites in DEVMAP_SUITES.items() if suite.startswith(suites))
        ir = builds.pop(kernel).tobytes().decode()
        add_kernel(parts[part], part, kernel, f"{suite}/{origin['program']}", ir)
        parts[part]["traits"] += [
            {"kernel": kernel, "trait": Id(row["trait"])}
            for row in traits
            if row["kernel"] == kernel
        ]


def build(folder: Path, devmap: Path, single_source: Path, rodinia: Path) -> None:
    def c_files(*roots: Path) -> list[Path]:
        return sorted(path for root in roots for path in root.rglob("*.c"))

    names = ("kernels", "origins", "builds", "traits")
    parts: dict[str, Tables] = {part: {name: [] for name in names} for part in DEVMAP_SUITES}
    tests = c_files(single_source / "Regression", single_source / "UnitTests")
    sample = random.Random(0).sample(tests, TRAINING_FILES)
    add_files(parts["training"], "training", single_source, sample)
    add_files(parts["validation"], "validation", rodinia, c_files(rodinia / "openmp"))
    add_files(parts["test"], "test", single_source, c_files(single_source / "Benchmarks"))
    add_devmap(parts, devmap)
    folder.mkdir(parents=True)
    training = write_dataset(folder / "training.h5", **parts.pop("training"))
    tangles = write_dataset(folder / "tangles.h5", **tangle_tables(range(TANGLES)))
    kernelmill("merge", training, tangles, "-o", training)
    kernelmill("harvest", "-o", training)
    kernelmill("synth", "-n", GENERATED_KERNELS, "-o", training)
    kernelmill("analyze", training, "-r", "dataflow-graph,dataflow")
    for part, tables in parts.items():
        held_out = write_dataset(folder / f"{part}-alone.h5", **tables)
        kernelmill("merge", training, held_out, "-o", folder / f"{part}.h5")
        kernelmill("analyze", folder / f"{part}.h5", "-r", "dataflow-graph,dataflow")


def score(part: str, folder: Path, options: list[str]) -> None:
    def evaluate(*more: str) -> list[Row]:
        question = ["--task", "dataflow", "--split", "suite", "--test-suites", part, "--json"]
        return list(json.loads(kernelmill("eval", folder / f"{part}.h5", *question, *more)))

    # The share that eval reports as left out covers the training part too.
    whole = {row["platform"]: row for row in evaluate("--model", "blind", "--steps", "1000")}
    print("analysis        examples  left out  all positive  blind  precision  recall", end="")
    print("     F1  95% interval    published")
    for row in evaluate(*options):
        left_out = 1 - row["samples"] / whole[row["platform"]]["samples"]
        low, high = row["intervals"]["f1"]
        print(
            f"{row['platform']:15}{row['samples']:9}{left_out:10.1%}"
            f"{row['best_fixed']['f1']:14.3f}{row['blind']['f1']:7.3f}{row['precision']:11.4f}"
            f"{row['recall']:8.4f}{row['f1']:7.4f}  [{low:.4f}, {high:.4f}]"
            f"{PUBLISHED[row['platform']]:9.3f}"
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["build"] and len(sys.argv) == 6:
        build(*map(Path, sys.argv[2:]))
    elif sys.argv[1:2] in (["validation"], ["test"]) and len(sys.argv) > 2:
        score(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
    else:
        sys.exit(__doc__)
