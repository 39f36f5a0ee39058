"""Reads a saved matrix: one that `gpualign matrix` wrote, or a table typed from a paper."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np

from gpualign.support.arrays import Floats
from gpualign.support.errors import GpualignError
from gpualign.support.table_reader import TITLE_ROWS, Row, dialects

MATRIX_SUFFIXES = (".csv", ".tsv", ".txt", ".npy")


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


def _table(data: bytes) -> tuple[Floats, list[str] | None]:
    """The header is the row whose second cell is the name that the next row starts with."""
    if unnamed := _without_row_names(data):
        return unnamed
    for delimiter, records in dialects(data):
        header: list[str] = []
        for line, cells in islice(records, TITLE_ROWS):
            if len(header) > 2 and cells[0] and header[1].casefold() == cells[0].casefold():
                names = [name.casefold() for name in header[1:] if name]
                return _values(names, chain([(line, cells)], records), delimiter)
            header = cells
    raise GpualignError(
        "not a square of numbers, nor a matrix with the same names in its first row and column"
    )


def _without_row_names(data: bytes) -> tuple[Floats, list[str] | None] | None:
    """A square of numbers, perhaps under a row of names, as pandas and `numpy.savetxt` write it.

    Numbers may be names too, so the test is the diagonal: a matrix's is all 0, all 1 or empty.
    """
    for delimiter, records in chain(dialects(data), _spaced(data)):
        first = list(islice(records, 1))
        if not first or (size := len(header := first[0][1])) < 2:
            continue
        rows = first + list(islice(records, size + 1))
        if len(rows) not in (size, size + 1) or any(len(cells) != size for _, cells in rows):
            continue
        with suppress(GpualignError):
            values = np.array([_numbers(line, cells, delimiter) for line, cells in rows[-size:]])
            # Rows and columns named 1, 2, 3 under an empty corner have a diagonal of zeros too.
            if header[0] and set(np.nan_to_num(values.diagonal())) in ({0}, {1}):
                return values, [name.removeprefix("# ") for name in header] if len(
                    rows
                ) > size else None
    return None


def _spaced(data: bytes) -> Iterator[tuple[str, Iterator[tuple[int, list[str]]]]]:
    lines = data.decode("utf-8-sig", errors="replace").splitlines()
    rows = enumerate((line.removeprefix("# ").split() for line in lines), 1)
    yield " ", ((number, cells) for number, cells in rows if cells)


def _numbers(line: int, cells: list[str], delimiter: str) -> Floats:
    try:
        return np.array(cells, float)
    except ValueError:
        typed = (Row(line, {"the cell": cell}, delimiter) for cell in cells)
        numbers = (row.number("the cell") if row.cells["the cell"] else np.nan for row in typed)
        return np.fromiter(numbers, float)


def _values(
    names: list[str], records: Iterable[tuple[int, list[str]]], delimiter: str
) -> tuple[Floats, list[str]]:
    rows: list[Floats] = []
    spelled = names.copy()
    for line, (name, *cells) in records:
        if names[len(rows) : len(rows) + 1] != [name.casefold()] or any(cells[len(names) :]):
            raise GpualignError(f"line {line} ({name[:40]!r}) does not follow the first row")
        spelled[len(rows)] = name
        rows.append(_numbers(line, (cells + [""] * len(names))[: len(names)], delimiter))
    return np.array(rows), spelled
