"""`optimize --passes`, the steps that it is made of, and the Gymnasium example."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from autophase import autophase
from llvm import tool
from tables import read_table

SORT = r"""#include <stdio.h>
#include <stdlib.h>
static int data[300];
static void swap(int *a, int *b) { int t = *a; *a = *b; *b = t; }
int kind(int x) {
    switch (x % 7) { case 0: case 1: return 4; case 2: return x; case 5: return -x; }
    return x > 100 && x < 900 ? x / 3 : 1;
}
float total(const int *values, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += values[i] * 1001.37f;
    return sum;
}
int main(int argc, char **argv) {
    unsigned seed = argc > 1 ? atoi(argv[1]) : 1;
    for (int i = 0; i < 300; i++) data[i] = kind((seed = seed * 1103515245 + 12345) >> 16);
    for (int i = 0; i < 300; i++)
        for (int j = 0; j + 1 < 300 - i; j++)
            if (data[j] > data[j + 1]) swap(&data[j], &data[j + 1]);
    printf("%d %a\n", data[150], total(data, 299 + argc));
}
"""
SHAPES = r"""extern "C" int printf(const char *, ...);
struct Shape { virtual long area() const = 0; virtual ~Shape() { printf("gone\n"); } };
template <int N> struct Box : Shape { long area() const override { return N * N; } };
static struct Early { Early() { printf("early\n"); } } early;
long checked(const Shape &shape) { if (shape.area() > 50) throw 7; return shape.area(); }
int main() {
    try { printf("%ld\n", checked(Box<3>()) + checked(Box<9>())); }
    catch (int n) { printf("%d\n", n); }
}
"""
# It stands in for a pass that miscompiles: asked too early, the answer is no, and the code smaller.
TELLTALE = r"""int printf(const char *, ...);
static inline __attribute__((always_inline)) void tell(int x) {
    if (__builtin_constant_p(x)) { printf("a%d", x); printf("b%d", x); printf("c%d", x); }
}
int main(void) { tell(3); printf("%d\n", 1); }
"""
COLUMNS = r"""#include <stdio.h>
static unsigned a[1024][1024];
int main(void) {
    for (int j = 0; j < 1024; j++)
        for (int i = 0; i < 1024; i++) a[i][j] += i ^ j;
    printf("%u\n", a[100][7]);
}
"""
PROGRAMS = {"sort.c": SORT, "shapes.cpp": SHAPES}


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, **options).stdout


def code_of(path):
    return run(tool("llvm-objdump"), "-d", path).splitlines()[3:]


def count_instructions(bitcode):
    lines = run(tool("llvm-dis"), input=bitcode).decode().splitlines()
    return sum(line[:2] == "  " and line[2] not in " ]" for line in lines)


def unoptimised(path, level):
    front_end = "-march=native", "-Xclang", "-disable-llvm-passes", "-Xclang", "-emit-llvm-uselists"
    return run(tool("clang"), level, *front_end, "-emit-llvm", "-c", path, "-o-")


@pytest.fixture
def save(tmp_path):
    def saved(text, name="program.c"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return saved


@pytest.fixture
def apply(kernelmill, tmp_path):
    def applied(path, sequence, name, *more):
        options = "--passes", "--unchecked", "--sequence", sequence, "-o", tmp_path / name
        kernelmill("optimize", path, *options, *more)
        return tmp_path / name

    return applied


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_slices_in_order_are_clangs_o3(kernelmill, save, apply, tmp_path, name):
    path = save(PROGRAMS[name], name)
    slices = kernelmill.json("passes", "--grain", "slices")["steps"]
    assert len(slices) == 8
    run(tool("clang"), "-O3", "-march=native", "-c", path, "-o", tmp_path / "clang.o")
    wanted = code_of(tmp_path / "clang.o")
    assert code_of(apply(path, " ".join(slices), "all.o")) == wanted
    assert code_of(apply(path, " ".join(slices[:2]), "some.o")) != wanted


def test_opt_replays_a_sequence_and_knows_every_knob(kernelmill, save, apply):
    path = save(SORT)
    sequence = "sroa o3-inline@inline-threshold=0 licm gvn<no-pre> loop-unroll<O3>@unroll-count=4"
    replay = kernelmill("passes", "--opt", sequence).stdout
    replayed = run("bash", "-o", "pipefail", "-c", replay, input=unoptimised(path, "-O3"))
    ours = apply(path, sequence, "ours.bc").read_bytes()
    assert autophase(replayed) == autophase(ours)
    knobs = "".join(f"@{k['name']}={k['most']}" for k in kernelmill.json("passes")["knobs"])
    run("bash", "-c", kernelmill("passes", "--opt", "dce" + knobs).stdout, input=ours)


@pytest.mark.parametrize("sequence", ["", "elim-avail-extern", "o3-prune"])
def test_what_exists_only_inline_is_inlined_whatever_the_sequence(save, apply, sequence):
    text = """extern inline __attribute__((gnu_inline, always_inline)) int zero(void) { return 0; }
    int main(void) { return zero(); }"""
    assert run(apply(save(text), sequence, "program")) == b""


def test_a_forced_width_does_not_reorder_sums(kernelmill, save):
    options = "--passes", "--sequence", "O3@force-vector-width=8"
    assert kernelmill.json("optimize", save(SORT), *options)["checked"]


@pytest.mark.parametrize(
    ("name", "sequence"),
    [("sort.c", ""), ("sort.c", "sroa"), ("sort.c", "O3"), ("shapes.cpp", "O1")],
)
def test_autophases_features_match_a_count_of_the_text(kernelmill, save, apply, name, sequence):
    bitcode = apply(save(PROGRAMS[name], name), sequence, "a.bc")
    made = kernelmill.json("analyze", bitcode, "-r", "autophase")["values"]
    assert list(made.values()) == autophase(bitcode.read_bytes())


def test_a_search_for_size_beats_oz_and_stores_every_try(kernelmill, save, tmp_path):
    path, data, program = save(SORT), tmp_path / "data.h5", tmp_path / "sort"
    search = "optimize", path, "--passes", "--objective=size", "--tries=80", "--seed=3"
    more = "--args=5", "--args=6", "--dataset", data, "-o", program
    found = kernelmill.json(*search, *more)
    plain = unoptimised(path, "-O1")
    start, oz = count_instructions(plain), count_instructions(run(tool("opt"), "-Oz", input=plain))
    size = found["size"]["instructions"]
    assert size < oz and found["score"] == pytest.approx((start - size) / (start - oz))
    assert found["inputs"] == 2
    run(tool("clang"), "-O3", "-march=native", path, "-o", tmp_path / "clang")
    assert run(program, "9") == run(tmp_path / "clang", "9")

    recipes = {build["id"]: build["recipe"] for build in read_table(data, "builds")}
    assert not any(len(build["binary"]) for build in read_table(data, "builds"))
    builds = {choice["id"]: choice["build"] for choice in read_table(data, "choices")}
    rows = [(recipes[builds[row["choice"]]], row) for row in read_table(data, "measurements")]
    won = [row for recipe, row in rows if recipe == f"passes {found['sequence']} -- -O1"]
    assert [row["outcome"] for row in won] == ["ok", "ok"]
    assert min(row["instructions"] for _, row in rows if row["instructions"] > 0) == size
    assert sum(row["outcome"] == "unchecked" for _, row in rows) > 60

    again = kernelmill(*search, "--unchecked")
    assert again.stdout == found["sequence"] + "\n" and "unchecked" in again.stderr


def test_greedy_search_gains_at_every_step(kernelmill, save):
    options = "--objective=size", "--search=greedy", "--grain=parameters", "--tries=5000"
    found = kernelmill.json("optimize", save(COLUMNS), "--passes", "--unchecked", *options)
    actions = len(kernelmill.json("passes", "--grain=parameters")["steps"])
    assert actions < found["tries"] < 5000 and found["tries"] % actions == 1


def test_text_is_counted_as_the_object_has_it(kernelmill, save, tmp_path):
    path = save(SORT)
    options = "--objective=text", "--tries=5", "--unchecked", "-o", tmp_path / "ours.o"
    found = kernelmill.json("optimize", path, "--passes", *options)
    run(tool("clang"), "-Oz", "-march=native", "-c", path, "-o", tmp_path / "clang.o")
    for name, key in (("ours.o", "size"), ("clang.o", "baseline_size")):
        rows = [line.split() for line in run(tool("llvm-size"), "-A", tmp_path / name).splitlines()]
        text = sum(int(row[1]) for row in rows if row and row[0].startswith(b".text"))
        assert text == found[key]["text_bytes"]


def test_a_sequence_that_changes_behaviour_is_a_row_and_no_result(kernelmill, save, tmp_path):
    path, data = save(TELLTALE), tmp_path / "data.h5"
    common = "optimize", path, "--passes", "--dataset", data, "-o", tmp_path / "program"
    refused = kernelmill(*common, "--sequence=lower-constant-intrinsics O3", status=1)
    assert "the sequence fails" in refused.stderr and not (tmp_path / "program").exists()
    broken = kernelmill(*common, "--sequence=gvn<nonsense>", status=1)
    assert "gvn<nonsense>" in broken.stderr
    assert {"wrong-output", "build-failed"} <= {
        r["outcome"] for r in read_table(data, "measurements")
    }
    found = kernelmill.json(*common, "--objective=size", "--search=random", "--tries=400")
    assert found["rejected"] and run(tmp_path / "program") == b"a3b3c31\n"


def test_a_search_for_time_is_confirmed_beside_a_control(kernelmill, save, tmp_path):
    data = tmp_path / "data.h5"
    options = "--passes", "--tries=3", "--dataset", data, "-o", tmp_path / "program"
    found = kernelmill.json("optimize", save(COLUMNS), *options)
    assert found["tries"] == 3 and found["control"]["outcome"] == "ok"
    assert found["improved"] or found["sequence"] == "O3"
    assert run(tmp_path / "program") == b"%d\n" % (100 ^ 7)
    recipes = {build["recipe"] for build in read_table(data, "builds")}
    assert {"control", "passes O3", "passes O3@inline-threshold=1000"} <= recipes


def test_only_a_whole_program_is_internalized(kernelmill, save):
    options = "--passes", "--objective=size", "--tries=3", "--unchecked", "--internalize"
    found = kernelmill.json("optimize", save(SORT), *options)
    assert found["sequence"].startswith("internalize ")
    library = save("int twice(int x) { return 2 * x; }\n", "library.c")
    assert "no main" in kernelmill("optimize", library, *options, status=1).stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--search=random", "needs --passes"),
        ("--passes --search=best", "there is no search 'best'"),
        ("--passes --sequence=print", "there is no step 'print'"),
        ("--passes --sequence=O3 --tries=4", "makes no search"),
        ("--passes --model=a", "tune takes no --model"),
        ("--passes --grain=slices", "tune takes no --grain"),
        ("--passes --unchecked", "need --objective size or text"),
        ("--passes --objective=size --unchecked --dataset=a.h5", "runs none"),
    ],
)
def test_wrong_usage_is_named(kernelmill, save, options, cause):
    assert cause in kernelmill("optimize", save(SORT), *options.split(), status=2).stderr


GYMNASIUM = """
import sys, warnings
from gymnasium.utils.env_checker import check_env
from pass_order import KernelmillError, PassOrder
warnings.simplefilter("error")
for grain, observation in ("slices", "ir2vec"), ("passes", "autophase"):
    with PassOrder(sys.argv[1], grain=grain, observation=observation) as env:
        check_env(env, skip_render_check=True)
env = PassOrder(sys.argv[1], observation="inst-count")
start = env.reset()[0][0]
fork = env.fork()
counts, reward, ended, _, info = env.step(env.actions.index("sroa"))
assert counts[0] == info["cost"] < start and 0 < reward < 1 and not ended
env.close()
assert fork.observe()[0] == start and fork.apply("Oz").relative_reward == 1
try:
    fork.apply("nothing")
    sys.exit("no error")
except KernelmillError as error:
    assert "there is no step" in str(error) and fork.sequence == "Oz"
"""


def python_with_gymnasium():
    """The tests' own Python is Debian's, which has no such package."""
    folders = [Path(sys.executable).parent, *os.get_exec_path()]
    for python in filter(None, (shutil.which("python3", path=folder) for folder in folders)):
        if not subprocess.run([python, "-c", "import gymnasium"], capture_output=True).returncode:
            return python
    pytest.skip("no python3 on the PATH has Gymnasium")


def test_the_example_passes_gymnasiums_own_checks(kernelmill, root, save):
    python, path = python_with_gymnasium(), save(SORT)
    library = kernelmill.path.parent / "libkernelmill.so.0"
    env = {**os.environ, "KERNELMILL_LIBRARY": str(library), "PYTHONPATH": str(root / "examples")}
    done = subprocess.run([python, "-B", "-c", GYMNASIUM, path], env=env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert b"of Oz's gain" in run(python, root / "examples/pass_order.py", path, env=env)


THREADED_CODE = r"""
#include <stdio.h>
int main(void) {
    static void *const next[] = {&&add, &&twice, &&add, &&done};
    int value = 1, at = 0;
    goto *next[at++];
add:
    value += 3;
    goto *next[at++];
twice:
    value *= 2;
    goto *next[at++];
done:
    printf("%d\n", value);
}
"""


def test_a_table_of_labels_survives(kernelmill, tmp_path):
    source, program = tmp_path / "threaded.c", tmp_path / "threaded"
    source.write_text(THREADED_CODE)
    options = "--passes", "--objective", "size", "--sequence", "Oz"
    kernelmill("optimize", source, *options, "-o", program)
    assert subprocess.check_output([program], text=True) == "11\n"
