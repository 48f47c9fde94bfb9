"""Installing in each way, and what plain make says when it cannot build."""

import json
import os
import shutil
import subprocess
import tarfile

import llvm
import pytest
from namespaces import bubblewrap

PROGRAMS = 3
SIZES = ["--sizes", "16K,256K", "--work-groups", "first"]


def made(make, root, target):
    """The file that a target names last."""
    return root / make("-s", target).stdout.split()[-1]


def by_make(make, root, folder):
    make("install", f"DESTDIR={folder}", "PREFIX=/opt/tools")
    return folder / "opt" / "tools"


def by_package(make, root, folder):
    if not shutil.which("dh"):
        pytest.skip("debhelper is not installed")
    package = made(make, root, "deb")
    needs = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    assert {f"clang-{llvm.MAJOR}", f"libllvm{llvm.MAJOR}", "pocl-opencl-icd"} < {
        need.split()[0] for need in needs.split(",")
    }
    subprocess.run(["dpkg-deb", "--extract", package, folder / "root"], check=True)
    return folder / "root" / "usr"


@pytest.mark.parametrize("install", [by_make, by_package])
def test_the_main_job_runs_installed_without_root_or_checkout(make, root, open_folder, install):
    prefix = install(make, root, open_folder)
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

    run("harvest", "--kind", "opencl", "-o", "all.h5")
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
    assert json.loads(run("predict", sources[0], "--json"))[0]["device"]
    assert run("--complete", "leaderboard", "--benchmark", "").count("\n") > 1
    assert list(prefix.glob("share/man/man1/kernelmill.1*"))


def test_uninstall_removes_only_what_was_installed(make, tmp_path):
    other = tmp_path / "bin" / "other"
    other.parent.mkdir()
    other.touch()
    (tmp_path / "include").mkdir()
    before = set(tmp_path.rglob("*"))
    make("install", f"PREFIX={tmp_path}")
    make("install", f"PREFIX={tmp_path}")
    assert os.readlink(tmp_path / "bin" / "kernelmill") == "../lib/kernelmill/kernelmill"
    make("uninstall", f"PREFIX={tmp_path}")
    assert set(tmp_path.rglob("*")) == before


def test_the_archive_repeats_and_builds_without_git(make, root, tmp_path):
    if not (root / ".git").exists():
        pytest.skip("the archive is made from a clone")
    archive = made(make, root, "dist")
    first = archive.read_bytes()
    assert made(make, root, "dist").read_bytes() == first
    with tarfile.open(archive) as contents:
        assert len({(each.mtime, each.uid, each.uname) for each in contents}) == 1
        assert {each.mode for each in contents} == {0o644, 0o755}
        contents.extractall(tmp_path)
    (tree,) = tmp_path.iterdir()
    assert archive.name == f"{tree.name}.tar.gz"
    # A whole build from it is one of the steps of .ci/run.
    planned = make("-C", tree, "BUILD=build", "--dry-run", "install").stdout
    assert "-c cli/main.c" in planned and "git " not in planned
    assert "needs a clone" in make("-C", tree, "dist", status=2).stderr


def test_a_build_folder_keeps_its_llvm_until_another_is_named(make, tmp_path):
    other = tmp_path / "llvm-config"
    other.write_text(f'#!/bin/sh\nexec {llvm.tool("llvm-config")} "$@"\n')
    other.chmod(0o755)

    def compiles(*settings):
        target = tmp_path / "obj" / "base" / "named.o"
        return "CC base/named.c" in make(f"BUILD={tmp_path}", target, *settings).stdout

    assert compiles(f"LLVM_CONFIG={other}")
    assert not compiles()
    make(f"BUILD={tmp_path}", "LLVM_CONFIG=llvm-config-absent", status=2)
    assert not compiles()
    assert compiles(f"LLVM_CONFIG={llvm.tool('llvm-config')}")


@pytest.mark.parametrize(
    "config, wanted",
    [
        ("llvm-config-22", {"clang-22", "llvm-22-dev", "libclang-22-dev", "libomp-22-dev"}),
        ("/opt/llvm/bin/llvm-config", set()),
    ],
)
def test_setup_takes_the_packages_of_the_chosen_llvm(make, config, wanted):
    words = make("-s", "--dry-run", "setup", f"LLVM_CONFIG={config}").stdout.split()
    assert {word for word in words if any(n in word for n in ("clang", "llvm", "libomp"))} == wanted


def test_make_names_the_remedy_and_installs_nothing(make, tmp_path):
    done = make(f"BUILD={tmp_path}", "CC=absent-compiler", "BUILD_PACKAGES=absent-one", status=2)
    assert "absent-one" in done.stderr
    assert "Installing" not in done.stdout
