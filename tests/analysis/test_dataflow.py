"""`analyze --dataflow` and the labels on nodes, against oracles and against runs."""

import itertools
import json
import os
import struct
import subprocess
from collections import Counter

import llvm
import pytest
from flow_labels import extra_faults, graph_faults
from flow_oracle import differences, facts_in
from flow_programs import dominators, draw_module, flood
from flow_runs import Trial, build_runtime
from tables import read_table

LABELS = "dataflow-graph,dataflow,dataflow-extra"


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    return build_runtime(tmp_path_factory.mktemp("runs"))


@pytest.fixture
def analyze(kernelmill, tmp_path):
    def run(text, *options, name="code.ll"):
        (tmp_path / name).write_text(text)
        return kernelmill.json("analyze", tmp_path / name, *options)

    return run


def by_text(report, analysis, key, function=0):
    blocks = report[analysis]["functions"][function]["blocks"]
    return {i["text"]: i.get(key) for block in blocks for i in block["instructions"]}


def loaded_constants(report):
    return [
        value for text, value in by_text(report, "constants", "constant").items() if "load" in text
    ]


def test_generated_programs_have_the_hard_shapes():
    seen = set()
    for function in draw_module(0, 10).functions:
        targets = {label: block[-1].blocks for label, block in function.blocks.items()}
        above = dominators(targets)
        forward = {b: [to for to in targets[b] if to not in above[b]] for b in above}
        seen |= {at.op for at in function.instructions()}
        seen |= {"unreachable"} if len(above) < len(targets) else set()
        seen |= {"irreducible" for b in above if b in flood(forward[b], forward.__getitem__)}
    assert seen >= {"unreachable", "irreducible", "switch", "phi", "call", "inttoptr"}


@pytest.mark.parametrize("seed", range(4))
def test_every_analysis_matches_its_oracle_and_the_runs(analyze, runtime, seed):
    module, counts = draw_module(seed, 10), Counter()
    report = analyze(module.text(), "--dataflow", "all")
    assert list(differences(module, report, counts)) == []
    assert list(Trial(module, report).faults(runtime, counts)) == []
    assert len(counts) == 13 and min(counts.values()) > 10


@pytest.mark.parametrize(
    "analysis, key, wrong",
    [("constants", "constant", 77), ("points-to", "points_to", []), ("dead-code", "dead", True)],
)
def test_the_judges_notice_wrong_facts(analyze, runtime, analysis, key, wrong):
    module = draw_module(0, 3)
    report = analyze(module.text(), "--dataflow", "all")
    for function in report[analysis]["functions"]:
        for at in (at for block in function["blocks"] for at in block["instructions"]):
            if (
                at["text"].startswith("store i32")
                if key == "dead"
                else key in at and "icmp" not in at["text"]
            ):
                at[key] = wrong
    assert any(differences(module, report, Counter()))
    assert any(Trial(module, report).faults(runtime, Counter()))


def test_labels_follow_from_the_graph_and_the_oracles(analyze):
    counts = Counter()
    for seed in range(10):
        module = draw_module(seed, 1)
        made = analyze(module.text(), "-r", LABELS)
        assert [*graph_faults(made, counts), *extra_faults(module, made, counts)] == []
    assert len(counts) == 11


CPP = """
struct Guard { int *p; ~Guard(); };
struct Shape { virtual int area(int) const; };
int risky(int);
int f(Shape &s, int n) {
    int total = 0;
    for (int i = 0; i < n; i++)
        try { Guard g{&n}; total += risky(i + 1) + s.area(1 + i); } catch (int e) { total -= e; }
    return total;
}
"""
KERNEL = """
kernel void k(global float4 *a, local float *t, int n) {
    int i = get_global_id(0);
    t[0] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    a[i] = a[i].wzyx * t[0] + a[i].xxyy + (i < n) + (i > n) + (i < n);
}
"""


@pytest.mark.parametrize("name, text", [("f.cpp", CPP), ("k.cl", KERNEL)], ids=["cpp", "cl"])
def test_compiled_code_is_labelled_and_analysed(analyze, name, text):
    counts = Counter()
    assert list(graph_faults(analyze(text, "-r", LABELS, name=name), counts)) == []
    assert len(counts) == 5
    report = analyze(text, "--dataflow", "all", name=name)
    assert len(report) == 10 and set(loaded_constants(report)) == {None}


def arithmetic():
    """The type of the result, and the instruction."""
    for type, top in ("i8", 7), ("i64", 63):
        numbers = [0, 1, -1, 7, top + 1, -(2**top), 2**top - 1]
        tests = "eq ne ugt uge ult ule sgt sge slt sle".split()
        for a, b in itertools.product(numbers, repeat=2):
            for op in "add sub mul udiv sdiv urem srem shl lshr ashr and or xor".split():
                yield type, f"{op} {type} {a}, {b}"
            yield from (("i1", f"icmp {test} {type} {a}, {b}") for test in tests)
        for a in [*numbers, 2**top - 2 ** (top * 39 // 63) - 1 - 2 ** (top * 38 // 63)]:
            casts = ["sext", "zext"] if type == "i8" else ["trunc"]
            yield from (("i32", f"{op} {type} {a} to i32") for op in casts)
            for op, to in itertools.product(["sitofp", "uitofp"], ["float", "double"]):
                yield to, f"{op} {type} {a} to {to}"
    for type, other, cast in ("float", "double", "fpext"), ("double", "float", "fptrunc"):
        reals = [0.0, -0.0, -0.5, 3.0, -128.5, 255.5, 2.0**127, float("inf")]
        numbers = ["0x" + struct.pack(">d", each).hex() for each in reals]
        tests = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true".split()
        for a, b in itertools.product(numbers, repeat=2):
            yield from (
                (type, f"{op} {type} {a}, {b}") for op in "fadd fsub fmul fdiv frem".split()
            )
            yield from (("i1", f"fcmp {test} {type} {a}, {b}") for test in tests)
        for a in numbers:
            yield from [(type, f"fneg {type} {a}"), (other, f"{cast} {type} {a} to {other}")]
            yield from (("i8", f"{op} {type} {a} to i8") for op in ("fptosi", "fptoui"))


def test_folding_agrees_with_llvm(analyze):
    cases = list(arithmetic())
    body = [f"%v{i} = {op}\nstore volatile {t} %v{i}, ptr %p" for i, (t, op) in enumerate(cases)]
    text = "\n".join(["define void @f(ptr %p) {", *body, "ret void", "}"])
    ours = by_text(analyze(text, "--dataflow", "constants"), "constants", "constant")
    command = [llvm.tool("opt"), "-S", "-passes=instsimplify"]
    folded = subprocess.check_output(command, input=text, text=True).splitlines()
    theirs = [line.split()[3][:-1] for line in folded if "store" in line]
    found = [value for line, value in ours.items() if line.startswith("%v")]
    for (type, op), mine, other in zip(cases, found, theirs, strict=True):
        if other in ("poison", "undef"):
            assert mine is None, op
        elif type[0] == "i":
            assert mine == json.loads(other), op
        else:
            real = (
                struct.unpack(">d", bytes.fromhex(other[2:].zfill(16)))[0]
                if "x" in other
                else other
            )
            assert repr(float("nan" if mine is None else mine)) == repr(float(real)), op


@pytest.mark.parametrize(
    "code, expected",
    [
        ("int f(void) { int x = 1, *p = &x; *p = 2; other(); return x; }", 2),
        ("int f(int c) { int x = 1, y, *p = c ? &x : &y; *p = 2; return x; }", None),
        ("int f(int c) { int x = 2, y, *p = c ? &x : &y; y = 3; *p; return x; }", 2),
        ("int f(void) { int x; keep(&x); x = 1; other(); return x; }", None),
        ("int f(int *p) { int x; keep(&x); x = 1; *p = 2; return x; }", None),
        ("static int g; int f(int *p) { g = 1; *p = 2; return g; }", 1),
        ("int g; int f(int *p) { g = 1; *p = 2; return g; }", None),
        ("int f(void) { volatile int x = 1; return x; }", None),
        ("int g; int f(_Atomic int *p) { g = 1; while (*p); return g; }", None),
        ("int f(void) { int x = 256; *(char *)&x = 1; return x; }", None),
        ('int f(void) { int x = 1; asm("" :: "r"(&x) : "memory"); return x; }', None),
        ("int f(void) { int x = 1; *(int *)((long)&x ^ 0) = 2; return x; }", None),
        (
            "int f(void) { int x = 1; union { int *p; long n; } a = {&x}, b;"
            " b.n = a.n; *b.p = 2; return x; }",
            None,
        ),
        (
            "int f(void) { int x = 1, *a = &x, *b;"
            " __builtin_memcpy(&b, &a, 8); *b = 2; return x; }",
            2,
        ),
        ("int f(void) { int x = 1; if (x) x = 2; if (x != 2) x = 3; return x; }", 2),
        # The pointer leads to the x of the calling f.
        (
            "static int g(int *p, int c) { int x = 1; if (c) return g(&x, 0); *p = 2; return x; }"
            "int f(void) { return g(0, 1); }",
            None,
        ),
    ],
)
def test_memory_is_followed_as_far_as_is_safe(analyze, code, expected):
    text = "void other(void), keep(int *);\n" + code
    report = analyze(text, "--dataflow", "constants", "--form", "plain", name="f.c")
    reads = by_text(report, "constants", "constant", -1)
    last = [
        value
        for line, value in reads.items()
        if line.endswith(("ptr %x", "ptr @g")) and "load" in line
    ]
    assert last[-1] == expected


@pytest.mark.parametrize(
    "before, after, is_live",
    [
        ("", "return t;", True),
        ("", "if (c) t = 1; else t = 2; return t;", False),
        ("", "if (c) t = 1; return t;", True),
        ("", "c && (t = 1); return t;", True),
        ("", "while (c--) t = 1; return t;", True),
        ("", "do t = 1; while (c--); return t;", False),
        ("", "do { if (c) break; t = 1; } while (0); return t;", True),
        ("", "do { if (c) continue; t = 1; } while (t); return 0;", True),
        ("", "switch (c) { case 0: t = 1; case 1: return t; } return 0;", True),
        ("while (c--) { a[0] = t;", "} return 0;", True),
        ("while (c--) { a[0] = t;", "break; } return 0;", False),
        ("while (c--) { t = 1; a[0] = t;", "} return 0;", False),
        ("for (; c; c -= t) {", "if (a[1]) continue; t = 1; } return 0;", True),
    ],
)
def test_parallelize_keeps_just_the_live_values(kernelmill, tmp_path, before, after, is_live):
    loop = "for (int i = 0; i < 9000000; i++) { t = a[i] / 3; a[i] = t * t; }"
    (tmp_path / "f.c").write_text(
        f"int f(int *a, int c) {{ int t = 0; {before}\n{loop}\n{after} }}"
    )
    text = kernelmill("parallelize", tmp_path / "f.c").stdout
    assert ("lastprivate(t)" if is_live else " private(t)") in text


def test_the_listing_and_the_forms(kernelmill, analyze, tmp_path):
    source = "int f(int a, int c) { int x = a; if (c) x = 2; return x; }"
    report = analyze(source, "-d", "liveness,definitions", name="f.c")
    assert [each["form"] for each in report.values()] == ["ssa", "plain"]
    text = kernelmill("analyze", tmp_path / "f.c", "-d", "liveness,definitions").stdout
    assert "; in {%a, %c}\n" in text and "; reads {%x#6, %x#10}\n" in text and "%x#start" in text
    command = [llvm.tool("clang"), "-S", "-emit-llvm", "-o-", tmp_path / "f.c"]
    unoptimized = subprocess.check_output(command, text=True)
    for options, has_phi in ([], False), (["--form", "ssa"], True):
        live = by_text(analyze(unoptimized, "-d", "liveness", *options), "liveness", "live")
        assert any("phi" in line for line in live) == has_phi
        assert all(name in " ".join(live) for names in live.values() for name in names)


def test_odd_names_are_spelled_as_in_the_ir(analyze):
    text = r'define i32 @"a\1Bb"(i32 %"1 \22\\") { %"é" = add i32 %"1 \22\\", 1 ret i32 %"é" }'
    (function,) = analyze(text, "-d", "liveness")["liveness"]["functions"]
    (block,) = function["blocks"]
    first = block["instructions"][0]
    assert function["name"] == r'@"a\1Bb"' and block["name"] == "%0"
    assert first["text"] == f"{first['live'][0]} = add i32 {block['in'][0]}, 1"


def test_threads_change_nothing(kernelmill, tmp_path):
    path = tmp_path / "many.ll"
    path.write_text(draw_module(0, 80).text())
    one = {min(os.sched_getaffinity(0))}
    for options in ["-d", "all"], ["-r", "dataflow,dataflow-extra"]:
        alone = kernelmill(
            "analyze", path, *options, preexec_fn=lambda: os.sched_setaffinity(0, one)
        )
        assert kernelmill("analyze", path, *options).stdout == alone.stdout


def test_a_long_function_keeps_its_facts_and_says_what_is_left_out(analyze):
    count = 4000
    steps = [
        f"b{i}:\n%v{i} = add i32 %v{i - 1}, 1\nstore i32 %v{i}, ptr %x\n%l{i} = load i32, ptr %x\n"
        f"br i1 %c, label %b{i + 1}, label %b{i}"
        for i in range(1, count)
    ]
    head = "define i32 @f(i1 %c) {\nb0:\n%x = alloca i32\n%v0 = add i32 0, 0\nbr label %b1"
    text = "\n".join([head, *steps, f"b{count}:\nret i32 %l{count - 1}\n}}"])
    report = analyze(text, "-d", "dominance,definitions,constants,liveness")
    assert report["dominance"]["functions"][0]["omitted"] == ["dominators"]
    facts = {name: facts_in(each["functions"][0]) for name, each in report.items()}
    for i in range(1, count):
        load = 4 * i + 1
        assert facts["dominance"][f"%b{i}", "immediate"] == f"%b{i - 1}"
        assert facts["definitions"][load, "reads"] == {("%x", load - 1)}
        assert facts["constants"][load, "constant"] == i
        assert facts["liveness"][f"%b{i}", "in"] == {"%c", "%x", f"%v{i - 1}"}


def test_a_dataset_is_labelled_as_its_files_are(kernelmill, analyze, tmp_path):
    made = analyze(KERNEL, "-r", "dataflow", name="k.cl")["examples"]
    data = tmp_path / "data.h5"
    kernelmill("harvest", tmp_path / "k.cl", "-o", data)
    assert [each["made"] for each in kernelmill.json("analyze", data, "-r", LABELS)] == [1, 1, 1]
    (row,) = [row for row in read_table(data, "representations") if row["name"] == "dataflow"]
    magic, _, count, runs = struct.unpack_from("<4s3i", row["data"])
    examples = list(struct.iter_unpack("<5i", row["data"][16 : 16 + 20 * count]))
    ranges = list(struct.iter_unpack("<2i", row["data"][16 + 20 * count :]))
    assert (magic, runs) == (b"KMD1", len(ranges))
    assert [
        (root, steps, [node for run in ranges[first : first + n] for node in range(*run)])
        for _, root, steps, first, n in examples
    ] == [(each["root"], each["steps"], each["positive"]) for each in made]


@pytest.mark.parametrize(
    "name, options, status, message",
    [
        ("f.c", ["-d", "aliasing"], 2, "there is no analysis 'aliasing'; there are reachability"),
        ("f.c", ["-d", ""], 2, "there is no analysis"),
        ("f.c", ["--form", "ssa"], 2, "--form goes with --dataflow"),
        ("f.c", ["-d", "all", "-r", "cdfg"], 2, "none of -r"),
        ("f.c", ["-d", "all", "--kernel", "g"], 1, "f.c: there is no function g"),
        ("f.h5", ["-d", "all"], 2, "to label a dataset, use -r"),
        ("f.ll", ["-d", "all"], 1, "f.ll:1:"),
    ],
)
def test_mistakes_are_named(kernelmill, tmp_path, name, options, status, message):
    (tmp_path / name).write_text("int f(void) { return 0; }")
    done = kernelmill("analyze", tmp_path / name, *options, status=status)
    assert message in done.stderr and not done.stdout
