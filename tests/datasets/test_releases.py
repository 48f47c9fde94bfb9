"""The released datasets open, and are what their cards say."""

import gzip
import hashlib
import json
import re
import shutil
import subprocess

import llvm
import pytest
from tables import read_table

DEVICES = {"h100-xeon": ["cpu", "cpu", "gpu"], "epyc-three-cpus": ["cpu", "cpu", "cpu"]}


@pytest.fixture(params=DEVICES)
def release(root, request):
    return root / "datasets" / request.param / f"{request.param}.h5"


def card_of(release):
    return " ".join((release.parent / "README.md").read_text().split())


def test_the_card_describes_the_file(kernelmill, release):
    card = card_of(release)
    assert hashlib.sha256(release.read_bytes()).hexdigest() in card
    info = kernelmill.json("info", release)
    counts = info["kernels"], info["cases"], info["measurements"]
    assert "{:,} kernels, {:,} cases and {:,} timings".format(*counts) in card
    assert sorted(device["type"] for device in info["devices"]) == DEVICES[release.stem]
    for device in info["devices"]:
        assert f"{device['win_share']:.1%}" in card


def test_it_holds_only_the_projects_own_kernels(release):
    origins = read_table(release, "origins")
    assert {row["suite"] for row in origins} <= {"kernelmill", "synth", "mutants"}
    assert {row["licence"] for row in origins} == {"MIT"}
    kernels = {row["kernel"] for row in origins}
    assert {row["parent"] for row in origins} <= kernels | {"0" * 32}


def test_rebuilding_makes_the_same_kernels(kernelmill, release, tmp_path):
    """The steps that need devices and time are passed over."""
    quick = tmp_path / "quick"
    quick.write_text(
        f'#!/bin/sh\ncase $1 in harvest | synth | merge) exec "{kernelmill.path}" "$@" ;; esac\n'
    )
    quick.chmod(0o755)
    command = ["env", f"KERNELMILL={quick}", release.parent / "rebuild", tmp_path / "again.h5"]
    subprocess.run(command, check=True, capture_output=True)
    again, original = (read_table(path, "kernels") for path in (tmp_path / "again.h5", release))
    assert {row["id"] for row in again} == {row["id"] for row in original}


def test_the_cards_scores_can_be_reproduced(kernelmill, root, tmp_path):
    release = root / "datasets" / "h100-xeon" / "h100-xeon.h5"
    copy = shutil.copy(release, tmp_path)
    # Another LLVM than the release's optimizes a little differently, and so gives other features.
    own = any(run["llvm"].startswith(f"{llvm.MAJOR}.") for run in read_table(release, "runs"))
    for scores in kernelmill.json("eval", copy, "--split", "suite"):
        cells = re.search(rf"\| `{scores['model']}` \| ([\d.]+) \| ([\d.]+) \|", card_of(release))
        found = [100 * scores["accuracy"], 100 * scores["regret"]]
        assert found == pytest.approx(list(map(float, cells.groups())), abs=0.05 if own else 1)


def test_the_metadata_names_the_files_that_are_there(root):
    folder = root / "datasets" / "epyc-three-cpus"
    metadata = json.loads((folder / "croissant.json").read_text())
    for file in metadata["distribution"]:
        contents = (folder / file["contentUrl"]).read_bytes()
        assert hashlib.sha256(contents).hexdigest() == file["sha256"]
    with gzip.open(folder / "measurements.csv.gz", "rt") as records:
        header = records.readline().strip().split(",")
    assert header == [field["name"] for field in metadata["recordSet"][0]["field"]]


@pytest.mark.skipif(not shutil.which("mlcroissant"), reason="mlcroissant is not installed")
def test_mlcroissant_accepts_the_metadata(root):
    metadata = root / "datasets" / "epyc-three-cpus" / "croissant.json"
    subprocess.run(["mlcroissant", "validate", "--jsonld", metadata], check=True)


def test_the_folder_stays_small(root):
    files = [path for path in (root / "datasets").rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 30e6
