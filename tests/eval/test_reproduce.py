"""The reproduce command, on invented data and on the published."""

import json
import re
import shutil

import pytest
from coarsening_files import invent_times
from devmap_files import column, invent, write


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    write(folder / "devmap" / "cgo17-amd.csv", invent())
    write(folder / "devmap" / "cgo17-nvidia.csv", invent(seed=1))
    write(folder / "pact-2014-runtimes.csv", invent_times(kernels=4))
    return folder


@pytest.fixture
def reproduce(kernelmill, files, tmp_path):
    def run(*options, data=files, **more):
        given = ["--data", data, "--dataset", tmp_path / "data.h5"]
        return kernelmill("reproduce", *given, *options, **more)

    return run


def rows_of(table):
    return {(row["model"], row["sizes"]): row["runs"] for row in table["rows"]}


def test_every_cell_is_what_eval_gives(kernelmill, reproduce, tmp_path):
    (table,) = json.loads(reproduce("--model", "grewe", "--json").stdout)
    rows, data = rows_of(table), tmp_path / "data.h5"
    assert [model for model, _ in rows] == ["grewe", "static", "blind", "oracle"]
    assert "This is not the published data: it has 60 cases, not 680." in table["notes"]
    folds = len(column(data, "folds", "key"))
    for way, cells in rows["grewe", True].items():
        options = ["--split", "published", "--no-sizes"] if way == "no-sizes" else ["--split", way]
        scores = kernelmill.json("eval", data, "--model", "grewe", *options)
        for key in ("platform", "correct", "mean_speedup"):
            assert [cell[key] for cell in cells] == pytest.approx([s[key] for s in scores])
        for cell in cells:
            assert cell["accuracy_interval"][0] < cell["accuracy"] < cell["accuracy_interval"][1]
            assert ("published_accuracy" in cell) == (way == "published")
    assert len(rows["grewe", True]) == 4 and len(column(data, "folds", "key")) == folds


def test_coarsening_speedups_are_over_factor_one(reproduce):
    (table,) = json.loads(reproduce("--model", "magni", "--json").stdout)
    cells = rows_of(table)["oracle", True]["published"]
    assert [cell["mean_speedup"] for cell in cells] == pytest.approx([2.5, 1.75, 1.5, 1.375])


def test_each_format_has_published_beside_reproduced(reproduce):
    options = ["mapping", "--model", "grewe", "--runs", "published"]
    (table,) = json.loads(reproduce(*options, "--json").stdout)
    ours = 100 * rows_of(table)["grewe", True]["published"][0]["accuracy"]
    for medium, between in (("text", " +"), ("markdown", r" +\| +"), ("latex", " +& +")):
        text = reproduce(*options, "--format", medium).stdout
        cells = ["grewe", "paper", "AMD", "published", "73.4", f"{ours:.1f}"]
        assert re.search(between.join(cells), text)
        assert "unseen" not in text and "blind (no code)" in text


def test_with_no_dataset_it_uses_the_cache_and_needs_the_files_once(kernelmill, files, tmp_path):
    cache = {"XDG_CACHE_HOME": tmp_path}
    first = kernelmill("reproduce", "composition", "--data", files, env=cache).stdout
    assert kernelmill("reproduce", "composition", env=cache).stdout == first
    assert re.search(r"suite-1\.0 +4 +- +4 +- +20 ", first)


def test_stored_trains_nothing_and_shards_fill_it(reproduce):
    def has_run():
        (table,) = json.loads(reproduce("--model", "grewe", "--stored", "--json").stdout)
        return {
            "correct" in cell for cells in rows_of(table)["grewe", True].values() for cell in cells
        }

    assert has_run() == {False}
    for shard in ("1/2", "2/2"):
        assert not reproduce("--model", "grewe", "--shard", shard).stdout
    assert has_run() == {True}


def test_kept_predictions_score_the_same_and_show_an_edit(kernelmill, reproduce, files, tmp_path):
    kept = tmp_path / "kept.json"
    reproduce("--model", "grewe", "--runs", "suite", "--keep", kept)
    expected = reproduce("--model", "grewe", "--keep", kept).stdout
    again = ["reproduce", "--model", "grewe", "--data", files, "--dataset", tmp_path / "new.h5"]
    assert kernelmill(*again, "--rescore", kept).stdout == expected
    assert not column(tmp_path / "new.h5", "folds", "key")
    entries = json.loads(kept.read_text())
    assert len(entries) == 2 * (4 + 3 + 3)
    picks = entries[0]["runs"][0]["picks"]
    picks[0] = str(1 - int(picks[0][0])) + picks[0][1:]
    kept.write_text(json.dumps(entries))
    assert "grewe on amd" in kernelmill(*again, "--rescore", kept, status=1).stderr


def test_a_file_of_another_kind_is_not_overwritten(reproduce, tmp_path):
    other = tmp_path / "notes.json"
    other.write_text("[1, 2]")
    assert "not a file of kept" in reproduce("--model", "grewe", "--keep", other, status=1).stderr
    assert other.read_text() == "[1, 2]"


def test_two_versions_of_a_platform_are_refused(reproduce, files, tmp_path):
    changed = shutil.copytree(files, tmp_path / "changed")
    write(changed / "devmap" / "cgo17-amd.csv", invent(seed=5))
    reproduce("composition")
    assert "more than once" in reproduce("composition", data=changed, status=1).stderr


@pytest.mark.parametrize(
    "options, message",
    [
        ("table6", "choose from survey, mapping, coarsening, composition"),
        ("--runs random", "--runs takes"),
        ("composition --format word", "--format takes one of"),
        ("--stored --again", "go with none of"),
    ],
)
def test_wrong_usage_names_its_cause(reproduce, options, message):
    assert message in reproduce(*options.split(), status=2).stderr


def test_devmaps_composition_is_the_published_one(reproduce, published_data):
    (table,) = json.loads(reproduce("composition", "--json", data=published_data).stdout)
    assert len(table["rows"]) == 7 and not table["notes"]
    for row in table["rows"]:
        assert (row["programs"], row["kernels"]) == (
            row["published_programs"],
            row["published_kernels"],
        )
    assert [sum(row["gpu_wins"][p] for row in table["rows"]) for p in (0, 1)] == [280, 387]


def test_the_manuals_tables_follow_from_the_kept_predictions(reproduce, published_data, root):
    kept = root / "datasets" / "reproduced" / "predictions.json"
    entries = json.loads(kept.read_text())
    on_devmap = {entry["name"] for entry in entries if entry["platform"] == "amd"}
    printed = set()
    for options in (
        ["survey", "--model", ",".join(on_devmap)],
        [],
        ["--preset", "paper"],
    ):
        done = reproduce(*options, "--rescore", kept, "--format", "markdown", data=published_data)
        printed |= set(done.stdout.splitlines())
    manual = (root / "docs" / "reproduce.md").read_text()
    measured = manual[manual.index("## Table 5") : manual.index("## Magni's cascade")]
    lines = [line for line in measured.splitlines() if line.startswith("|")]
    assert len(lines) > 100 and [line for line in lines if line not in printed] == []
