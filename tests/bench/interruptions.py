"""Kills a labelling run at random moments, and checks that resuming gives every row exactly once.

interruptions.py PLANNED.h5 [--kills N] works on copies. Half of the kills hit the main process
and half a worker.
"""

import argparse
import csv
import io
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

PROGRAM = os.environ.get("KERNELMILL", str(Path(__file__).parents[2] / "build" / "kernelmill"))


def rows(dataset: Path) -> Counter[tuple[str, ...]]:
    command = [PROGRAM, "export", str(dataset), "--format", "csv"]
    table = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    keys = "case", "device", "work_group", "outcome"
    return Counter(tuple(row[key] for key in keys) for row in csv.DictReader(io.StringIO(table)))


def descendants(pid: int) -> list[int]:
    found = []
    with suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, listing.read_text().split()):
                found += [child, *descendants(child)]
    return found


def start(dataset: Path) -> subprocess.Popen[bytes]:
    command = [PROGRAM, "label", str(dataset)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def survive(planned: Path, folder: Path, kills: int, longest_wait_s: float) -> None:
    """Raises an AssertionError if anything is lost, doubled or blamed on a kernel."""
    whole, copy = folder / "whole.h5", folder / "interrupted.h5"
    shutil.copy(planned, whole)
    assert start(whole).wait() == 0
    expected = rows(whole)
    assert expected and max(expected.values()) == 1
    moments = random.Random(1)
    done = 0
    while done < kills:
        shutil.copy(planned, copy)
        kept: Counter[tuple[str, ...]] = Counter()
        run = start(copy)
        while done < kills:
            time.sleep(moments.uniform(0, longest_wait_s))
            if run.poll() is not None:
                break
            victims = descendants(run.pid) if done % 2 else [run.pid]
            with suppress(ProcessLookupError, IndexError):
                os.kill(moments.choice(victims), signal.SIGKILL)
                done += 1
            if victims == [run.pid]:
                run.wait()
                before, kept = kept, rows(copy)
                assert before <= kept
                run = start(copy)
        assert run.wait() == 0
        found = rows(copy)
        assert found == expected, (found - expected, expected - found)
        assert not list(folder.glob("interrupted.h5.parts/*.h5"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--longest-wait", type=float, default=2, metavar="SECONDS")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        survive(arguments.dataset, Path(folder), arguments.kills, arguments.longest_wait)
    print(f"{arguments.kills} kills: the dataset always opened, and had every row exactly once")


if __name__ == "__main__":
    main()
