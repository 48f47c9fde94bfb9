"""Evaluating and exporting data of the shape that `label` writes, with an answer known by design.

The GPU is fastest on the two large sizes, at 64 work-items; the serial device on the two small
ones, and it always takes the least energy.
"""

import random

import pytest
from devmap_files import invent, read, source, write
from h5writer import make_id, write_dataset

DEVICES = {"serial": ("cpu", 1), "threads": ("cpu", 8), "card": ("gpu", 4)}
SIZES = [10**3, 10**4, 10**7, 10**8]
KERNELS = [f"k{number}" for number in range(12)]


def measurement(kernel, size, device, local):
    time = {"serial": size * 1e-9, "threads": 1e-4 + size * 5e-10, "card": 1e-3}[device]
    time *= 1 if local == (64 if size > 10**5 else 8) else 1.5
    return {
        "case": make_id(f"{kernel} {size}"),
        "choice": make_id(f"{device} {local}"),
        "run": make_id("run"),
        "outcome": "wrong-output" if (kernel, device) == ("k0", "card") else "ok",
        "time_s": time,
        "energy_j": {"serial": 1.0, "threads": 3.0, "card": 2.0}[device],
    }


@pytest.fixture
def data(tmp_path):
    draw, machine = random.Random(0), make_id("lab")
    choices = [(device, local) for device in DEVICES for local in (8, 64)]
    cases = [(kernel, size) for kernel in KERNELS for size in SIZES]
    return write_dataset(
        tmp_path / "data.h5",
        machines=[{"id": machine, "name": "Lab/1"}],
        devices=[
            {"id": make_id(n), "machine": machine, "name": n, "type": t, "compute_units": units}
            for n, (t, units) in DEVICES.items()
        ],
        choices=[
            {"id": make_id(f"{d} {n}"), "device": make_id(d), "local_x": n} for d, n in choices
        ],
        kernels=[{"id": make_id(k), "entry": "A", "source": source(draw)} for k in KERNELS],
        builds=[{"id": make_id(k), "kernel": make_id(k)} for k in KERNELS],
        origins=[
            {"id": make_id(k), "kernel": make_id(k), "suite": "s", "program": f"p-{k}", "name": k}
            for k in KERNELS
        ],
        cases=[
            {"id": make_id(f"{k} {n}"), "kernel": make_id(k), "build": make_id(k), "size": n}
            | {"transfer_bytes": n}
            for k, n in cases
        ],
        measurements=[measurement(*case, *choice) for case in cases for choice in choices],
    )


@pytest.mark.parametrize(
    "options, choices, samples, fixed",
    [
        ("", ["serial", "threads", "card"], 48, 24),
        ("--work-group 8", ["serial", "threads", "card"], 48, 24),
        ("--task work-group", ["8", "64"], 44, 22),
        ("--task work-group --device thr", ["8", "64"], 48, 24),
        ("--objective energy", ["serial", "threads", "card"], 48, 48),
    ],
)
def test_sizes_decide_every_task(kernelmill, data, options, choices, samples, fixed):
    (score,) = kernelmill.json("eval", data, "--model", "blind", *options.split())
    assert (score["choices"], score["samples"]) == (choices, samples)
    assert score["samples"] + score["left_out"] == 48
    assert score["best_fixed"]["correct"] == fixed
    # Only the kernel that the card gets wrong is won by the threads, so that cannot be learned.
    assert score["correct"] >= samples - 2


def test_a_deadline_moves_large_cases_to_the_card(kernelmill, data):
    (score,) = kernelmill.json("eval", data, "--model", "static", "--deadline", 0.02)
    assert (score["objective"], score["best_fixed"]["choice"]) == ("energy", "serial")
    assert score["correct"] == 36


def test_a_platform_that_cannot_be_asked_is_named(kernelmill, data, tmp_path):
    kernelmill("import", "devmap", write(tmp_path / "amd.csv", invent()), "-o", data)
    done = kernelmill("eval", data, "--model", "static", "--split", "published")
    assert "amd: device" in done.stdout and "cannot score Lab/1" in done.stderr


def test_the_devmap_export_pairs_the_host_with_the_gpu(kernelmill, data, tmp_path):
    done = kernelmill("export", data, "--format", "devmap", "-o", tmp_path / "out")
    assert "44 of 48 cases" in done.stderr
    rows = read(tmp_path / "out" / "cgo17-lab-1.csv")
    assert [row["oracle"] for row in rows] == ["CPU", "CPU", "GPU", "GPU"] * 11
    assert {(row["device_cpu"], row["runtime_gpu"], row["wgsize"]) for row in rows} == {
        ("threads", "1", "0")
    }
    assert rows[0]["benchmark"] == "s-p_k1-k1" and int(rows[0]["mem"]) > 0
