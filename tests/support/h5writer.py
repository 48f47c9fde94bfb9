"""Writes datasets with h5py alone, as docs/format.md describes them."""

import hashlib
from pathlib import Path
from typing import Any

import h5py
import numpy as np

Row = dict[str, Any]
ENUMS = {"outcome", "kind", "type"}


class Id(str):
    """In hex."""


def make_id(name: str) -> Id:
    return Id(hashlib.sha256(name.encode()).hexdigest()[:32])


def write_ragged(table: Any, name: str, cells: list[Any], dtype: str) -> None:
    column = table.create_group(name)
    column["data"] = np.array([item for cell in cells for item in cell], dtype)
    column["offsets"] = np.cumsum([0] + [len(cell) for cell in cells])


def write_column(table: Any, name: str, cells: list[Any]) -> None:
    """The type comes from the first value. Enums are numbered unlike kernelmill's own."""
    first = next(cell for cell in cells if cell is not None)
    if isinstance(first, Id):
        table[name] = np.array([list(bytes.fromhex(cell)) for cell in cells], "u1")
    elif name in ENUMS:
        codes = {value: 300 + i for i, value in enumerate(sorted(set(cells)))}
        table[name] = np.array([codes[cell] for cell in cells], h5py.enum_dtype(codes, "i2"))
    elif isinstance(first, str):
        write_ragged(table, name, [(cell or "").encode() for cell in cells], "u1")
    elif isinstance(first, bytes):
        write_ragged(table, name, [cell or b"" for cell in cells], "u1")
    elif isinstance(first, list):
        write_ragged(table, name, [cell or [] for cell in cells], "f8")
    else:
        missing = np.nan if isinstance(first, float) else -1
        table[name] = np.array([missing if cell is None else cell for cell in cells])


def write_dataset(path: Path, **tables: list[Row]) -> Path:
    with h5py.File(path, "w") as file:
        file.attrs.update(format="kernelmill", format_version=1)
        for name, rows in tables.items():
            table = file.create_group(name)
            for column in {column for row in rows for column in row}:
                write_column(table, column, [row.get(column) for row in rows])
    return path
