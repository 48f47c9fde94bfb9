"""Whole programs, from harvest to eval."""

import csv
import io
import json
import shutil
import sys

import pytest
from tables import read_table

HEAD = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def program(statements):
    return f"{HEAD}int main(int argc, char **argv) {{ {statements} }}\n"


def harvest(kernelmill, *arguments, **options):
    return kernelmill.json("harvest", "--kind", "program", *arguments, **options)


def measurements(kernelmill, dataset):
    return list(
        csv.DictReader(io.StringIO(kernelmill("export", dataset, "--format", "csv").stdout))
    )


def reference(case):
    return json.loads(bytes(case["reference"]))


def test_a_program_rebuilds_and_runs_from_the_dataset_alone(kernelmill, tmp_path):
    statements = """int given, stored; scanf("%d", &given);
        fscanf(fopen("data/n", "r"), "%d", &stored);
        printf("%d caf\xe9\\n", twice(given) + stored + atoi(argv[1]) + BESIDE + GIVEN);
        fputs("done", fopen("log", "w"));"""
    source = '#include "../beside.h"\n#include <twice.h>\n' + program(statements)
    files = {
        "my src/main.c": source.encode("latin-1"),
        "beside.h": "#define BESIDE 100\n",
        "include/twice.h": "int twice(int);\n",
        "lib/twice.c": "int twice(int n) { return 2 * n; }\n",
        "data/n": "7\n",
        "make.py": "import sys; print(10 ** int(sys.argv[1]))",
    }
    tree, dataset = write(tmp_path / "tree", files), tmp_path / "programs.h5"
    building = ["-Iinclude", "--source", "lib/twice.c", "-DGIVEN=0"]
    inputs = ["--args", "1", "--file", "data/n", "--generator", f"{sys.executable} make.py"]
    inputs += ["--generate", 2, "--seed", 4]
    assert harvest(kernelmill, ".", *building, *inputs, "-o", dataset, cwd=tree)["cases"] == 2
    shutil.rmtree(tree)
    cases = {case["name"]: reference(case) for case in read_table(dataset, "cases")}
    sizes = {name: seen["output"][0] for name, seen in cases.items()}
    assert sizes == {"1 < seed 4": len(b"20108 caf\xe9\n"), "1 < seed 5": len(b"200108 caf\xe9\n")}
    assert all(list(seen["files"]) == ["log"] for seen in cases.values())
    assert str(tmp_path) not in read_table(dataset, "builds")[0]["options"]
    assert kernelmill.json("label", dataset, "--visits", 2)["measurements"] == 2
    assert kernelmill.json("label", dataset)["measurements"] == 0
    assert {len(row["time_samples"]) for row in read_table(dataset, "measurements")} == {2}
    assert "data/n: 2 B" in kernelmill("show", dataset, "main").stdout


@pytest.mark.parametrize("name", ["../x.h", "unused/../../lib/x.h"])
def test_a_header_may_be_reached_through_a_folder_that_holds_none(kernelmill, tmp_path, name):
    files = {
        "src/main.c": f'#include "{name}"\n' + program('printf("%d", X);'),
        "src/unused/notes": "",
        "lib/unused/notes": "",
        "lib/x.h": "#define X 1\n",
    }
    tree, dataset = write(tmp_path / "tree", files), tmp_path / "programs.h5"
    assert harvest(kernelmill, ".", "-Ilib/unused", "-o", dataset, cwd=tree)["cases"] == 1


def test_what_cannot_be_checked_gets_a_row_and_no_case(kernelmill, tmp_path):
    outside = tmp_path / "outside"
    files = {
        "silent.c": program(""),
        "restless.c": program('printf("%d", getpid());'),
        "failing.c": program('fputs("usage: failing N\\n", stderr); return 2;'),
        "endless.c": program("pause();"),
        "crashing.c": program("abort();"),
        "broken.c": program("undeclared++;"),
        "fenced.c": '#include "../secret.h"\n' + program('puts("");'),
        "noisy.c": program('puts("same"); fprintf(stderr, "%d", getpid());'),
        "confined.c": program(f'puts(fopen("{outside}", "w") ? "wrote" : "no");'),
        "library.c": "int main(void);\nint helper(void) { return 1; }\n",
    }
    tree, dataset = write(tmp_path / "tree", files), tmp_path / "programs.h5"
    (tmp_path / "secret.h").write_text("// not for the dataset\n")
    counts = harvest(kernelmill, tree, "--timeout", 1, "-o", dataset)
    assert (counts["kernels"], counts["cases"], counts["refusals"]) == (9, 2, 5)
    names = {row["kernel"]: row["path"] for row in read_table(dataset, "origins")}
    ends = {names[row["id"]]: row for row in read_table(dataset, "kernels")}
    ends |= {names[row["kernel"]]: row for row in read_table(dataset, "plans")}
    expected = {
        "silent.c": ("degenerate", "nothing that could be checked"),
        "restless.c": ("undefined", "standard output differs from run to run"),
        "failing.c": ("crashed", "status 2: usage: failing N"),
        "endless.c": ("timeout", "took over 1 s"),
        "crashing.c": ("crashed", "Aborted"),
        "broken.c": ("build-failed", "undeclared"),
        "fenced.c": ("build-failed", "secret.h is hidden or lies outside"),
        "noisy.c": ("ok", ""),
        "confined.c": ("ok", ""),
    }
    for name, (outcome, words) in expected.items():
        assert ends[name]["outcome"] == outcome and words in ends[name]["reason"], name
    cases = {names[case["kernel"]]: reference(case) for case in read_table(dataset, "cases")}
    assert "errors" not in cases["noisy.c"] and "errors" in cases["confined.c"]
    assert cases["confined.c"]["output"][0] == len("no\n") and not outside.exists()
    assert harvest(kernelmill, tree / "failing.c", "--any-status", "-o", dataset)["cases"] == 1
    assert len(read_table(dataset, "plans")) == 8


def test_a_programs_options_need_the_kind(kernelmill, tmp_path):
    refusal = kernelmill("harvest", "--args", "1", "-o", tmp_path / "x.h5", status=2)
    assert "--kind program" in refusal.stderr


def test_a_generator_that_fails_is_named(kernelmill, tmp_path):
    options = ["--kind", "program", "--generator", "false", "-o", tmp_path / "x.h5"]
    assert "generator failed with seed 0" in kernelmill("harvest", *options, status=1).stderr


@pytest.fixture(scope="module")
def transformed(kernelmill, root, tmp_path_factory):
    """One program with loop nests, and one where nothing can be done."""
    nests = """static int a[900][900], b[900][900];
        for (int j = 0; j < 900; j++) for (int i = 0; i < 900; i++) b[i][j] = a[i][j] + i * argc;
        return printf("%d", b[9][9]) < 0;"""
    files = {"nests/nests.c": program(nests), "plain/plain.c": program('write(1, "x", 1);')}
    tree = write(tmp_path_factory.mktemp("programs"), files)
    dataset = tree / "programs.h5"
    harvest(kernelmill, tree, "-o", dataset)
    assert kernelmill.json("transform", dataset)["variants"] == 18
    for shard in "1/2", "2/2":
        kernelmill("label", dataset, "--visits", 2, "--threads", "1,2", "--shard", shard)
    return dataset


def test_every_family_is_measured_and_equal_code_once(kernelmill, transformed):
    rows = measurements(kernelmill, transformed)
    assert {row["outcome"] for row in rows} == {"ok"}
    plain = [row for row in rows if row["name"] == "plain"]
    assert len(plain) == 10 and len({row["time_s"] for row in plain}) == 1
    threaded = [row for row in rows if row["variant"] == "transform parallel -- -fopenmp"]
    assert sorted(row["threads"] for row in threaded) == ["1", "2"]


def test_only_the_tasks_of_programs_see_them(kernelmill, transformed):
    models = ["--model", "static,edits"]
    scores = kernelmill.json("eval", transformed, "--task", "transforms", *models)
    assert [row["samples"] for row in scores] == [2, 2]
    refusal = kernelmill("eval", transformed, "--task", "threads", status=1)
    assert "no case has been measured" in refusal.stderr
