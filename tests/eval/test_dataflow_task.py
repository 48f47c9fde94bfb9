"""The task that labels nodes: its examples, scores, models and board."""

import csv
import itertools
import json
import shutil
import sys

import numpy as np
import pytest
from h5writer import make_id, write_dataset
from sklearn.metrics import matthews_corrcoef, precision_recall_fscore_support
from tables import read_table
from tangles import tangle_tables

TASK = ["--task", "dataflow"]
REACH = [*TASK, "--analysis", "reachability"]
ANALYSES = ["reachability", "dominance", "dependence", "liveness", "subexpressions"]
FUNCTIONS = 80

# It walks the control edges, and so knows the labels of reachability without learning them.
WALKER = """
import csv
import numpy as np

edges, offsets = np.load("graph.edges.npy"), np.load("graph.edge_offsets.npy")

def reached(row):
    own = edges[offsets[int(row["code"])] : offsets[int(row["code"]) + 1]]
    own, found = own[own[:, 2] == 0], {int(row["root"])}
    while more := set(own[np.isin(own[:, 0], list(found)), 1].tolist()) - found:
        found |= more
    return " ".join(map(str, sorted(found)))

assert all(reached(row) == row["nodes"] for row in csv.DictReader(open("train.csv")))
rows = list(csv.DictReader(open("test.csv")))
assert set(rows[0]) == {"id", "code", "root"}
answers = [("id", "nodes"), *((row["id"], reached(row)) for row in rows)]
csv.writer(open("predictions.csv", "w")).writerows(answers)
"""


@pytest.fixture(scope="module")
def labelled(kernelmill, tmp_path_factory):
    """Two suites of generated functions, and one kernel that does not compile."""
    tables = tangle_tables(range(FUNCTIONS))
    for origin in tables["origins"][::2]:
        origin["suite"] = "others"
    tables["kernels"][0]["source"] = "no C"
    path = write_dataset(tmp_path_factory.mktemp("dataflow") / "labelled.h5", **tables)
    kernelmill("eval", path, *REACH, "--model", "blind", "--steps", 1)
    return path


@pytest.fixture
def data(labelled, tmp_path):
    return shutil.copy(labelled, tmp_path / "data.h5")


@pytest.fixture
def board(kernelmill, data, tmp_path):
    option = ["--board", tmp_path / "board"]
    kernelmill("benchmark", "define", data, "reach", *REACH, "--split", "suite", *option)
    return option


def rows_of(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def truth(kernelmill, data, board, tmp_path):
    """Each example's labels, by its id, from the files that train the other fold."""
    kernelmill("benchmark", "export", data, "reach", "-o", tmp_path / "folds", *board)
    labels = {}
    for fold in (tmp_path / "folds").glob("fold-*"):
        sizes = np.diff(np.load(fold / "graph.node_offsets.npy"))
        for row in rows_of(fold / "train.csv") + rows_of(fold / "valid.csv"):
            positive = [int(node) for node in row["nodes"].split()]
            labels[row["id"]] = np.isin(np.arange(sizes[int(row["code"])]), positive)
    return labels


def test_each_analysis_is_scored_beside_its_controls(kernelmill, data):
    scores = kernelmill.json("eval", data, *TASK, "--model", "blind")
    assert [row["platform"] for row in scores] == ANALYSES
    for row in scores:
        assert (row["split"], row["steps"], row["without_graph"]) == ("program", 30, 1)
        assert row["best_fixed"]["recall"] == row["oracle"]["f1"] == 1
        assert row["best_fixed"]["f1"] < row["f1"] < 0.8
    text = kernelmill("eval", data, *REACH, "--model", "blind").stdout
    assert "all positive" in text and "left out for needing more steps" in text


def test_steps_decide_what_is_left_out(kernelmill, data):
    few, many = (
        kernelmill.json("eval", data, *REACH, "--model", "blind", "--steps", steps)[0]
        for steps in (5, 1000)
    )
    assert many["left_out"] == 0 < few["left_out"] == many["samples"] - few["samples"]
    assert few["left_out_share"] == pytest.approx(few["left_out"] / many["samples"])


def test_a_function_counts_once_however_many_programs_hold_it(kernelmill, tmp_path):
    tables = tangle_tables(range(12))
    once = write_dataset(tmp_path / "once.h5", **tables)
    for name, rows in tangle_tables(range(100, 112)).items():
        tables[name] += rows
    for original, copy in zip(tables["kernels"][:12], tables["kernels"][12:], strict=True):
        copy["source"] = original["source"].replace("int t = 0", "int  t = 0")
    twice = write_dataset(tmp_path / "twice.h5", **tables)
    options = [*REACH, "--model", "blind", "--steps", 1000]
    (alone,), (doubled,) = (kernelmill.json("eval", path, *options) for path in (once, twice))
    assert doubled["samples"] == alone["samples"] == doubled["repeated"] - 2 * alone["repeated"]


def test_the_network_learns_and_is_scored_as_scikit_learn_would(kernelmill, data, truth):
    command = ["eval", data, *REACH, "--split", "suite", "--model", "ggnn:steps=200:batch=200"]
    (scores,) = kernelmill.json(*command)
    assert scores["f1"] > 0.97 > 0.8 > scores["blind"]["f1"]
    latest = read_table(data, "evaluations")[-1]["id"]
    results = [row for row in read_table(data, "results") if row["evaluation"] == latest]
    wanted = [truth["c_" + row["case"]] for row in results]
    picked = [row["nodes"].astype(bool) for row in results]
    assert scores["samples"] == len(results) and scores["nodes"] == sum(map(len, wanted))
    assert scores["correct"] == sum(map(np.array_equal, wanted, picked))
    flat = np.concatenate(wanted), np.concatenate(picked)
    expected = precision_recall_fscore_support(*flat, average="binary")[:3]
    assert [scores[key] for key in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert scores["mcc"] == pytest.approx(matthews_corrcoef(*flat))
    folds = len(read_table(data, "folds"))
    assert kernelmill.json(*command) == [scores] and len(read_table(data, "folds")) == folds
    kernelmill("report", data, "-o", data.with_suffix(".html"))
    assert "Dataflow: reachability" in data.with_suffix(".html").read_text()


def test_the_network_cannot_answer_in_too_few_rounds(kernelmill, data):
    model = "ggnn:steps=200:batch=200:depth=2"
    (scores,) = kernelmill.json("eval", data, *REACH, "--split", "suite", "--model", model)
    assert scores["f1"] < 0.85


def test_the_published_design_runs(kernelmill, data):
    options = ["--preset", "paper", "--model", "ggnn:steps=2:batch=100", "--steps", 3]
    (scores,) = kernelmill.json("eval", data, *REACH, "--split", "suite", *options)
    assert scores["label"].endswith("(paper)") and "width 32" in scores["settings"]


def test_an_outside_model_enters_the_board(kernelmill, data, board, tmp_path):
    (tmp_path / "walker.py").write_text(WALKER)
    command = ["--command", f"{sys.executable} {tmp_path}/walker.py", "--unconfined", "--submit"]
    kernelmill("eval", data, "--benchmark", "reach", *command, *board)
    (standings,) = kernelmill.json("leaderboard", data, *board)
    walker, blind = standings["entries"]
    assert standings["ranked_by"] == "f1" and (walker["f1"], walker["accuracy"]) == (1, 1)
    assert (blind["name"], blind["rank"], walker["beats_blind"]) == ("blind", 2, True)
    assert "precision %" in kernelmill("leaderboard", data, *board).stdout


def submit(kernelmill, data, board, name, lists, **options):
    folder = data.parent / "folds"
    manifest = json.loads((folder / "manifest.json").read_text()) | {"name": name}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with open(folder / "answers.csv", "w", newline="") as file:
        csv.writer(file).writerows([("id", "nodes"), *lists.items()])
    files = folder / "manifest.json", folder / "answers.csv"
    return kernelmill("submit", data, *files, *board, **options)


def as_lists(labels):
    return {key: " ".join(map(str, np.flatnonzero(bits))) for key, bits in labels.items()}


def test_predictions_survive_an_entry_and_edits_show(kernelmill, data, board, truth):
    draw = np.random.default_rng(0)
    lists = as_lists({key: draw.random(len(bits)) < 0.03 for key, bits in truth.items()})
    assert "" in lists.values()
    floats = {key: text + ".0" * text.isdigit() for key, text in lists.items()}
    submit(kernelmill, data, board, "noise", floats)
    printed = kernelmill("benchmark", "predictions", data, "reach", "noise", *board).stdout
    assert {row["id"]: row["nodes"] for row in csv.DictReader(printed.splitlines())} == lists
    path = board[1] / "reach-v1" / "entries" / "noise.json"
    entry = json.loads(path.read_text())
    for change, complaint in ({"f1": 1}, "its picks earn"), ({"picks": ["AAAA"]}, "must unpack"):
        path.write_text(json.dumps(entry | {"runs": [entry["runs"][0] | change]}))
        assert complaint in kernelmill("leaderboard", data, *board, status=1).stderr


def test_the_paired_test_of_f1_matches_every_swap_of_programs(kernelmill, tmp_path):
    tables = tangle_tables(range(8))
    data = write_dataset(tmp_path / "few.h5", **tables)
    board = ["--board", tmp_path / "board"]
    question = [*REACH, "--steps", 1000]
    kernelmill("benchmark", "define", data, "reach", *question, *board)
    kernelmill("benchmark", "export", data, "reach", "-o", tmp_path / "folds", *board)
    folds = sorted((tmp_path / "folds").glob("fold-*"))
    known = {row["id"]: row for fold in folds for row in rows_of(fold / "train.csv")}
    known |= {row["id"]: row for fold in folds for row in rows_of(fold / "valid.csv")}
    draw = np.random.default_rng(1)
    counts = np.zeros((2, len(folds), 2))
    for model, share in enumerate((0.8, 0.7)):
        lists = {}
        for program, fold in enumerate(folds):
            for row in rows_of(fold / "test.csv"):
                positive = known[row["id"]]["nodes"].split()
                hits = [node for node in positive if draw.random() < share]
                lists[row["id"]] = " ".join(hits)
                counts[model, program] += 2 * len(hits), len(hits) + len(positive)
        submit(kernelmill, data, board, f"model {model}", lists)

    def gap(swaps):
        first = np.where(np.array(swaps)[:, None], counts[1], counts[0]).sum(axis=0)
        second = counts.sum(axis=(0, 1)) - first
        return abs(first[0] / first[1] - second[0] / second[1])

    gaps = np.array([gap(swaps) for swaps in itertools.product((0, 1), repeat=len(folds))])
    (standings,) = kernelmill.json("leaderboard", data, "--benchmark", "reach", *board)
    entry = next(row for row in standings["entries"] if row["name"] == "model 0")
    assert entry["p_values"]["model 1"] == pytest.approx(np.mean(gaps >= gaps[0] - 1e-12))


@pytest.mark.parametrize("cell", ["100000", "1 100000", "-1", "1 x", "[1, 2]", "1.5"])
def test_a_bad_list_of_nodes_is_refused(kernelmill, data, board, truth, cell):
    lists = as_lists(truth) | {next(iter(truth)): cell}
    assert "must list nodes from 0" in submit(kernelmill, data, board, "x", lists, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["eval", *TASK, "--model", "boosted"], "labels no nodes"),
        (["eval", *TASK, "--analysis", "speed"], "no analysis 'speed'"),
        (["eval", *TASK, "--objective", "energy"], "measures nothing"),
        (["eval", *TASK, "--steps", "0"], "--steps takes"),
        (["eval", *TASK, "--command", "true", "--inputs", "tokens"], "only input"),
        (["eval", *TASK, "--model", "ggnn:steps=0"], "1 or more steps"),
        (["eval", "--steps", "5"], "goes with --task dataflow"),
        (["eval", "--analysis", "liveness"], "goes with --task dataflow"),
        (["train", *TASK, "-o", "unwritten"], "has no cases"),
    ],
)
def test_wrong_usage_is_named(kernelmill, labelled, arguments, complaint):
    assert complaint in kernelmill(arguments[0], labelled, *arguments[1:], status=2).stderr


def test_labels_of_another_graph_are_refused(kernelmill, labelled, tmp_path):
    made = [row for row in read_table(labelled, "representations") if len(row["data"])]
    graph = min(
        (row for row in made if row["name"] == "dataflow-graph"), key=lambda r: len(r["data"])
    )
    labels = max((row for row in made if row["name"] == "dataflow"), key=lambda r: len(r["data"]))
    build = make_id("build")
    rows = [
        {"build": build, "name": row["name"], "version": 0, "data": row["data"].tobytes()}
        for row in (graph, labels)
    ]
    path = write_dataset(tmp_path / "mixed.h5", builds=[{"id": build}], representations=rows)
    assert "not those of its graph" in kernelmill("eval", path, *TASK, status=1).stderr
