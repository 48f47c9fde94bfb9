"""Fixtures for the tests of what is shipped."""

import os
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def open_folder():
    """A folder that any user may write to, unlike pytest's own."""
    with tempfile.TemporaryDirectory(prefix="kernelmill test ") as name:
        os.chmod(name, 0o777)
        yield Path(name)
