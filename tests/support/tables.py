"""Reads a folded dataset's tables with h5py alone."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py


def read_column(column: Any) -> list[Any]:
    kind = column.attrs["type"]
    if kind == b"id":
        return [row.tobytes().hex() for row in column[:]]
    if kind == b"enum":
        names = {number: name for name, number in h5py.check_enum_dtype(column.dtype).items()}
        return [names[number] for number in column[:]]
    if isinstance(column, h5py.Dataset):
        return list(column[:].tolist())
    data = column["data"][:]
    cells = [data[start:end] for start, end in pairwise(column["offsets"][:])]
    if kind == b"text":
        return [cell.tobytes().decode() for cell in cells]
    return cells


def read_table(path: Path, name: str) -> list[dict[str, Any]]:
    """The rows, with ids in hex, enums by name, and bytes and lists as arrays."""
    with h5py.File(path) as file:
        columns = {key: read_column(column) for key, column in file.get(name, {}).items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
