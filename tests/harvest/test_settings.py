"""kernelmill.ini as people type and save it, and files that harvest cannot read."""

from harvested import read_found

KERNEL = "kernel void k(global int *a) { a[0] = A + B + C; }"
CLEAN = "[harvest]\nsuite=Müller\ndefine=A=1; B=2\ninclude=far/away\n"

SAME = [
    CLEAN.encode(),
    CLEAN.replace("\n", "\r").encode(),
    CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    CLEAN.replace("harvest", "Harvest").replace("suite=", "SUITE\t= ").strip().encode(),
    CLEAN.replace("; ", ";\xa0").encode(),
    CLEAN.replace("/", "\\").encode(),
    "; größe\n# für\n".encode("latin-1") + CLEAN.encode(),
]
REFUSED = {
    "UTF-16": CLEAN.encode("utf-16"),
    "'suite' is not UTF-8": CLEAN.encode("latin-1"),
    "'define' is given twice": (CLEAN + "define=D=4\n").encode(),
    "'A=1, B=2' looks like several": CLEAN.replace(";", ",").encode(),
    "'A=1 B=2' looks like several": CLEAN.replace(";", "").encode(),
    "no section [harvets]": CLEAN.replace("harvest", "harvets").encode(),
    "must follow a line [harvest]": CLEAN.replace("[harvest]", "").encode(),
}


def harvest_each(kernelmill, tmp_path, settings):
    for number, text in enumerate(settings):
        folder = tmp_path / "tree" / f"program {number}"
        (folder / "far" / "away").mkdir(parents=True)
        (folder / "far" / "away" / "c.h").write_text("#define C 3\n")
        (folder / "c.h").mkdir()
        (folder / "far" / "c.h").write_text("#error wrong\n")
        (folder / "k.cl").write_text('#include "c.h"\n' + KERNEL)
        (folder / ("Kernelmill.INI" if number % 2 else "kernelmill.ini")).write_bytes(text)
    kernelmill("harvest", tmp_path / "tree", "-o", tmp_path / "out.h5")
    return read_found(tmp_path / "out.h5")


def test_settings_are_the_same_however_they_are_saved(kernelmill, tmp_path):
    found = harvest_each(kernelmill, tmp_path, SAME)
    assert [(row.suite, row.outcome) for row in found] == [("Müller", "ok")] * len(SAME)
    assert len({row.kernel for row in found}) == 1
    assert {name: macro["value"] for name, macro in found[0].macros.items()} == {"A": "1", "B": "2"}


def test_unclear_settings_are_refused_by_name(kernelmill, tmp_path):
    found = harvest_each(kernelmill, tmp_path, REFUSED.values())
    for row, message in zip(found, REFUSED, strict=True):
        assert row.outcome == "unreadable" and message in row.reason


def test_a_host_file_that_is_passed_over_is_named(kernelmill, tmp_path):
    (tmp_path / "host.cpp").write_text(f'char *k = "{KERNEL}";', encoding="utf-16")
    done = kernelmill("harvest", tmp_path, "-o", tmp_path / "out.h5")
    assert "host.cpp holds NUL bytes" in done.stderr and "UTF-16" in done.stderr
