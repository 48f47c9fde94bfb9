"""Training a model, and asking it about kernels."""

import json
import struct

import pytest
from devmap_files import invent, write

ADD = """__kernel void add(__global const float *a, __global float *b, int n) {
    int i = get_global_id(0);
    if (i < n) b[i] += a[i];
}
"""
SPIN = """__kernel void spin(__global float *a, int rounds) {
    int i = get_global_id(0);
    float x = a[i];
    for (int k = 0; k < rounds; k++) x = sin(x) + 0.5f;
    a[i] = x;
}
"""
SUM = """__kernel void sum(__global const float *a, __global float *sums, __local float *part) {
    int l = get_local_id(0);
    part[l] = a[get_global_id(0)];
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < step) part[l] += part[l + step];
    }
    if (l == 0) sums[get_group_id(0)] = part[0];
}
"""
FIXED = "__attribute__((reqd_work_group_size(8, 4, 1))) " + (
    "__kernel void fixed(__global int *a, int w) { a[get_global_id(1) * w + get_global_id(0)]++; }"
)
RACY = "__kernel void racy(__global int *a) { a[0] = get_global_id(0); }\n"


@pytest.fixture(autouse=True)
def no_model_of_the_users(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "share"))
    monkeypatch.delenv("KERNELMILL_MODEL", raising=False)


@pytest.fixture
def save(tmp_path):
    def saved(text, name="kernel.cl"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return saved


@pytest.fixture(scope="module")
def data(kernelmill, tmp_path_factory):
    """The GPU wins from about 15 KB on."""
    folder = tmp_path_factory.mktemp("data")
    write(folder / "cgo17-amd.csv", invent(programs=12))
    write(folder / "cgo17-nvidia.csv", invent(programs=4))
    kernelmill("import", "devmap", folder, "-o", folder / "data.h5")
    return folder / "data.h5"


def test_the_released_model_answers_and_says_whose_it_is(kernelmill, save):
    path = save(SPIN)
    small, large = kernelmill.json("predict", path, "--size", "1K,4M", "--arg", "rounds=2")
    assert (small["device_type"], large["device_type"]) == ("cpu", "gpu")
    assert 0.5 < large["confidence"] < 1 and large["size"] == 4 << 20
    assert large["global"] == [1 << 20] and large["global"][0] % large["work_group"][0] == 0
    assert large["work_item"]["kinds"]["trigonometric"] == 2
    cheapest = min(large["choices"], key=lambda choice: choice["estimated_cost"])
    assert cheapest["name"] == large["device"]

    (heavy,) = kernelmill.json("predict", path, "--global", 1024, "--arg", "rounds=5000")
    assert heavy["device_type"] == "gpu" and heavy["size"] == 4096
    done = kernelmill("predict", path, "--size", "4M")
    assert large["device"] in done.stdout and "confidence" in done.stdout
    assert "H100" in done.stderr and "kernelmill train" in done.stderr


def test_work_group_sizes_are_those_the_kernel_allows(kernelmill, save):
    path = save(SUM + FIXED + ADD)
    total, fixed, _ = kernelmill.json("predict", path, "--size", "1M")
    assert fixed["work_group"] == [8, 4]
    # Another size would give other sums, so there is nothing to choose.
    assert total["work_group"] == [256] and total["work_group_confidence"] is None
    (add,) = kernelmill.json("predict", path, "-k", "add", "--global", 32 * 1001)
    assert add["work_group"] in ([16], [32])
    (prime,) = kernelmill.json("predict", path, "-k", "add", "--global", 100003)
    assert prime["work_group"] is None and "divides" in prime["warnings"][0]


def test_every_kernel_of_a_file_gets_an_entry(kernelmill, save):
    path = save(RACY + "__kernel void broken(__global int *a) { a[0] = WIDTH; }\n" + ADD)
    racy, broken, add = kernelmill.json("predict", path, "--size", "64G")
    assert racy["device"] and racy["work_group"] is None
    assert "No valid launch" in racy["warnings"][0]
    assert "WIDTH" in broken["error"] and "device" not in broken
    assert "trained on sizes" in add["warnings"][0]


def test_macros_includes_and_windows_files(kernelmill, save):
    save("#define ROUNDS (2 * TIMES)\n", "headers here/rounds.h")
    save('#include "rounds.h"\n', "beside.h")
    text = '#include "beside.h"\n' + SPIN.replace("< rounds", "< ROUNDS")
    path = save("\ufeff" + text.replace("\n", "\r\n"))
    options = ["--size", "1M", "-I", "headers here"]
    (answer,) = kernelmill.json("predict", path, *options, "-DTIMES=3 + 4", cwd=path.parent)
    assert answer["work_item"]["kinds"]["trigonometric"] == 10
    same = kernelmill.json("predict", path, *options, "--options", "-DTIMES=3+4", cwd=path.parent)
    assert same == [answer]
    assert "TIMES" in kernelmill("predict", path, *options, cwd=path.parent, status=1).stderr


@pytest.mark.parametrize(
    "options, status, message",
    [
        ("--size 0", 2, "not a size"),
        ("--global 4x", 2, "--global takes"),
        ("--arg m=3", 2, "no scalar parameter"),
        ("--arg n", 2, "NAME=NUMBER"),
        ("--kernel other", 1, "other"),
        ("--model boosted", 2, "kernelmill train"),
    ],
)
def test_refusals(kernelmill, save, options, status, message):
    assert message in kernelmill("predict", save(ADD), *options.split(), status=status).stderr


@pytest.mark.parametrize("model", ["mill", "boosted", "grewe", "blind", "ir2vec"])
def test_any_model_is_saved_and_asked(kernelmill, data, save, tmp_path, model):
    before, saved = data.read_bytes(), tmp_path / "saved.model"
    folds = ["--calibration-folds", 0] if model == "ir2vec" else []
    about = kernelmill.json("train", data, "-m", model, "--platform", "amd", "-o", saved, *folds)
    assert about["method"] == model and about["decisions"][0]["samples"] == 60
    assert data.read_bytes() == before
    small, large = kernelmill.json("predict", save(ADD), "-m", saved, "--size", "16B,1M")
    assert (small["device_type"], large["device_type"]) == ("cpu", "gpu")
    assert (large["confidence"] is None) == bool(folds) and large["platform"] == "amd"


def test_the_users_model_becomes_the_default_and_repeats(kernelmill, data, save, tmp_path):
    assert "--platform" in kernelmill("train", data, status=2).stderr
    kernelmill("train", data, "--platform", "amd", "-o", data, status=1)
    kernelmill("train", data, "--platform", "nvidia")
    kernelmill("train", data, "--platform", "nvidia", "-o", tmp_path / "again")
    own = tmp_path / "share" / "kernelmill" / "default.model"
    assert own.read_bytes() == (tmp_path / "again").read_bytes()
    done = kernelmill("predict", save(ADD), "--json")
    assert json.loads(done.stdout)[0]["platform"] == "nvidia" and not done.stderr
    kernelmill("predict", save(ADD), env={"KERNELMILL_MODEL": tmp_path / "absent"}, status=1)


def test_damaged_foreign_and_later_files(kernelmill, data, save, tmp_path):
    path, kernel = tmp_path / "model", save(ADD)
    kernelmill("train", data, "--platform", "amd", "--model", "blind", "-o", path)
    whole = path.read_bytes()
    flipped = whole[:-50] + bytes([whole[-50] ^ 1]) + whole[-49:]
    later = whole[:16] + struct.pack("<Q", 2) + whole[24:]
    for contents, message in [
        (b"", "not a model"),
        (data.read_bytes(), "not a model"),
        (whole[:20], "cut short"),
        (whole[:-1], "cut short"),
        (flipped, "damaged"),
        (whole + b"\n", "damaged"),
        (later, "version 2"),
    ]:
        path.write_bytes(contents)
        assert message in kernelmill("predict", kernel, "-m", path, status=1).stderr
