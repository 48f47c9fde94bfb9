"""For the tests that show the program another file system than this machine's."""

import shutil
import subprocess

import pytest


def bubblewrap():
    """The command's name; skips the test where it cannot work."""
    trial = ["bwrap", "--bind", "/", "/", "true"]
    if not shutil.which("bwrap") or subprocess.run(trial).returncode:
        pytest.skip("bubblewrap cannot make a mount namespace here")
    return "bwrap"
