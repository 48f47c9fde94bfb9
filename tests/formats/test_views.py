"""info, show and export, on datasets that h5py wrote."""

import csv
import io
import json
import math
import random
from collections import defaultdict

import pytest
from h5writer import make_id, write_dataset

DEVICES = {"serial": "desk", "parallel": "desk", "card": "desk", "remote": "rack", "far": "rack"}
RUNS = {"old": "2020-01-01T00:00:00.000000Z", "new": "2021-01-01T00:00:00.000000Z"}
HARDWARE = {
    "machines": [{"id": make_id(name), "name": name} for name in ("desk", "rack")],
    "devices": [
        {
            "id": make_id(name),
            "machine": make_id(machine),
            "name": name,
            "type": "gpu" if name == "card" else "cpu",
        }
        for name, machine in DEVICES.items()
    ],
    "choices": [
        {"id": make_id(f"{name}{y}"), "device": make_id(name), "local_x": 8, "local_y": y}
        for name in DEVICES
        for y in (1, 4)
    ],
    "runs": [{"id": make_id(name), "started": started} for name, started in RUNS.items()],
}


def measured(case, choice, run="old", outcome="ok", **values):
    ids = {"case": make_id(case), "choice": make_id(choice), "run": make_id(run)}
    return {**ids, "outcome": outcome, **values}


def rows_of(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


@pytest.fixture
def dataset(tmp_path):
    def origin(kernel, suite, program, name):
        ids = {"id": make_id(suite + program + name), "kernel": make_id(kernel)}
        return {**ids, "suite": suite, "program": program, "name": name}

    def kernel(name, outcome="ok", **values):
        return {"id": make_id(name), "entry": name, "outcome": outcome, **values}

    def case(name, kernel, payload, **values):
        return {"id": make_id(name), "kernel": make_id(kernel), "payload_bytes": payload, **values}

    launch = {
        "version": 1,
        "global": [32, 8],
        "work_groups": [[8, 1], [8, 4]],
        "arguments": [{"name": "n", "kind": "value", "type": "int", "value": "KgAAAA=="}],
        "allocations": [],
    }
    times = {"time_samples": [0.003, 0.001], "kernel_samples": [2e-6, math.nan]}
    return write_dataset(
        tmp_path / "data.h5",
        **HARDWARE,
        kernels=[
            kernel("add", source="kernel void add(int n) {}\x1b[2J"),
            kernel("scan", reason="a warning"),
            kernel("racy"),
            kernel("bad", "build-failed", reason="no such type\nline 2"),
        ],
        origins=[
            origin("add", "one", '=HYPERLINK("x",1)', "add"),
            origin("add", "one", "copy", "add"),
            origin("add", "two", "copy", "add"),
            origin("scan", "one", "prefix", "step"),
            origin("racy", "two", "sum", "step"),
            origin("bad", "two", "sum", "bad"),
        ],
        plans=[
            {"kernel": make_id("racy"), "size": size, "outcome": "race", "reason": "on out"}
            for size in (1, 2)
        ],
        cases=[
            case("small", "add", 1024, launch=json.dumps(launch), work_items=256),
            case("middle", "add", 2048),
            case("large", "add", 4096),
            *(case(f"scan{i}", "scan", 64 + i // 2) for i in range(3)),
        ],
        measurements=[
            measured("small", "serial1", time_s=0.002, upload_s=1e-6, download_s=2e-6, **times),
            measured("small", "card4", time_s=0.1 + 0.2, energy_j=1.5, transfer_bytes=2048),
            measured("small", "parallel1", outcome="wrong-output", reason="@a,\n b", time_s=1e-9),
            measured("scan0", "card1", outcome="crashed", reason="-1 signal"),
        ],
    )


def test_info_counts(kernelmill, dataset):
    info = kernelmill.json("info", dataset, "--kernels")
    steps = ("kernels", "built", "planned", "three_sizes", "labelled")
    assert [info[key] for key in (*steps, "cases", "measurements")] == [4, 3, 2, 1, 1, 6, 2]
    assert {suite["name"]: [suite[key] for key in steps] for suite in info["suites"]} == {
        "one": [2, 2, 2, 1, 1],
        "two": [3, 2, 1, 1, 1],
    }
    assert [(each["name"], each["type"], each["win_share"]) for each in info["devices"][:4]] == [
        ("serial", "cpu", 1),
        ("parallel", "cpu", 0),
        ("card", "gpu", 0),
        ("remote", "cpu", None),
    ]
    assert info["stages"]["harvest"][0]["reasons"] == [{"reason": "a warning", "count": 1}]
    assert info["stages"]["plan"] == [
        {"outcome": "race", "count": 2, "reasons": [{"reason": "on out", "count": 2}]}
    ]
    assert [(each["reached"], each["reason"]) for each in info["kernel_list"]] == [
        ("labelled", ""),
        ("planned", "-1 signal"),
        ("built", "on out"),
        ("found", "no such type"),
    ]
    text = kernelmill("info", dataset).stdout
    assert "4 found, 3 built, 2 planned, 1 labelled" in text and "100.0%" in text


def test_show(kernelmill, dataset):
    for wanted in ("add", "copy/add", "two/copy/add", make_id("add")[:6]):
        shown = kernelmill.json("show", dataset, wanted, "--samples")
        assert shown["id"] == make_id("add")
    small = shown["cases"][0]
    assert len(shown["origins"]) == 3 and small["launch"]["global"] == [32, 8]
    assert small["measurements"][0]["kernel_samples"] == [2e-6, None]
    assert small["verdicts"] == [
        {"platform": "desk", "winner": "serial", "devices": 2, "decided": True}
    ]
    text = kernelmill("show", dataset, "add").stdout
    for piece in ("void add", "global 32x8; work-groups 8x1 8x4", "n: int 42", "serial wins"):
        assert piece in text
    assert "\x1b" not in text
    ambiguous = kernelmill("show", dataset, "step", status=1).stderr
    assert "one/prefix/step" in ambiguous and "two/sum/step" in ambiguous
    assert "no kernel matches" in kernelmill("show", dataset, "", status=1).stderr


def test_csv(kernelmill, dataset):
    first, second, third, last = rows_of(kernelmill("export", dataset, "--format", "csv"))
    assert (first["kernel"], first["case"]) == (make_id("add"), make_id("small"))
    assert (first["time_s"], first["energy_j"], first["transfer_bytes"]) == ("0.002", "", "")
    assert (second["work_group"], float(second["time_s"])) == ("8x4", 0.1 + 0.2)
    assert first["program"] == '\'=HYPERLINK("x",1)'
    assert (third["reason"], last["reason"]) == ("'@a,\n b", "'-1 signal")
    assert rows_of(kernelmill("export", dataset, "--kernel", "scan")) == [last]
    assert rows_of(kernelmill("export", dataset, "--work-group", "8x4")) == [second]
    assert len(rows_of(kernelmill("export", dataset, "--case", first["case"][:8]))) == 3


def test_cldrive(kernelmill, dataset):
    assert kernelmill("export", dataset, "--format", "cldrive").stdout.splitlines() == [
        "instance,device,build_opts,kernel,work_item_local_mem_size,work_item_private_mem_size,"
        "global_size,local_size,outcome,transferred_bytes,transfer_time_ns,kernel_time_ns",
        "0,serial,,add,,,256,8,PASS,,3000,2000",
        "0,serial,,add,,,256,8,PASS,,3000,",
        "0,card,,add,,,256,32,PASS,2048,,",
        "0,parallel,,add,,,256,8,UNKNOWN_ERROR,,,",
        "3,card,,scan,,,,8,UNKNOWN_ERROR,,,",
    ]


def test_t4(kernelmill, dataset):
    results = json.loads(kernelmill("export", dataset, "--format", "t4").stdout)["results"]
    assert [(each["invalidity"], each["correctness"]) for each in results] == [
        ("correct", 1),
        ("correct", 1),
        ("correctness", 0),
        ("runtime", 0),
    ]
    assert results[0]["times"] == {"runtimes": [3, 1]}
    assert results[1]["configuration"]["block_size_y"] == 4
    assert {"name": "energy", "value": 1.5, "unit": "J"} in results[1]["measurements"]
    assert results[2]["measurements"] == []


def test_export_never_replaces_a_dataset(kernelmill, dataset, tmp_path):
    before = dataset.read_bytes()
    (tmp_path / "link").symlink_to(dataset)
    (tmp_path / "hard").hardlink_to(dataset)
    (tmp_path / "other.h5").write_bytes(before)
    for name in ("data.h5", "link", "hard", "other.h5", "data.h5.parts"):
        assert "dataset" in kernelmill("export", dataset, "-o", tmp_path / name, status=1).stderr
    assert dataset.read_bytes() == (tmp_path / "other.h5").read_bytes() == before
    kernelmill("export", dataset, "-o", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == kernelmill("export", dataset).stdout
    kernelmill("export", dataset, "--format", "nope", status=2)
    kernelmill("export", dataset, "--all", status=2)


def verdicts(rows):
    """The rule as docs/export.md words it: (case, platform) -> (winning row, decided, devices)."""
    latest = {}
    for row in sorted(rows, key=lambda row: RUNS[row["run_name"]]):
        latest[row["case"], row["choice"]] = row
    groups = defaultdict(lambda: defaultdict(list))
    for row in latest.values():
        if row["outcome"] in ("ok", "timeout"):
            groups[row["case"], DEVICES[row["on"]]][row["on"]].append(row)
    for key, devices in groups.items():
        standings = [
            min(own, key=lambda row: (row["outcome"] != "ok", row.get("time_s", row["time_low_s"])))
            for own in devices.values()
        ]
        if finished := [row for row in standings if row["outcome"] == "ok"]:
            best = min(finished, key=lambda row: row["time_s"])
            rivals = [row["time_low_s"] for row in standings if row is not best]
            yield key, (best, all(best["time_high_s"] < low for low in rivals), len(standings))


def test_best_and_tie_follow_the_rule(kernelmill, tmp_path):
    draw, rows = random.Random(7), []
    for case in range(300):
        attempts = [(on, y, run) for on in DEVICES for y in (1, 4) for run in RUNS]
        for on, y, run in draw.sample(attempts, draw.randrange(1, 14)):
            outcome, time = draw.choice(["ok", "ok", "timeout", "crashed"]), draw.uniform(1, 3)
            values = {"time_low_s": time - draw.random() / 3}
            if outcome != "timeout":
                values |= {"time_s": time, "time_high_s": time + draw.random() / 3}
            rows.append(
                measured(str(case), f"{on}{y}", run, outcome, on=on, run_name=run, **values)
            )
    draw.shuffle(rows)
    expected = dict(verdicts(rows))
    path = write_dataset(tmp_path / "random.h5", **HARDWARE, measurements=rows)
    for row, line in zip(rows, rows_of(kernelmill("export", path)), strict=True):
        best, decided, devices = expected.get((line["case"], line["platform"]), (None, False, 0))
        got = [int(line[key]) for key in ("best", "tie", "devices")]
        assert got == [row is best, not decided, devices]
    won = [best["on"] for best, decided, devices in expected.values() if decided and devices > 1]
    assert 50 < len(won) < len(expected) - 50
    for device in kernelmill.json("info", path)["devices"]:
        assert device["wins"] == won.count(device["name"])
