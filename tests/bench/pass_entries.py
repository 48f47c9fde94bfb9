"""Enters the baseline, two searches and CORL on a benchmark of pass sequences.

    python3 tests/bench/pass_entries.py FILE BENCHMARK WORK [--entries LIST] [--submit]

Each entry's sequences are kept in the folder WORK, and are not made again. CORL is trained twice,
on the even folds for the odd ones and the reverse. For time, the machine must be quiet.
"""

import argparse
import csv
import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

from sequences import PROGRAM, kernelmill

Rows = list[dict[str, str]]


def search(work: Path, programs: Rows, options: list[str]) -> Rows:
    rows = []
    for program in programs:
        path = work / "folds" / program["folder"] / program["file"]
        found = kernelmill("optimize", "--passes", path, *options)
        rows.append({"id": program["id"], "sequence": found["sequence"]})
    return rows


def cross_train(dataset: Path, work: Path, programs: Rows, objective: str, *options: str) -> Rows:
    """The measurements gather in a copy of the dataset."""
    copy = work / "corl.h5"
    if not copy.exists():
        shutil.copy(dataset, copy)
    halves = [
        ",".join(each["program"] for each in programs if int(each["fold"]) % 2 == half)
        for half in (0, 1)
    ]
    rows = []
    for seen, unseen in (halves, halves[::-1]):
        agent = work / "half.model"
        kernelmill("corl", copy, "-o", agent, "--programs", seen, objective, *options)
        rows += kernelmill("sequences", copy, "--agent", agent, "--programs", unseen, objective)[
            "chosen"
        ]
    return rows


def submit(given: argparse.Namespace, name: str, made: dict[str, Any]) -> None:
    manifest = json.loads((given.work / "folds" / "manifest.json").read_text())
    manifest = {key: value for key, value in manifest.items() if value}
    manifest |= {"name": name, "command": made["command"], "seeds": [0]}
    (given.work / "manifest.json").write_text(json.dumps(manifest))
    with (given.work / "sequences.csv").open("w") as file:
        writer = csv.DictWriter(file, ["id", "sequence"], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(made["rows"])
    files = [given.dataset, given.work / "manifest.json", given.work / "sequences.csv"]
    subprocess.run([PROGRAM, "submit", *files, "--replace", "--board", given.board], check=True)


def make(given: argparse.Namespace, name: str, objective: str, programs: Rows) -> dict[str, Any]:
    goal = f"--objective={objective}"
    if name in ("O3", "Oz"):
        rows = [{"id": program["id"], "sequence": name} for program in programs]
        return {"command": f"kernelmill optimize --passes {goal} --sequence={name}", "rows": rows}
    if name == "CORL":
        options = [f"--budget={given.training}", "--episodes=100000"]
        options.append("--visits=1" if objective == "time" else "--grain=passes")
        rows = cross_train(given.dataset, given.work, programs, goal, *options)
        return {"command": " ".join(["kernelmill corl", goal, *options]), "rows": rows}
    options = [goal, f"--search={name}", f"--tries={given.tries}"]
    options += ["--grain=slices"] if objective == "time" else []
    rows = search(given.work, programs, options)
    return {"command": " ".join(["kernelmill optimize --passes", *options]), "rows": rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("benchmark")
    parser.add_argument("work", type=Path)
    parser.add_argument("--board", default="datasets/leaderboard")
    parser.add_argument("--entries", default="random,greedy,CORL", help="also O3 or Oz")
    parser.add_argument("--tries", type=int, default=40, help="sequences for each search")
    parser.add_argument("--training", type=int, default=120, help="seconds for each agent")
    parser.add_argument("--submit", action="store_true")
    given = parser.parse_args()
    board = ["--board", given.board]
    listed = kernelmill("benchmark", *board)
    objective = next(each["objective"] for each in listed if each["name"] == given.benchmark)
    if not (given.work / "folds").exists():
        export = ["benchmark", "export", given.dataset, given.benchmark, "--inputs=none"]
        subprocess.run([PROGRAM, *export, *board, "-o", given.work / "folds"], check=True)
    with (given.work / "folds" / "programs.csv").open() as file:
        programs = list(csv.DictReader(file))
    for name in given.entries.split(","):
        kept = given.work / f"{name}.json"
        if not kept.exists():
            kept.write_text(json.dumps(make(given, name, objective, programs), indent=1))
        if given.submit:
            submit(given, name, json.loads(kept.read_text()))


if __name__ == "__main__":
    main()
