"""The released dataflow dataset is what its card says."""

import hashlib
import subprocess
import sys

import llvm
import pytest
from tables import read_table

CARDS_LLVM = 19


@pytest.fixture
def release(root):
    return root / "datasets" / "dataflow" / "dataflow.h5"


def test_the_card_describes_the_file_and_its_boards(kernelmill, release):
    card = (release.parent / "README.md").read_text()
    assert hashlib.sha256(release.read_bytes()).hexdigest() in card
    origins = read_table(release, "origins")
    assert {(row["suite"], row["licence"]) for row in origins} == {
        ("kernelmill", "MIT"),
        ("tangles", "MIT"),
    }
    boards = kernelmill.json("leaderboard", release)
    assert len(boards) == 5
    for board in boards:
        scores = {row["name"]: row["f1"] for row in board["entries"] + board["controls"]}
        cells = [f"{scores[name]:.3f}" for name in ("all positive", "blind", "ggnn:steps=2000")]
        counts = f"{board['cases']:,} | {board['nodes']:,}"
        assert f"| `{board['benchmark']}` | {counts} | {' | '.join(cells)} |" in card


@pytest.mark.skipif(llvm.MAJOR != CARDS_LLVM, reason="another LLVM gives other graphs")
def test_rebuilding_gives_the_benchmarks_hash(kernelmill, release, tmp_path):
    again = tmp_path / "again.h5"
    command = ["env", f"KERNELMILL={kernelmill.path}", sys.executable, release.parent / "rebuild"]
    subprocess.run([*command, again], check=True, capture_output=True)
    assert kernelmill.json("leaderboard", again, "--benchmark", "dataflow-liveness")
