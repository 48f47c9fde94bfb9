"""Installing, and what plain make says when it cannot build."""

import json
import os
import subprocess

from namespaces import bubblewrap

PROGRAMS = 3
SIZES = ["--sizes", "16K,256K", "--work-groups", "first"]


def test_the_main_job_runs_installed_without_root_or_checkout(make, root, open_folder):
    make("install", f"DESTDIR={open_folder}", "PREFIX=/opt/tools")
    prefix = open_folder / "opt" / "tools"
    stranger = [bubblewrap(), "--dev-bind", "/", "/", "--tmpfs", root, "--chdir", open_folder]
    if os.geteuid() == 0:
        stranger += ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]

    def run(*arguments):
        done = subprocess.run(
            [*stranger, prefix / "bin" / "kernelmill", *arguments],
            env={"PATH": "/usr/bin:/bin", "HOME": str(open_folder)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    run("harvest", "-o", "all.h5")
    assert json.loads(run("info", "all.h5", "--json"))["built"] >= 48

    sources = sorted((prefix / "lib" / "kernelmill" / "suites").rglob("*.cl"), key=os.path.getsize)
    run("harvest", *sources[:PROGRAMS], "-o", "few.h5")
    run("label", "few.h5", *SIZES)
    info = json.loads(run("info", "few.h5", "--json"))
    assert info["planned"] >= PROGRAMS and info["measurements"] >= 2 * info["cases"]
    scores = json.loads(run("eval", "few.h5", "--model", "static,boosted", "--json"))
    assert [score["model"] for score in scores] == ["static", "boosted"]
    run("report", "few.h5", "-o", "report.html")
    assert "boosted" in (open_folder / "report.html").read_text()
    assert (open_folder / "few.h5").stat().st_uid != 0


def test_uninstall_removes_only_what_was_installed(make, tmp_path):
    other = tmp_path / "bin" / "other"
    other.parent.mkdir()
    other.touch()
    make("install", f"PREFIX={tmp_path}")
    assert os.readlink(tmp_path / "bin" / "kernelmill") == "../lib/kernelmill/kernelmill"
    make("uninstall", f"PREFIX={tmp_path}")
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == [other]


def test_make_names_the_remedy_and_installs_nothing(make, tmp_path):
    done = make(f"BUILD={tmp_path}", "CC=absent-compiler", "BUILD_PACKAGES=absent-one", status=2)
    assert "absent-one" in done.stderr
    assert "Installing" not in done.stdout
