"""The released dataset of source edits is what its card says."""

import hashlib
import shutil

import pytest
from tables import read_table


@pytest.fixture
def release(root):
    return root / "datasets" / "epyc-transforms" / "epyc-transforms.h5"


def test_the_card_describes_the_file(kernelmill, release):
    card = " ".join((release.parent / "README.md").read_text().split())
    assert hashlib.sha256(release.read_bytes()).hexdigest() in card
    info = kernelmill.json("info", release)
    assert "{kernels} kernels, {cases} cases and {measurements} timings".format(**info) in card
    origins = read_table(release, "origins")
    assert {(row["suite"], row["licence"]) for row in origins} == {("kernelmill", "MIT")}


def test_its_variants_still_behave_as_their_programs(kernelmill, release, tmp_path):
    copy = shutil.copy(release, tmp_path)
    options = ["--kernels", "medians", "--again", "--visits", 1, "--threads", 2]
    summary = kernelmill.json("label", copy, *options)
    assert (summary["measurements"], summary["failures"]) == (10, 0)


def test_a_model_of_programs_does_not_replace_the_default_one(kernelmill, release, tmp_path):
    train = ["train", release, "--task=transforms", "--model=static"]
    done = kernelmill(*train, env={"XDG_DATA_HOME": str(tmp_path)}, status=2)
    assert "-o" in done.stderr and not list(tmp_path.iterdir())
    kernelmill(*train, "-o", tmp_path / "own.model")


def test_the_wrong_task_is_told_the_right_one(kernelmill, release, tmp_path):
    copy = shutil.copy(release, tmp_path)
    for task in ("device", "passes"):
        done = kernelmill("eval", copy, "--task", task, status=1)
        assert done.stderr.endswith("; try --task transforms\n")
