"""Stored folds, shards, scopes and the published protocols, through the eval command."""

import re
import shutil
from collections import Counter

import numpy as np
import pytest
from devmap_files import column, invent, read, write


def dataset(kernelmill, folder, rows):
    write(folder / "cgo17-amd.csv", rows)
    kernelmill("import", "devmap", folder / "cgo17-amd.csv", "-o", folder / "data.h5")
    return folder / "data.h5"


@pytest.fixture(scope="module")
def invented(kernelmill, tmp_path_factory):
    """Three suites of four kernels, each at five sizes."""
    return dataset(kernelmill, tmp_path_factory.mktemp("folds"), invent())


@pytest.fixture
def data(invented, tmp_path):
    return shutil.copy(invented, tmp_path / "data.h5")


def trained(data):
    return Counter(column(data, "folds", "model"))


def test_a_fold_is_trained_once_for_all_that_could_change_it(kernelmill, data):
    def new_folds(*options):
        before = trained(data)["grewe"]
        kernelmill("eval", data, "--model", "grewe", "--split", "suite", *options)
        return trained(data)["grewe"] - before

    assert new_folds() == 3
    assert new_folds() == new_folds("--preset", "paper") == 0
    assert new_folds("--test-suites", "suite-1.0") == 0
    assert new_folds("--no-sizes") == new_folds("--seed", 1) == new_folds("--again") == 3
    assert new_folds("--train-kernels", 3) == 3


def test_the_stored_picks_are_the_ones_scored(kernelmill, data):
    h5py = pytest.importorskip("h5py")
    (first,) = kernelmill.json("eval", data, "--model", "grewe")

    def rewrite(change):
        with h5py.File(data, "r+") as file:
            picks = file["folds/picks/data"]
            picks[:] = change(picks[:])
        return kernelmill.json("eval", data, "--model", "grewe")[0]["correct"]

    assert rewrite(lambda picks: 1 - picks) == 60 - first["correct"] != first["correct"]
    assert rewrite(lambda picks: picks + 7) == first["correct"]


def test_shards_share_the_folds_and_give_the_same_scores(kernelmill, invented, data, tmp_path):
    whole = shutil.copy(invented, tmp_path / "whole.h5")
    options = ["--model", "grewe,static"]
    expected = kernelmill.json("eval", whole, *options)
    for shard in (3, 1, 2):
        assert not kernelmill("eval", data, *options, "--shard", f"{shard}/3").stdout
    assert kernelmill.json("eval", data, *options) == expected
    assert sorted(column(data, "folds", "key")) == sorted(column(whole, "folds", "key"))
    assert sorted(Counter(column(data, "folds", "run")).values()) == [10, 10, 10]


def test_slurm_runs_the_shards_with_the_same_options(kernelmill, data, tmp_path):
    sbatch = tmp_path / "sbatch"
    sbatch.write_text(
        "#!/bin/sh\nfor script; do :; done\necho 7\n"
        'for id in 1 2; do SLURM_ARRAY_TASK_ID=$id sh "$script"; done\n'
    )
    sbatch.chmod(0o755)
    options = ["--model", "grewe", "--model", "static", "--no-sizes", "--split", "suite"]
    scores = kernelmill.json(
        "eval", data, *options, "--slurm", 2, env={"PATH": f"{tmp_path}:/usr/bin:/bin"}
    )
    assert [score["model"] for score in scores] == ["grewe", "static"]
    commands = dict(zip(column(data, "runs", "id"), column(data, "runs", "command"), strict=True))
    shards = Counter(commands[run].split("--shard ")[1] for run in column(data, "folds", "run"))
    assert shards == {"1/2": 5, "2/2": 4}


@pytest.mark.parametrize(
    "options, samples, folds, kernels",
    [
        ("--test-suites suite-0.0", 20, 1, 8),
        ("--test-suites not:suite-0.0 --train-suites SUITE-0*", 40, 2, 4),
        ("--test-suites suite-0.0,suite-1.0 --train-suites *,not:suite-2.0", 40, 2, 4),
        ("--train-kernels 25%", 60, 3, 2),
        ("--train-kernels 99", 60, 3, 8),
        ("--test-suites suite-0.0 --train-kernels 1 --thinned-suites suite-2.0", 20, 1, 5),
    ],
)
def test_a_scope_narrows_both_sides(kernelmill, data, options, samples, folds, kernels):
    (score,) = kernelmill.json("eval", data, "-m", "static", "--split", "suite", *options.split())
    assert (score["samples"], score["folds"]) == (samples, folds)
    assert (score["training_kernels"], score["training_cases"]) == (kernels, 5 * kernels)
    assert len(column(data, "results", "case")) == samples


def test_folds_with_the_same_training_rows_share_one_model(kernelmill, data):
    scope = ["--split", "suite", "--train-suites", "suite-0.0", "--model", "grewe"]
    (both,) = kernelmill.json("eval", data, *scope, "--test-suites", "not:suite-0.0")
    assert trained(data)["grewe"] == 1
    apart = [kernelmill.json("eval", data, *scope, "--test-suites", f"*{n}.0") for n in (1, 2)]
    assert both["correct"] == sum(scores[0]["correct"] for scores in apart)


def test_relatives_are_dropped_within_a_scope(kernelmill, tmp_path):
    rows = invent()
    copies = [{**row, "benchmark": "made-1.0-copy-renamed"} for row in rows[:5]]
    others = [{**row, "benchmark": "made-1.0-new-work"} for row in invent(programs=1, seed=9)]
    data = dataset(kernelmill, tmp_path, rows + copies + others)
    scope = ["--split", "suite", "--train-suites", "made-1.0", "--test-suites", "suite-0.0"]
    (score,) = kernelmill.json("eval", data, "--model", "static", *scope)
    assert (score["dropped"], score["training_cases"]) == (5, 5)


def test_a_learning_curve_is_one_command(kernelmill, data):
    scores = kernelmill.json("eval", data, "--model", "static", "--train-kernels", "2,4,100%")
    assert [score["training_kernels"] for score in scores] == pytest.approx([2, 4, 10.8])
    assert len({score["setup"] for score in scores}) == 3


def test_programls_protocol_trains_on_eight_tenths(kernelmill, tmp_path):
    data = dataset(kernelmill, tmp_path, invent(programs=20))
    (score,) = kernelmill.json("eval", data, "--model", "static", "--split", "programl")
    assert (score["samples"], score["folds"], score["training_cases"]) == (100, 10, 80)


def test_ir2vecs_protocol(kernelmill, tmp_path, published_data):
    """scikit-learn 0.20 seeds NumPy's generator again for each class."""
    rows = read(published_data / "devmap" / "cgo17-amd.csv")
    data = dataset(kernelmill, tmp_path, rows)
    (score,) = kernelmill.json("eval", data, "--model", "static", "--split", "ir2vec")
    files = {}
    for number, row in enumerate(rows):
        name = row["benchmark"] + row["dataset"] * row["benchmark"].startswith("npb")
        files.setdefault(re.sub("[^a-z0-9]", "", name.lower() + ".ll"), number)
    order, expected = np.array([files[name] for name in sorted(files)]), {}
    cases = column(data, "cases", "id")
    for label in ("CPU", "GPU"):
        members = order[[rows[number]["oracle"] == label for number in order]]
        pieces = np.array_split(np.random.RandomState(104).permutation(members), 10)
        expected |= {cases[number]: fold for fold, piece in enumerate(pieces) for number in piece}
    found = zip(column(data, "splits", "case"), column(data, "splits", "fold"), strict=True)
    assert dict(found) == expected and score["samples"] == 669


@pytest.mark.parametrize(
    "options, status, message",
    [
        ("--test-suites other", 1, "no measured suite is called 'other'; there are 'suite-0.0'"),
        ("--test-suites not:*", 1, "no case is left to test"),
        ("--split suite --train-suites suite-0.0", 1, "nothing to train on"),
        ("--train-kernels half", 2, "a number or a share"),
        ("--train-kernels 101%", 2, "a number or a share"),
        ("--thinned-suites suite-0.0", 2, "goes with --train-kernels"),
        ("--split ir2vec", 1, "only for the 680 rows"),
        ("--preset slow", 2, "quick, paper"),
        ("--model grewe:depth=3", 2, "has no setting 'depth'"),
        ("--model static --set depth=3", 2, "none of these models has a setting 'depth'"),
        ("--shard 4/3", 2, "I from 1 to N"),
    ],
)
def test_refusals_name_their_cause(kernelmill, invented, options, status, message):
    done = kernelmill("eval", invented, *options.split(), status=status)
    assert message in done.stderr and not done.stdout
