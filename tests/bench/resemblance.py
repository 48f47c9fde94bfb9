"""Do planned inputs name the same best device as real ones?

Takes a dataset that `kernelmill capture` made, plans its kernels from their source alone at each
captured payload size, labels both, and compares the winners. The dataset itself is not changed.

    python3 tests/bench/resemblance.py captured.h5
"""

import argparse
import csv
import io
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import h5py

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests" / "support"))

from tables import read_table  # noqa: E402

SOURCE_TABLES = {"kernels", "origins", "traits", "builds", "runs"}
INPUT_TABLES = {"plans", "cases", "blobs"}


class Verdict(NamedTuple):
    device: str
    decided: bool
    times: dict[str, float]

    def __str__(self) -> str:
        times = " / ".join(f"{self.times[device] * 1e6:.0f}" for device in sorted(self.times))
        return f"{self.device[:12]}{'' if self.decided else ' (tie)'} at {times} us"


def run(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def copy_tables(program: Path, source: Path, target: Path, kept: set[str]) -> None:
    run(program, "merge", source, "-o", target)
    with h5py.File(target, "r+") as file:
        for table in set(file) - kept:
            del file[table]


def plan_alike(program: Path, path: Path, captured: list[dict[str, Any]]) -> None:
    kernels = defaultdict(set)
    for case in captured:
        kernels[case["size"]].add(case["kernel"])
    # The planner's usual cap on work would leave the heavier captured cases without a pair.
    cap = max([1e8] + [2 * case["steps"] for case in captured if case["steps"] > 0])
    for size, ids in kernels.items():
        run(program, "plan", path, "--sizes", size, "--kernels", ",".join(ids), "--max-steps", cap)


def label(program: Path, path: Path, work_groups: str) -> dict[str, Verdict]:
    """Each case's verdict, where two devices or more ran it."""
    run(program, "label", path, "--energy", "none", "--work-groups", work_groups)
    rows = list(csv.DictReader(io.StringIO(run(program, "export", path, "--format", "csv"))))
    times: dict[str, dict[str, float]] = defaultdict(dict)
    for row in rows:
        if row["outcome"] == "ok":
            own = times[row["case"]]
            own[row["device"]] = min(float(row["time_s"]), own.get(row["device"], float("inf")))
    return {
        row["case"]: Verdict(row["device"], row["tie"] == "0", times[row["case"]])
        for row in rows
        if row["best"] == "1" and int(row["devices"]) > 1
    }


def share(title: str, hits: list[bool]) -> None:
    print(f"{title}: {sum(hits)} of {len(hits)} ({sum(hits) / max(len(hits), 1):.1%})")


def compare(real_path: Path, made_path: Path, verdicts: dict[str, Verdict]) -> None:
    names = {o["kernel"]: f"{o['program']}/{o['name']}" for o in read_table(real_path, "origins")}
    plans = {(row["kernel"], row["size"]): row for row in read_table(made_path, "plans")}
    payloads = {row["id"]: row["payload_bytes"] for row in read_table(made_path, "cases")}
    cases = [row for row in read_table(real_path, "cases") if row["source"] == "captured"]
    pairs = []
    for case in cases:
        plan = plans[case["kernel"], case["size"]]
        real, made = verdicts.get(case["id"]), verdicts.get(plan["case"])
        title = f"{names[case['kernel']]} at {case['size']} B"
        if plan["outcome"] != "ok":
            print(f"no pair: {title}: {plan['outcome']}: {plan['reason']}")
        elif not real or not made:
            print(f"no pair: {title}: the {'planned' if real else 'captured'} case has no label")
        else:
            pairs.append((real, made))
            if real.device != made.device:
                size = payloads[plan["case"]]
                print(f"differs: {title}: captured {real}; planned ({size} B) {made}")

    print(f"\n{len(pairs)} pairs from {len(cases)} captured cases")
    winners = [real.device for real, _ in pairs]
    share("Same best device", [real.device == made.device for real, made in pairs])
    decided = [(real, made) for real, made in pairs if real.decided and made.decided]
    share("Where neither is a tie", [real.device == made.device for real, made in decided])
    commonest = max(winners, key=winners.count, default="")
    share("Always naming the commonest winner", [winner == commonest for winner in winners])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--kernelmill", type=Path, default=ROOT / "build" / "kernelmill")
    parser.add_argument("--work-groups", default="first", help="as for label; `all` takes longer")
    parser.add_argument("--keep", type=Path, help="an empty folder for the two labelled datasets")
    arguments = parser.parse_args()
    program = arguments.kernelmill
    with tempfile.TemporaryDirectory() as scratch:
        real, made = (Path(arguments.keep or scratch) / name for name in ("real.h5", "made.h5"))
        copy_tables(program, arguments.dataset, real, SOURCE_TABLES | INPUT_TABLES)
        copy_tables(program, arguments.dataset, made, SOURCE_TABLES)
        captured = [row for row in read_table(real, "cases") if row["source"] == "captured"]
        if not captured:
            sys.exit(f"{arguments.dataset} has no captured case")
        plan_alike(program, made, captured)
        verdicts = label(program, real, arguments.work_groups)
        verdicts |= label(program, made, arguments.work_groups)
        compare(real, made, verdicts)


if __name__ == "__main__":
    main()
