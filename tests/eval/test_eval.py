"""The eval command, against the published figures and scikit-learn."""

import shutil

import numpy as np
import pytest
from devmap_files import column, invent, read, write


def dataset(kernelmill, folder, **platforms):
    for name, rows in platforms.items():
        write(folder / f"cgo17-{name}.csv", rows)
    kernelmill("import", "devmap", folder, "-o", folder / "data.h5")
    return folder / "data.h5"


@pytest.fixture(scope="module")
def invented(kernelmill, tmp_path_factory):
    folder = tmp_path_factory.mktemp("invented")
    return dataset(kernelmill, folder, amd=invent(), nvidia=invent(programs=6, seed=1))


@pytest.fixture
def data(invented, tmp_path):
    return shutil.copy(invented, tmp_path / "data.h5")


def stored_picks(data):
    """The only evaluation's folds and picks, 1 for the GPU, in the order of its cases."""
    device_of = dict(
        zip(column(data, "choices", "id"), column(data, "choices", "device"), strict=True)
    )
    devices = column(data, "devices", "id")
    picks = [devices.index(device_of[choice]) % 2 for choice in column(data, "results", "choice")]
    assert column(data, "results", "case") == column(data, "cases", "id")
    assert column(data, "results", "fold") == column(data, "splits", "fold")
    return column(data, "results", "fold"), picks


@pytest.mark.parametrize(
    "platform, static, grewe, speedup, oracle, blind",
    [
        ("amd", 400, 499, 2.905822, 3.6422, {"published": 0.915, "program": 0.701}),
        ("nvidia", 387, 496, 1.264801, 1.5261, {"published": 0.824, "program": 0.582}),
    ],
)
def test_the_published_figures(
    kernelmill, tmp_path, published_data, platform, static, grewe, speedup, oracle, blind
):
    data = tmp_path / "data.h5"
    kernelmill("import", "devmap", published_data / "devmap", "-o", data)

    def score(model, split):
        (only,) = kernelmill.json(
            "eval", data, "--model", model, "--split", split, "--platform", platform
        )
        return only

    tree = score("grewe", "published")
    assert (tree["samples"], tree["correct"]) == (680, grewe)
    assert tree["mean_speedup"] == pytest.approx(speedup, abs=1e-6)
    assert tree["oracle"]["mean_speedup"] == pytest.approx(oracle, abs=1e-4)
    authors = read(published_data / "devmap" / f"folds-{platform}.csv")
    assert stored_picks(data) == tuple([int(r[key]) for r in authors] for key in ("fold", "grewe"))
    assert score("static", "published")["correct"] == static
    for split, expected in blind.items():
        assert score("blind", split)["accuracy"] == pytest.approx(expected, abs=0.02)


def test_published_folds_are_numpys(kernelmill, tmp_path):
    rows = invent(programs=23)
    data = dataset(kernelmill, tmp_path, amd=rows)
    kernelmill("eval", data, "--model", "static", "--split", "published", "--seed", 9)
    random, expected = np.random.RandomState(204), np.zeros(len(rows), int)
    for label in ("CPU", "GPU"):
        members = np.flatnonzero([row["oracle"] == label for row in rows])
        for fold, piece in enumerate(np.array_split(random.permutation(members), 10)):
            expected[piece] = fold
    assert stored_picks(data)[0] == expected.tolist()


def test_the_tree_is_scikit_learns(kernelmill, tmp_path):
    tree = pytest.importorskip("sklearn.tree")
    rows = invent(programs=60, seed=2)
    data = dataset(kernelmill, tmp_path, amd=rows)
    kernelmill("eval", data, "--model", "grewe", "--split", "random")
    folds, picks = map(np.array, stored_picks(data))
    transfer, comp, mem, coalesced, local, group = (
        np.array([row[key] for row in rows])
        for key in ("transfer", "comp", "mem", "coalesced", "localmem", "wgsize")
    )
    features = np.c_[transfer / (comp + mem), coalesced / mem, local / mem * group, comp / mem]
    labels = np.array([row["oracle"] == "GPU" for row in rows])
    # scikit-learn draws one of equally good splits, so each of ours must be one that it can give.
    for fold in range(10):
        test = folds == fold
        assert any(
            (
                tree.DecisionTreeClassifier(
                    criterion="entropy", max_depth=5, min_samples_leaf=5, random_state=seed
                )
                .fit(features[~test], labels[~test])
                .predict(features[test])
                == picks[test]
            ).all()
            for seed in range(30)
        )


def test_one_object_for_each_platform_and_model(kernelmill, data):
    scores = kernelmill.json("eval", data, "--model", "boosted,static", "--model", "blind")
    assert [(s["platform"], s["model"], s["samples"]) for s in scores] == [
        (platform, model, samples)
        for platform, samples in (("amd", 60), ("nvidia", 30))
        for model in ("boosted", "static", "blind")
    ]
    for score in scores:
        assert score["split"] == "program" and score["without_features"] == 0
        assert score["accuracy"] == score["correct"] / score["samples"]
        assert score["oracle"]["regret"] == 0 and score["best_fixed"]["mean_speedup"] == 1
    assert scores[0]["blind"]["correct"] == scores[2]["correct"] > scores[1]["correct"]
    table = kernelmill("eval", data, "--model", "grewe", "--platform", "NVIDIA").stdout
    assert all(word in table for word in ("nvidia", "grewe", "best fixed", "blind", "oracle"))


def test_copies_in_another_program_do_not_train(kernelmill, tmp_path):
    rows = invent(programs=4)
    copies = [{**row, "benchmark": "other-1.0-copy-renamed"} for row in rows[:5]]
    data = dataset(kernelmill, tmp_path, amd=rows + copies)
    for split, dropped in (("program", 10), ("suite", 10), ("kernel", 0)):
        (score,) = kernelmill.json("eval", data, "--model", "static", "--split", split)
        assert score["dropped"] == dropped


def test_a_rerun_repeats_and_stores_nothing_more(kernelmill, data):
    first = kernelmill("eval", data, "--json", "--seed", 3).stdout
    before = data.read_bytes()
    assert kernelmill("eval", data, "--json", "--seed", 3).stdout == first
    assert data.read_bytes() == before
    kernelmill("eval", data, "--seed", 4, "--model", "static")
    assert column(data, "evaluations", "seed") == [3] * 8 + [4] * 2


def test_a_read_only_dataset_is_scored_and_left_alone(kernelmill, data):
    data.chmod(0o444)
    before = data.read_bytes()
    done = kernelmill("eval", data, "--model", "boosted", "--platform", "nvidia")
    assert "boosted" in done.stdout and "not stored" in done.stderr
    assert data.read_bytes() == before and list(data.parent.iterdir()) == [data]


@pytest.mark.parametrize(
    "options, status, message",
    [
        ("--model deep", 2, "choose from static, blind, grewe, boosted"),
        ("--split leaky", 2, "no split 'leaky'"),
        ("--seed -1", 2, "whole number"),
        ("--deadline soon", 2, "number of seconds"),
        ("--deadline 1 --objective time", 2, "goes with --objective energy"),
        ("--device gpu", 2, "goes with --task work-group"),
        ("--platform intel", 1, "has 'amd', 'nvidia'"),
        ("--objective energy", 1, "meter"),
        ("--deadline 0.5", 1, "meter"),
        ("--objective kernel-time", 1, "lack what the objective 'kernel-time' needs"),
        ("--launches 10", 1, "upload and download times"),
        ("--task work-group", 1, "two choices of work-group"),
        ("--work-group 7", 1, "nothing was measured at that work-group size"),
        ("--work-group 64 --split published", 1, "published protocol"),
    ],
)
def test_refusals_name_their_cause(kernelmill, invented, options, status, message):
    done = kernelmill("eval", invented, *options.split(), status=status)
    assert message in done.stderr and not done.stdout
