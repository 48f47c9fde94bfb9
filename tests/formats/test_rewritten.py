"""Datasets as h5py, pandas and h5repack leave them give the same result, or name their fault."""

import re
import resource
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
from contest import invent
from tables import read_column, read_table


@pytest.fixture(scope="module")
def original(kernelmill, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rewritten")
    truth = invent(programs=4, sizes=4)
    truth.tables["origins"][0]["program"] = "größe"
    truth.tables["cases"][0]["transfer_bytes"] = None
    truth.tables["cases"][0]["input_dependent"] = 1
    made = truth.write(folder / "made.h5")
    kernelmill("merge", made, made, "-o", folder / "original.h5")
    return folder / "original.h5"


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copy(original, tmp_path / "my copy.h5")


def replace(file, name, values, **options):
    del file[name]
    file.create_dataset(name, data=values, **options)


def rewrite_arrays(path, change=lambda values: values, **options):
    with h5py.File(path, "r+") as file:
        names = []
        file.visit(names.append)
        for name in names:
            if isinstance(file[name], h5py.Dataset) and file[name].size:
                replace(file, name, change(file[name][:]), **options)


def rewrite_columns(path, kind, change):
    with h5py.File(path, "r+") as file:
        for table in file.values():
            for name in [name for name in table if table[name].attrs["type"] == kind]:
                replace(table, name, change(read_column(table[name])))


def big_endian(values):
    names = h5py.check_enum_dtype(values.dtype)
    return values.astype(h5py.enum_dtype(names, ">i4") if names else values.dtype.newbyteorder(">"))


def recast(old, new):
    def change(values):
        return values.astype(new) if values.dtype == old and not values.dtype.metadata else values

    return lambda path: rewrite_arrays(path, change)


def fixed(texts):
    return np.array([text.encode() for text in texts])


def repack(*options):
    def run(path):
        if not shutil.which("h5repack"):
            pytest.skip("h5repack is not installed")
        subprocess.run(["h5repack", *options, path, f"{path}.new"], check=True)
        shutil.move(f"{path}.new", path)

    return run


HARMLESS = {
    "contiguous": rewrite_arrays,
    "filters": lambda path: rewrite_arrays(path, compression=9, shuffle=True, fletcher32=True),
    "big-endian": lambda path: rewrite_arrays(path, big_endian),
    "narrow integers": recast("i8", "i4"),
    "signed bytes": recast("u1", "i1"),
    "wide bytes": recast("u1", "i8"),
    "integers as reals": lambda path: rewrite_columns(
        path, b"int", lambda cells: [np.nan if cell == -1 else float(cell) for cell in cells]
    ),
    "variable strings": lambda path: rewrite_columns(path, b"text", list),
    "fixed strings": lambda path: rewrite_columns(path, b"text", fixed),
    "enums as strings": lambda path: rewrite_columns(path, b"enum", list),
    "enums in capitals": lambda path: rewrite_columns(
        path, b"enum", lambda names: fixed(name.upper() for name in names)
    ),
    "latest format": repack("--latest", "-f", "GZIP=1"),
    "paged": repack("-S", "PAGE", "-l", "COMPA"),
    "small chunks": repack("-l", "measurements/time_s:CHUNK=3", "-l", "cases/id:CHUNK=2x5"),
}


def rows(path):
    names = ["kernels", "origins", "cases", "devices", "measurements"]
    return repr([read_table(path, name) for name in names])


@pytest.mark.parametrize("change", HARMLESS)
def test_another_encoding_gives_the_same_rows(kernelmill, original, copy, change):
    HARMLESS[change](copy)
    assert kernelmill("export", copy).stdout == kernelmill("export", original).stdout
    kernelmill("merge", original, "-o", copy)
    assert rows(copy) == rows(original)


def test_the_manuals_example_runs(kernelmill, root, original, tmp_path):
    shutil.copy(original, tmp_path / "kernels.h5")
    (code,) = re.findall(r"```python\n(.*?)```", (root / "docs" / "files.md").read_text(), re.S)
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    suites = kernelmill.json("info", tmp_path / "kernels.h5")["suites"]
    assert [suite["name"] for suite in suites] == ["mine"]


def put(name, change, **options):
    return lambda file: replace(file, name, change(file[name]), **options)


def claim(name, shape):
    def spoil(file):
        del file[name]
        file.create_dataset(name, shape, "u1", chunks=True)

    return spoil


def claim_text(file):
    claim("origins/suite/data", (1 << 40,))(file)
    file["origins/suite/offsets"][-1] = 1 << 40


def keep_outside(file):
    outside = f"{file.filename}.raw"
    put("measurements/time_s", np.array, external=[(outside, 0, 1 << 20)])(file)


def as_records(file):
    replace(file, "cases", np.zeros(3, [("id", "S16"), ("size", "i8")]))


FAULTS = {
    "needs the filter lzf": put("measurements/time_s", np.array, compression="lzf"),
    "/cases/transfer_bytes holds a number that is not whole": put(
        "cases/transfer_bytes", lambda old: old[:] + 0.5
    ),
    "/cases/transfer_bytes holds a number that its type cannot": put(
        "cases/transfer_bytes", lambda old: old[:].astype("u8")
    ),
    "/measurements/outcome is neither an enum": put(
        "measurements/outcome", lambda old: old[:].tolist()
    ),
    "/devices/type holds a string that names none": put("devices/type", lambda _: ["tpu"] * 3),
    "/cases/id is not an array of n by 16": put("cases/id", read_column),
    "/origins/program holds text that is not UTF-8": put(
        "origins/program", lambda old: np.array([s.encode("latin-1") for s in read_column(old)])
    ),
    "/measurements/time_s has another number of rows": put(
        "measurements/time_s", lambda old: old[1:]
    ),
    "/origins/suite does not have one offset more": put(
        "origins/suite/offsets", lambda old: old[1:]
    ),
    "/measurements/choice is missing": lambda file: file.pop("measurements/choice"),
    "/cases/id is missing": lambda file: file.pop("cases/id"),
    "/cases is not a group of columns": as_records,
    "no attribute format=kernelmill": lambda file: file.attrs.pop("format"),
    "/cases/id claims rows that it does not hold": claim("cases/id", (1 << 24, 16)),
    "/origins/suite claims more values": claim_text,
    "/measurements/time_s keeps its values in other files": keep_outside,
}


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(kernelmill, copy, tmp_path, message):
    with h5py.File(copy, "r+") as file:
        FAULTS[message](file)
    done = kernelmill("merge", copy, "-o", tmp_path / "out.h5", status=1, preexec_fn=cap)
    assert message in done.stderr
    assert not (tmp_path / "out.h5").exists()


def test_one_large_chunk_is_unpacked_once(kernelmill, tmp_path):
    """Unpacking it for each window would take several times the cap."""
    count, length = 1500, 1 << 16
    with h5py.File(tmp_path / "large.h5", "w") as file:
        file.attrs.update(format="kernelmill", format_version=1)
        file["blobs/id"] = np.random.default_rng(0).integers(0, 256, (count, 16), "u1")
        file["blobs/data/offsets"] = np.arange(count + 1) * length
        data = np.zeros(count * length, "u1")
        file.create_dataset("blobs/data/data", data=data, chunks=data.shape, compression=1)
    kernelmill(
        *("merge", tmp_path / "large.h5", "-o", tmp_path / "out.h5"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (10, 10)),
    )
