"""The generator and its searches, through the command line."""

import re
import subprocess

import pytest
from tables import read_table


def sources(path):
    return [row["source"] for row in read_table(path, "kernels")]


def assert_valid(kernelmill, dataset, folder):
    """Each kernel is planned and depends on its input, and Oclgrind has nothing against it."""
    kernelmill("plan", dataset, "--sizes", "16K,64K")
    planned = {row["kernel"] for row in read_table(dataset, "cases") if row["input_dependent"] == 1}
    assert planned == {row["id"] for row in read_table(dataset, "kernels")}
    kernelmill("export", dataset, "--format", "oclgrind", "-o", folder)
    simulations = list(folder.glob("*.sim"))
    assert len(simulations) == len(planned)
    for simulation in simulations:
        command = ["oclgrind-kernel", "--quick", "--data-races", "--uninitialized", simulation.name]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        assert not re.search("Invalid|race|nitiali[sz]ed|divergence|ERROR", done.stderr)


def test_a_kernel_depends_on_its_seed_and_place_only(kernelmill, tmp_path):
    for name, count, seed in [("few", 5, 1), ("many", 20, 1), ("other", 20, 2), ("few", 5, 1)]:
        made = kernelmill.json("synth", "-n", count, "--seed", seed, "-o", tmp_path / f"{name}.h5")
        assert made == {"kernels": count}
    assert sources(tmp_path / "few.h5") == sources(tmp_path / "many.h5")[:5]
    assert not set(sources(tmp_path / "many.h5")) & set(sources(tmp_path / "other.h5"))


def test_kernels_are_programs_of_their_own(kernelmill, tmp_path):
    dataset = tmp_path / "data.h5"
    kernelmill("synth", "-n", 40, "--family", "Scan, sparse", "-o", dataset)
    origins = read_table(dataset, "origins")
    assert {(row["suite"], row["licence"]) for row in origins} == {("synth", "MIT")}
    assert len({row["program"] for row in origins}) == 40
    assert {row["program"].split("-")[0] for row in origins} == {"scan", "sparse"}


def test_a_copy_with_other_constants_shares_a_trait(kernelmill, tmp_path):
    kernelmill("synth", "-n", 1, "-o", tmp_path / "made.h5")
    (source,) = sources(tmp_path / "made.h5")
    changed = re.sub(r"\b\d+(?=\.\d|u)", "7", source)
    assert changed != source
    (tmp_path / "copy.cl").write_text(changed)
    kernelmill("harvest", tmp_path / "copy.cl", "-o", tmp_path / "copy.h5")
    made, copy = (read_table(tmp_path / name, "traits") for name in ("made.h5", "copy.h5"))
    assert {row["trait"] for row in made} & {row["trait"] for row in copy}


def test_kernels_are_valid(kernelmill, tmp_path):
    kernelmill("synth", "-n", 16, "--seed", 11, "-o", tmp_path / "data.h5")
    assert_valid(kernelmill, tmp_path / "data.h5", tmp_path / "simulations")


@pytest.fixture(scope="module")
def target(kernelmill, tmp_path_factory):
    folder = tmp_path_factory.mktemp("target")
    (folder / "add.cl").write_text(
        "__kernel void add(__global const double *a, __global double *b, int n) {\n"
        "    int i = get_global_id(0);\n"
        "    if (i < n) b[i] += a[i];\n"
        "}\n"
    )
    kernelmill("harvest", folder / "add.cl", "-o", folder / "target.h5")
    return folder / "target.h5"


def test_neighbours_are_small_like_their_target_and_name_it(kernelmill, target, tmp_path):
    dataset = tmp_path / "data.h5"
    kernelmill("synth", "-n", 2, "--like", target, "--tries", 48, "-o", dataset)
    (original,) = read_table(target, "kernels")
    assert [row["parent"] for row in read_table(dataset, "origins")] == [original["id"]] * 2
    assert all(source.count(";") <= 15 for source in sources(dataset))
    assert_valid(kernelmill, dataset, tmp_path / "simulations")


def test_unlike_goes_far_and_repeats(kernelmill, target, tmp_path):
    for name in ("first.h5", "second.h5"):
        kernelmill("synth", "-n", 2, "--unlike", target, "--tries", 10, "-o", tmp_path / name)
    assert sources(tmp_path / "first.h5") == sources(tmp_path / "second.h5")
    assert sources(tmp_path / "first.h5")[0].count("\n") > 60


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 2, "-n"),
        ("-n -1", 2, "--count"),
        ("-n 1 --family fft", 2, "stencil"),
        ("-n 1 --family=", 2, "at least one"),
        ("-n 1 --like a --unlike b", 2, "only one"),
        ("-n 1 --mutate a --family map", 2, "--family"),
        ("-n 100000 --like a", 2, "at most"),
        ("-n 1 --like absent.h5", 1, "absent.h5"),
    ],
)
def test_bad_requests_write_nothing(kernelmill, tmp_path, arguments, status, message):
    done = kernelmill("synth", *arguments.split(), "-o", "data.h5", status=status, cwd=tmp_path)
    assert message in done.stderr
    assert not list(tmp_path.iterdir())
