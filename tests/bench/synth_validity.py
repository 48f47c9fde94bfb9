"""How many synthesized kernels are valid, before any filter: they build, are planned, pass Oclgrind
with race and uninitialized-value detection, depend on their input, and agree across devices.

    OCL_ICD_FILENAMES=/path/to/second/driver.so python3 tests/bench/synth_validity.py -n 1000

It needs Oclgrind, Clang and h5py, and exits with 1 if a target is missed.
"""

import argparse
import re
import secrets
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
from judge import DEVICE, rows

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

import llvm

ROOT = Path(__file__).resolve().parents[2]
COMPLAINT = re.compile(
    r"^(Invalid|Unaligned|Uninitiali[sz]ed|Controlflow|OCLGRIND).*|.*(data race|divergence).*", re.M
)
# In IR: comments, attributes, metadata, the names of the kernel's own functions, and numbers that
# are no part of a name or a type.
INCIDENTAL = re.compile(
    r"^(;|!|attributes|source_filename).*|;.*|,? ![\w.]+|#\d+|@(?!_Z|llvm)[\w.]+"
    r"|(?<![%\w.<])-?(0x[0-9A-F]+|\d+(\.\d+e[-+]\d+)?)",
    re.M,
)


def run(*command: object, text: str = "", folder: Path | None = None) -> str:
    done = subprocess.run(
        [str(word) for word in command], input=text, cwd=folder, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr.strip() or f"status {done.returncode}")
    return done.stdout + done.stderr


def structure(source: str, clang: str) -> str | None:
    """The optimized IR without its constants; None if the source does not build."""
    flags = "-x cl -cl-std=CL1.2 -target spir64 -O2 -w -S -emit-llvm -o - -"
    try:
        return INCIDENTAL.sub("", run(clang, *flags.split(), text=source))
    except RuntimeError:
        return None


def oclgrind_fault(kernel: str, dataset: Path, program: Path) -> str | None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try:
            run(program, "export", dataset, "-f", "oclgrind", "--kernel", kernel, "-o", folder)
            checks = ["--data-races", "--uninitialized", "--max-errors", "1"]
            simulation = next(folder.glob("*.sim")).name
            found = COMPLAINT.search(
                run("oclgrind-kernel", *DEVICE, *checks, simulation, folder=folder)
            )
        except RuntimeError as error:
            return str(error)
    return found[0] if found else None


def read_faults(file: h5py.File) -> dict[str, str]:
    """What the planner and the devices hold against each kernel."""
    outcomes = {
        code: name for name, code in h5py.check_enum_dtype(file["plans/outcome"].dtype).items()
    }
    faults = {}
    kernel_of = {}
    for case, kernel, dependent in rows(file, "cases", "id kernel input_dependent"):
        kernel_of[case] = kernel
        if dependent != 1:
            faults[kernel] = "ignores its input"
    for kernel, outcome, reason in rows(file, "plans", "kernel outcome reason"):
        if kernel not in kernel_of.values():
            faults[kernel] = f"not planned: {outcomes[outcome]}: {reason}"
    device_of = dict(rows(file, "choices", "id device"))
    agreeing = defaultdict(set)
    for case, choice, outcome, reason in rows(file, "measurements", "case choice outcome reason"):
        if outcomes[outcome] == "ok":
            agreeing[kernel_of[case]].add(device_of[choice])
        else:
            faults[kernel_of[case]] = f"on a device: {outcomes[outcome]}: {reason}"
    for kernel in kernel_of.values():
        if agreeing[kernel] != set(device_of.values()):
            faults.setdefault(kernel, "not measured on every device")
    return faults


def check(dataset: Path, options: argparse.Namespace) -> bool:
    program = options.program
    run(program, "synth", "-n", options.count, "--seed", options.seed, "-o", dataset)
    run(program, "label", dataset, "--sizes", options.sizes, "--energy", "none", *options.label)
    with h5py.File(dataset) as file:
        sources = dict(rows(file, "kernels", "id source"))
        faults = read_faults(file)
        devices = [name for (name,) in rows(file, "devices", "name")]
    with ThreadPoolExecutor(options.jobs) as pool:
        structures = list(pool.map(lambda text: structure(text, options.clang), sources.values()))
        faults |= {k: "does not build" for k, ir in zip(sources, structures, strict=True) if not ir}
        rest = [kernel for kernel in sources if kernel not in faults]
        verdicts = pool.map(lambda kernel: oclgrind_fault(kernel, dataset, program), rest)
        faults |= {
            k: f"Oclgrind: {fault}" for k, fault in zip(rest, verdicts, strict=True) if fault
        }
    for kernel, fault in faults.items():
        print(kernel[:8], fault)
    valid = 1 - len(faults) / len(sources)
    lines = statistics.median(len(re.findall(r"^.*\S", text, re.M)) for text in sources.values())
    distinct = list(Counter(filter(None, structures)).values()).count(1) / len(sources)
    print(f"{len(sources)} kernels of seed {options.seed}, on {'; '.join(devices)}")
    print(f"valid {valid:.1%} (target 99%), median {lines:g} lines that are not blank (30),")
    print(f"{distinct:.1%} unlike every other in IR without constants (95%)")
    return valid >= 0.99 and lines >= 30 and distinct >= 0.95


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", "--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(1 << 31))
    parser.add_argument("--sizes", default="16K,256K")
    parser.add_argument("--keep", type=Path, help="the dataset to write, or to go on with")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--clang", default=llvm.tool("clang"))
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "kernelmill")
    parser.add_argument("label", nargs="*", help="after --: more options for 'kernelmill label'")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        return 0 if check(options.keep or Path(folder) / "synth.h5", options) else 1


if __name__ == "__main__":
    sys.exit(main())
