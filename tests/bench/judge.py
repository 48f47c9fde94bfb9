"""Has Oclgrind judge a dataset's plans: each accepted kernel's two smallest cases, at their
smallest and largest legal work-group size, with race detection. Beside that stands the share of
the same kernels that cldrive's payload rule runs in bounds and with an output.

    python3 tests/bench/judge.py planned.h5

It needs Oclgrind, h5py and pyopencl, and exits with 1 if Oclgrind finds a fault.
"""

import argparse
import json
import math
import os
import re
import resource
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import h5py

HERE = Path(__file__).resolve().parent
HOST = [sys.executable, str(HERE / "oclgrind_host.py")]
# The simulated device's small defaults are not what is being judged.
DEVICE = ["--num-threads", "1", "--max-wgsize", "1048576"] + [
    word
    for space in ("global", "local", "constant")
    for word in (f"--{space}-mem-size", "2000000000")
]
# Race detection takes dozens of bytes for each byte of payload.
MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") * 3 // 4
FAULTS = {
    "invalid access": r"^Invalid (read|write|memory)|exceeds static array size|^Unaligned",
    "race": r"data race at",
    "divergence": r"divergence detected",
}


class Run(NamedTuple):
    """A case at a work-group size; with no size, its kernel on cldrive's payload."""

    case: str
    entry: str
    group: str = ""
    steps: float = 0


def column(table: h5py.Group, name: str) -> list[Any]:
    data = table[name]
    if isinstance(data, h5py.Group):
        text, offsets = data["data"][:].tobytes(), data["offsets"][:]
        return [text[a:b].decode() for a, b in zip(offsets, offsets[1:], strict=False)]
    return [row.tobytes().hex() for row in data[:]] if data.ndim == 2 else list(data[:])


def rows(file: h5py.File, table: str, names: str) -> list[tuple[Any, ...]]:
    return list(zip(*(column(file[table], name) for name in names.split()), strict=True))


def read_runs(path: Path) -> tuple[dict[str, list[Run]], dict[str, set[str]]]:
    """The runs of each accepted kernel, with cldrive's last; and the kernels of each suite."""
    runs: dict[str, list[Run]] = defaultdict(list)
    suites: dict[str, set[str]] = defaultdict(set)
    with h5py.File(path) as file:
        if "cases" not in file:
            sys.exit("the dataset has no cases")
        entries = dict(rows(file, "kernels", "id entry"))
        cases = defaultdict(list)
        columns = "payload_bytes id kernel launch steps"
        for _, case, kernel, launch, steps in sorted(rows(file, "cases", columns)):
            if launch:
                cases[kernel].append((case, json.loads(launch)["work_groups"], steps))
        for kernel, suite in rows(file, "origins", "kernel suite"):
            if kernel in cases:
                suites[suite].add(kernel)
    for kernel, found in cases.items():
        for case, groups, steps in found[:2]:
            legal = [group for group in groups if all(group)] or [[1]]
            ends = {"x".join(map(str, end(legal, key=math.prod))) for end in (min, max)}
            runs[kernel] += [Run(case, entries[kernel], group, steps) for group in sorted(ends)]
        runs[kernel].append(Run(found[0][0], entries[kernel]))
    return runs, {**dict(sorted(suites.items())), "all": set(runs)}


def simulate(command: list[str], folder: str, seconds: int) -> tuple[str, str]:
    """The verdict and the line behind it. Oclgrind's exit status says nothing about faults."""
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    ) as child:
        assert child.stdout
        resource.prlimit(child.pid, resource.RLIMIT_CPU, (seconds, seconds))
        resource.prlimit(child.pid, resource.RLIMIT_DATA, (MEMORY, MEMORY))
        verdict, last = "clean", ""
        for line in child.stdout:
            last = line.strip() or last
            verdict = (
                line.removeprefix("verdict:").strip() if line.startswith("verdict:") else verdict
            )
            fault = next((name for name, form in FAULTS.items() if re.search(form, line)), None)
            if fault or "OCLGRIND FATAL ERROR" in line:
                child.kill()
                return fault or "failed", last + " " + child.stdout.read(300)
        status = child.wait()
    return ("timeout", "") if status == -9 else ("failed", last) if status else (verdict, "")


def judge(run: Run, quick: bool, dataset: Path, options: argparse.Namespace) -> tuple[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        export = [options.program, "export", dataset, "--format", "oclgrind", "-o", folder]
        export += ["--case", run.case, "--work-group", run.group or "smallest"]
        subprocess.run(export, check=True, capture_output=True)
        source = next(Path(folder).glob("*.cl"))
        if not run.group:
            command, target = ["oclgrind", *DEVICE], [*HOST, "cldrive", source.name, run.entry]
        elif source.with_suffix(".sim").exists():
            command, target = ["oclgrind-kernel", *DEVICE, "--data-races"], [f"{source.stem}.sim"]
        else:
            command = ["oclgrind", *DEVICE, "--data-races"]
            target = [*HOST, "case", f"{source.stem}.json"]
        command += ["--quick"] if quick else []
        verdict, detail = simulate([*command, *target], folder, options.seconds)
        if verdict == "failed":
            # Oclgrind's optimizer makes intrinsics that its interpreter lacks.
            command += ["--build-options", "-cl-opt-disable"]
            verdict, detail = simulate([*command, *target], folder, options.seconds)
        return "clean at the ends" if quick and verdict == "clean" else verdict, detail


def judge_all(runs: list[Run], dataset: Path, options: argparse.Namespace) -> dict[Run, list[str]]:
    """Verdicts are kept by case id. One that ran out of time holds for that limit only."""
    options.cache.mkdir(parents=True, exist_ok=True)

    def cached(run: Run, quick: bool, affordable: bool = True) -> list[str]:
        path = options.cache / f"{run.case}-{run.group or 'cldrive'}{'-quick' * quick}.json"
        known = json.loads(path.read_text()) if path.exists() else {"verdict": ["failed"]}
        verdict = known["verdict"][0]
        if verdict == "failed" or (verdict == "timeout" and known["seconds"] < options.seconds):
            if not affordable:
                return ["timeout", ""]
            known = {"verdict": judge(run, quick, dataset, options), "seconds": options.seconds}
            path.write_text(json.dumps(known))
        return list(known["verdict"])

    def decide(run: Run) -> list[str]:
        whole = cached(run, False, affordable=not run.steps > options.most_steps)
        return cached(run, True) if run.group and whole[0] == "timeout" else whole

    with ThreadPoolExecutor(options.jobs) as pool:
        return dict(zip(runs, pool.map(decide, runs), strict=True))


def report(
    runs: dict[str, list[Run]], suites: dict[str, set[str]], verdicts: dict[Run, list[str]]
) -> None:
    for run, (verdict, detail) in verdicts.items():
        if run.group and verdict != "clean":
            print(f"{run.entry} {run.case[:16]} {run.group}: {verdict}", *detail.split()[:30])
    print(
        "\n| Suite | Kernels | Runs | Clean | Clean in the first and last group | Undecided", end=""
    )
    print(" | Faulty | cldrive's rule valid |\n" + "|---" * 8 + "|")
    for suite, kernels in suites.items():
        own = [run for kernel in kernels for run in runs[kernel]]
        counts = Counter(verdicts[run][0] for run in own if run.group)
        baseline = Counter(verdicts[run][0] for run in own if not run.group)
        cells = [len(kernels), counts.total(), counts["clean"], counts["clean at the ends"]]
        cells += [counts["timeout"] + counts["failed"], sum(counts[name] for name in FAULTS)]
        share = f"{baseline['clean']} ({baseline['clean'] / len(kernels):.0%})" if baseline else "-"
        print("|", " | ".join(map(str, [suite, *cells, share])), "|")
    print("\ncldrive's rule:", dict(baseline.most_common()))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "kernelmill" / "judge"
    program = os.environ.get("KERNELMILL", HERE.parents[1] / "build" / "kernelmill")
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--program", default=program)
    parser.add_argument("--cache", type=Path, default=cache, help="the folder for verdicts")
    parser.add_argument("--seconds", type=int, default=60, help="processor time for one run")
    parser.add_argument(
        "--most-steps",
        type=float,
        default=math.inf,
        help="longer runs get only their first and last group",
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--no-cldrive", action="store_true", help="leave the baseline out")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # A copy, which holds the dataset's unfolded parts too.
        dataset = Path(folder) / "judged.h5"
        merge = [options.program, "merge", options.dataset, "-o", dataset]
        subprocess.run(merge, check=True, stdout=subprocess.DEVNULL)
        runs, suites = read_runs(dataset)
        if options.no_cldrive:
            runs = {kernel: own[:-1] for kernel, own in runs.items()}
        verdicts = judge_all([run for own in runs.values() for run in own], dataset, options)
    report(runs, suites, verdicts)
    return any(run.group and verdict in FAULTS for run, (verdict, _) in verdicts.items())


if __name__ == "__main__":
    sys.exit(main())
