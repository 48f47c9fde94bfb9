"""Scores the learned choice of a pass sequence, and CORL, on LLVM's SingleSource benchmarks.

    python3 tests/bench/sequences.py SingleSource/Benchmarks WORK [--agent FILE] [--stages LIST]

The stages are harvest, compile, label, agent and report. Each keeps its results in the folder WORK,
and repeats nothing that is done, but for trying slow programs again. `label` and `agent` need a
quiet machine. The agent must not have been trained on these programs.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from tables import read_table

PROGRAM = os.environ.get("KERNELMILL", str(Path(__file__).parents[2] / "build" / "kernelmill"))
BASELINE = "O3"


def kernelmill(*words: object) -> Any:
    command = [PROGRAM, *map(str, words), "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def commands_of(folder: Path) -> Iterator[list[str]]:
    """A CMakeLists.txt's commands as they run for small benchmarks on x86-64 Linux."""
    taken: list[bool] = []
    text = re.sub("#.*", "", (folder / "CMakeLists.txt").read_text())
    for name, inside in re.findall(r"(\w+)\(([^)]*)\)", text):
        if name == "if":
            taken.append(inside.startswith(("SMALL_PROBLEM_SIZE", "NOT ARCH")))
        elif name == "endif":
            taken.pop()
        elif all(taken):
            yield [name, *inside.split()]


def benchmarks(top: Path, folder: Path, flags: list[str]) -> Iterator[tuple[Path, list[str]]]:
    """Each benchmark under a folder, with the options that the suite gives it."""
    names: list[str] = []
    paths: list[Path] = []
    for words in commands_of(folder):
        match words:
            case ["add_subdirectory", inner]:
                yield from benchmarks(top, folder / inner, flags)
            case ["list", "APPEND", "CFLAGS" | "CPPFLAGS" | "CXXFLAGS", "-I", _, *more]:
                flags = [*flags, f"-I{top}/Polybench/utilities", *more]
            case ["list", "APPEND", "CFLAGS" | "CPPFLAGS" | "CXXFLAGS", *more]:
                flags = [*flags, *more]
            case ["add_definitions", *more]:
                flags = [*flags, *more]
            case ["set", "CMAKE_CXX_STANDARD", year]:
                flags = [*flags, f"-std=gnu++{year}"]
            case ["set_property", "TARGET", _, "PROPERTY", "CXX_STANDARD", year]:
                flags = [*flags, f"-std=gnu++{year}"]
            case ["set", "Source", *more] | ["list", "APPEND", "Source", *more]:
                names += more
            case ["llvm_singlesource", *_]:
                found = [*folder.glob("*.c"), *folder.glob("*.cpp")]
                paths = sorted([folder / name for name in names] or found)
    for path in paths:
        yield path, list(dict.fromkeys(flags))


def harvest(corpus: Path, work: Path, cap_s: float) -> None:
    log = work / "harvested.json"
    done = json.loads(log.read_text()) if log.exists() else {}
    for path, flags in benchmarks(corpus, corpus, ["-DSMALL_PROBLEM_SIZE"]):
        name = str(path.relative_to(corpus))
        if done.get(name, {}).get("cases") or done.get(name, {}).get("why") == "degenerate":
            continue
        folders = [flag for flag in flags if flag.startswith("-I")]
        rest = shlex.join(flag for flag in flags if flag not in folders)
        options = ["--kind=program", f"--cflags={rest}", *folders, f"--timeout={cap_s}"]
        alone = work / "one.h5"
        alone.unlink(missing_ok=True)
        done[name] = kernelmill("harvest", path, *options, "--any-status", "-o", alone)
        done[name]["why"] = (read_table(alone, "plans") or read_table(alone, "kernels"))[0][
            "outcome"
        ]
        for dataset in ("table.h5", "agent.h5") if done[name]["cases"] else ():
            subprocess.run([PROGRAM, "merge", alone, "-o", work / dataset], check=True)
        log.write_text(json.dumps(done, indent=1))


def label(dataset: Path, visits: int) -> None:
    kernelmill("label", dataset, "--visits", visits, "--timeout=5", "--energy=none")


def try_agent(work: Path, agent: Path, visits: int) -> None:
    """Its sequences are timed in a dataset of their own, so that they are no choices."""
    own = work / "agent.h5"
    chosen = kernelmill("sequences", own, "--agent", agent)["chosen"]
    (work / "agent.json").write_text(json.dumps(chosen, indent=1))
    label(own, visits)


@dataclass
class Program:
    case: str
    name: str
    folder: str
    marks: set[str]
    samples: dict[str, Any] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def speedup(self, sequence: str, visits: slice = slice(None)) -> float:
        """A sequence that fails is not taken, which leaves the baseline."""
        own = self.samples.get(sequence, self.samples[BASELINE])
        return float(np.median(self.samples[BASELINE][visits]) / np.median(own[visits]))


def sequences_by_choice(dataset: Path) -> dict[str, str]:
    recipes = {row["id"]: row["recipe"] for row in read_table(dataset, "builds")}
    return {
        row["id"]: recipes.get(row["build"], "").removeprefix("passes ") or BASELINE
        for row in read_table(dataset, "choices")
    }


def read_programs(dataset: Path, work: Path) -> list[Program]:
    paths = [Path(name) for name in json.loads((work / "harvested.json").read_text())]
    folders = {(path.parent.name, path.stem): path.parts[0] for path in paths}
    origins = {row["kernel"]: row for row in read_table(dataset, "origins")}
    traits = defaultdict(set)
    for row in read_table(dataset, "traits"):
        traits[row["kernel"]].add(row["trait"])
    programs = {}
    for case in read_table(dataset, "cases"):
        suite, name = origins[case["kernel"]]["suite"], origins[case["kernel"]]["name"]
        programs[case["id"]] = Program(
            case["id"], name, folders[suite, name], traits[case["kernel"]]
        )
    sequences = sequences_by_choice(dataset)
    for row in read_table(dataset, "measurements"):
        program, sequence = programs[row["case"]], sequences[row["choice"]]
        if row["outcome"] == "ok":
            program.samples[sequence] = row["time_samples"]
        elif row["outcome"] == "timeout":
            program.samples[sequence] = np.full(2, row["time_low_s"])
        if row["outcome"] != "ok":
            program.failures[sequence] = row["outcome"]
    return [program for program in programs.values() if BASELINE in program.samples]


def group(programs: list[Program], key: Callable[[Program], str]) -> list[list[Program]]:
    """Joins programs with the same key, or with a mark of near-copies in common."""
    groups: list[tuple[set[str], list[Program]]] = []
    for program in programs:
        marks, members = program.marks | {key(program)}, [program]
        for other in [each for each in groups if each[0] & marks]:
            groups.remove(other)
            marks, members = marks | other[0], other[1] + members
        groups.append((marks, members))
    return sorted((members for _, members in groups), key=lambda m: (-len(m), m[0].case))


def deal(groups: list[list[Program]], count: int) -> list[list[Program]]:
    folds: list[list[Program]] = [[] for _ in range(min(count, len(groups)))]
    for members in groups:
        min(folds, key=len).extend(members)
    return folds


def learned_picks(dataset: Path, folds: list[list[Program]], model: str) -> dict[str, str]:
    listing = dataset.with_suffix(".csv")
    rows = [f"{each.case},{number}\n" for number, fold in enumerate(folds) for each in fold]
    listing.write_text("".join(["id,fold\n", *rows]))
    scores = kernelmill("eval", dataset, "--task=passes", "--model", model, "--folds", listing)
    evaluations = read_table(dataset, "evaluations")
    wanted = next(row["id"] for row in evaluations if json.loads(row["scores"]) == scores[0])
    sequences = sequences_by_choice(dataset)
    results = read_table(dataset, "results")
    picks = {
        row["case"]: sequences[row["choice"]] for row in results if row["evaluation"] == wanted
    }
    # Where every sequence fails, there is nothing to choose.
    return {each.case: picks.get(each.case, BASELINE) for fold in folds for each in fold}


def without_internalize(dataset: Path) -> Path:
    copy = Path(shutil.copy(dataset, dataset.with_name("modules.h5")))
    sequences = sequences_by_choice(copy)
    whole = ["internalize" in sequences[row["choice"]] for row in read_table(copy, "measurements")]
    with h5py.File(copy, "r+") as file:
        outcomes = file["measurements/outcome"]
        unsupported = h5py.check_enum_dtype(outcomes.dtype)["unsupported"]
        outcomes[:] = np.where(whole, unsupported, outcomes[:])
    return copy


def print_row(name: str, groups: list[list[Program]], speedup: Callable[[Program], float]) -> None:
    """The interval resamples groups of related programs."""
    logs = [np.log([speedup(program) for program in members]) for members in groups]
    sums, counts = np.array([each.sum() for each in logs]), np.array([len(each) for each in logs])
    drawn = np.random.default_rng(0).integers(len(logs), size=(5000, len(logs)))
    low, high = np.exp(np.percentile(sums[drawn].sum(1) / counts[drawn].sum(1), [2.5, 97.5]))
    every = np.concatenate(logs)
    capped = np.exp(every.clip(-np.log(2), np.log(2)).mean())
    print(
        f"{np.exp(every.mean()):6.3f} [{low:.3f}, {high:.3f}] {capped:7.3f}"
        f" {np.exp(np.median(every)):7.3f} {(every > np.log(1.03)).sum():6}"
        f" {(every < -np.log(1.03)).sum():6}  {name}"
    )


def best_of(programs: list[Program], sequences: list[str], visits: slice = slice(None)) -> str:
    return max(sequences, key=lambda s: sum(np.log(p.speedup(s, visits)) for p in programs))


def report_choices(table: Path, programs: list[Program], groups: list[list[Program]]) -> None:
    def row(name: str, picks: dict[str, str]) -> None:
        print_row(name, groups, lambda program: program.speedup(picks[program.case]))

    folds = deal(groups, 10)
    by_folder = group(programs, lambda program: program.folder.partition("-")[0])
    picks = learned_picks(table, folds, "coreset")
    row("coreset, by program", picks)
    row(f"coreset, by folder ({len(by_folder)} folds)", learned_picks(table, by_folder, "coreset"))
    row("coreset, without internalize", learned_picks(without_internalize(table), folds, "coreset"))
    row("boosted, by program", learned_picks(table, folds, "boosted"))
    sequences = sorted({name for program in programs for name in program.samples} - {"control"})
    fixed: dict[str, str] = {}
    for fold in folds:
        best = best_of([program for program in programs if program not in fold], sequences)
        fixed |= {program.case: best for program in fold}
    row("the best fixed sequence of the training folds", fixed)
    odd, even = slice(1, None, 2), slice(0, None, 2)
    print_row(
        "the oracle, choosing on odd runs and scored on even ones",
        groups,
        lambda program: program.speedup(best_of([program], sequences, odd), even),
    )
    for sequence in ["control", *sequences]:
        row(sequence, dict.fromkeys(picks, sequence))
    print(f"coreset keeps O3 for {Counter(picks.values())[BASELINE]} programs. Its extremes:")
    ranked = sorted(programs, key=lambda program: program.speedup(picks[program.case]))
    for program in [*ranked[:4], *ranked[-12:]]:
        print(f"  {program.speedup(picks[program.case]):7.2f} {program.folder}/{program.name}")


def report(work: Path) -> None:
    def related(program: Program) -> str:
        return program.name[:3].lower()

    programs = read_programs(work / "table.h5", work)
    groups = group(programs, related)
    harvested = json.loads((work / "harvested.json").read_text()).values()
    left_out = Counter(each["why"] for each in harvested if not each["cases"])
    brief = sum(np.median(program.samples[BASELINE]) < 0.005 for program in programs)
    print(f"{len(programs)} programs in {len(groups)} groups; {brief} take under 5 ms.")
    print(f"Left out: {dict(left_out)}")
    for program in programs:
        for sequence, outcome in program.failures.items():
            print(f"{outcome}: {program.folder}/{program.name} under {sequence}")
    print("geomean  95% interval  within 2x  median faster slower (by over 3%)")
    report_choices(work / "table.h5", programs, groups)
    if (work / "agent.json").exists():
        chosen = json.loads((work / "agent.json").read_text())
        own = {each["id"].removeprefix("c_"): each["sequence"] for each in chosen}
        tried = read_programs(work / "agent.h5", work)
        failed = sum(own[program.case] in program.failures for program in tried)
        groups = group(tried, related)
        print_row(f"CORL ({failed} failed)", groups, lambda each: each.speedup(own[each.case]))
        print_row("its control", groups, lambda program: program.speedup("control"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--agent", type=Path, help="a file that 'kernelmill corl' made")
    parser.add_argument("--cap", type=float, default=0.5, help="the longest run at -O3, in seconds")
    parser.add_argument("--visits", type=int, default=8, help="runs of each variant")
    parser.add_argument("--stages", default="harvest,compile,label,agent,report")
    given = parser.parse_args()
    given.work.mkdir(exist_ok=True)
    table = given.work / "table.h5"
    stages: dict[str, Callable[[], Any]] = {
        "harvest": lambda: harvest(given.corpus.resolve(), given.work, given.cap),
        "compile": lambda: kernelmill("sequences", table, "--compile"),
        "label": lambda: label(table, given.visits),
        "agent": lambda: try_agent(given.work, given.agent, given.visits) if given.agent else None,
        "report": lambda: report(given.work),
    }
    for stage in given.stages.split(","):
        stages[stage]()


if __name__ == "__main__":
    main()
