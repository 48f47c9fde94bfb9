"""Re-scores a dataset's stored device predictions on some of its suites only.

After `kernelmill eval FILE --split suite`: by_suite.py FILE --without synth,kernelmill
"""

import argparse
import math
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from tables import read_table


def fastest_rows(path: Path, device_of: dict[str, str]) -> dict[str, dict[str, Any]]:
    """Each device's fastest row, by case. Later runs replace earlier ones."""
    started = {run["id"]: run["started"] for run in read_table(path, "runs")}
    rows = sorted(read_table(path, "measurements"), key=lambda row: started[row["run"]])
    latest = {(row["case"], row["choice"]): row for row in rows}.values()
    fastest: dict[str, dict[str, Any]] = defaultdict(dict)
    for row in sorted((r for r in latest if r["outcome"] == "ok"), key=lambda r: -r["time_s"]):
        fastest[row["case"]][device_of[row["choice"]]] = row
    return fastest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--without", default="", help="suites to leave out, with commas between")
    arguments = parser.parse_args()
    path, left_out = arguments.dataset, arguments.without.split(",")
    kernels = {row["kernel"] for row in read_table(path, "origins") if row["suite"] not in left_out}
    cases = {row["id"] for row in read_table(path, "cases") if row["kernel"] in kernels}
    device_of = {row["id"]: row["device"] for row in read_table(path, "choices")}
    fastest = fastest_rows(path, device_of)
    results = [row for row in read_table(path, "results") if row["case"] in cases]
    for evaluation in read_table(path, "evaluations"):
        right, losses = 0, []
        for result in results:
            if result["evaluation"] == evaluation["id"] and evaluation["task"] == "device":
                standings = fastest[result["case"]]
                chosen = standings[device_of[result["choice"]]]
                best = min(standings.values(), key=lambda row: row["time_s"])
                right += chosen["time_low_s"] <= best["time_high_s"]
                losses.append(math.log(chosen["time_s"] / best["time_s"]))
        if losses:
            regret = math.expm1(sum(losses) / len(losses))
            print(
                f"{evaluation['model']:8} {evaluation['split_name']:8} {len(losses)} cases, "
                f"accuracy {right / len(losses):.1%}, regret {regret:.1%}"
            )


if __name__ == "__main__":
    main()
