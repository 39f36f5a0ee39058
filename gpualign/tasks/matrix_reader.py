"""Reads a saved matrix: one that `gpualign matrix` wrote, or a table typed from a paper."""

from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

import numpy as np

from gpualign.support.arrays import Floats
from gpualign.support.errors import GpualignError
from gpualign.support.table_reader import TITLE_ROWS, Row, dialects

MATRIX_SUFFIXES = (".csv", ".tsv", ".npy")


def read_matrix(path: Path) -> tuple[Floats, list[str] | None]:
    """The values and, where the file has them, the names. Empty cells are NaN."""
    try:
        if path.suffix.lower() != ".npy":
            return _table(path.read_bytes())
        beside = path.with_suffix(".names.txt")
        names = beside.read_text("utf-8-sig").splitlines() if beside.exists() else None
        return np.lib.format.open_memmap(path, "r"), names
    except OSError as error:
        raise GpualignError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise GpualignError(f"{path}: {error}") from None


def _table(data: bytes) -> tuple[Floats, list[str]]:
    """The header is the row whose second cell is the name that the next row starts with."""
    for delimiter, records in dialects(data):
        header: list[str] = []
        for line, cells in islice(records, TITLE_ROWS):
            if len(header) > 2 and cells[0] and header[1].casefold() == cells[0].casefold():
                names = [name.casefold() for name in header[1:] if name]
                return _values(names, chain([(line, cells)], records), delimiter)
            header = cells
    raise GpualignError("not a matrix with the same names in its first row and its first column")


def _values(
    names: list[str], records: Iterable[tuple[int, list[str]]], delimiter: str
) -> tuple[Floats, list[str]]:
    rows: list[Floats] = []
    spelled = names.copy()
    for line, (name, *cells) in records:
        if names[len(rows) : len(rows) + 1] != [name.casefold()] or any(cells[len(names) :]):
            raise GpualignError(f"line {line} ({name[:40]!r}) does not follow the first row")
        spelled[len(rows)] = name
        cells = (cells + [""] * len(names))[: len(names)]
        try:
            rows.append(np.array(cells, float))
        except ValueError:
            typed = (Row(line, {"the cell": cell}, delimiter) for cell in cells)
            numbers = (row.number("the cell") if row.cells["the cell"] else np.nan for row in typed)
            rows.append(np.fromiter(numbers, float))
    return np.array(rows), spelled
