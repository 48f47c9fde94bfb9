"""`optimize`, whose results are built and run here by other means."""

import subprocess

import llvm
import pytest
from tables import read_table

LOGGER = b"""\xef\xbb\xbf#include <stdio.h>\r
#include <stdlib.h>\r
int main(int argc, char **argv) { /* caf\xe9 */\r
    int n = atoi(argv[1]);\r
    while (n--)\r
        fputc('a' + n % SIZE, stderr);\r
    return 0;\r
}\r
"""


def errors_of(source, *arguments):
    command = [llvm.tool("clang"), "-w", "-DSIZE=11", source, "-o", source.with_suffix("")]
    subprocess.run(command, check=True)
    return subprocess.run([command[-1], *arguments], capture_output=True, check=True).stderr


def test_the_result_behaves_alike_and_every_variant_is_a_row(kernelmill, tmp_path):
    source, result, dataset = (tmp_path / name for name in ["log.c", "fast.c", "rows.h5"])
    source.write_bytes(LOGGER)
    options = ["-DSIZE=7", "--args", "30000", "--args", "5", "--check-with=-DSIZE=3"]
    options += ["--compare=-O0", "--threads", 1, "--dataset", dataset]
    summary = kernelmill.json("optimize", source, *options, "-o", result)
    assert summary["converged"] and summary["checks"] == ["5", "-DSIZE=3"]
    assert summary["variants"] > 0 and summary["compared"][0]["outcome"] == "ok"
    assert summary["improved"] == bool(summary["edits"]) == (result.read_bytes() != LOGGER)
    assert b"caf\xe9 */\r\n" in result.read_bytes() and source.read_bytes() == LOGGER
    assert errors_of(result, "30") == errors_of(source, "30")

    builds = read_table(dataset, "builds")
    tried = {
        row["id"]
        for row in builds
        if row["recipe"].startswith("edits") and "=3" not in row["options"]
    }
    assert len(tried) == summary["variants"]
    measured = {row["choice"] for row in read_table(dataset, "measurements")}
    assert tried <= {
        row["build"] for row in read_table(dataset, "choices") if row["id"] in measured
    }
    assert kernelmill.json("label", dataset, "--visits", 1)["failures"] == 0


def test_with_nothing_to_gain_the_source_comes_back(kernelmill, tmp_path):
    text = '#include <unistd.h>\nint main(void) { return write(1, "x", 1) != 1; }\n'
    (tmp_path / "plain.c").write_text(text)
    done = kernelmill("optimize", tmp_path / "plain.c")
    assert done.stdout == text and "the program as it was" in done.stderr


@pytest.mark.parametrize(
    ("statements", "options", "message"),
    [
        ("", [], "--check-with"),
        ('printf("%d", getpid());', [], "differs from run to run"),
        ('puts("x"); return 3;', [], "--any-status"),
        ('puts("x"); usleep(500000);', ["--budget", 10, "--timeout", 9], "a --budget of"),
        ("nothing++;", [], "undeclared identifier"),
    ],
)
def test_a_program_that_cannot_be_judged_is_refused(
    kernelmill, tmp_path, statements, options, message
):
    source = tmp_path / "odd.c"
    source.write_text(f"#include <stdio.h>\n#include <unistd.h>\nint main(void) {{ {statements} }}")
    done = kernelmill("optimize", source, *options, status=1)
    assert message in done.stderr and not done.stdout


def test_the_result_never_replaces_an_input(kernelmill, tmp_path):
    source = tmp_path / "log.c"
    source.write_bytes(LOGGER)
    (tmp_path / "link.c").symlink_to(source)
    assert (
        "is an input" in kernelmill("optimize", source, "-o", tmp_path / "link.c", status=2).stderr
    )
    assert (
        "cannot write" in kernelmill("optimize", source, "-o", tmp_path / "no/x.c", status=1).stderr
    )
