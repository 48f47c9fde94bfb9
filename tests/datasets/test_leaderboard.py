"""Every committed entry is re-scored from its picks."""

import json

import pytest


@pytest.fixture(scope="module")
def board(root):
    return root / "datasets" / "leaderboard"


def benchmarks(board, released):
    found = {path.parent: json.loads(path.read_text()) for path in board.glob("*/benchmark.json")}
    # Entries of the task `passes` are replayed, and only on request.
    found = {folder: pinned for folder, pinned in found.items() if pinned["task"] != "passes"}
    return [folder for folder, pinned in found.items() if ("dataset" in pinned) == released]


def check_rescored(folders, standings):
    counts = {folder.name: len(list((folder / "entries").iterdir())) for folder in folders}
    assert counts and {row["benchmark"]: len(row["entries"]) for row in standings} == counts
    assert all("blind" in [entry["name"] for entry in row["entries"]] for row in standings)


def test_entries_on_released_data(kernelmill, board):
    check_rescored(benchmarks(board, True), kernelmill.json("leaderboard", "--board", board))


def test_entries_on_published_data(kernelmill, board, published_data, tmp_path):
    kernelmill("import", "devmap", published_data / "devmap", "-o", tmp_path / "devmap.h5")
    standings = kernelmill.json("leaderboard", tmp_path / "devmap.h5", "--board", board)
    check_rescored(benchmarks(board, False), standings)


def test_the_board_is_small_and_holds_nothing_else(board):
    files = {path for path in board.rglob("*") if path.is_file()}
    pinned = set(board.glob("*/benchmark.json"))
    assert files == pinned | {
        entry for path in pinned for entry in path.parent.glob("entries/*.json")
    }
    assert sum(path.stat().st_size for path in files) < 2_000_000


def test_stratified_folds_are_not_stored_for_they_tell_the_labels(board):
    definitions = [json.loads(path.read_text()) for path in board.glob("*/benchmark.json")]
    withheld = {pinned["split"] for pinned in definitions if "folds" not in pinned}
    assert withheld == {"published"}
    assert not any("folds" in pinned for pinned in definitions if pinned["split"] in withheld)


def test_a_released_benchmark_needs_no_dataset_named(kernelmill, tmp_path):
    name = "h100-xeon-program"
    scored = kernelmill.json("eval", "--benchmark", name, "-m", "static", cwd=tmp_path)
    kernelmill("benchmark", "export", name, "--inputs", "none", "-o", "folds", cwd=tmp_path)
    picks = kernelmill("benchmark", "predictions", name, "static", cwd=tmp_path).stdout
    (tmp_path / "picks.csv").write_text(picks)
    entered = kernelmill.json("submit", "folds/manifest.json", "picks.csv", cwd=tmp_path)
    before, after = ({e["name"]: e["regret"] for e in s["entries"]} for s in (scored, entered))
    assert after["my-model"] == before["static"]
    refusal = kernelmill("eval", "--benchmark", "devmap-amd-suite", status=2, cwd=tmp_path)
    assert "name its FILE" in refusal.stderr
