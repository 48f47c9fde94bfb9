"""The released dataset of pass sequences is what its card says, and its entries are sound."""

import hashlib
import shutil

import pytest
from tables import read_table


@pytest.fixture
def release(root):
    return root / "datasets" / "epyc-passes" / "epyc-passes.h5"


def test_the_card_describes_the_file(kernelmill, release):
    card = " ".join((release.parent / "README.md").read_text().split())
    assert hashlib.sha256(release.read_bytes()).hexdigest() in card
    info = kernelmill.json("info", release)
    assert "{kernels} kernels, {cases} cases and {measurements} measurements".format(**info) in card
    assert {row["licence"] for row in read_table(release, "origins")} == {"MIT"}


def test_the_reference_model_earns_the_cards_speedup(kernelmill, release, tmp_path):
    copy = shutil.copy(release, tmp_path)
    (scores,) = kernelmill.json("eval", copy, "--task=passes", "--model=coreset")
    assert scores["without_features"] == 0
    assert scores["geometric_speedup"] == pytest.approx(1.39, abs=0.1)


@pytest.mark.parametrize(("objective", "baseline"), [("time", "O3"), ("size", "Oz")])
def test_every_entry_has_a_valid_sequence_for_every_case(kernelmill, root, objective, baseline):
    name = f"epyc-passes-{objective}"
    entries = [baseline, "blind", "coreset", "random", "greedy", "CORL"]
    stored = (root / "datasets" / "leaderboard" / f"{name}-v1" / "entries").iterdir()
    assert {path.stem for path in stored} >= {entry.lower() for entry in entries}
    for entry in entries:
        assert kernelmill("benchmark", "predictions", name, entry).stdout.count("\nc_") == 26
