"""`capture`, on the scenes of capture_host.c."""

import base64
import json
import struct
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from tables import read_table

COUNT = 1024


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    program = tmp_path_factory.mktemp("host") / "host"
    source = Path(__file__).with_name("capture_host.c")
    flags = ["-w", "-DCL_TARGET_OPENCL_VERSION=300", "-pthread"]
    subprocess.run(["cc", *flags, source, "-o", program, "-lOpenCL"], check=True)
    return program


class Captured:
    def __init__(self, kernelmill, folder, command, options=(), status=0):
        self.kernelmill, self.path = kernelmill, folder / "captured.h5"
        spool = folder / "temporary"
        spool.mkdir(exist_ok=True)
        arguments = ["capture", "-o", self.path, *options, "--", *command]
        self.done = kernelmill(*arguments, status=status, cwd=folder, env={"TMPDIR": spool})
        assert not list(spool.iterdir())
        self.entries = {row["id"]: row["entry"] for row in self.table("kernels")}
        self.blobs = {row["id"]: row["data"] for row in self.table("blobs")}

    def table(self, name):
        return read_table(self.path, name) if self.path.exists() else []

    def launches(self, entry):
        cases = [row for row in self.table("cases") if self.entries[row["kernel"]] == entry]
        return [json.loads(row["launch"]) for row in cases]

    def contents(self, allocation, dtype=np.int32):
        return self.blobs[allocation["blob"]].view(dtype).tolist()

    def refusals(self):
        rows = [row for row in self.table("plans") if row["outcome"] != "ok"]
        return sorted((self.entries[row["kernel"]], row["outcome"]) for row in rows)

    def assert_replays(self, count):
        self.kernelmill("label", self.path, "--energy", "none")
        cases = {row["id"]: row["source"] for row in self.table("cases")}
        assert list(cases.values()) == ["captured"] * count
        measured = self.table("measurements")
        assert not [row["reason"] for row in measured if row["outcome"] != "ok"]
        assert {row["case"] for row in measured} == set(cases)


@pytest.fixture
def capture(kernelmill, host, tmp_path):
    def run(scene, *options, status=0):
        return Captured(kernelmill, tmp_path, [host, scene], options, status)

    return run


@pytest.fixture(scope="module")
def arguments(kernelmill, host, tmp_path_factory):
    return Captured(kernelmill, tmp_path_factory.mktemp("arguments"), [host, "arguments"])


def uses(launch):
    return [(each["read"], each["written"]) for each in launch["allocations"]]


def test_every_kind_of_argument_replays(arguments):
    assert arguments.done.stdout == "the host's own output\n"
    assert "host finished with status 0" in arguments.done.stderr
    assert {(row["suite"], row["program"]) for row in arguments.table("origins")} == {
        ("captured", "host")
    }
    arguments.assert_replays(4)


def test_values_and_buffers_hidden_from_the_host(arguments):
    [launch] = arguments.launches("values")
    given = {argument["name"]: argument for argument in launch["arguments"]}
    assert launch["global"] == [512]
    assert launch["global_offset"] == [32]
    assert launch["work_groups"] == [[16]]
    assert base64.b64decode(given["small"]["value"]) == struct.pack("b", -3)
    assert base64.b64decode(given["vector"]["value"]) == struct.pack("4f", 1, 2, 3, 4)
    assert base64.b64decode(given["map"]["value"]) == struct.pack("fi", 0.5, 7)
    assert given["number"]["kind"] == "value"
    assert given["absent"]["allocation"] == -1
    assert given["tile"]["bytes"] == 64
    source, target = launch["allocations"]
    assert arguments.contents(source) == list(range(100, 100 + COUNT))
    assert [field["type"] for field in target["fields"]] == ["float"]
    assert uses(launch) == [(True, False), (False, True)]


def test_overlapping_parts_share_an_allocation(arguments):
    [launch] = arguments.launches("aliases")
    places = [(each["allocation"], each.get("offset", 0)) for each in launch["arguments"]]
    assert places == [(0, 0), (0, 512), (0, 512), (1, 0)]
    joined, apart = map(arguments.contents, launch["allocations"])
    assert (joined, apart) == (list(range(128, 512)), list(range(768, 896)))
    assert uses(launch) == [(True, True), (False, True)]


def test_images_lose_their_padding(arguments):
    [launch] = arguments.launches("images")
    assert launch["arguments"][0]["size"] == [8, 4, 0]
    assert launch["arguments"][1]["sampler"] == 0x12
    pixels = np.arange(4 * 48).reshape(4, 48)[:, :32].ravel().tolist()
    assert arguments.contents(launch["allocations"][0], np.uint8) == pixels


def test_only_floats_get_a_tolerance_and_appends_any_order(arguments):
    exact = {arguments.entries[c["kernel"]] for c in arguments.table("cases") if not c["tolerance"]}
    assert {"aliases", "append"} <= exact
    assert "values" not in exact
    [launch] = arguments.launches("append")
    assert [each.get("compare") for each in launch["allocations"]] == [None, "unordered"]


def test_generated_headers_and_linked_programs(capture):
    captured = capture("programs")
    assert sorted(captured.entries.values()) == ["linked", "stepped", "stepped"]
    assert not [row for row in captured.table("kernels") if "kernelmill-capture" in row["source"]]
    captured.assert_replays(3)


def test_a_binary_needs_its_source_in_the_same_run(kernelmill, capture, host, tmp_path):
    both = ["sh", "-c", '"$0" save && "$0" load', host]
    Captured(kernelmill, tmp_path, both).assert_replays(1)
    later = capture("load")
    assert later.refusals() == [("cached", "unsupported")]
    assert "clear its cache" in later.done.stderr


def test_events_order_the_reads(capture):
    captured = capture("events")
    [launch] = captured.launches("add")
    assert captured.contents(launch["allocations"][0]) == list(range(5000, 5000 + COUNT))
    captured.assert_replays(1)


def test_a_replay_is_held_to_the_captured_output(kernelmill, capture):
    captured = capture("events")
    with h5py.File(captured.path, "r+") as file:
        file["blobs/data/data"][0] += 1
    kernelmill("label", captured.path, "--energy", "none")
    assert {row["outcome"] for row in captured.table("measurements")} == {"wrong-output"}


def test_a_cancelled_launch_is_not_a_case(capture):
    assert capture("cancelled").refusals() == [("add", "crashed")]


def test_threads_keep_their_own_arguments(capture):
    captured = capture("threads", "--repeats", 100)
    seen = [
        (base64.b64decode(each["arguments"][1]["value"])[0], captured.contents(memory)[0])
        for each in captured.launches("add")
        for memory in each["allocations"]
    ]
    assert sorted(seen) == [(thread, turn) for thread in range(1, 5) for turn in range(5)]


def test_default_limits_are_reported(capture):
    captured = capture("many")
    assert [each["global"] for each in captured.launches("add")] == [[1024], [512], [256], [128]]
    assert "left out 8 launches that repeat" in captured.done.stderr
    assert "left out 6 launches of further shapes" in captured.done.stderr


def test_the_byte_limit(capture):
    none = capture("many", "--bytes", "15K")
    assert none.refusals() == [("add", "too-large")]
    some = capture("many", "--bytes", "21K", "--repeats", 2)
    assert [each["global"][0] for each in some.launches("add")] == [1024, 1024, 512, 512, 256]
    assert "left out 3 launches that cannot be replayed" in some.done.stderr


def test_invalid_launches_are_rows_with_reasons(capture):
    captured = capture("invalid")
    expected = [("add", "unsupported"), ("racy", "race"), ("stray", "out-of-bounds")]
    assert captured.refusals() == expected
    assert not captured.table("cases")


def test_guard_pages_find_what_a_partial_trace_misses(capture):
    captured = capture("long-strays")
    assert captured.refusals() == [("far", "out-of-bounds")] * 2
    assert len(captured.table("cases")) == len(captured.table("blobs")) == 1


def test_a_crash_keeps_what_had_finished(capture):
    captured = capture("crash", status=1)
    assert "host crashed (Killed)" in captured.done.stderr
    assert captured.refusals() == [("add", "crashed")]
    captured.assert_replays(1)


def test_a_request_to_end_goes_to_the_program(capture):
    captured = capture("interrupted", status=1)
    assert "Terminated" in captured.done.stderr
    assert len(captured.launches("add")) == 4


def test_a_captured_kernel_is_the_harvested_one(kernelmill, capture, tmp_path):
    captured = capture("many")
    source = tmp_path / "add.cl"
    source.write_text(
        "kernel void add(global int *data, int amount)\n{ data[get_global_id(0)] += amount; }\n"
    )
    kernelmill("harvest", source, "-o", tmp_path / "harvested.h5")
    harvested = read_table(tmp_path / "harvested.h5", "kernels")
    assert [row["id"] for row in harvested] == list(captured.entries)


def test_the_spool_goes_even_if_kernelmill_is_killed(kernelmill, tmp_path):
    script = 'test -f "$KERNELMILL_CAPTURE_SPOOL/ledger" && kill -KILL $PPID'
    Captured(kernelmill, tmp_path, ["sh", "-c", script], status=-9)


def test_a_program_without_opencl(kernelmill, tmp_path):
    captured = Captured(kernelmill, tmp_path, ["sh", "-c", "exit 3"], status=1)
    assert "status 3, and never reached the capture layer" in captured.done.stderr
    assert not captured.path.exists()


def test_nothing_runs_after_a_bad_request(kernelmill, tmp_path):
    foreign, trace = tmp_path / "notes.txt", tmp_path / "ran"
    foreign.write_text("mine")
    kernelmill("capture", "-o", foreign, "--", "touch", trace, status=1)
    kernelmill("capture", "--", "touch", trace, status=2)
    kernelmill("capture", "-o", tmp_path / "a.h5", "--bytes", "x", "--", "touch", trace, status=2)
    kernelmill("capture", "-o", tmp_path / "a.h5", "--", tmp_path / "absent", status=1)
    assert list(tmp_path.iterdir()) == [foreign]
    assert foreign.read_text() == "mine"
