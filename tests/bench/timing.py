"""Runs a command, and says what it cost."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    wall_s: float
    processor_s: float
    megabytes: float  # of the largest process


def measure(command: list[str | Path] | str, folder: Path | None = None) -> Cost:
    """A string goes through the shell. A failure ends the benchmark."""
    with tempfile.TemporaryFile() as messages:
        began = time.monotonic()
        child = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=messages,
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.monotonic() - began
        if status:
            messages.seek(0)
            raise SystemExit(f"{command} failed:\n{messages.read().decode(errors='replace')}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
