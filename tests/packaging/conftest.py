"""Fixtures for the tests of what is shipped."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest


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


@pytest.fixture
def open_folder():
    """A folder that any user may write to, unlike pytest's own."""
    with tempfile.TemporaryDirectory(prefix="kernelmill test ") as name:
        os.chmod(name, 0o777)
        yield Path(name)
