"""Outside models: what they are given, what they cannot reach, and that users' set-ups work."""

import ctypes
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import time
import zlib
from functools import partial
from pathlib import Path

import devmap_files
import numpy as np
import pandas as pd
import pytest
from contest import invent
from namespaces import bubblewrap

TRUTH = invent(suites=2)
PYTHON = sys.executable
ANSWER = """
import csv
ids = [row["id"] for row in csv.DictReader(open("test.csv"))]
open("predictions.csv", "w").write("id,choice\\n" + "".join(f"{i},{choice}\\n" for i in ids))
"""


@pytest.fixture(scope="module")
def prepared(kernelmill, tmp_path_factory):
    """Two folds, and the representations that the tests ask for."""
    folder = tmp_path_factory.mktemp("outside")
    data = TRUTH.write(folder / "data.h5")
    kernelmill("benchmark", "define", data, "lab", "--split", "suite", cwd=folder)
    kernelmill("eval", data, "--model", "boosted", "--split", "suite")
    return folder


@pytest.fixture
def project(prepared, tmp_path):
    return shutil.copytree(prepared, tmp_path / "project")


@pytest.fixture(params=["bubblewrap", "landlock"])
def confined(request, tmp_path):
    """The environment in which kernelmill takes that method."""
    if request.param == "bubblewrap":
        return {"PATH": os.path.dirname(shutil.which(bubblewrap())), "METHOD": "bubblewrap"}
    if ctypes.CDLL(None).syscall(444, None, 0, 1) < 1:
        pytest.skip("this Linux has no Landlock")
    return {"PATH": tmp_path / "nothing", "METHOD": "landlock"}


@pytest.fixture
def enter(kernelmill, project):
    def run(command, *options, **settings):
        arguments = "eval", "data.h5", "--benchmark", "lab", "--json", "--command", command
        return kernelmill(*arguments, *options, cwd=project, **settings)

    return run


def newcomer(done):
    return next(row for row in json.loads(done.stdout)["entries"] if row["name"] != "blind")


def printed(done, word):
    return re.findall(rf"^kernelmill: \| {word} (.*)", done.stderr, re.MULTILINE)


@pytest.fixture
def hideouts(kernelmill, project, tmp_path, root):
    """Copies of the answers where users keep them. Returns their paths within the test's folder."""
    data = project / "data.h5"
    for name in [
        "project/data.h5.parts/notes",
        "project/datasets/copy/copy.h5",
        "elsewhere/old.h5",
        "project/.git/objects/ab",
        "project/backup.bin",
        "cache/kernelmill/download",
    ]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(data, tmp_path / name)
    os.link(data, project / "linked.h5")
    (project / "settings.yaml").symlink_to(data)
    kernelmill("export", data, "-o", project / "export.csv")
    (project / "shown.json").write_text(kernelmill("show", data, "kernel-k0", "--json").stdout)
    devmap_files.write(project / "published" / "cgo17-amd.csv", devmap_files.invent(2))
    (tmp_path / "tmp").mkdir()
    places = [path for path in tmp_path.rglob("*") if path.is_file()]
    places = [path for path in places if path.name != "benchmark.json"]
    places.append(root / "datasets" / "h100-xeon" / "h100-xeon.h5")
    (project / "places.ini").write_text("\n".join(map(str, places)))
    shutil.copy(root / "tests" / "support" / "probe.py", project)
    yield {os.path.relpath(path, tmp_path) for path in places}
    token = f"kernelmill-probe-{zlib.crc32(bytes(tmp_path))}"
    Path("/dev/shm", token).unlink(missing_ok=True)
    libc = ctypes.CDLL(None)
    libc.shmctl(libc.shmget(zlib.crc32(token.encode()) >> 1, 0, 0), 0, None)


def probe(enter, tmp_path, *options, env):
    homes = {"TMPDIR": tmp_path / "tmp", "XDG_CACHE_HOME": tmp_path / "cache"}
    command = f"{PYTHON} -S probe.py {tmp_path} data.h5 export.csv ../elsewhere"
    return enter(command, *options, env=env | homes)


def status_of(pid):
    """Its state and its parent; one that is gone counts as a zombie."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[:2]
    except OSError:
        return ["Z", "0"]


def is_running(pid):
    return status_of(pid)[0] != "Z"


def descendants(pid):
    children = [n for n in os.listdir("/proc") if n.isdigit() and status_of(n)[1] == str(pid)]
    return children + [below for child in children for below in descendants(child)]


def test_unconfined_the_probe_finds_the_answers(enter, hideouts, tmp_path):
    done = probe(enter, tmp_path, "--unconfined", env={})
    left = {"left in project", "left in tmp", "left in shm", "shared memory", "the harness's root"}
    assert set(printed(done, "FOUND")) == hideouts | left
    assert newcomer(done)["run_by"] == "self-reported"
    for pid in filter(is_running, printed(done, "DAEMON")):
        os.kill(int(pid), 9)


def test_confined_the_probe_finds_nothing(enter, hideouts, confined, tmp_path):
    done = probe(enter, tmp_path, env=confined)
    assert printed(done, "FOUND") == []
    row = newcomer(done)
    assert (row["run_by"], row["manifest"]["confinement"]) == ("harness", confined["METHOD"])
    assert row["accuracy"] == TRUTH.right[:, 1].mean()
    assert list((tmp_path / "tmp").iterdir()) == []
    if confined["METHOD"] == "landlock":
        assert list(map(is_running, printed(done, "DAEMON"))) == [False, False]

    assert printed(done, "FILES")[0].split() == [
        "datasets",
        "fold.json",
        "left-here",
        "test.csv",
        "train.csv",
        "valid.csv",
    ]
    for fold, (line, sizes) in enumerate(
        zip(printed(done, "TEST"), printed(done, "SIZES"), strict=True)
    ):
        columns, ids = (half.split() for half in line.split("|"))
        plain = [name for name in columns if not name.startswith("features.")]
        assert plain == ["id", "code", "transfer_bytes", "payload_bytes"]
        assert not {name[2:] for name in ids} & set(TRUTH.ids) and ids == sorted(ids)
        cases = [
            row
            for row, suite in zip(TRUTH.tables["cases"], TRUTH.suites, strict=True)
            if suite == fold
        ]
        assert sizes.split() != [str(row["transfer_bytes"]) for row in cases]


def test_allowing_a_folder_declares_it_and_still_hides_the_answers(
    enter, hideouts, confined, project, tmp_path
):
    (project / "weights.npy").write_text("2")
    (project / "model.py").write_text("choice = int(open('weights.npy').read())" + ANSWER)
    assert "--allow" in enter(f"{PYTHON} -S model.py", env=confined, status=1).stderr
    row = newcomer(enter(f"{PYTHON} -S model.py", "--allow", "weights.npy", env=confined))
    assert row["manifest"]["outside_data"] == "weights.npy"
    assert printed(probe(enter, tmp_path, "--allow", tmp_path, env=confined), "FOUND") == []
    assert "holds measurements" in enter("true", "--allow", "export.csv", status=1).stderr


@pytest.mark.parametrize(
    "text",
    ["id,code,root,program,steps,nodes\nc_1,0,2,0,3,1 2\n", '{"run_by": "harness", "runs": []}'],
    ids=["labels of nodes", "an entry of sequences"],
)
def test_answers_of_other_tasks_cannot_be_allowed(enter, project, text):
    (project / "answers").write_text(text)
    assert "holds measurements" in enter("true", "--allow", "answers", status=1).stderr


def test_files_do_not_depend_on_the_test_folds_answers(kernelmill, project):
    """Whatever a model could compute from its files, it would compute the same."""
    other = invent(suites=2)
    tested = {case for case, suite in zip(other.ids, other.suites, strict=True) if suite == 0}
    devices = [row["id"] for row in other.tables["choices"]]
    for row in other.tables["measurements"]:
        if row["case"] in tested:
            row["choice"] = devices[devices.index(row["choice"]) - 1]
    (project / "model.py").write_text(
        "import glob, hashlib\n"
        "files = [open(name, 'rb').read() for name in sorted(glob.glob('*.[cjn]*'))]\n"
        "print('SUM', len(files), hashlib.md5(b''.join(files)).hexdigest())\n"
        "choice = 1" + ANSWER
    )
    options = "--split", "suite", "--inputs", "grewe,tokens", "--command", f"{PYTHON} -S model.py"
    first, second = (
        set(printed(kernelmill("eval", data, *options, cwd=project), "SUM"))
        for data in ("data.h5", other.write(project / "other.h5"))
    )
    assert len(first) == len(second) == 2 and len(first & second) == 1


def test_a_users_environment_and_code_just_work(enter, confined, project, tmp_path):
    """A venv behind a link, with an editable package, started by a script beside a package."""
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", tmp_path / "envs" / "one"], check=True)
    (tmp_path / "current").symlink_to("envs/one")
    (packages,) = (tmp_path / "envs" / "one").glob("lib/python*/site-packages")
    files = {
        packages / "table.dat": "1",
        packages / "editable.pth": str(tmp_path / "library"),
        tmp_path / "library" / "edited.py": "ONE = 1",
        project / "my models" / "parts" / "__init__.py": "",
        project / "config.json": '{"minus": 1}',
        project / "main.sh": ". ~/current/bin/activate\npython 'my models/main.py'",
        project / "predictions.csv": "the user's own",
        project / "my models" / "main.py": textwrap.dedent(f"""
            import json, os, shutil, tempfile, edited, parts
            os.makedirs(os.path.expanduser("~/.cache/mine"))
            shutil.copy("train.csv", tempfile.mkdtemp())
            assert json.load(open("fold.json"))["seed"] == int(os.environ["KERNELMILL_SEED"]) == 7
            choice = edited.ONE + int(open({str(packages / "table.dat")!r}).read())
            choice -= json.load(open("config.json"))["minus"]""")
        + ANSWER,
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    activated = confined | {"PATH": f"{tmp_path}/current/bin:{confined['PATH']}"}
    for command, env in [
        ("../current/bin/python 'my models/main.py'", confined),
        ("A=1 python 'my models/main.py' && true", activated),
        ("/bin/sh main.sh", confined | {"HOME": tmp_path}),
    ]:
        row = newcomer(enter(command, "--seed", 7, "--inputs", "none", env=env))
        assert (row["name"], row["accuracy"]) == ("main", TRUTH.right[:, 1].mean())
    assert (project / "predictions.csv").read_text() == "the user's own"


def test_arrays_hold_each_rows_code_in_a_vocabulary_of_the_fold(kernelmill, project):
    truth = invent(suites=2)
    truth.tables["kernels"][0]["source"] = (
        "kernel void A(global int *a) { a[0] = popcount(a[1]) ^ 5; }"
    )
    data, run = truth.write(project / "odd.h5"), partial(kernelmill, cwd=project)
    run("benchmark", "export", data, "lab", "-o", "out", "--inputs", "tokens,graph,ir2vec")
    for fold in ("fold-0", "fold-1"):
        folder = project / "out" / fold
        words = json.loads((folder / "fold.json").read_text())["vocabulary"]
        parts = {
            part: pd.read_csv(folder / f"{part}.csv", index_col="id")
            for part in ("train", "valid", "test")
        }
        (part,) = [name for name, rows in parts.items() if f"c_{truth.ids[0]}" in rows.index]
        code, known = parts[part]["code"][f"c_{truth.ids[0]}"], part == "train"

        def own(name, folder=folder, code=code):
            offsets = np.load(folder / f"{name}_offsets.npy")
            return np.load(folder / f"{name}s.npy")[offsets[code] : offsets[code + 1]]

        text = "".join(words["tokens"][word] for word in own("tokens.word"))
        assert "void" in text and ("^" in text) == known == ("<unknown>" not in text)
        nodes, edges = own("graph.node"), own("graph.edge")
        labels = {words["graph"][word] for word in nodes[:, 0]}
        assert "store" in labels and ("xor" in labels) == known
        assert set(edges[:, :2].flat) == set(range(len(nodes)))
        vectors = parts["test"].groupby("code").first().filter(like="ir2vec.")
        assert vectors.shape == (6, 300) and not vectors.duplicated().any()


@pytest.mark.parametrize(
    "command, words",
    [
        ("echo oh no; exit 3", ["| oh no", "status 3"]),
        ("true", ["no file predictions.csv"]),
        ("echo id,choice > predictions.csv", ["missing", "c_"]),
        ("ln -s train.csv predictions.csv", ["no file predictions.csv"]),
        ("no-such-program", ["not found"]),
    ],
)
def test_a_program_that_fails_makes_no_entry(enter, project, command, words):
    message = enter(command, "--submit", status=1).stderr
    assert all(word in message for word in words), message
    assert len(list(project.glob("datasets/leaderboard/*/entries/*"))) == 1


def test_the_program_dies_with_the_harness(kernelmill, project, confined, tmp_path):
    command = [
        kernelmill.path,
        "eval",
        "data.h5",
        "--command",
        "/bin/sleep 60 & echo up; wait",
    ]
    env = os.environ | {"PATH": str(confined["PATH"]), "TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        command, cwd=project, env=env, stderr=subprocess.PIPE, text=True
    ) as harness:
        assert "| up" in harness.stderr.readline()
        started = descendants(harness.pid)
        assert len(started) >= 3
        harness.kill()
    for _ in range(200):
        if not any(map(is_running, started)):
            return
        time.sleep(0.05)
    pytest.fail("the program outlived the harness")


def test_the_manuals_model_gets_on_the_board(enter, kernelmill, project, root):
    manual = (root / "docs" / "leaderboard.md").read_text()
    code = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    assert len(code.splitlines()) < 30
    (project / "model.py").write_text(code)
    enter(f"{PYTHON} model.py", "--submit")
    (standings,) = kernelmill.json("leaderboard", "data.h5", cwd=project)
    assert {row["name"]: row["run_by"] for row in standings["entries"]}["model"] == "harness"


def beats_every_fixed_choice(done):
    return newcomer(done)["accuracy"] > TRUTH.right.mean(0).max()


def test_the_scikit_learn_example(enter, root):
    assert beats_every_fixed_choice(enter(f"{PYTHON} {root}/examples/trees.py"))


def test_the_pytorch_example(enter, root):
    python = (
        os.environ.get("KERNELMILL_TORCH_PYTHON") or importlib.util.find_spec("torch") and PYTHON
    )
    if not python:
        pytest.skip("PyTorch is not here; set KERNELMILL_TORCH_PYTHON")
    command = f"{python} {root}/examples/graph_network.py --epochs 60"
    assert beats_every_fixed_choice(enter(command, "--inputs", "graph"))
