"""Fixtures for the tests that drive the program as its users do."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("KERNELMILL", ROOT / "build" / "kernelmill"))


class Kernelmill:
    """Runs the program and checks its exit status."""

    path = PROGRAM

    def __call__(self, *arguments, status=0, env=None, prefix=(), **options):
        done = subprocess.run(
            [*map(str, prefix), PROGRAM, *map(str, arguments)],
            capture_output=True,
            text=True,
            check=False,
            timeout=600,
            env={**os.environ, **{k: str(v) for k, v in (env or {}).items()}},
            **options,
        )
        assert done.returncode == status, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps compiled kernels and downloads out of the user's own cache."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def kernelmill():
    return Kernelmill()


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def published_data():
    """Published datasets, which the project may not contain."""
    folder = Path(os.environ.get("KERNELMILL_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the published data is not here; set KERNELMILL_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def make(root, kernelmill):
    """Runs make on the build under test, free of the make that runs the tests."""
    inherited = ("MAKE", "MFLAGS", "LLVM_CONFIG")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(inherited)}
    build = os.path.relpath(kernelmill.path.parent, root)

    def run(*arguments, status=0):
        command = ["make", "-C", root, f"BUILD={build}", *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    return run
