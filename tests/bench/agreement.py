"""How well two independent labelling runs agree on the best device.

Label two copies of one planned dataset, then: agreement.py FIRST.h5 SECOND.h5
"""

import argparse
import csv
import io
import os
import subprocess
from collections import Counter
from pathlib import Path

PROGRAM = os.environ.get("KERNELMILL", str(Path(__file__).parents[2] / "build" / "kernelmill"))


def winners(dataset: str) -> dict[str, dict[str, str]]:
    """The winning row of each case that at least two devices ran."""
    command = [PROGRAM, "export", dataset, "--format", "csv"]
    table = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    rows = [row for row in csv.DictReader(io.StringIO(table)) if row["outcome"] == "ok"]
    devices = Counter(case for case, _ in {(row["case"], row["device"]) for row in rows})
    return {row["case"]: row for row in rows if row["best"] == "1" and devices[row["case"]] > 1}


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} = {part / max(whole, 1):.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first")
    parser.add_argument("second")
    arguments = parser.parse_args()
    first, second = winners(arguments.first), winners(arguments.second)
    shared = [case for case in first if case in second]
    decided = [case for case in shared if first[case]["tie"] == "0"]
    differing = [case for case in decided if first[case]["device"] != second[case]["device"]]
    print("decided in the first run:", share(len(decided), len(shared)))
    print(
        "of those, the same winner in the second:",
        share(len(decided) - len(differing), len(decided)),
    )
    for device, wins in Counter(first[case]["device"] for case in decided).most_common():
        print(f"  {device} wins", share(wins, len(decided)))
    for case in differing:
        a, b = first[case], second[case]
        print(
            f"differs: {a['name']} at {a['payload_bytes']} B: {a['device']} {a['time_s']} s, "
            f"then {b['device']} {b['time_s']} s{' (a tie)' if b['tie'] == '1' else ''}"
        )


if __name__ == "__main__":
    main()
