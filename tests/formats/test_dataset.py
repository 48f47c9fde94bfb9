"""merge and the file format, with h5py as the independent reader and writer."""

import math
import random
import re
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
from h5writer import make_id, write_dataset
from tables import read_column, read_table


def kernels(*names, **extra):
    return [
        {"id": make_id(name), "entry": name, "source": f"// {name}\n", "outcome": "ok", **extra}
        for name in names
    ]


def measurements(first, count):
    draw = random.Random(first)
    return [
        {
            "case": make_id(f"case{i // 4}"),
            "choice": make_id(f"choice{i % 4}"),
            "run": make_id("run"),
            "outcome": draw.choice(["ok", "timeout"]),
            "reason": "é" * draw.randrange(9),
            "time_s": draw.random(),
            "time_samples": [draw.random() for _ in range(draw.randrange(6))],
        }
        for i in range(first, first + count)
    ]


def column(path, table, name):
    return [row[name] for row in read_table(path, table)]


@pytest.fixture
def merged(kernelmill, tmp_path):
    """A small file as kernelmill itself writes it."""
    made = write_dataset(
        tmp_path / "made.h5", kernels=kernels("a", "b"), measurements=measurements(0, 50)
    )
    kernelmill("merge", made, "-o", tmp_path / "merged.h5")
    more = write_dataset(
        tmp_path / "more.h5", kernels=kernels("c"), measurements=measurements(50, 1)
    )
    kernelmill("merge", more, "-o", tmp_path / "merged.h5")
    return tmp_path / "merged.h5"


def test_merging_keeps_the_first_row_of_each_key_in_order(kernelmill, tmp_path):
    # Enough rows for several chunks, which later merges copy without recompressing.
    groups = [measurements(0, 17000), measurements(16990, 20), measurements(17005, 9000)]
    out = tmp_path / "out.h5"
    for i, rows in enumerate(groups):
        kernelmill("merge", write_dataset(tmp_path / f"{i}.h5", measurements=rows), "-o", out)
    expected = groups[0] + groups[1][10:] + groups[2][5:]
    got = [
        {**row, "time_samples": list(row["time_samples"])}
        for row in read_table(out, "measurements")
    ]
    assert [{key: row[key] for key in expected[0]} for row in got] == expected
    assert all(math.isnan(row["energy_j"]) and row["transfer_bytes"] == -1 for row in got)
    with h5py.File(out) as file:
        times = file["measurements/time_s"]
        assert (times.attrs["unit"], times.compression) == (b"s", "gzip")
        assert all(stored.attrs["meaning"] for stored in file["measurements"].values())
    runs = read_table(out, "runs")
    assert len(runs) == 3 and all(run["command"].startswith("merge") for run in runs)
    assert re.match(r"\d+\.\d+", runs[0]["llvm"])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0.h5", "1.h5", "2.h5", "out.h5"]


def test_unknown_things_survive(kernelmill, tmp_path):
    a = write_dataset(tmp_path / "a.h5", kernels=kernels("a", "b", outcome="melted"))
    b = write_dataset(tmp_path / "b.h5", kernels=kernels("c", "b", tags="new", weight=0.5))
    for path, votes in ((a, [1, 2]), (b, [2, 3])):
        with h5py.File(path, "r+") as file:
            file["same/words"] = ["kept", "once"]
            file["different"] = votes
            file["votes/id"] = votes
            file["votes/share"] = np.array(votes) / 10
            file["votes"].attrs["key"] = "id"
    with h5py.File(b, "r+") as file:
        file["kernels/remark"] = ["on c", "on b"]
        file["kernels/remark"].attrs["unit"] = "words"
        file["kernels/legend"] = range(9)
        file["kernels/id"].attrs["checked"] = [1.5, 2.5]
        file["kernels"].attrs["curator"] = "someone"
        file["alias"] = h5py.SoftLink("/kernels")
        file.attrs["citation"] = "ünpublished"
    out = tmp_path / "out.h5"
    kernelmill("merge", a, b, "-o", out)
    kernelmill("merge", write_dataset(tmp_path / "d.h5", kernels=kernels("d")), a, b, "-o", out)
    with h5py.File(out) as file:
        assert set(file) == {"kernels", "runs", "same", "votes", "alias"} | {
            "different",
            "different.2",
        }
        assert list(file["same/words"]) == [b"kept", b"once"]
        assert [list(file["different"]), list(file["different.2"])] == [[1, 2], [2, 3]]
        assert file.attrs["citation"] == "ünpublished"
        assert file["alias"].attrs["curator"] == "someone"
        assert list(file["kernels/id"].attrs["checked"]) == [1.5, 2.5]
        assert file["kernels/remark"].attrs["unit"] == "words"
        assert list(file["kernels/legend"]) == list(range(9))
        assert [list(file["votes/id"]), list(file["votes/share"])] == [[1, 2, 3], [0.1, 0.2, 0.3]]
        assert list(file["kernels/remark"]) == [b"", b"on b", b"on c", b""]
        assert bytes(file["kernels/tags/data"][:]) == b"newnew"
        assert list(file["kernels/tags/offsets"]) == [0, 0, 3, 6, 6]
        np.testing.assert_array_equal(file["kernels/weight"], [np.nan, 0.5, 0.5, np.nan])
        assert read_column(file["kernels/outcome"]) == ["melted", "melted", "ok", "ok"]
    assert kernelmill.json("info", out)["built"] == 2


def test_a_column_of_two_types_is_refused(kernelmill, tmp_path):
    a = write_dataset(tmp_path / "a.h5", kernels=kernels("a", weight=1))
    b = write_dataset(tmp_path / "b.h5", kernels=kernels("b", weight=0.5))
    done = kernelmill("merge", a, b, "-o", tmp_path / "out.h5", status=1)
    assert "/kernels/weight has another type" in done.stderr
    assert sorted(tmp_path.iterdir()) == [a, b]


def test_slim_drops_only_what_is_raw_or_cached(kernelmill, tmp_path):
    features = [
        {"build": make_id("b"), "name": "grewe", "version": version, "values": [1.0 + version]}
        for version in (1, 0, 2)
    ]
    rows = measurements(0, 9)
    full = write_dataset(tmp_path / "full.h5", measurements=rows, representations=features)
    slim = tmp_path / "slim.h5"
    kernelmill("merge", full, "-o", slim, "--slim")
    assert column(slim, "measurements", "time_s") == [row["time_s"] for row in rows]
    assert "time_samples" not in read_table(slim, "measurements")[0]
    assert column(slim, "representations", "version") == [0]
    cached = write_dataset(tmp_path / "cached.h5", representations=features[:1])
    kernelmill("merge", cached, "-o", tmp_path / "none.h5", "--slim")
    assert read_table(tmp_path / "none.h5", "representations") == []
    kernelmill("merge", tmp_path / "none.h5", "-o", slim)
    assert "would lose" in kernelmill("merge", slim, "-o", full, "--slim", status=1).stderr


def test_a_repacked_file_works(kernelmill, merged, tmp_path):
    if not shutil.which("h5repack"):
        pytest.skip("h5repack is not installed")
    repacked = tmp_path / "repacked.h5"
    subprocess.run(["h5repack", "-l", "CONTI", "-f", "NONE", merged, repacked], check=True)
    assert kernelmill("export", repacked).stdout == kernelmill("export", merged).stdout
    kernelmill("merge", merged, "-o", repacked)
    assert kernelmill("export", repacked).stdout == kernelmill("export", merged).stdout


def set_newer_version(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 2


def shorten_a_column(path):
    with h5py.File(path, "r+") as file:
        del file["kernels/outcome"]
        file["kernels/outcome"] = [1]


def damage_a_chunk(path):
    with h5py.File(path) as file:
        chunk = file["measurements/reason/data"].id.get_chunk_info(0)
    with path.open("r+b") as raw:
        raw.seek(chunk.byte_offset + chunk.size - 4)
        raw.write(bytes(4))


def test_nothing_is_added_to_a_damaged_file(kernelmill, merged, tmp_path):
    damage_a_chunk(merged)
    before = merged.read_bytes()
    other = write_dataset(tmp_path / "other.h5", kernels=kernels("z"))
    assert "/measurements/reason" in kernelmill("merge", other, "-o", merged, status=1).stderr
    assert merged.read_bytes() == before


@pytest.mark.parametrize(
    "spoil, message",
    [
        (lambda path: path.write_bytes(b""), "it is empty"),
        (lambda path: path.write_text("kernel,time\n"), "not an HDF5 file"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "truncated"),
        (lambda path: path.write_bytes(path.read_bytes()[:20]), "truncated"),
        (lambda path: h5py.File(path, "w").close(), "not a kernelmill dataset"),
        (set_newer_version, "format version 2"),
        (shorten_a_column, "damaged: /kernels/outcome"),
    ],
)
def test_a_bad_file_is_refused_and_left_alone(kernelmill, merged, tmp_path, spoil, message):
    spoil(merged)
    before, files = merged.read_bytes(), sorted(tmp_path.iterdir())
    for command in (
        ["info", merged],
        ["export", merged, "-o", tmp_path / "out.csv"],
        ["merge", merged, "-o", tmp_path / "out.h5"],
        ["merge", tmp_path / "more.h5", "-o", merged],
    ):
        (line,) = kernelmill(*command, status=1).stderr.splitlines()
        assert message in line and str(merged) in line
    assert (merged.read_bytes(), sorted(tmp_path.iterdir())) == (before, files)


def test_a_flipped_bit_is_noticed_or_harmless(kernelmill, merged, tmp_path):
    good, expected = merged.read_bytes(), kernelmill("export", merged).stdout
    draw, refused = random.Random(1), 0
    out = tmp_path / "out.h5"
    for _ in range(60):
        bad = bytearray(good)
        bad[draw.randrange(len(bad))] ^= 1 << draw.randrange(8)
        merged.write_bytes(bad)
        command = [kernelmill.path, "merge", merged, "-o", out]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode == 0:
            assert kernelmill("export", out).stdout == expected
            out.unlink()
        else:
            assert done.returncode == 1 and len(done.stderr.splitlines()) == 1, done.stderr
            refused += 1
    assert refused > 40


def test_a_full_disk_leaves_the_dataset_whole(kernelmill, merged, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    sandbox = ["bwrap", "--dev-bind", "/", "/", "--size", str(256 << 10), "--tmpfs", disk]
    if not shutil.which("bwrap") or subprocess.run([*sandbox, "true"], check=False).returncode:
        pytest.skip("mount namespaces are not available")
    large = write_dataset(tmp_path / "large.h5", measurements=measurements(100, 20000))
    script = """cp "$2" d.h5; "$1" merge "$3" -o d.h5; echo $?
        "$1" export "$3" -o d.csv; echo $?; cmp "$2" d.h5 && ls -A"""
    command = [*sandbox, "--chdir", disk, "sh", "-c", script, "sh", kernelmill.path, merged, large]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["1", "1", "d.h5"]
    assert [line.endswith("No space left on device") for line in done.stderr.splitlines()] == [
        True,
        True,
    ]


def test_the_manual_lists_every_column(root):
    page = (root / "docs" / "format.md").read_text()
    schema = (root / "formats" / "schema.c").read_text()
    tables = re.findall(r"^TABLE\((\w+), \d,(.*?)^#undef", schema, re.M | re.S)
    assert tables
    for name, body in tables:
        section = page.split(f"### {name}\n")[1].split("\n#")[0]
        for member in re.findall(r"(?:ID\(|TEXT\(|ENUM\(|COLUMN\(\w+, )(\w+)", body):
            assert f"`{member}`" in section, f"docs/format.md lacks {name}.{member}"


def test_the_manuals_example_runs(kernelmill, root, tmp_path):
    cases = [{"id": make_id(f"case{i}"), "kernel": make_id("ab"[i])} for i in range(2)]
    rows = [{**row, "outcome": "ok", "time_s": 8.0 - i} for i, row in enumerate(measurements(0, 8))]
    rows[7]["outcome"] = "crashed"
    made = write_dataset(
        tmp_path / "made.h5", kernels=kernels("a", "b"), cases=cases, measurements=rows
    )
    kernelmill("merge", made, made, "-o", tmp_path / "kernels.h5")
    (code,) = re.findall(r"```python\n(.*?)```", (root / "docs" / "format.md").read_text(), re.S)
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert [line.split()[::2] for line in output.splitlines()] == [["a", "5.0"], ["b", "2.0"]]
