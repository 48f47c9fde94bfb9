"""A harvest's rows, read with h5py alone, and Clang's view of a kernel as the oracle for them."""

import json
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import llvm
from tables import read_table


@dataclass
class Found:
    """An origin with its kernel and build."""

    kernel: str
    suite: str
    program: str
    name: str
    path: str
    line: int
    licence: str
    macros: dict[str, dict[str, str]]
    source: str
    outcome: str
    reason: str
    options: str
    open_macros: str


def read_found(path: Path) -> list[Found]:
    kernels = {row["id"]: row for row in read_table(path, "kernels")}
    builds = {row["kernel"]: row for row in read_table(path, "builds")}
    found = []
    for origin in read_table(path, "origins"):
        row = {**builds.get(origin["kernel"], {}), **kernels[origin["kernel"]], **origin}
        row["macros"] = json.loads(row.get("macros") or "{}")
        found.append(Found(**{key: row.get(key, "") for key in Found.__annotations__}))
    return found


def kernel_code(source: str | Path, entry: str, *options: str) -> str | None:
    """The optimized instructions of one kernel of a text or a file; None if Clang rejects it."""
    done = subprocess.run(
        [llvm.tool("clang"), *"-xcl -cl-std=CL1.2 --target=spir64 -w -O1 -S -emit-llvm -o-".split()]
        + [word for option in options for word in shlex.split(option)]
        + [str(source) if isinstance(source, Path) else "-"],
        input=None if isinstance(source, Path) else source,
        capture_output=True,
        errors="replace",
        check=False,
    )
    body = re.search(rf"^define [^\n]*@{entry}\(.*?^}}", done.stdout, re.M | re.S)
    return body and re.sub(r"[!#]\d+|([@%][A-Za-z_.][\w.]*?)(?:\.\d+)+\b", r"\1", body[0])
