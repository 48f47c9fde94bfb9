"""Each layer against a live PyTorch, on new and larger cases than the stored ones."""

import os
import subprocess
import sys

import pytest

PYTHON = os.environ.get("KERNELMILL_TORCH_PYTHON", sys.executable)


def test_layers_match_pytorch(kernelmill, root, tmp_path):
    if subprocess.run([PYTHON, "-c", "import torch"], capture_output=True).returncode:
        pytest.skip("PyTorch is not here; set KERNELMILL_TORCH_PYTHON")
    programs = sorted(kernelmill.path.parent.glob("**/test-eval-layers"), key=os.path.getmtime)
    if not programs:
        pytest.skip("the unit tests are not built")
    cases = tmp_path / "cases.json"
    oracle = [
        PYTHON,
        root / "tests/bench/torch_oracle.py",
        "--seed=1",
        "--width=37",
        "--window=150",
    ]
    cases.write_bytes(subprocess.check_output(oracle))
    done = subprocess.run([programs[-1], cases], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
