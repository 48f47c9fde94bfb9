"""The released dataset opens, and is what its card says."""

import hashlib
import re
import shutil

import pytest
from tables import read_table


@pytest.fixture(scope="module")
def release(root):
    return root / "datasets" / "h100-xeon" / "h100-xeon.h5"


@pytest.fixture(scope="module")
def card(release):
    return " ".join((release.parent / "README.md").read_text().split())


def test_the_card_describes_the_file(kernelmill, release, card):
    assert hashlib.sha256(release.read_bytes()).hexdigest() in card
    info = kernelmill.json("info", release)
    counts = info["kernels"], info["cases"], info["measurements"]
    assert "{} kernels, {:,} cases and {:,} timings".format(*counts) in card
    assert sorted(device["type"] for device in info["devices"]) == ["cpu", "cpu", "gpu"]
    for device in info["devices"]:
        assert f"{device['win_share']:.1%}" in card


def test_it_holds_only_the_projects_own_kernels(release):
    origins = {(row["suite"], row["licence"]) for row in read_table(release, "origins")}
    assert origins == {("kernelmill", "MIT"), ("synth", "MIT")}


def test_the_cards_scores_can_be_reproduced(kernelmill, release, card, tmp_path):
    copy = shutil.copy(release, tmp_path)
    for scores in kernelmill.json("eval", copy, "--split", "suite"):
        cell = f"{100 * scores['accuracy']:.1f}, {100 * scores['regret']:.1f}"
        assert re.search(rf"\| `{scores['model']}` \|[^|]*\| {cell} \|", card)
