"""Labelling, through the command line."""

import csv
import fcntl
import importlib.util
import io
import json
import os
import shutil
import statistics
import subprocess
from collections import Counter

import h5py
import numpy as np
import pytest

# Each condition is false as written. Tests flip one in the stored source, after planning.
KERNELS = """
kernel void scale(global float *a, global const float *b, int n) {
    int i = get_global_id(0);
    if (i < n) a[i] = 2.0f * a[i] + b[i];
}
kernel void trap(global volatile int *a, global const int *b) {
    size_t i = get_global_id(0);
    a[i] = b[i] + 1;
    if (i > 111111111111) while (a[i] != b[i]) {}
    if (i > 222222222222) a[i + 1000000000000] = 1;
    if (i > 333333333333) a[i] = 0;
}
"""
ONE = ("--sizes", "16K", "--work-groups", "first")


@pytest.fixture(scope="module")
def planned(kernelmill, tmp_path_factory):
    folder = tmp_path_factory.mktemp("planned")
    (folder / "tree").mkdir()
    (folder / "tree" / "kernels.cl").write_text(KERNELS)
    kernelmill("harvest", folder / "tree", "-o", folder / "planned.h5")
    kernelmill("plan", folder / "planned.h5", "--sizes", "16K,64K")
    assert kernelmill.json("info", folder / "planned.h5")["cases"] == 4
    return folder / "planned.h5"


@pytest.fixture
def dataset(planned, tmp_path):
    return shutil.copy(planned, tmp_path / "d.h5")


@pytest.fixture
def rows(kernelmill):
    def read(path):
        table = kernelmill("export", path, "--format", "csv").stdout
        return list(csv.DictReader(io.StringIO(table)))

    return read


def keys(table):
    return Counter((row["case"], row["device"], row["work_group"]) for row in table)


def edit_source(path, old, new):
    with h5py.File(path, "r+") as file:
        data = file["kernels/source/data"]
        text = data[:].tobytes()
        assert old.encode() in text and len(old) == len(new)
        data[:] = np.frombuffer(text.replace(old.encode(), new.encode()), data.dtype)


def disguise(kernelmill, **facts):
    driver = kernelmill.path.parent / "simulated" / "libdisguised-pocl.so"
    return {"OCL_ICD_VENDORS": driver, "POCL_DEVICES": "basic", "CL_DISGUISE": json.dumps(facts)}


def test_a_machine_with_only_pocl_has_two_cpu_devices(kernelmill):
    devices = kernelmill.json("devices", env={"OCL_ICD_VENDORS": "libpocl.so.2"})["devices"]
    assert [device["type"] for device in devices] == ["cpu"] * 3
    assert len({device["name"] for device in devices}) == 3 and "OpenMP" in devices[2]["name"]


def test_threads_are_pinned_and_that_is_part_of_the_device(kernelmill):
    if min(os.sched_getaffinity(0)) > 0:
        pytest.skip("PoCL cannot pin its threads to these processors")
    pocl = {"OCL_ICD_VENDORS": "libpocl.so.2"}
    pinned, loose = (
        kernelmill.json("devices", env={**pocl, **more}, prefix=("taskset", "1"))["devices"][1]
        for more in ({}, {"POCL_AFFINITY": 0})
    )
    assert pinned["properties"]["settings"]["POCL_AFFINITY"] == "1"
    assert pinned["id"] != loose["id"]


def test_only_what_is_new_is_measured(kernelmill, dataset, rows):
    counts = [
        kernelmill.json("label", dataset, *options)["measurements"]
        for options in (
            (*ONE, "--devices", "0"),
            (*ONE, "--devices", "0,1"),
            ("--work-groups", "first", "--devices", "0,1"),
            ("--work-groups", "first", "--devices", "0,1"),
        )
    ]
    assert counts == [2, 2, 4, 0]
    table = rows(dataset)
    assert set(keys(table).values()) == {1}
    assert sum(row["best"] == "1" for row in table) == 4
    assert kernelmill.json("label", dataset, *ONE, "--devices", "0", "--again")["cases"] == 2


def test_summaries_follow_from_the_stored_samples(kernelmill, dataset):
    kernelmill("label", dataset, "--sizes", "16K")
    with h5py.File(dataset) as file:
        table = file["measurements"]
        ends = table["time_samples/offsets"][:]
        samples, kernels = table["time_samples/data"][:], table["kernel_samples/data"][:]
        assert len(ends) > 8
        for i, (a, b) in enumerate(zip(ends[:-1], ends[1:], strict=True)):
            low, time, high = (table[f"time{end}_s"][i] for end in ("_low", "", "_high"))
            assert low < time < high
            assert samples[a:b].min() * 0.999 <= time <= samples[a:b].max() * 1.001
            assert statistics.median(kernels[a:b]) < statistics.median(samples[a:b])


@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        ("> 111111111111", "< 111111111111", "timeout"),
        ("> 222222222222", "< 222222222222", "crashed"),
        ("> 333333333333", "< 333333333333", "wrong-output"),
        ("333333333333", "undeclared__", "build-failed"),
    ],
)
def test_a_failing_kernel_is_a_row_and_spares_the_others(
    kernelmill, dataset, rows, old, new, outcome
):
    edit_source(dataset, old, new)
    limits = ("--timeout", "0.2", "--compile-timeout", "4") if outcome == "timeout" else ()
    kernelmill("label", dataset, *ONE, "--devices", "0", *limits)
    table = {row["name"]: row for row in rows(dataset)}
    assert table["scale"]["outcome"] == "ok"
    assert table["trap"]["outcome"] == outcome
    assert table["trap"]["reason"] and table["trap"]["time_s"] == ""


def test_shards_share_the_work_out(kernelmill, dataset, rows, tmp_path):
    shards = [shutil.copy(dataset, tmp_path / f"{i}.h5") for i in (1, 2, 3)]
    done = [
        kernelmill.json("label", shard, *ONE, "--shard", f"{i}/3")["cases"]
        for i, shard in enumerate(shards, 1)
    ]
    assert sum(done) == 2
    kernelmill("merge", *shards, "-o", tmp_path / "all.h5")
    kernelmill("label", dataset, *ONE)
    assert keys(rows(tmp_path / "all.h5")) == keys(rows(dataset))


def test_a_spent_budget_leaves_the_rest_for_later(kernelmill, dataset):
    assert kernelmill.json("label", dataset, "--budget", "0.001")["cases_left"] == 4
    summary = kernelmill.json("label", dataset, "--budget", "500", "--devices", "0")
    assert (summary["cases_left"], summary["failures"]) == (0, 0)
    assert kernelmill.json("label", dataset, "--devices", "0")["cases"] == 0


def test_kills_lose_and_double_nothing(kernelmill, planned, root, tmp_path):
    spec = importlib.util.spec_from_file_location("kills", root / "tests/bench/interruptions.py")
    interruptions = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(interruptions)
    interruptions.survive(planned, tmp_path, kills=8, longest_wait_s=0.8)


def test_two_commands_keep_each_others_rows(kernelmill, dataset, rows):
    runs = [
        subprocess.Popen([kernelmill.path, "label", dataset, *ONE, "--devices", n]) for n in "01"
    ]
    assert [run.wait() for run in runs] == [0, 0]
    assert sorted(Counter(row["device"] for row in rows(dataset)).values()) == [2, 2]


def test_commands_take_turns(kernelmill, dataset):
    with open("/sys/devices/system/cpu/online") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = kernelmill("label", dataset, *ONE, "--budget", "2", "--json")
    assert "taking turns" in done.stderr
    assert json.loads(done.stdout)["cases"] == 0


def test_a_busy_machine_is_noticed(kernelmill, dataset, rows):
    hogs = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in os.sched_getaffinity(0)]
    try:
        done = kernelmill("label", dataset, "--sizes", "64K")
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    assert "stays busy" in done.stderr
    busy = {row["case"] for row in rows(dataset) if row["reason"] == "measured on a busy machine"}
    assert busy
    assert kernelmill.json("label", dataset, "--sizes", "64K")["cases"] == 0
    assert kernelmill.json("label", dataset, "--sizes", "64K", "--again-busy")["cases"] == len(busy)


def test_a_device_with_its_own_memory_pays_for_copies(kernelmill, dataset, rows):
    gpu = disguise(kernelmill, is_gpu=True, shares_memory=False, max_allocation=20000)
    kernelmill("label", dataset, "--work-groups", "first", env=gpu)
    assert Counter(row["outcome"] for row in rows(dataset)) == {"ok": 2, "too-large": 2}
    with h5py.File(dataset) as file:
        table = file["measurements"]
        ran = table["transfer_bytes"][:] > 0
        parts = [table[part][:][ran] for part in ("upload_s", "kernel_time_s", "download_s")]
        assert ran.sum() == 2 and all((part > 0).all() for part in parts)


def test_a_recorded_gpu_is_described_and_labelled(kernelmill, dataset, root):
    recorded = json.loads((root / "tests/labeler/h100_properties.json").read_text())
    gpu = disguise(kernelmill, **recorded)
    assert kernelmill.json("label", dataset, *ONE, "--devices", "gpu", env=gpu)["failures"] == 0
    (device,) = kernelmill.json("info", dataset)["devices"]
    assert (device["name"], device["type"]) == ("NVIDIA H100 80GB HBM3", "gpu")
    with h5py.File(dataset) as file:
        assert file["devices/memory_bytes"][0] == recorded["memory_bytes"]
        assert (file["measurements/download_s"][:] > 0).all()


def test_impossible_timestamps_are_missing(kernelmill, dataset, rows):
    kernelmill("label", dataset, *ONE, env=disguise(kernelmill, is_cpu=True, clock="backwards"))
    assert [(row["kernel_time_s"], float(row["time_s"]) > 0) for row in rows(dataset)] == [
        ("", True)
    ] * 2


def test_a_simulator_is_used_only_by_name(kernelmill, dataset, rows):
    oclgrind = {"OCL_ICD_VENDORS": "/usr/lib/oclgrind/liboclgrind-rt-icd.so"}
    if not os.path.exists(oclgrind["OCL_ICD_VENDORS"]):
        pytest.skip("Oclgrind is not installed")
    device, _openmp = kernelmill.json("devices", env=oclgrind)["devices"]
    assert device["simulator"] and device["type"] == "cpu"
    for devices in (), ("--devices", "gpu"), ("--devices", "cpu"):
        kernelmill("label", dataset, *ONE, *devices, env=oclgrind, status=1)
    kernelmill("label", dataset, *ONE, "--devices", "oclgrind", env=oclgrind)
    assert [row["outcome"] for row in rows(dataset)] == ["ok", "ok"]


def test_without_confinement_it_stops_unless_told(kernelmill, dataset, tmp_path):
    seccomp = pytest.importorskip("seccomp")

    def hide_landlock():
        rules = seccomp.SyscallFilter(seccomp.ALLOW)
        rules.add_rule(seccomp.ERRNO(38), "landlock_create_ruleset")
        rules.load()

    (tmp_path / "ld").symlink_to(shutil.which("ld"))
    bare = {"env": {"PATH": tmp_path}, "preexec_fn": hide_landlock}
    assert "--unconfined" in kernelmill("label", dataset, *ONE, status=1, **bare).stderr
    assert kernelmill.json("label", dataset, *ONE, "--unconfined", **bare)["cases"] == 2


def test_landlock_serves_where_bubblewrap_is_missing(kernelmill, dataset, tmp_path):
    (tmp_path / "ld").symlink_to(shutil.which("ld"))
    bare = {"PATH": tmp_path, "XDG_CACHE_HOME": tmp_path}
    if kernelmill.json("devices", env=bare)["confinement"] != "landlock":
        pytest.skip("this kernel has no Landlock")
    assert kernelmill.json("label", dataset, *ONE, "--devices", "0", env=bare)["measurements"] == 2


@pytest.mark.parametrize(
    "options",
    [
        ("--shard", "0/2"),
        ("--shard", "3"),
        ("--work-groups", "big"),
        ("--budget", "-1"),
        ("--budget", "nan"),
        ("--energy", "some"),
        ("--sizes", "huge"),
        ("--sizes", "1,5M"),
        ("--sbatch", "-p"),
    ],
)
def test_bad_options_are_wrong_usage(kernelmill, dataset, options):
    before = dataset.read_bytes()
    assert kernelmill("label", dataset, *options, status=2).stderr
    assert dataset.read_bytes() == before
