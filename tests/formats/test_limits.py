"""Input at a limit of docs/limits.md is taken, and input just past it is refused by name."""

import os
import resource

import pytest
from devmap_files import invent, write
from harvested import read_found

KERNEL = "kernel void k(global int *a) { a[0] = %s; }\n"
MEBIBYTE = 1 << 20
SHEET = """benchmark,dataset,comp,rational,mem,localmem,coalesced,atomic,transfer,wgsize,\
runtime_cpu,runtime_gpu,src
s-p-k,d,1,1,1,1,1,1,8,8,1,2,k
"""


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))


def nested_includes(count):
    files = {f"{i}.h": f'#include "{i + 1}.h"\n' for i in range(1, count)}
    return files | {f"{count}.h": "", "k.cl": '#include "1.h"\n' + KERNEL % 1}


def parameters(count):
    return "#define F(" + ",".join(f"p{i}" for i in range(count)) + ") 1\n" + KERNEL % 1


def doublings(count):
    """Each makes about as many tokens again as all those before it."""
    lines = [f"#define M{i + 1} M{i} M{i}\n" for i in range(count)]
    return "#define M0\n" + "".join(lines) + KERNEL % f"M{count} 1"


SOURCES = {
    "larger than 8 MiB": (8 * MEBIBYTE, lambda n: (KERNEL % 1).ljust(n)),
    "includes nest past the limit of 64": (64, nested_includes),
    "includes grow past the limit of 10,000": (
        10000,
        lambda n: {"a.h": "", "k.cl": KERNEL % 1 + '#include "a.h"\n' * n},
    ),
    "arguments nest past the limit of 256": (
        256,
        lambda n: "#define F(x) x\n" + KERNEL % ("F(" * n + "1" + ")" * n),
    ),
    "conditions nest past the limit of 256": (
        256,
        lambda n: f"#if {'(' * n}1{')' * n}\n{KERNEL % 1}#endif\n",
    ),
    "blocks nest past the limit of 256": (255, lambda n: KERNEL % ("1;" + "{" * n + "}" * n)),
    "parameters are past the limit of 1,024": (1024, parameters),
    "past the limit of 4 million tokens": (19, doublings),
}


def test_sources_at_and_past_each_limit(kernelmill, tmp_path):
    expected = {}
    for number, (message, (limit, make)) in enumerate(SOURCES.items()):
        for past in (0, 1):
            folder = tmp_path / "tree" / f"{number}-{past}"
            folder.mkdir(parents=True)
            made = make(limit + past)
            for name, text in (made if isinstance(made, dict) else {"k.cl": made}).items():
                (folder / name).write_text(text.replace("a[0]", f"a[{number}]"))
            expected[f"{folder.name}/k.cl"] = message if past else None
    kernelmill("harvest", tmp_path / "tree", "-o", tmp_path / "out.h5", preexec_fn=cap)
    reasons = {row.path: row.reason for row in read_found(tmp_path / "out.h5")}
    assert reasons.keys() == expected.keys()
    for path, message in expected.items():
        assert message in reasons[path] if message else not reasons[path], path


def test_awkward_sources_take_no_quadratic_time(kernelmill, tmp_path):
    files = {
        "quotes.cl": KERNEL % 1 + '\\"' * 200000,
        "raw.cl": KERNEL % 2 + 'R"x(] ' * 500000,
        "heads.cpp": "kernel void k(\n" * 100000,
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    kernelmill("harvest", tmp_path, "-o", tmp_path / "out.h5", preexec_fn=cap)
    outcomes = [row.outcome for row in read_found(tmp_path / "out.h5")]
    assert outcomes == ["ok", "ok"]


@pytest.mark.parametrize(
    "name, mebibytes, command",
    [
        ("amd.csv", 1024, "import devmap {} -o out.h5"),
        ("a.cl", 32, "analyze {}"),
        ("a.cl", 8, "predict {}"),
        ("a.c", 8, "optimize {}"),
        ("a.model", 2048, "predict k.cl --model {}"),
        ("vectors.txt", 256, "analyze k.cl -r ir2vec --vocabulary {}"),
    ],
)
def test_a_file_past_its_limit_is_refused_unread(kernelmill, tmp_path, name, mebibytes, command):
    (tmp_path / "k.cl").write_text(KERNEL % 1)
    (tmp_path / name).touch()
    os.truncate(tmp_path / name, mebibytes * MEBIBYTE + 1)
    done = kernelmill(*command.format(name).split(), status=1, cwd=tmp_path, preexec_fn=cap)
    assert f"{name} is larger than the limit of {mebibytes} MiB" in done.stderr


@pytest.mark.parametrize(
    "limit, make, command, message",
    [
        (50, lambda n: "title\n" * n + SHEET, "import devmap {} -o out.h5", "no header row"),
        (
            4096,
            lambda n: f"voidTy:{[0] * n}",
            "analyze k.cl -r ir2vec --vocabulary {}",
            "over 4096",
        ),
    ],
)
def test_tables_at_and_past_their_limits(kernelmill, tmp_path, limit, make, command, message):
    (tmp_path / "k.cl").write_text(KERNEL % 1)
    for past in (0, 1):
        (tmp_path / "amd.csv").write_text(make(limit + past))
        done = kernelmill(*command.format("amd.csv").split(), status=past, cwd=tmp_path)
        assert (message in done.stderr) == past


def test_pipes_are_read_up_to_the_limit_and_never_waited_on(kernelmill, tmp_path):
    sheet = write(tmp_path / "amd.csv", invent(40, 20)).read_text()
    kernelmill("import", "devmap", "/dev/stdin", "-o", tmp_path / "out.h5", input=sheet)
    assert kernelmill.json("info", tmp_path / "out.h5")["cases"] == 800
    done = kernelmill("predict", "/dev/stdin", input=" " * (8 * MEBIBYTE + 1), status=1)
    assert "limit of 8 MiB" in done.stderr
    os.mkfifo(tmp_path / "idle.cl")
    assert "is empty" in kernelmill("analyze", tmp_path / "idle.cl", status=1).stderr
