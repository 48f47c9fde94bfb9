"""`parallelize` and `analyze --syntax-tree`, as users run them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import h5py
import pytest

CATALOGUE = Path(__file__).with_name("loops.txt")
SCALE = """/* Scales. */
void scale(int n, double *a, const double *b) {
\tfor (int i = 0; i < n; i++)
\t\ta[i] = 2 * b[i]; /* caf\xe9 */
}
"""


def test_each_loop_of_the_catalogue_gets_its_verdict(kernelmill, tmp_path):
    result = tmp_path / "result.c"
    loops = kernelmill.json("parallelize", "--all", CATALOGUE, "-o", result)["loops"]
    first = {loop["line"]: loop for loop in reversed(loops)}
    wrong = []
    for number, line in enumerate(CATALOGUE.read_text().splitlines(), 1):
        if expected := re.search(r"// (serial|parallel): (.*)", line):
            loop = first[number]
            terms = [loop["directive"], *(loop["guards"] or ["plain"])] if loop["parallel"] else []
            said = " ".join(terms) or loop["reason"]
            if loop["parallel"] != (expected[1] == "parallel") or expected[2] not in said:
                wrong.append(f"{line.strip()}  <<< {said}")
    assert not wrong, "\n".join(wrong)
    subprocess.run(["gcc", "-fopenmp", "-fsyntax-only", result], check=True)


def test_a_conjunction_reads_nothing_past_the_deciding_turn(kernelmill, tmp_path):
    source, result = tmp_path / "all.c", tmp_path / "result.c"
    source.write_text(
        "int all_set(const int *a, int n) {\n"
        "    int ok = 1;\n"
        "    for (int i = 0; i < n; i++)\n"
        "        ok = ok && a[i];\n"
        "    return ok;\n"
        "}\n"
        "int main(void) { return all_set((int[]){1, 0}, 1 << 30); }\n"
    )
    kernelmill("parallelize", "--all", source, "-o", result)
    assert result.read_text() == source.read_text()


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_only_whole_lines_in_the_files_own_style_are_added(kernelmill, tmp_path, newline, mark):
    source, result = tmp_path / "scale.c", tmp_path / "result.c"
    original = mark + SCALE.encode("latin-1").replace(b"\n", newline)
    source.write_bytes(original)
    said = kernelmill("parallelize", source, "-o", result).stderr
    assert re.fullmatch(r".*scale.c:3: parallel for, if n > \d+, after 1 test at run time\n", said)
    assert source.read_bytes() == original
    lines = result.read_bytes().splitlines(keepends=True)
    assert b"".join(x for x in lines if x in original.splitlines(keepends=True)) == original
    assert all(line.removesuffix(newline) == line.rstrip(b"\r\n") != line for line in lines)
    assert any(line.startswith(b"\t#pragma omp parallel for") for line in lines)
    kernelmill("parallelize", source, "--diff", "-o", tmp_path / "diff")
    subprocess.run(["patch", "-s", "--binary", source, tmp_path / "diff"], check=True)
    assert source.read_bytes() == result.read_bytes()
    assert not kernelmill("parallelize", source, "--diff").stdout


@pytest.mark.parametrize("newline", [b"\r\n", b"\r"])
def test_a_loop_that_is_written_twice_keeps_its_layout(kernelmill, tmp_path, newline):
    def parallelized(text):
        source = tmp_path / "fill.c"
        source.write_bytes(text)
        kernelmill("parallelize", source, "--all", "--in-place")
        return source.read_bytes()

    text = b"""void fill(const int *n, int *a) { \\
    for (int i = 0; i < *n; i++) {
        a[i] = 1 + \\
i;
    }
}
"""
    plain = parallelized(text)
    assert plain.count(b"\n    for (int i") == 2
    assert parallelized(text.replace(b"\n", newline)) == plain.replace(b"\n", newline)


def test_the_input_is_replaced_only_on_request(kernelmill, tmp_path):
    source = tmp_path / "scale.c"
    source.write_text(SCALE)
    (tmp_path / "link.c").symlink_to(source)
    assert (
        "--in-place"
        in kernelmill("parallelize", source, "-o", tmp_path / "link.c", status=2).stderr
    )
    assert source.read_text() == SCALE
    kernelmill("parallelize", source, "--in-place")
    assert "#pragma omp" in source.read_text()


def test_code_that_does_not_compile_gets_clangs_diagnostic(kernelmill, tmp_path):
    source = tmp_path / "sized.c"
    source.write_text('#include "size.h"\nint a[SIZE * COUNT];\n')
    (tmp_path / "headers").mkdir()
    (tmp_path / "headers/size.h").write_text("#define SIZE 4\n")
    done = kernelmill("parallelize", source, "--in-place", f"-I{tmp_path}/headers", status=1)
    assert "sized.c:2:14: error: use of undeclared identifier 'COUNT'" in done.stderr
    assert "'size.h' file not found" in kernelmill("parallelize", source, status=1).stderr
    done = kernelmill("parallelize", source, "-I", tmp_path / "headers", "-DCOUNT=2")
    assert done.stdout == source.read_text()
    source.write_text(SCALE, encoding="utf-16")
    assert "UTF-16" in kernelmill("parallelize", source, status=1).stderr


def test_the_model_and_the_options_choose_among_safe_loops(kernelmill, tmp_path):
    source = tmp_path / "sizes.c"
    source.write_text(
        "double a[9999999], few[4], s;\nvoid f(double **p) {\n"
        "for (int i = 0; i < 10; i++) a[i] = 1;\n"
        "for (int i = 0; i < 9999999; i++) s += a[i];\n"
        "for (int i = 0; i < 9999999; i++) p[i][0] = 1;\n"
        "for (int i = 0; i < 9999999; i++) few[i % 4] += a[i];\n}\n"
    )

    def chosen(*options):
        return [x["parallel"] for x in kernelmill.json("parallelize", source, *options)["loops"]]

    assert chosen() == [False, True, False, False]
    assert chosen("--all") == [True, True, False, True]
    assert chosen("--exact") == [False, False, False, False]
    assert chosen("--no-alias") == [False, True, True, False]


def test_a_loop_of_few_turns_yields_to_the_one_inside(kernelmill, tmp_path):
    source = tmp_path / "channels.c"
    source.write_text(
        "float a[3][999999];\nvoid f(void) {\n"
        "for (int c = 0; c < 3; c++) for (int i = 0; i < 999999; i++) a[c][i] *= 2;\n}\n"
    )
    assert [x["parallel"] for x in kernelmill.json("parallelize", source)["loops"]] == [False, True]


def test_the_weights_are_those_that_the_measurements_give(root):
    command = [sys.executable, "tests/bench/train_worth.py", "fit", "tests/bench/worth.csv"]
    fitted = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True).stdout
    kept = (root / "analysis/loops/weights.h").read_text()
    numbers = [[float(x) for x in re.findall(r"-?\d[\d.e-]*", text)] for text in (fitted, kept)]
    assert numbers[0] == pytest.approx(numbers[1], rel=0.02)


OFFLOADED = """#include <math.h>
#include <stdio.h>
#define size 40
struct point { float x, local; };
static const int weights[3] = {1, 2, 3};
static struct point points[size];
static float dot(const struct point *p, const struct point *q) { return p->x * q->x; }
static void product(int n, int m, double c[n][m], double (*a)[m], const double *row) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = m - 1; j >= 0; j -= 2)
            c[i][j] = a[i][j] * row[j - 1] + weights[i % 3];
}
int main(void) {
    int n = size, m = 7, i, least = 99;
    double a[n][m], c[n][m], row[8] = {1, 2, 3, 4, 5, 6, 7, 8}, sum = 0.5;
    struct point origin = {2, 0};
    float last;
    for (i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            c[i][j] = a[i][j] = i - j;
    product(n, m, c, a, row + 1);
    for (i = 0; i < n; i++) {
        struct point own = {sqrtf(i * i), 0};
        points[i].local = last = dot(&origin, &own);
        if (i % 2)
            continue;
        sum += c[i][2];
        if (i + 3 < least)
            least = i + 3;
    }
    printf("%.3f %d %.3f %.3f\\n", sum, least, last, points[9].local);
}
"""


def test_opencl_runs_on_the_device_or_else_on_the_host(kernelmill, tmp_path):
    source, result = tmp_path / "serial.c", tmp_path / "result.c"
    source.write_text(OFFLOADED)
    kernelmill("parallelize", "--all", "--to", "opencl", source, "-o", result)
    for file in (source, result):
        subprocess.run(
            ["gcc", "-std=c99", file, "-o", file.with_suffix(""), "-lOpenCL", "-lm"], check=True
        )

    def run(file, **settings):
        environment = {**os.environ, "KM_OPENCL_TRACE": "1", **settings}
        return subprocess.run(
            [file.with_suffix("")], env=environment, capture_output=True, text=True, check=True
        )

    on_device, on_host = run(result), run(result, KM_OPENCL_DEVICE="no such device")
    assert on_device.stderr.count("ran on the device") == 3
    assert "no OpenCL device" in on_host.stderr
    assert on_device.stdout == on_host.stdout == run(source).stdout


def test_the_syntax_tree_has_the_published_form(kernelmill, tmp_path):
    source = tmp_path / "hello.c"
    source.write_text(
        '#include <stdio.h>\nint main() { for (int i = 0; i < 9; i++) printf("Hi"); return 0; }'
    )
    program, main = kernelmill.json("analyze", "--syntax-tree", source)["tree"]
    loop, leave = main["body"]
    expected = [
        (program, {"type": "Program"}),
        (main, {"type": "FunctionDeclaration", "typeVar": "int", "id": "main", "params": []}),
        (
            loop["init"][0],
            {"type": "VariableDeclaration", "id": "i", "value": "0", "variable": "int"},
        ),
        (loop["init"][1], {"type": "CompareExpression", "id": "i", "mark": "<", "number": "9"}),
        (
            loop["init"][2],
            {"type": "UpdateExpression", "id": "i", "operator": "++", "prefix": "false"},
        ),
        (loop["body"][0], {"type": "StringFunctionDeclared", "value": "Hi"}),
        (leave["argument"], {"type": "Literal", "value": "0"}),
    ]
    for node, fields in expected:
        assert {key: node[key] for key in fields} == fields


def test_the_syntax_tree_holds_every_loop(kernelmill):
    text = kernelmill("analyze", "--syntax-tree", CATALOGUE).stdout
    loops = kernelmill.json("parallelize", CATALOGUE)["loops"]
    assert len(re.findall(r'"type": "(For|While)Statement"', text)) == len(loops)


def test_safety_is_learned_from_stored_verdicts(kernelmill, tmp_path):
    for k in range(12):
        body = " + ".join(
            f"{'sin' if k >> bit & 1 else 'exp'}(b[i]) * b[i]" for bit in range(4 + k)
        )
        (tmp_path / f"p{k}.c").write_text(
            f"#include <math.h>\ndouble a[99], b[99];\nvoid f(int n) {{\n"
            f"for (int i = 0; i < n; i++) a[i] = {body};\n"
            f"#pragma omp parallel for\n"
            f"for (int i = 0; i < n; i++) if (a[i] > {k} * {body}) break;\n}}\n"
        )
    (tmp_path / "broken.c").write_text("int int;")
    dataset = tmp_path / "loops.h5"
    counts = kernelmill.json("parallelize", *sorted(tmp_path.glob("*.c")), "--dataset", dataset)
    assert counts == {"safe": 12, "unsafe": 12, "undecided": 0}
    with h5py.File(dataset) as file:
        assert list(file["annotations/value"]) == [1, 0] * 12
    assert kernelmill.json("info", dataset)["kernels"] == 25
    options = ["--task", "safety", "--model", "static,boosted", "--split", "random"]
    fixed, boosted = kernelmill.json("eval", dataset, *options)
    assert boosted["samples"] == 24
    assert boosted["accuracy"] > 0.8 > fixed["accuracy"]
