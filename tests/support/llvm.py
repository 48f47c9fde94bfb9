"""The LLVM that the program under test was built with."""

import os
import subprocess
from pathlib import Path

_PROGRAM = os.environ.get("KERNELMILL", Path(__file__).resolve().parents[2] / "build/kernelmill")
_LINE = subprocess.check_output([_PROGRAM, "--version"], text=True).splitlines()[1]
_, VERSION, _CLANG = _LINE.split(maxsplit=2)
MAJOR = int(VERSION.split(".")[0])
PREFIX = Path(_CLANG).parents[1]


def tool(name: str) -> str:
    """The path of a program such as clang or opt."""
    return str(PREFIX / "bin" / name)
