"""Planning, through the command line."""

import json
import shutil
import subprocess
from collections import defaultdict

import pytest
from tables import read_table

VALID = """
typedef struct { int first, count; float weight; } Node;
typedef struct { float gain; int nodes; } Settings;
kernel void folded(global const float *in, global float *out, int count) {
    int block = get_group_id(1) * get_num_groups(0) + get_group_id(0);
    int i = block * get_local_size(0) + get_local_id(0);
    if (i < count) out[i] = 2 * in[i];
}
kernel void gather(global const Node *node, global const int *edge, global float *out, Settings s) {
    int i = get_global_id(0);
    if (i >= s.nodes) return;
    float sum = 0;
    for (int e = node[i].first; e < node[i].first + node[i].count; e++) sum += node[edge[e]].weight;
    out[i] = s.gain * sum;
}
kernel void partial_sums(global const int *in, global int *out, local int *part) {
    int l = get_local_id(0);
    part[l] = in[get_global_id(0)];
    for (int s = get_local_size(0) / 2; s > 0; s /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < s) part[l] += part[l + s];
    }
    if (l == 0) out[get_group_id(0)] = part[0];
}
kernel void staged(global const int *in, global int *out, local int *halo) {
    local int tile[128];
    int l = get_local_id(0), i = get_global_id(0);
    tile[l] = in[i];
    halo[2 * l + 3] = in[i + 1];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[l] - halo[2 * l + 3];
}
kernel void append(global const int *in, global int *count, global int *out) {
    int value = in[get_global_id(0)];
    if (value % 4) out[atomic_inc(count)] = value;
}
kernel void pairs(global const float4 *body, global float *out, int n) {
    float sum = 0;
    for (int j = 0; j < n; j++) sum += distance(body[get_global_id(0)], body[j]);
    out[get_global_id(0)] = sum;
}
kernel void planes(global const float *in, global float *out) {
    out[get_global_id(0)] = in[get_global_id(0)] + in[PLANE + get_global_id(0)];
    out[PLANE + get_global_id(0)] = 1;
}
kernel void ramp(global uint *out) { out[get_global_id(0)] = get_global_id(0); }
"""
INVALID = {
    "overrun": (
        "out-of-bounds",
        "int t[4]; for (int j = 0; j <= i % 4 + 4; j++) t[j] = j; a[i] = t[i % 4];",
    ),
    "underrun": ("out-of-bounds", "a[i - 5] = i;"),
    "endless": ("timeout", "for (;;) a[i] += 1;"),
    "racy": ("race", "a[i / 2] = i;"),
    "late_race": ("race", "a[i % 1024] = i; a[1024 + i] = i;"),
    "last_wins": ("race", "atomic_xchg(a, i); a[i + 1] = i;"),
    "idle": ("degenerate", "if (i % 16 == 0) a[i] = i;"),
    "silent": ("degenerate", ""),
    "by_zero": ("undefined", "a[i] = i / (a[i] - a[i]);"),
    "not_a_number": ("abnormal-values", "a[i] = as_int(sqrt(-1.0f - i));"),
}
SIZES = "16K,64K,1M"


def harvest(kernelmill, folder, source, *options):
    (folder / "tree").mkdir()
    (folder / "tree" / "kernels.cl").write_text(source)
    kernelmill("harvest", folder / "tree", "-o", folder / "harvested.h5", *options)
    return shutil.copy(folder / "harvested.h5", folder / "planned.h5")


def by_name(path, table):
    names = {row["id"]: row["entry"] for row in read_table(path, "kernels")}
    rows = defaultdict(list)
    for row in read_table(path, table):
        rows[names[row["kernel"]]].append(row)
    return rows


@pytest.fixture(scope="module")
def planned(kernelmill, tmp_path_factory):
    path = harvest(kernelmill, tmp_path_factory.mktemp("plan"), VALID)
    kernelmill("plan", path)
    return path


@pytest.fixture(scope="module")
def cases(planned):
    return by_name(planned, "cases")


def launch_of(case):
    return json.loads(case["launch"])


def test_each_kernel_gets_three_growing_cases(cases):
    assert len(cases) == VALID.count("kernel void")
    for name, own in cases.items():
        assert len(own) >= 3, name
        for smaller, larger in zip(own, own[1:], strict=False):
            assert larger["payload_bytes"] > smaller["payload_bytes"], name
            assert smaller["steps"] < larger["steps"] <= 1e8, name
        assert all(case["active_share"] >= 0.5 for case in own), name


def test_cases_say_how_they_use_memory(cases):
    ramp, gather = cases["ramp"][0], cases["gather"][0]
    assert ramp["payload_bytes"] == ramp["transfer_bytes"] == 4 * ramp["work_items"]
    assert (ramp["input_dependent"], ramp["tolerance"]) == (0, 0)
    assert (gather["input_dependent"], gather["tolerance"]) == (1, 1e-3)
    uses = [
        (a.get("read", False), a.get("written", False)) for a in launch_of(gather)["allocations"]
    ]
    assert uses == [(True, False), (True, False), (False, True)]
    assert launch_of(cases["append"][0])["allocations"][2]["compare"] == "unordered"


def test_only_legal_work_groups_are_listed(cases):
    def widths(name):
        return sorted(group[0] for group in launch_of(cases[name][-1])["work_groups"])

    assert widths("ramp") == [32, 64, 128, 256, 1024]
    assert widths("staged") == [16, 32, 64, 128]
    assert len(widths("partial_sums")) == 1
    halo = launch_of(cases["staged"][-1])["arguments"][2]
    assert (halo["bytes"], halo["bytes_per_item"]) == (8, 8)


def test_a_folded_grid_is_launched_as_one_row(cases):
    assert {launch_of(case)["global"][1] for case in cases["folded"]} == {1}


def test_an_open_macro_grows_with_the_size(planned, cases):
    options = {row["id"]: row["options"] for row in read_table(planned, "builds")}
    assert [options[case["build"]] for case in cases["planes"]] == [
        f"-DPLANE={case['work_items']}" for case in cases["planes"]
    ]


@pytest.mark.skipif(not shutil.which("oclgrind-kernel"), reason="Oclgrind is not installed")
def test_oclgrind_finds_no_fault(kernelmill, planned, tmp_path):
    kernelmill("export", planned, "--format", "oclgrind", "-o", tmp_path)
    simulations = sorted(tmp_path.glob("*.sim"))
    assert len(simulations) == VALID.count("kernel void")
    for simulation in simulations:
        command = ["oclgrind-kernel", "--data-races", simulation.name]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert done.stderr == ""


def test_invalid_kernels_leave_reasons(kernelmill, tmp_path):
    source = "".join(
        f"kernel void {name}(global volatile int *a) {{ int i = get_global_id(0); {body} }}\n"
        for name, (_, body) in INVALID.items()
    )
    path = harvest(kernelmill, tmp_path, source)
    kernelmill("plan", path, "--sizes", SIZES)
    plans = by_name(path, "plans")
    for name, (outcome, _) in INVALID.items():
        assert [row["size"] for row in plans[name]] == [16 << 10, 64 << 10, 1 << 20], name
        assert plans[name][-1]["outcome"] == outcome, name
        assert plans[name][-1]["reason"]
    assert set(by_name(path, "cases")) <= {"late_race"}


def test_plans_repeat_and_only_what_is_missing_is_added(kernelmill, planned, cases, tmp_path):
    path = shutil.copy(planned.parent / "harvested.h5", tmp_path / "d.h5")
    kernelmill("plan", path, "--kernels", "gather")
    assert [case["id"] for case in read_table(path, "cases")] == [
        case["id"] for case in cases["gather"]
    ]
    log = kernelmill("plan", path, "--kernels", "gather", "--sizes", "64K,700K", "--verbose").stderr
    assert "716800 bytes: a case" in log
    assert "65536 bytes" not in log
    assert 0.75 < read_table(path, "cases")[-1]["payload_bytes"] / 716800 < 1.33


def test_a_planned_dataset_needs_neither_llvm_nor_a_driver(kernelmill, planned, tmp_path):
    alone = shutil.copy(kernelmill.path, tmp_path)
    before = planned.read_bytes()
    subprocess.run([alone, "plan", planned], check=True)
    assert planned.read_bytes() == before
    more = subprocess.run(
        [alone, "plan", planned, "--sizes", "3M"], capture_output=True, check=False
    )
    assert more.returncode == 1
    assert planned.read_bytes() == before


def test_the_cap_on_work_is_an_option(kernelmill, planned, tmp_path):
    path = shutil.copy(planned.parent / "harvested.h5", tmp_path / "d.h5")
    kernelmill("plan", path, "--kernels", "ramp", "--sizes", "16K,1M", "--max-steps", "1e5")
    assert [row["outcome"] for row in read_table(path, "plans")] == ["ok", "too-large"]


def test_bad_options_are_refused(kernelmill, planned):
    assert "12Q" in kernelmill("plan", planned, "--sizes", "12Q", status=2).stderr
    assert "nobody" in kernelmill("plan", planned, "--kernels", "nobody", status=1).stderr


def test_plan_and_label_count_the_kernels_without_a_launch(kernelmill, tmp_path):
    source = """
        kernel void fine(global int *a) { a[get_global_id(0)] += 3; }
        kernel void idle(global int *a) {}
    """
    path = harvest(kernelmill, tmp_path, source)
    counts = kernelmill.json("plan", path, "--sizes", "16K,64K")
    assert counts == {"kernels": 2, "planned": 1, "cases": 2}
    assert "2 cases, for 1 of its 2 kernels" in kernelmill("plan", path).stdout
    done = kernelmill("label", path, "--work-groups", "7")
    assert "2 cases, for 1 of its 2 kernels" in done.stdout
    assert "no case to measure" in done.stderr
