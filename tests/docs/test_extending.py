"""The manual's model, meter and format each work as one new file and one new line."""

import csv
import json
import os
import re
import subprocess

import pytest

EXAMPLE = re.compile(
    r"As\s+`(\S+)`, with the\s+line `(.*?)` in `(\S+)`:\n\n```c\n(.*?)```", re.DOTALL
)


@pytest.fixture(scope="module")
def extended(kernelmill, make, root, tmp_path_factory):
    folder, build = tmp_path_factory.mktemp("extended"), kernelmill.path.parent
    examples = EXAMPLE.findall((root / "docs/extending.md").read_text())
    assert len(examples) == 3
    for path, line, registry, code in examples:
        assert (root / path).parent.is_dir()
        (folder / os.path.basename(path)).write_text(code)
        before, first, after = (root / registry).read_text().partition("(X) \\\n")
        (folder / os.path.basename(registry)).write_text(f"{before}{first}{line}\n{after}")
    make(f"EXTENSIONS={folder}", folder / "kernelmill")
    (folder / "kernelmill-worker").symlink_to(build / "kernelmill-worker")

    def run(*arguments, **variables):
        command = [folder / "kernelmill", *arguments]
        return subprocess.check_output(command, text=True, env=os.environ | variables)

    return run


@pytest.fixture
def data(kernelmill, root, tmp_path):
    kernelmill("merge", root / "datasets/h100-xeon/h100-xeon.h5", "-o", tmp_path / "data.h5")
    return tmp_path / "data.h5"


def test_the_model(extended, data):
    (scores,) = json.loads(extended("eval", data, "--model", "nearest", "--json"))
    assert scores["accuracy"] > scores["best_fixed"]["accuracy"]


def test_the_meter(extended, tmp_path):
    (tmp_path / "watts").write_text("41.5\n")
    meters = json.loads(extended("devices", "--json", PLUG_FOLDER=str(tmp_path)))["meters"]
    assert [meter["readable"] for meter in meters if meter["name"] == "plug"] == [True]


def test_the_format(extended, kernelmill, data):
    rows = list(csv.reader(extended("export", data, "--format", "times").splitlines()))
    assert sum(bool(time) for *_, time in rows) == kernelmill.json("info", data)["measurements"]
