"""Importing, downloading and exporting DevMap's format."""

import functools
import http.server
import threading

import pytest
from devmap_files import FEATURES, column, invent, read, write

PINNED_SIZE = 2147324


@pytest.fixture
def rows():
    return invent(programs=4, sizes=3)


def imported(kernelmill, path):
    """What a file gives: its platform's id covers all its logical contents."""
    data = path.with_suffix(".h5")
    kernelmill("import", "devmap", path, "-o", data)
    return column(data, "machines", "id"), column(data, "measurements", "time_s")


def test_rows_keep_their_order_and_times_become_seconds(kernelmill, tmp_path, rows):
    write(tmp_path / "cgo17-amd.csv", rows)
    (tmp_path / "folds-amd.csv").write_text("not,read\n")
    data = tmp_path / "data.h5"
    counts = kernelmill.json("import", "devmap", tmp_path, "-o", data)
    assert counts == {"kernels": 4, "cases": 12, "platforms": 1, "new_platforms": 1, "ir_files": 0}
    times = [row[side] / 1000 for row in rows for side in ("runtime_cpu", "runtime_gpu")]
    assert column(data, "measurements", "time_s") == times
    assert column(data, "inputs", "transfer_bytes") == [row["transfer"] for row in rows]
    assert column(data, "inputs", "work_group") == [row["wgsize"] for row in rows]


def test_importing_again_adds_nothing_and_other_data_is_kept_apart(kernelmill, tmp_path, rows):
    path, data = write(tmp_path / "cgo17-amd.csv", rows), tmp_path / "data.h5"
    kernelmill("import", "devmap", path, "-o", data)
    before = data.read_bytes()
    assert "nothing was added" in kernelmill("import", "devmap", path, "-o", data).stdout
    assert data.read_bytes() == before

    rows[5]["transfer"] += 1
    write(path, rows)
    assert "separate platform" in kernelmill("import", "devmap", path, "-o", data).stderr
    assert column(data, "inputs", "transfer_bytes")[12:] == [row["transfer"] for row in rows]
    scores = kernelmill.json("eval", data, "--model", "static", "--platform", "amd")
    assert [score["samples"] for score in scores] == [12, 12]
    (one,) = kernelmill.json("eval", data, "-m", "static", "--platform", scores[1]["platform"])
    assert one == scores[1] != scores[0]


def respelled(rows, spell):
    return [
        {key: value if isinstance(value, str) else spell(value) for key, value in row.items()}
        for row in rows
    ]


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize(
    "change, dialect, above",
    [
        (lambda rows: rows, {"lineterminator": "\r\n"}, "\ufeff"),
        (lambda rows: rows, {"delimiter": "\t"}, "Device mapping\n\n"),
        (lambda rows: respelled(rows, german), {"delimiter": ";"}, "sep=;\n;;;\n"),
        (lambda rows: respelled(rows, lambda number: f"{number:,}"), {}, ""),
        (lambda rows: respelled(rows, lambda number: f"{number:.14E}"), {}, ""),
        (lambda rows: [{k.upper(): row[k] for k in sorted(row) if k} for row in rows], {}, ""),
        (lambda rows: [{**r, "src": r["src"].replace("\n", "\r\n")} for r in rows], {}, ""),
    ],
)
def test_files_as_people_save_them(kernelmill, tmp_path, rows, change, dialect, above):
    path = write(tmp_path / "saved" / "CGO17-AMD.CSV", change(rows), **dialect)
    path.write_bytes(above.encode() + path.read_bytes() + b"\n\n")
    assert imported(kernelmill, path) == imported(kernelmill, write(tmp_path / "amd.csv", rows))


def test_joined_files_typeset_numbers_and_missing_values(kernelmill, tmp_path, rows):
    def typeset(row):
        time = f"{row['runtime_cpu']:,.6f}".replace(",", "\u202f").replace(".", ",")
        size = f"{row['transfer']:,}".replace(",", "\xa0")
        gpu = str(row["runtime_gpu"]).replace(".", ",")
        return row | {"transfer": size, "runtime_cpu": time, "runtime_gpu": gpu, "wgsize": "NA"}

    halves = [
        write(tmp_path / "half.csv", half).read_bytes()
        for half in ([typeset(row) for row in rows[:7]], [typeset(row) for row in rows[7:]])
    ]
    (tmp_path / "cgo17-amd.csv").write_bytes(b"".join(halves))
    clean = write(tmp_path / "amd.csv", [row | {"wgsize": ""} for row in rows])
    assert imported(kernelmill, tmp_path / "cgo17-amd.csv") == imported(kernelmill, clean)


@pytest.mark.parametrize(
    "cells, message",
    [
        ({"runtime_cpu": "1,5"}, "line 2, column runtime_cpu"),
        ({"runtime_gpu": "nan"}, "'nan' is not a positive time"),
        ({"runtime_gpu": "0"}, "not a positive time"),
        ({"transfer": "-4"}, "not a count"),
        ({"src": ""}, "column src: '' is empty"),
        ({"oracle": "gpu", "runtime_cpu": 1, "runtime_gpu": 2}, "names the slower device"),
    ],
)
def test_a_bad_cell_is_named_and_nothing_is_written(kernelmill, tmp_path, rows, cells, message):
    write(tmp_path / "cgo17-amd.csv", rows)
    write(tmp_path / "cgo17-nvidia.csv", [{**rows[0], **cells}, *rows[1:]])
    done = kernelmill("import", "devmap", tmp_path, "-o", tmp_path / "data.h5", status=1)
    assert "cgo17-nvidia.csv" in done.stderr and message in done.stderr
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda data: data[:-20], "never closed"),
        (lambda data: data.replace(b",wgsize,", b",size,"), "no column 'wgsize'"),
        (lambda data: data.replace(b",oracle,", b",MEM,"), "two columns called 'mem'"),
        (lambda data: data.replace(b",size0,", b",size,0,0,"), "cells but the header has"),
        (lambda data: data.decode().encode("utf-16"), "not UTF-8"),
        (lambda data: data.replace(b"size0", b"gr\xf6sse"), "line 2: this is not UTF-8"),
        (lambda data: b"", "no header row"),
    ],
)
def test_a_damaged_file_is_refused(kernelmill, tmp_path, rows, damage, message):
    path = write(tmp_path / "cgo17-amd.csv", rows)
    path.write_bytes(damage(path.read_bytes()))
    assert message in kernelmill("import", "devmap", path, "-o", tmp_path / "d", status=1).stderr


class Mirror(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class CutShort(Mirror):
    def copyfile(self, source, outputfile):
        outputfile.write(source.read(1000))


def download(kernelmill, handler, folder, data, status, *options):
    with http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(handler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            command = "import", "devmap", "--url", url, "-o", data, *options
            return kernelmill(*command, status=status, env={"no_proxy": "*"}).stderr
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    "handler, size, message",
    [
        (Mirror, PINNED_SIZE, "SHA-256"),
        (Mirror, PINNED_SIZE - 1, f"not {PINNED_SIZE}"),
        (Mirror, PINNED_SIZE + 1, f"over {PINNED_SIZE}"),
        (CutShort, PINNED_SIZE, "cannot download"),
        (Mirror, None, "404"),
    ],
)
def test_a_wrong_download_leaves_nothing(kernelmill, tmp_path, handler, size, message):
    served, output = tmp_path / "served", tmp_path / "output"
    served.mkdir()
    output.mkdir()
    if size:
        (served / "cgo17-amd.csv").write_bytes(bytes(size))
    said = download(kernelmill, handler, served, output / "data.h5", status=1)
    assert said.index("no licence") < said.index("downloading") < said.index(message)
    assert not list(output.iterdir())


def test_a_download_equals_the_folder(kernelmill, tmp_path, published_data):
    data = tmp_path / "data.h5"
    said = download(kernelmill, Mirror, published_data / "devmap", data, status=1)
    assert "all.txt" in said and "--no-ir" in said and not data.exists()
    download(kernelmill, Mirror, published_data / "devmap", data, 0, "--no-ir")
    counts = kernelmill.json("import", "devmap", published_data / "devmap", "-o", data)
    assert [counts[key] for key in ("kernels", "cases", "platforms")] == [256, 680, 2]
    assert counts["new_platforms"] == 0


def assert_round_trip(kernelmill, folder, scratch):
    data, out = scratch / "data.h5", scratch / "out"
    kernelmill("import", "devmap", folder, "-o", data)
    kernelmill("export", data, "--format", "devmap", "-o", out)
    names = sorted(path.name for path in folder.glob("cgo17-*"))
    assert sorted(path.name for path in out.iterdir()) == names
    for name in names:
        for old, new in zip(read(folder / name), read(out / name), strict=True):
            assert list(new) == list(old)
            for key in ("runtime_cpu", "runtime_gpu"):
                assert float(new.pop(key)) == pytest.approx(float(old.pop(key)), rel=1e-14)
            assert new == {**old, "seq": ""}
    assert kernelmill.json("import", "devmap", out, "-o", data)["new_platforms"] == 0


def test_an_export_round_trips(kernelmill, tmp_path, rows):
    rows[0].update(dict.fromkeys(FEATURES, ""))
    write(tmp_path / "in" / "cgo17-amd.csv", rows)
    write(tmp_path / "in" / "cgo17-lab.csv", invent(programs=2, seed=1))
    assert_round_trip(kernelmill, tmp_path / "in", tmp_path)
    several = kernelmill("export", tmp_path / "data.h5", "--format", "devmap", status=2)
    assert "-o FOLDER" in several.stderr


def test_the_published_files_round_trip(kernelmill, tmp_path, published_data):
    assert_round_trip(kernelmill, published_data / "devmap", tmp_path)


def test_a_second_cpu_is_not_passed_off_as_a_gpu(kernelmill, tmp_path, rows):
    hardware = {"device_cpu": "serial", "device_gpu": "parallel", "type_cpu": "cpu"}
    hardware["type_gpu"] = "cpu"
    path = write(tmp_path / "cgo17-amd.csv", [{**row, **hardware} for row in rows])
    kernelmill("import", "devmap", path, "-o", tmp_path / "data.h5")
    done = kernelmill("export", tmp_path / "data.h5", "--format", "devmap")
    assert "parallel, which is not a GPU" in done.stderr
    path.write_text(done.stdout)
    assert all(hardware.items() <= row.items() for row in read(path))
