"""`kernelmill harvest` on small trees."""

import os

import pytest
from harvested import kernel_code, read_found
from tables import read_table


def kernel(body="a[0] = 1;", name="k", element="float"):
    return f"__kernel void {name}(__global {element} *a) {{\n    {body}\n}}\n"


def write(root, files):
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "my tree").mkdir()
    return tmp_path / "my tree"


@pytest.fixture
def harvest(kernelmill, tmp_path, tree):
    """Writes files to the tree, harvests it, and gives what was found by kernel name."""

    def run(files, *options):
        write(tree, files)
        (tmp_path / "out.h5").unlink(missing_ok=True)
        kernelmill("harvest", tree, "-o", tmp_path / "out.h5", *options)
        found = read_found(tmp_path / "out.h5")
        by_name = {row.name or row.path: row for row in found}
        assert len(by_name) == len(found)
        return by_name

    return run


def values(found):
    return {name: (macro.get("value"), macro["source"]) for name, macro in found.macros.items()}


def test_the_built_in_suite_builds_and_repeats(kernelmill, tmp_path):
    counts = kernelmill.json("harvest", "-o", tmp_path / "a.h5")
    assert counts["built"] == counts["kernels"] >= 48
    assert counts["guessed"] == 0
    found = read_found(tmp_path / "a.h5")
    assert {(row.suite, row.licence) for row in found} == {("kernelmill", "MIT")}
    assert all(row.program == row.path.split("/")[1] for row in found)
    kernelmill("harvest", "-o", tmp_path / "a.h5")
    assert read_found(tmp_path / "a.h5") == found
    assert len(read_table(tmp_path / "a.h5", "builds")) == counts["built"]


TANGLED = r"""
#include "types.h"
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define JOIN(a, b) a##b
#define SCALE 2
#define MAKE(name, op) __kernel void JOIN(name, _all)(__global real *a) { a[0] op a[1]; }
__constant real weights[] = {1, 2}, unused_table[] = {3};
real later(real x);
static real step_two(real x) { return x * SCALE; }
#undef SCALE
#define SCALE 3
typedef real (*rows)[4];
__kernel __attribute__((reqd_work_group_size(WIDTH, 1, 1)))
void first(__global pair *p) {
#define INNER 5
    real second = JOIN(step_, two)(p->left) * SCALE, grid[2][4] = {{1}};
    rows r = grid;
    #pragma unroll WIDTH
    for (int i = 0; i < GREEN; i++)
        p[i].right += later(second) + weights[i & 1] + r[0][i];
}
#ifdef __OPENCL_C_VERSION__
__kernel void second(__global double *a) { a[0] = INNER; }
#else
#error not OpenCL
#endif
MAKE(add, +=)
real later(real x) { return x - 1; }
"""
TYPES = """#pragma once
#include <stdio_for_the_host.h>
#define WIDTH 8
typedef float real;
struct __attribute__((packed)) both { real left, right; };
typedef struct both pair;
enum colour { RED, GREEN = 7 };
extern int second;
"""


def test_each_kernel_compiles_alone_to_what_its_file_does(harvest, tree, tmp_path):
    found = harvest({"p/kernels/a.cl": TANGLED, "p/include/types.h": TYPES})
    write(tmp_path, {"types.h": TYPES.replace("#include", "//").replace("extern", "//")})
    assert set(found) == {"first", "second", "add_all"}
    for name, row in found.items():
        whole = kernel_code(tree / "p/kernels/a.cl", name, f"-I{tmp_path}")
        assert whole and kernel_code(row.source, name, row.options) == whole
    assert found["first"].line == 14
    assert "#pragma unroll WIDTH" in found["first"].source
    assert "fp64" not in found["first"].source
    assert "void second" not in found["first"].source
    assert found["second"].source == (
        "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#define INNER 5\n\n"
        "__kernel void second(__global double *a) { a[0] = INNER; }\n"
    )


def test_a_broken_kernel_leaves_the_others_and_a_typo_is_not_guessed(harvest):
    found = harvest(
        {
            "a.cl": kernel("a[0] = indx;", "typo")
            + kernel("if (a[0]) { a[0] = (1;", "unclosed")
            + "float elsewhere(float);\n"
            + kernel("a[0] = elsewhere(1);", "unlinked")
            + kernel(name="good"),
            "b.cl": "#error needs a wizard\n" + kernel(name="refused"),
        }
    )
    assert {name for name, row in found.items() if row.outcome == "ok"} == {"good"}
    assert "indx" in found["typo"].reason
    assert found["unclosed"].outcome == "build-failed"
    assert "elsewhere" in found["unlinked"].reason
    assert "wizard" in found["refused"].reason


def test_files_as_users_save_them_give_one_kernel(kernelmill, tree, tmp_path):
    plain = "#define TWO \\\n    2\n" + kernel("a[0] = TWO; // note")
    write(
        tree,
        {
            "plain.cl": plain,
            "bom.cl": plain.encode("utf-8-sig"),
            "crlf.CL": plain.replace("\n", "\r\n"),
            "cr.cl": plain.replace("\n", "\r"),
            "with space/latin.cl": plain.replace("note", "d\xe9j\xe0").encode("latin-1"),
            "wrapped.opencl": f'// for #include\nR"x(\n{plain})x"\n',
            "more.cl": kernel(name="other") + plain,
        },
    )
    counts = kernelmill.json("harvest", tree, "-o", tmp_path / "out.h5")
    assert (counts["found"], counts["kernels"], counts["built"]) == (8, 2, 2)


HOST_STRINGS = r"""
// "__kernel void commented(__global int *a) {}"
const char *message = "usage: __kernel void name(args)";
const char *one = "__kernel void adjacent(__global int *a) {"
                  "  a[0] = '\x41'; printf(\"%d\\n\", 1);\n"
                  "}";
const char *two[] = {"#define N 3", "__kernel void lines(__global int *a)", "{ a[0] = N; }"};
auto three = R"(kernel void raw(global word *a) { a[0] = 1; })", types = "typedef int word;";
const char *four = STRINGIFY(
    int twice(int x) { return 2 * x; }
    __kernel void stringified(__global int *a) { a[0] = twice(1); }
);
#define FACTOR 9
void build(int i) {
    s << "__kernel void streamed(__global int *a) {" << std::endl;
    s << "a[0] *= " << FACTOR << "; }";
    t = "__kernel void assembled(__global int *a, int i) { a[" + std::to_string(i) + "] = 1; }";
}
#if 0
const char *old = "__kernel void disabled(__global int *a) {}";
#endif
"""


def test_kernels_in_host_strings(harvest):
    found = harvest({"host.cpp": HOST_STRINGS})
    assert "assembles" in found.pop("assembled").reason
    assert {name: row.outcome for name, row in found.items()} == dict.fromkeys(
        ["adjacent", "lines", "raw", "stringified", "streamed"], "ok"
    )
    assert "'A'; printf(\"%d\\n\", 1);" in found["adjacent"].source
    assert values(found["streamed"]) == {"FACTOR": ("9", "host")}
    assert found["stringified"].line == 11


def test_a_kernel_file_that_is_a_host_header(harvest):
    header = """#ifndef BLUR
#define BLUR
static const char *const text = QUOTE(
int twice(int x) { return 2 * x; }
kernel void doubled(global int *a) { a[0] = twice(a[1]); }
);
#endif
"""
    found = harvest({"blur.cl": header})
    assert found["doubled"].outcome == "ok"
    assert "QUOTE" not in found["doubled"].source


HOST_OPTIONS = r"""
#include "sizes.h"
int main(int argc, char **argv) {
    // sprintf(options, "-DTILE=%d", 99);
#if 0
    sprintf(options, "-DTILE=98");
#endif
    const int halo = 3;
    int rows = 100, n = atoi(argv[1]);
    if (argc > 2) rows = n;
    sprintf(options, "-D TILE=%d -DROWS=%u \
            -DSTRIDE=%lu -DDEFAULTED=%d", SIDE * 2, rows, n, SIDE);
    stream << " -DHALO=" << halo + 1 << " -DSINGLE";
    if (doubles) stream << " -DDOUBLE";
    preamble = "#define combine fmax\n";
}
"""


def test_macros_come_from_the_host(harvest):
    source = """
#if defined(DOUBLE_UNUSED)
typedef double real;
#elif defined(SINGLE)
typedef float real;
#endif
#ifndef DEFAULTED
#define DEFAULTED 1
#endif
"""
    body = "a[ROWS * STRIDE] = combine((real)TILE, (real)HALO) + DEFAULTED + MADE + SHARED;"
    found = harvest(
        {
            "p/k.cl": source + kernel(body, element="real"),
            "p/src/main.cpp": HOST_OPTIONS,
            "p/src/sizes.h": "#define SIDE 12\n#define SHARED (1 + SIDE)\n",
            "p/Makefile": "# FLAGS = -DMADE=1\nFLAGS = -DMADE=7\n",
            "q/main.c": 'char *options = "-DSTRIDE=5";',
        }
    )["k"]
    assert values(found) == {
        "SINGLE": ("1", "host"),
        "TILE": ("24", "host"),
        "HALO": ("4", "host"),
        "DEFAULTED": ("12", "host"),
        "MADE": ("7", "host"),
        "SHARED": ("(1 + 12)", "host"),
        "combine": ("fmax", "host"),
        "ROWS": ("100", "estimated"),
        "STRIDE": ("64", "guessed"),
    }
    assert (found.options, found.open_macros) == ("-DROWS=100 -DSTRIDE=64", "ROWS STRIDE")
    assert kernel_code(found.source, "k", found.options)
    assert not kernel_code(found.source, "k")


def test_macros_are_guessed_from_their_use(harvest):
    found = harvest(
        {
            "a.cl": "INLINE T twice(T x) { return OP(x, x); }\n"
            + kernel("__local T t[N][N]; t[0][0] = twice(a[0]);", "typed", "T"),
            "b.cl": kernel("a[0] <<= 1;", "bits", "WORD"),
            "c.cl": "#if MODE == 3\n#ifdef EXTRA\n" + kernel(name="hidden") + "#endif\n#endif\n",
            "d.cl": "#ifdef __VENDOR__\n" + kernel(name="vendor") + "#endif\n",
            "e.cl": "#if 0\n" + kernel(name="disabled") + "#endif\n",
            "f.cl": "#if KIND == 'S'\n#define SIDE 12\n#elif KIND == 'W'\n#define SIDE 24\n"
            "#else\n#error kind\n#endif\n" + kernel("a[SIDE] = 1;", "sized"),
        }
    )
    assert found.pop("vendor").outcome == "build-failed"
    assert set(found) == {"typed", "bits", "hidden", "sized"}
    assert all(kernel_code(row.source, row.name, row.options) for row in found.values())
    assert {source for _, source in values(found["typed"]).values()} == {"guessed"}
    assert found["typed"].open_macros == "N"
    assert values(found["bits"]) == {"WORD": ("int", "guessed")}
    assert values(found["hidden"]) == {"MODE": ("3", "guessed"), "EXTRA": ("1", "guessed")}
    assert found["sized"].options == "-DSIDE=12"


def test_files_that_the_host_joins_are_found(harvest):
    found = harvest(
        {
            "lib/common.cl": "typedef float real;\n",
            "lib/dot/helpers.cl": "#define SIDE 4\nreal twice(real x) { return 2 * x; }\n",
            "lib/dot/main.cl": kernel("a[SIDE] = twice(a[0]);", element="real"),
        }
    )["k"]
    assert kernel_code(found.source, "k")
    assert {source for _, source in values(found).values()} == {"file"}


def test_inner_local_arrays_move_and_later_standards_are_tried(harvest):
    found = harvest(
        {
            "a.cl": kernel("if (a[0]) { __local float t[4]; t[0] = 1; a[1] = t[0]; }", "inner")
            + kernel("a[0] = work_group_reduce_add(a[1]);", "later")
        }
    )
    assert kernel_code(found["inner"].source, "inner")
    assert found["later"].options == "-cl-std=CL2.0"


def test_options_override_settings_which_override_the_host(harvest, tmp_path):
    write(tmp_path, {"outside/extra.h": "#define EXTRA 4\n"})
    settings = (
        "\ufeff[harvest]\r\nprogram = mine\r\nlicence=Zlib\r\n"
        "define = A=2; B=2\r\nopen=D\r\ninclude=../far/away\r\n"
    )
    files = {
        "p/k.cl": '#include "extra.h"\n#include "e.h"\n#define D 32\n'
        + kernel("a[D] = A + B + C + EXTRA + E;"),
        "p/main.c": 'char *options = "-DA=1 -DB=1 -DC=1";',
        "p/kernelmill.ini": settings,
        "far/away/e.h": "#define E 5\n",
        "far/wrong/e.h": "#error wrong\n",
        "bad/kernelmill.ini": "[harvest]\ndefien=A\n",
        "bad/k.cl": kernel(),
    }
    found = harvest(files, "-DA=3", "-I", tmp_path / "outside")
    assert "defien" in found["bad/k.cl"].reason
    assert values(found["k"]) == {
        "A": ("3", "option"),
        "B": ("2", "settings"),
        "C": ("1", "host"),
        "D": ("32", "settings"),
    }
    assert (found["k"].program, found["k"].licence) == ("mine", "Zlib")
    assert found["k"].options == "-DD=32"


def test_suites_programs_and_licences_follow_the_layout(harvest):
    expected = {
        "one/apps/fft/src/opencl_base/kernel.cl": ("one", "fft", "MIT"),
        "one/apps/fft/src/opencl_tuned_xy/kernel.cl": ("one", "fft", "MIT"),
        "one/kernels/fft_kernels.cl": ("one", "fft", "MIT"),
        "one/apps/sort_gpu/cl/a.cl": ("one", "sort", "see one/apps/sort_gpu/COPYING"),
        "two-1.0/opencl/blur.cl": ("two-1.0", "blur", ""),
        "any/opencl/lavaMD/v2/k.cl": ("rodinia", "lavaMD", "University of Virginia, BSD-style"),
        "any/opencl/hotspot/k.cl": ("rodinia", "hotspot", "Apache-2.0"),
        "loose/k.cl": ("my tree", "loose", ""),
    }
    files = {path: kernel(name=f"k{i}") for i, path in enumerate(expected)}
    files["any/opencl/hotspot/k.cl"] += "/* SPDX-License-Identifier: Apache-2.0 */\n"
    files["one/LICENSE"] = "Permission is hereby granted, free of charge, to deal\nin the Software"
    files["one/apps/sort_gpu/COPYING"] = "Ask first."
    found = harvest(files).values()
    assert {row.path: (row.suite, row.program, row.licence) for row in found} == expected


def test_odd_files_give_a_result_or_a_reason(harvest, tree):
    os.mkfifo(tree / "fifo.cl")
    (tree / "loop").symlink_to(tree)
    (tree / "self.cl").symlink_to("self.cl")
    with open(tree / "huge.cl", "wb") as file:
        file.truncate(100 << 20)
    doubling = "".join(f"#define M{i + 1} M{i} M{i}\n" for i in range(60))
    found = harvest(
        {
            "binary.cl": b"\x7fELF\0\0\1",
            "wide.cl": kernel().encode("utf-16"),
            "empty.cl": "",
            "cycle.cl": '#include "a.h"\n' + kernel("a[0] = A + B;", "cycle"),
            "a.h": '#include "b.h"\n#define A 1\n',
            "b.h": '#include "a.h"\n#include "cycle.cl"\n#define B 1\n',
            "waits.cl": '#include "fifo.cl"\n' + kernel(name="waits"),
            "bomb.cl": doubling + kernel("M60", "bomb"),
        }
    )
    assert found.pop("cycle").outcome == "ok"
    causes = {
        "fifo.cl": "regular",
        "self.cl": "link",
        "huge.cl": "larger",
        "binary.cl": "binary",
        "wide.cl": "UTF-16",
        "waits": "regular",
        "bomb": "limit",
    }
    assert set(found) == set(causes)
    assert all(cause in found[name].reason for name, cause in causes.items())


def test_nothing_from_outside_enters_the_dataset(harvest, tree, tmp_path):
    secret = tmp_path / "private" / "keys.h"
    write(tmp_path, {secret: "#define VALUE 31337\n#error 31337\n" + kernel("31337;", "stolen")})
    write(
        tree, {".env": secret.read_text(), "set/kernelmill.ini": "[harvest]\ninclude=../../private"}
    )
    (tree / "link.h").symlink_to(secret)
    (tree / "linked.cl").symlink_to(secret)
    (tree / "folder").symlink_to(secret.parent)
    ways = [
        f'#include "{secret}"',
        '#include "../private/keys.h"',
        '#include "link.h"',
        '#include "folder/keys.h"',
        '#include ".env"',
        f'#define WHERE "{secret}"\n#include WHERE',
        f'%:include "{secret}"',
        f'??=include "{secret}"',
    ]
    files = {f"{i}.cl": f"{way}\n" + kernel("a[0] = VALUE;", f"k{i}") for i, way in enumerate(ways)}
    files["set/k.cl"] = '#include "keys.h"\n' + kernel("a[0] = VALUE;", "set")
    files["raw.cl"] = kernel(f'R"(\n#include "{secret}"\n)";', "raw")
    files["embed.cl"] = kernel(f'char c[] = {{0,\n#embed "{secret}"\n}};', "embed")
    files["own.cl"] = kernel('printf("%s", __FILE__);', "own")
    found = harvest(files)
    assert all("outside" in found[f"k{i}"].reason for i in range(len(ways)))
    assert "outside" in found["set"].reason and "outside" in found["linked.cl"].reason
    assert found["own"].outcome == "ok"
    assert "31337" not in repr(found) and str(tmp_path) not in repr(found)


def test_wrong_usage_writes_nothing(kernelmill, tree, tmp_path):
    kernelmill("harvest", tree, status=2)
    kernelmill("harvest", tree, "-D", "=1", "-o", tmp_path / "out.h5", status=2)
    assert "absent" in kernelmill("harvest", "absent", "-o", tmp_path / "out.h5", status=1).stderr
    assert not (tmp_path / "out.h5").exists()


def test_void_may_come_before_the_kernel_keyword(harvest):
    host = r"""
        void kernel(int n) { puts("void kernel failed(n)"); }
        std::string text = "void kernel quoted(global int *a) { " " a[0] = 1; " "}";
    """
    found = harvest(
        {
            "a.cpp": host,
            "b.cpp": "auto text = STRINGIFY(void __kernel wrapped(__global int *a) { a[0] = 2; });",
            "c.cl": "#ifdef FAST\nvoid kernel hidden(global int *a) { a[0] = 3; }\n#endif\n",
        }
    )
    assert {name: row.reason or "" for name, row in found.items()} == dict.fromkeys(
        ["quoted", "wrapped", "hidden"], ""
    )


def test_no_break_spaces_are_spaces(harvest):
    text = kernel("a[0] = 2 * a[1];")
    plain = harvest({"k.cl": text})
    assert harvest({"k.cl": text.replace(" ", "\u00a0")}) == plain


def test_comments_and_quotes_are_no_part_of_a_setting(harvest):
    settings = '[harvest]\nsuite = C#  # checked\nprogram="no #1" #x\ndefine="A=1; B=2"\nopen=\n'
    found = harvest({"kernelmill.ini": settings, "k.cl": kernel("a[0] = A + B;")})["k"]
    assert (found.suite, found.program) == ("C#", "no #1")
    assert values(found) == {"A": ("1", "settings"), "B": ("2", "settings")}


def test_a_tree_without_kernels_says_what_is_read(kernelmill, tmp_path, tree):
    write(tree, {"k.txt": kernel(), "helpers.cl": "int one(void) { return 1; }"})
    done = kernelmill("harvest", tree, "-o", tmp_path / "out.h5")
    assert "1 OpenCL file holds no kernel" in done.stdout
    assert "name other files" in done.stderr
    done = kernelmill("harvest", tree / "k.txt", "-o", tmp_path / "out.h5")
    assert (done.stdout, done.stderr) == ("1 kernel in 1 file; 1 built.\n", "")


@pytest.mark.parametrize(
    "host",
    [
        'char *s = "\\tkernel void k(global int *a) { a[0] = 1; }";',
        'auto s = u8R"(kernel void k(global int *a) {\n a[0] = 1; })";',
        "int n = 1'000; auto s = \"kernel void k(global int *a) { a[0] = 1; }\"; int m = 2'000;",
        'auto s = "kernel void k(global int *a) __attribute__((vec_type_hint(int))) {a[0] = 1;}";',
        'v.push_back("kernel void k(global int *a)"); v.push_back("{ a[0] = 1; }");',
        "auto p = build(context(), STR(kernel void k(global int *a) { a[0] = 1; }));",
        "F(} kernel void x(); STR(kernel void k(global int *a) { a[0] = 1; })",
        "#define ONE 1\nkernel void k(global int *a) { a[0] = ONE; }",
    ],
)
def test_rarer_forms_in_host_files_are_found(harvest, host):
    found = harvest({"main.cpp": host})
    assert list(found) == ["k"]
    assert not found["k"].reason
