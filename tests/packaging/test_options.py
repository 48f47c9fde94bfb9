"""What the option tables give every command: checks, help, the man page and completion."""

import os
import re
import shutil
import subprocess

import pytest


@pytest.fixture(scope="module")
def helps(kernelmill):
    """The --help of each command."""
    names = re.findall(r"^  (\S+) ", kernelmill("--help").stdout, re.M)
    assert {"harvest", "label", "eval", "report"} < set(names)
    return {name: kernelmill(name, "--help").stdout for name in names}


def options_in(text):
    return set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", text, re.M))


def complete(kernelmill, *words):
    kind, *lines = kernelmill("--complete", *words).stdout.splitlines()
    return [line.split("\t")[0] for line in lines] if kind == "words" else kind


@pytest.mark.parametrize(
    "line, complaint",
    [
        ("label x.h5 --energy some", "--energy takes one of fastest, all, none; not 'some'"),
        ("synth -n 1 -o x.h5 --intensity=", "--intensity takes one of"),
        ("synth -n 1 -o x.h5 --seed -1", "--seed takes a whole number"),
        ("synth -n 1.5 -o x.h5", "--count takes a whole number"),
        ("report x.h5 --kernels 99999999999", "--kernels takes a whole number"),
        ("label x.h5 --timeout 0", "--timeout takes a positive number of seconds"),
        ("plan x.h5 --max-steps nan", "--max-steps takes a number"),
        ("synth -o x.h5", "synth needs -n N"),
        ("merge x.h5", "merge needs -o FILE"),
        ("help absent", "there is no command 'absent'"),
    ],
)
def test_a_wrong_value_is_named_before_anything_is_done(kernelmill, tmp_path, line, complaint):
    assert complaint in kernelmill(*line.split(), status=2, cwd=tmp_path).stderr
    assert not any(tmp_path.iterdir())


def test_numbers_are_decimal_and_choices_take_any_case(kernelmill, tmp_path):
    def made(name, *options):
        assert kernelmill.json("synth", *options, "-o", tmp_path / name) == {"kernels": 10}
        return kernelmill("info", tmp_path / name, "--kernels").stdout

    light = made("a.h5", "-n", "010", "--intensity", "LIGHT")
    assert light == made("b.h5", "-n10", "--intensity=light") != made("c.h5", "-n10")


def test_help_takes_a_command(kernelmill, helps):
    assert kernelmill("help", "label").stdout == helps["label"]


@pytest.mark.parametrize("option", ["--model", "--task", "--split", "--objective"])
def test_help_and_completion_know_the_whole_registry(kernelmill, helps, option):
    refusal = kernelmill("eval", "x.h5", option, "absent", status=2).stderr
    names = refusal.split("choose from ")[1].strip().split(", ")
    assert complete(kernelmill, "eval", option, "") == names
    assert f"is one of: {', '.join(names)}." in " ".join(helps["eval"].split())


def test_completion_offers_every_command_and_option(kernelmill, helps):
    assert complete(kernelmill, "") == complete(kernelmill, "help", "") == list(helps)
    for name, text in helps.items():
        assert set(complete(kernelmill, name, "--")) == options_in(text)


@pytest.mark.parametrize(
    "line, expected",
    [
        ("eval -m static,bl", ["static,blind"]),
        ("eval x.h5 --split=sui", ["--split=suite"]),
        ("label --energy a", ["all"]),
        ("export x.h5 --format cs", ["csv"]),
        ("audit x.h5 --format mark", ["markdown"]),
        ("import -o x.h5 dev", ["devmap"]),
        ("import devmap dev", "files"),
        ("benchmark def", ["define"]),
        ("eval --name --split sui", "files"),
        ("eval --board ", "folders"),
        ("harvest --output=a", "files"),
        ("capture -o x.h5 -- program --", "files"),
        ("label --budget ", []),
        ("absent --", []),
    ],
)
def test_completion_follows_the_words_before(kernelmill, line, expected):
    assert complete(kernelmill, *line.split(" ")) == expected


def test_completion_knows_the_benchmarks(kernelmill):
    titles = [row["benchmark"] for row in kernelmill.json("benchmark")]
    assert titles and complete(kernelmill, "leaderboard", "--benchmark", "") == titles


def test_the_man_page_is_sound_and_has_every_option(kernelmill, helps):
    if not shutil.which("groff"):
        pytest.skip("groff is not installed")
    page = kernelmill.path.with_name("kernelmill.1")
    done = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou", page], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    _, *parts = re.split(r"^   (\S+)\n", done.stdout, flags=re.M)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    assert list(sections) == list(helps)
    for name, text in helps.items():
        assert options_in(text) - {"--help"} <= options_in(sections[name])


SHELLS = {
    "bash": ("--norc", "source $SCRIPTS/kernelmill.bash"),
    "zsh": ("--no-rcs", "fpath=($SCRIPTS $fpath); autoload compinit; compinit -uD"),
    "fish": ("--no-config", "source $SCRIPTS/kernelmill.fish"),
}
TYPED = {
    "leaderb": "leaderboard",
    "eval --spl": "--split",
    "eval --split=sui": "--split=suite",
    "eval -m mill:a=1 -m static,bli": "static,blind",
    "info odd": "odd $(touch ran).h5",
    "merge --output=odd": "--output=odd $(touch ran).h5",
    "eval --name '$(touch ran)' --objective ene": "energy",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key_completes_and_runs_nothing(kernelmill, root, tmp_path, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    (tmp_path / "odd $(touch ran).h5").touch()
    # In place of the program, which it asks only for completions, it notes the last argument.
    (tmp_path / "kernelmill").write_text(
        f"""#!/bin/bash
[[ $1 == --complete ]] && exec '{kernelmill.path}' "$@"
printf '%s\\n' "${{@: -1}}" >>completed"""
    )
    (tmp_path / "kernelmill").chmod(0o755)
    option, loading = SHELLS[shell]
    environment = {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "HOME": str(tmp_path),
        "TERM": "xterm",
        "SCRIPTS": str(root / "packaging" / "completion"),
    }
    # Otherwise fish starts a long job that fills it.
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)
    keys = "".join([f"{loading}\n", *(f"kernelmill {line}\t\n" for line in TYPED), "exit\n"])
    subprocess.run(
        ["script", "--quiet", "--command", f"{shell} {option} -i", "/dev/null"],
        input=keys.encode(),
        env=environment,
        cwd=tmp_path,
        capture_output=True,
        timeout=120,
    )
    assert (tmp_path / "completed").read_text().splitlines() == list(TYPED.values())
    assert not (tmp_path / "ran").exists()
