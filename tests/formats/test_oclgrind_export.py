"""Planned cases, exported and run by Oclgrind."""

import re
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("oclgrind-kernel"), reason="needs Oclgrind")

SOURCE = """
typedef struct { char tag; float weight; } scale;
kernel void mirror$1(global const float *in, global float *out, local float *tile, scale by) {
    int i = get_global_id(0), l = get_local_id(0);
    tile[l] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[l] * by.weight * FACTOR;
}
kernel void flatten(read_only image2d_t in, global float4 *out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    out[at.y * get_global_size(0) + at.x] = read_imagef(in, at);
}
"""


@pytest.fixture(scope="module")
def dataset(kernelmill, tmp_path_factory):
    folder = tmp_path_factory.mktemp("planned")
    (folder / "two.cl").write_text(SOURCE)
    kernelmill("harvest", folder / "two.cl", "-D", "FACTOR=(1 + 2)", "-o", folder / "two.h5")
    kernelmill("plan", folder / "two.h5", "--sizes", "16K,64K")
    return folder / "two.h5"


def export(kernelmill, dataset, folder, *options, **expectations):
    command = ["export", dataset, "--format", "oclgrind", "-o", folder, *options]
    return kernelmill(*command, **expectations).stderr


def simulate(sim):
    command = ["oclgrind-kernel", "--data-races", "--max-errors", "1", sim.name]
    return subprocess.run(
        command, cwd=sim.parent, capture_output=True, text=True, check=True
    ).stderr


def test_the_smallest_case_runs_clean_and_has_no_byte_to_spare(kernelmill, dataset, tmp_path):
    notes = export(kernelmill, dataset, tmp_path)
    (sim,) = tmp_path.glob("*.sim")
    assert re.fullmatch(r"mirror_1_[0-9a-f]{16}_\d+x1x1\.sim", sim.name)
    assert simulate(sim) == ""
    assert "flatten" in notes and "an image" in notes
    assert len(list(tmp_path.glob("flatten*.json"))) == 1

    shrink = lambda size: f"# tile\n<size={int(size[1]) - 4}"  # noqa: E731
    sim.write_text(re.sub(r"# tile\n<size=(\d+)", shrink, sim.read_text()))
    assert "Invalid write" in simulate(sim)


def test_any_case_and_work_group_size(kernelmill, dataset, tmp_path):
    export(kernelmill, dataset, tmp_path, "--kernel", "mirror$1", "--all", "--work-group", "4")
    sims = sorted(tmp_path.glob("*_4x1x1.sim"), key=lambda path: path.stat().st_size)
    assert len(sims) == 2
    larger = sims[1].stem.split("_")[2]
    export(kernelmill, dataset, tmp_path / "one", "--case", larger, "--work-group", "largest")
    (sim,) = (tmp_path / "one").glob(f"*{larger}*.sim")
    assert simulate(sim) == ""
    assert "16x16" in export(kernelmill, dataset, tmp_path, "--work-group", "0", status=2)
    assert "divide" in export(kernelmill, dataset, tmp_path, "--work-group", "99991", status=1)


def test_the_judge_runs_image_kernels_and_the_baseline(kernelmill, root, dataset, tmp_path):
    pytest.importorskip("pyopencl")
    judge = [sys.executable, root / "tests/bench/judge.py", dataset, "--cache", tmp_path]
    done = subprocess.run(
        [*judge, "--program", kernelmill.path], capture_output=True, text=True, check=True
    )
    assert "| all | 2 | 8 | 8 | 0 | 0 | 0 | 0 (0%) |" in done.stdout
