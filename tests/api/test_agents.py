"""The task `passes`: its table, the learned choice, CORL, and the leaderboard that replays."""

import csv
import ctypes
import json
import math
import re
import shutil
import statistics
import subprocess

import pytest
from llvm import tool
from tables import read_table

HEAD = "int printf(const char *, ...);\n"
PROGRAMS = {
    "squares": "int square(int x) { return x * x; }\n"
    "int main(int n, char **v) { int s = 0; for (int i = 0; i < 90 * n; i++) s += square(i) % 7;\n"
    '  printf("%d\\n", s); }\n',
    "steps": "long steps(long x) { long c = 0;\n"
    "  while (x > 1) { x = x & 1 ? 3 * x + 1 : x / 2; c++; }\n"
    '  return c; }\nint main(int n, char **v) { printf("%ld\\n", steps(26 + n)); }\n',
    # It stands in for a pass that miscompiles: asked too early, the answer is no.
    "telltale": "static inline __attribute__((always_inline)) void tell(int x) {\n"
    '  if (__builtin_constant_p(x)) printf("known"); }\n'
    "int unused(int a, int b) { return a / b + b; }\n"
    'int main(void) { tell(3); printf("\\n"); }\n',
}
WHOLE, WRONG = "internalize Oz", "lower-constant-intrinsics Oz"
SIZE = "--objective=size"


def count_instructions(path, pipeline):
    front = [tool("clang"), "-O1", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", "-o-"]
    bitcode = subprocess.check_output([*front, "-march=native", path])
    text = subprocess.check_output([tool("opt"), "-S", f"-passes={pipeline}"], input=bitcode)
    return len(re.findall(rb"^  [%a-z]", text, re.MULTILINE))


@pytest.fixture(scope="module")
def folder(kernelmill, tmp_path_factory):
    made = tmp_path_factory.mktemp("agents")
    for name, source in PROGRAMS.items():
        (made / f"{name}.c").write_text(HEAD + source)
    kernelmill("harvest", made, "--kind=program", "-o", made / "plain.h5")
    return made


@pytest.fixture(scope="module")
def sizes(kernelmill, folder):
    listing = folder / "sizes.txt"
    listing.write_bytes(
        f"\ufeff# mine\r\n internalize \t Oz # all\r\n\r\n{WHOLE}\r\n{WRONG}".encode()
    )
    dataset = shutil.copy(folder / "plain.h5", folder / "sizes.h5")
    made = kernelmill.json("sequences", dataset, SIZE, "--from", listing)
    assert made == {"programs": 3, "variants": 9, "failed": 1}
    return dataset


@pytest.fixture(scope="module")
def shrinking(folder):
    """Oz's instructions over those with internalize, as `opt` alone gives them."""
    return statistics.geometric_mean(
        count_instructions(folder / f"{name}.c", "default<Oz>")
        / count_instructions(folder / f"{name}.c", "internalize<preserve-gv=main>,default<Oz>")
        for name in PROGRAMS
    )


def test_sizes_are_scored_against_oz(kernelmill, sizes, shrinking, tmp_path):
    copy = shutil.copy(sizes, tmp_path)
    (scores,) = kernelmill.json("eval", copy, "--task=passes", SIZE, "--model=coreset")
    assert scores["choices"] == ["Oz", WHOLE, WRONG]
    assert (scores["baseline"], scores["without_features"]) == ("Oz", 0)
    assert scores["geometric_speedup"] == pytest.approx(shrinking) and shrinking > 1.1


def test_label_times_the_variants_whether_or_not_they_were_compiled(kernelmill, sizes, tmp_path):
    copy, listing = shutil.copy(sizes, tmp_path), tmp_path / "time.txt"
    listing.write_text("O3\nO1\n")
    assert kernelmill.json("sequences", copy, "--from", listing, "--compile")["variants"] == 3
    assert kernelmill.json("sequences", copy, "--from", listing)["variants"] == 0
    listing.write_text("sroa\n")
    kernelmill("sequences", copy, "--from", listing, "--programs=steps")
    kernelmill("label", copy, "--visits=1", "--energy=none")
    builds = read_table(copy, "builds")
    assert [row["recipe"] for row in builds if len(row["binary"])] == 3 * ["passes O1"]
    assert sum(row["recipe"] == "control" for row in builds) == 3
    assert sum(row["outcome"] == "ok" for row in read_table(copy, "measurements")) == 8 + 10
    (scores,) = kernelmill.json("eval", copy, "--task=passes", "--model=static")
    assert (scores["choices"], scores["baseline"], scores["samples"]) == (["O1", "O3"], "O3", 3)


@pytest.mark.parametrize("name", ["time", "size"])
def test_the_built_in_sequences_run(kernelmill, root, folder, name):
    lines = (root / "suites" / "sequences" / f"{name}.txt").read_text().splitlines()
    every = " ".join(line for line in lines if not line.startswith("#"))
    made = kernelmill.json("optimize", "--passes", folder / "steps.c", SIZE, "--sequence", every)
    assert made["checked"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("O3\nO3 dot-cfg\n", "line 2: there is no step"), ("# none\n", "must hold")],
)
def test_a_bad_list_adds_nothing(kernelmill, folder, tmp_path, text, message):
    (tmp_path / "list").write_text(text)
    before = (folder / "plain.h5").read_bytes()
    done = kernelmill("sequences", folder / "plain.h5", "--from", tmp_path / "list", status=1)
    assert message in done.stderr and (folder / "plain.h5").read_bytes() == before


def outdate_representations(model):
    """Gives them version 0, and the file the checksum of its new body."""
    saved, hash_of = model.read_bytes(), ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    hash_of.argtypes, hash_of.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64
    body = re.sub(rb'("version": ?)\d', rb"\g<1>0", saved[40:])
    model.write_bytes(saved[:32] + hash_of(body, len(body)).to_bytes(8, "little") + body)


def test_a_trained_choice_serves_a_new_file(kernelmill, sizes, tmp_path):
    model, new = tmp_path / "choice.model", tmp_path / "new.cpp"
    new.write_text(
        f'extern "C" {HEAD}int twice(int x) {{ return 2 * x; }}\n'
        'int main(int n, char **) { printf("%d\\n", twice(n)); }\n'
    )
    kernelmill("train", sizes, "--task=passes", SIZE, "--model=coreset", "-o", model)
    asking = ["optimize", "--passes", new, "--model", model]
    found = kernelmill.json(*asking, SIZE, "--search=choice")
    assert (found["sequence"], found["tries"]) == (WHOLE, 1)
    other = kernelmill(*asking, "--objective=text", "--search=choice", status=1)
    assert "it chooses passes by size" in other.stderr
    assert "it is no agent" in kernelmill(*asking, SIZE, "--search=corl", status=1).stderr
    outdate_representations(model)
    assert "train it again" in kernelmill(*asking, SIZE, "--search=choice", status=1).stderr


def test_corl_learns_to_shrink_code_and_reuses_its_rows(kernelmill, folder, tmp_path):
    copy, agent = shutil.copy(folder / "plain.h5", tmp_path), tmp_path / "corl.model"
    training = ["corl", copy, SIZE, "--steps=3", "--programs=squares,telltale"]
    first = kernelmill.json(*training, "--episodes=40", "-o", agent)
    assert (first["episodes"], first["remembered_steps"], first["programs"]) == (40, 3 * 42, 2)
    again = kernelmill.json(*training, "--episodes=0", "-o", tmp_path / "again.model")
    assert again["episodes"] == 0 and again["remembered_steps"] > 3 * 15

    adding = ["sequences", copy, SIZE, "--agent", agent, "--programs=squares"]
    (chosen,) = kernelmill.json(*adding)["chosen"]
    recipes = {row["id"]: row["recipe"] for row in read_table(copy, "builds")}
    recipes = {row["id"]: recipes[row["build"]] for row in read_table(copy, "choices")}
    counts = {
        recipes[row["choice"]]: row["instructions"]
        for row in read_table(copy, "measurements")
        if f"c_{row['case']}" == chosen["id"] and "o3-" in recipes[row["choice"]]
    }
    least, most = min(counts.values()), max(counts.values())
    assert counts[f"passes {chosen['sequence']} -- -O1"] <= least + (most - least) / 5

    asking = ["optimize", "--passes", folder / "steps.c"]
    assert kernelmill.json(*asking, SIZE, "--search=corl", "--model", agent)["tries"] == 1
    other = kernelmill(*asking, "--objective=text", "--search=corl", "--model", agent, status=1)
    assert "trained for --objective size" in other.stderr
    agent.write_bytes(agent.read_bytes()[:-9])
    assert "cut short" in kernelmill("sequences", copy, SIZE, "--agent", agent, status=1).stderr


class Board:
    def __init__(self, kernelmill, dataset, folder):
        self.kernelmill, self.dataset, self.folder = kernelmill, dataset, folder
        self.option = f"--board={folder / 'board'}"
        kernelmill("benchmark", "define", dataset, "small", "--task=passes", SIZE, self.option)
        export = ["benchmark", "export", dataset, "small", "--inputs=none", self.option]
        kernelmill(*export, "-o", folder / "folds")
        with (folder / "folds" / "programs.csv").open() as file:
            self.programs = list(csv.DictReader(file))
        self.entry = folder / "board" / "small-v1" / "entries" / "my-model.json"

    def submit(self, sequence, status=0):
        rows = "".join(f"{program['id']},{sequence}\n" for program in self.programs)
        (self.folder / "mine.csv").write_text(f"id,sequence\n{rows}")
        files = [self.dataset, self.folder / "folds" / "manifest.json", self.folder / "mine.csv"]
        return self.kernelmill("submit", *files, self.option, status=status).stderr

    def replay(self, status=0):
        asking = ["leaderboard", self.dataset, "--benchmark=small", self.option, "--json"]
        done = self.kernelmill(*asking, status=status)
        return {row["name"]: row for row in json.loads(done.stdout)[0]["entries"]}, done.stderr


@pytest.fixture
def board(kernelmill, sizes, tmp_path):
    return Board(kernelmill, sizes, tmp_path)


def test_entries_are_sequences_and_are_replayed(board, shrinking):
    for program in board.programs:
        source = board.folder / "folds" / program["folder"] / program["file"]
        assert source.read_text() == HEAD + PROGRAMS[program["program"]]
    before = board.dataset.read_bytes()
    outside_the_table = "internalize globaldce Oz"
    board.submit(outside_the_table)
    rows, _ = board.replay()
    assert rows["my-model"]["geometric_speedup"] == pytest.approx(shrinking)
    assert math.isclose(rows["my-model"]["regret"], 0, abs_tol=1e-9) and "blind" in rows
    assert board.dataset.read_bytes() == before
    asking = ["benchmark", "predictions", board.dataset, "small", "my-model", board.option]
    assert board.kernelmill(*asking).stdout.count(f",{outside_the_table}\n") == 3

    board.entry.write_text(board.entry.read_text().replace(outside_the_table, WRONG))
    rows, message = board.replay(status=1)
    assert list(rows) == ["blind"] and "telltale fails (wrong-output)" in message


def test_a_sequence_that_fails_makes_no_entry(board):
    assert "telltale fails (wrong-output)" in board.submit(WRONG, status=1)
    assert "there is no step 'dot-cfg'" in board.submit("dot-cfg", status=1)
    assert "is no sequence" in board.submit("", status=1)
    assert not board.entry.exists()
