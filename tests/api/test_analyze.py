"""`analyze`: the sequences, the kinds of input, and what is stored in a dataset."""

import csv
import os
import random
import re

import numpy as np
import pytest
from devmap_files import invent, write
from tables import read_table

MODULE = r"""
%struct.pair = type { i32, [4 x float] }
@text = private constant [4 x i8] c"a;!\00", align 1

define spir_kernel void @k(%struct.pair* byval align 4 %in, float* %out, <2 x i32> %v) #0
    !kernel_arg_addr_space !0 {
entry:
  %id = call i64 @_Z13get_global_idj(i32 0) #0
  %lane = extractelement <2 x i32> %v, i32 1
  switch i32 %lane, label %end [ i32 -300, label %body ]
body:
  %byval = getelementptr float, float* %out, i64 %id
  store float 2.5, float* %byval, align 4, !nontemporal !1
  br label %end
end:
  ret void
}
declare i64 @_Z13get_global_idj(i32)
attributes #0 = { nounwind }
!0 = !{i32 0, i32 3, i32 0}
!1 = !{i32 1}
"""

KERNELS = """#include "scale.h"
float twice(float x) { return x * SCALE; }
kernel void first(global float *a) { a[get_global_id(0)] = twice(a[N]); }
kernel void second(global int *a) { a[0] /= a[1]; }
"""


def unpack(data):
    """The tokens and links of a stored sequence, read as the manual says."""
    _, length, links = np.frombuffer(data, "<u4", 3, 4)
    items = np.frombuffer(data, "<u4", length, 16)
    words = data[16 + 4 * length + 12 * links :].tobytes().decode().split("\0")
    graph = np.frombuffer(data, "<u4", 3 * links, 16 + 4 * length).reshape(-1, 3)
    return [words[i] for i in items], graph.tolist()


@pytest.fixture
def analyze(kernelmill, tmp_path):
    def run(name, contents, *options):
        (tmp_path / name).write_bytes(contents.encode())
        return kernelmill.json("analyze", tmp_path / name, *options)

    return run


def test_tokens_are_the_longest_atoms(analyze):
    atoms = ["  ", "//", "/*", "do", "double", "const", "constant", "__constant", "int", "into"]
    atoms += ["uint", "auto", "*/"]
    draw = random.Random(0)
    text = "".join(draw.choices([*atoms, "_", " ", "\n", "é", "dou", "/", "an", "t", "o"], k=3000))
    pattern = "|".join(map(re.escape, sorted(atoms, key=len, reverse=True))) + "|."
    assert analyze("a.cl", text, "-r", "tokens")["tokens"] == re.findall(pattern, text, re.DOTALL)


def test_tokens_of_devmap_are_the_papers(kernelmill, tmp_path, published_data):
    data, path = tmp_path / "devmap.h5", published_data / "devmap" / "cgo17-amd.csv"
    kernelmill("import", "devmap", path, "--no-ir", "-o", data)
    kernelmill("analyze", data, "-r", "tokens")
    rows = [row for row in read_table(data, "representations") if row["name"] == "tokens"]
    tokens = {row["build"]: unpack(row["data"])[0] for row in rows}
    cases = [tokens[case["build"]] for case in read_table(data, "cases")]
    csv.field_size_limit(1 << 20)
    with path.open(newline="") as file:
        assert ["".join(case) for case in cases] == [row["src"] for row in csv.DictReader(file)]
    lengths = np.array([len(case) for case in cases])
    assert len({token for case in cases for token in case}) == 128
    assert (lengths.min(), lengths.max(), np.sum(lengths > 1024)) == (53, 24604, 228)


def test_old_ir_gives_statements_links_and_tokens(analyze):
    made = analyze("old.ll", MODULE, "-r", "inst2vec,ir-tokens,ir-tokens-masked,ir-counts")
    assert made["inst2vec"]["tokens"] == [
        "<@ID> = private constant [4 x i8] <STRING>, align 1",
        (
            "define spir_kernel void <@ID>(ptr byval({ i32, [4 x float] }) align 4 <%ID>, "
            "ptr <%ID>, <2 x i32> <%ID>)"
        ),
        "<%ID> = call i64 <@ID>(i32 <INT>)",
        "<%ID> = extractelement <2 x i32> <%ID>, <TYP> 1",
        "switch i32 <%ID>, label <%ID> [ i32 <INT>, label <%ID> ]",
        "<%ID> = getelementptr float, ptr <%ID>, i64 <%ID>",
        "store float <FLOAT>, ptr <%ID>, align 4",
        "br label <%ID>",
        "ret void",
    ]
    nodes = ["root", "text", "entry", "in", "out", "v", "id", "lane", "end", "body", "byval", "k"]
    links = [f"{nodes[a]}>{nodes[b]}:{at}" for a, b, at in made["inst2vec"]["links"]]
    assert " ".join(links) == (
        "root>text:0 root>entry:1 entry>in:1 entry>out:1 entry>v:1 entry>id:2 v>lane:3 "
        "entry>lane:3 lane>end:4 lane>body:4 out>byval:5 id>byval:5 body>byval:5 body>byval:6 "
        "body>end:7 end>k:8"
    )
    assert " ".join(made["ir-tokens"]["tokens"]) == (
        "define call i64 @get_global_id i32 0 extractelement 2 x i32 % i32 1 switch i32 % label % "
        "i32 -2^8 label % getelementptr float ptr % i64 % store float <float> ptr % br label % "
        "ret void"
    )
    assert made["ir-tokens-masked"]["tokens"] == [
        "<int>" if token[0] in "-0123456789" else token for token in made["ir-tokens"]["tokens"]
    ]
    counts = made["ir-counts"]["values"]
    assert (counts["local_stores"], counts["private_stores"], counts["blocks"]) == (1, 0, 3)
    saved = "\ufeff" + MODULE.replace("\n", "\r\n")
    assert analyze("OLD.LL", saved, "-r", "inst2vec") == made["inst2vec"]


@pytest.mark.parametrize(
    "old, new",
    [
        ("{ i8, i8* }* noalias sret", "ptr noalias sret({ i8, ptr })"),
        ("[2 x i8 addrspace(3)*] addrspace(1)* byval", "ptr addrspace(1) byval([2 x ptr "),
        ("i8 addrspace(1)** byval", "ptr byval(ptr addrspace(1))"),
    ],
)
def test_attributes_get_their_types(analyze, old, new):
    text = f"define void @f(i32 %n, {old} %p) {{\n  call void @f(i32 1, {old} %p)\n  ret void\n}}\n"
    head, call, _ = analyze("old.ll", text, "-r", "inst2vec")["tokens"]
    assert new in head and new in call


def test_a_file_with_headers_macros_and_several_kernels(analyze, kernelmill, tmp_path):
    (tmp_path / "scale.h").write_text("#define SCALE 3\n")
    names = "-r", "grewe,ir-counts,ir2vec-symbolic", "-DN=1 + 1"
    whole, first = (
        analyze("a.cl", KERNELS, *names),
        analyze("a.cl", KERNELS, *names, "--kernel=first"),
    )
    for name in ("ir-counts", "ir2vec-symbolic"):
        assert (whole[name]["values"]["sdiv"], first[name]["values"]["sdiv"]) == (1, 0)
    assert (whole["grewe"]["values"]["mem"], first["grewe"]["values"]["mem"]) == (4, 2)
    assert "\nglobal_loads 3\n" in kernelmill("analyze", tmp_path / "a.cl", "-DN=0").stdout


def test_c_is_read_without_its_directives(analyze):
    text = """#include <math.h>
void f(int n, double *a) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) a[i] = sqrt(a[i]);
}"""
    made = analyze("a.c", text, "-r", "ir-counts,grewe")
    counts = made["ir-counts"]["values"]
    assert (counts["global_loads"], counts["global_stores"], counts["loops"]) == (1, 1, 1)
    assert made["grewe"]["values"]["mem"] == 2


@pytest.mark.parametrize(
    "name, contents, options, message",
    [
        ("a.cl", b"kernel void k() {\n  x; }", [], "a.cl:2:3: error: use of undeclared"),
        ("a.cl", b"kernel void k() {}", ["--kernel", "other"], "there is no function other"),
        ("a.cl", b"", [], "is empty"),
        ("a.c", "int x;".encode("utf-16"), [], "not UTF-8"),
        ("a.ll", b"define void @f() {\n  jump\n}", [], "a.ll:2:3: error"),
        ("a.ll", b"define i8 @f() {\n%x = add i8 %x, 1\nret i8 %x }", [], "not valid"),
        ("a.ll", b"define void @f() { ret void }", ["-r", "tokens"], "there is no source"),
        ("a.ll", b"@x = global " + b"[1 x " * 200000, [], "the analysis failed"),
        ("a.bc", b"BC\xc0\xde" + bytes(range(200)), [], "a.bc"),
        ("a.txt", b"kernel void k() {}", [], "a.txt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_a_message(kernelmill, tmp_path, name, contents, options, message):
    (tmp_path / name).write_bytes(contents)
    done = kernelmill("analyze", tmp_path / name, *options, status=1)
    assert message in done.stderr and not done.stdout
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_huge_files_and_wrong_names_are_refused(kernelmill, tmp_path):
    with (tmp_path / "a.ll").open("wb") as file:
        file.truncate(1 << 32)
    assert "limit of 32 MiB" in kernelmill("analyze", tmp_path / "a.ll", status=1).stderr
    assert "inst2vec" in kernelmill("analyze", tmp_path / "a.ll", "-r", "x", status=2).stderr


def one_processor():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def test_builds_that_share_a_run_of_clang_equal_their_files(analyze, kernelmill, tmp_path):
    rows, data, broken = invent(programs=24, sizes=1), tmp_path / "data.h5", {1, 6, 7, 23}
    for i in broken:
        rows[i]["src"] = rows[i]["src"].replace("get_global_id", "missing")
    kernelmill("import", "devmap", write(tmp_path / "cgo17-amd.csv", rows), "-o", data)
    command = "analyze", data, "-r", "inst2vec,ir-counts"
    counts = kernelmill.json(*command, preexec_fn=one_processor)
    assert [(row["made"], row["failed"]) for row in counts] == [(20, 4)] * 2
    stored = read_table(data, "representations")
    statements = {row["build"]: row for row in stored if row["name"] == "inst2vec"}
    ordered = [statements[case["build"]] for case in read_table(data, "cases")]
    assert {i for i, row in enumerate(ordered) if "'missing'" in row["reason"]} == broken
    for i in (0, 2, 5, 8, 12, 17, 22):
        alone = analyze("a.cl", rows[i]["src"], "-r", "inst2vec")
        assert unpack(ordered[i]["data"]) == (alone["tokens"], alone["links"])
    assert kernelmill.json(*command) == counts
    assert len(read_table(data, "representations")) == len(stored)


def ir_folder(folder, rows, texts):
    write(folder / "cgo17-amd.csv", rows)
    (folder / "kernels_ir").mkdir()
    for name, text in texts.items():
        (folder / "kernels_ir" / name).write_bytes(text.encode())
    return folder


def test_imported_ir_stands_in_for_the_source(kernelmill, tmp_path):
    rows, data, bare = invent(programs=3, sizes=2), tmp_path / "data.h5", tmp_path / "bare.h5"
    first, second = rows[0]["benchmark"], rows[2]["benchmark"]
    texts = {
        f"{first}.ll": MODULE,
        f"{first}_size1.LL": "\ufeffdefine void @g() {\r\n  unreachable\r\n}\r\n",
        f"{second}.ll": "@x = global " + "[1 x " * 200000,
        "stray.ll": MODULE,
    }
    folder = ir_folder(tmp_path / "in", rows, texts)
    done = kernelmill("import", "devmap", folder, "-o", data)
    assert "3 IR files" in done.stdout
    assert "compiled instead: 2" in done.stderr and "no case: 1" in done.stderr

    # One build's crash costs no other, and is not remembered.
    counts = kernelmill.json("analyze", data, "-r", "ir-counts,tokens")
    assert [(row["made"], row["failed"]) for row in counts] == [(3, 1), (4, 0)]
    made = {r["build"]: r for r in read_table(data, "representations") if r["name"] == "ir-counts"}
    cases = read_table(data, "cases")
    sizes = [
        dict(zip(row["labels"].split(), row["values"], strict=True))["instructions"]
        for row in (made[cases[i]["build"]] for i in (0, 1, 4))
    ]
    assert len(made) == 3 and sizes[:2] == [7, 1] and sizes[2] > 7

    kernelmill("import", "devmap", folder, "--no-ir", "-o", bare)
    assert [case["id"] for case in read_table(bare, "cases")] == [case["id"] for case in cases]
    assert "without this IR" in kernelmill("import", "devmap", folder, "-o", bare, status=1).stderr


def test_a_learned_vocabulary_makes_stored_vectors(kernelmill, tmp_path):
    rows, data, words = invent(programs=1, sizes=1), tmp_path / "data.h5", tmp_path / "words.txt"
    folder = ir_folder(tmp_path / "in", rows, {f"{rows[0]['benchmark']}.ll": MODULE})
    kernelmill("import", "devmap", folder, "-o", data)
    kernelmill("analyze", data, "-r", "ir2vec", "--pretrain", data, status=1)
    kernelmill("analyze", data, "-r", "ir2vec", "--pretrain", words)
    kernelmill("analyze", data, "-r", "ir2vec", "--vocabulary", words)
    lines = [line.rstrip("],").split(":[") for line in words.read_text().splitlines()]
    vectors = {name: np.array(numbers.split(","), float) for name, numbers in lines}
    *_, plain, embedded = read_table(data, "representations")
    weights = dict(zip(plain["labels"].split(), plain["values"], strict=True))
    assert set(vectors) == {name for name, weight in weights.items() if weight}
    assert embedded["name"].startswith("ir2vec@")
    assert embedded["values"] == pytest.approx(sum(weights[n] * v for n, v in vectors.items()))
