"""A tolerant CSV reader, for any common delimiter, title rows and alternative column names."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from gpualign.support.errors import GpualignError

_DELIMITERS = ",;\t|"
TITLE_ROWS = 50
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
_FRACTION = re.compile(r"(?:(\d{1,9}) +)?(\d{1,9})/([1-9]\d{0,8})")

Names = Mapping[str, Sequence[str]]
"""For each column, the other names that people give it."""


class Row(NamedTuple):
    line: int
    cells: dict[str, str]
    """Trimmed text by column, in the file's order; empty where the row stops short."""
    delimiter: str

    def number(self, column: str) -> float:
        """The cell as a number: `1.5`, `1,5` or `1 1/2`."""
        text = self.cells[column].replace("−", "-")
        if self.delimiter != ";" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise self.error(column, "could be decimals or thousands; write it without a comma")
        if (number := number_in(text.replace(",", "."))) is None:
            raise self.error(column, "is not a number")
        return number

    def error(self, column: str, problem: str) -> GpualignError:
        return GpualignError(f"line {self.line}: {column} {self.cells[column][:40]!r} {problem}")


def number_in(text: str) -> float | None:
    """The value of a decimal or a fraction, or None for any other text."""
    if found := _FRACTION.fullmatch(text):
        return int(found[1] or 0) + int(found[2]) / int(found[3])
    return float(text) if len(text) < 40 and _NUMBER.fullmatch(text) else None


def read_table(data: bytes, required: Names, optional: Names | None = None) -> Iterator[Row]:
    """The rows below the first one that names every required column.

    Names match in any case and order, and may be followed by a unit in brackets. Columns that were
    not asked for keep the names that the file gives them. Empty rows are left out, and so is a
    repeat of the header.

    >>> rows = read_table(b"My tunes\\nPath;Year\\na.mid;1850\\n", {"file": ["path"]})
    >>> [row.cells for row in rows]
    [{'file': 'a.mid', 'Year': '1850'}]
    """
    for delimiter, records in dialects(data):
        for _, header in islice(records, TITLE_ROWS):
            columns = _renamed(header, {**required, **(optional or {})})
            if required.keys() <= set(columns):
                if twice := [name for name in required if columns.count(name) > 1]:
                    raise GpualignError(f"more than one column is named {twice[0]}")
                return _rows(records, header, columns, delimiter)
    raise GpualignError(f"no header row names the columns {' and '.join(required)}")


def dialects(data: bytes) -> Iterator[tuple[str, Iterator[tuple[int, list[str]]]]]:
    """Yield each candidate delimiter, with the numbered, trimmed rows that it gives."""
    text = data.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise GpualignError("not UTF-8 text; save it as 'CSV UTF-8'")
    return ((delimiter, _records(text, delimiter)) for delimiter in _DELIMITERS)


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise GpualignError(f"line {reader.line_num}: {error}") from None


def _renamed(header: list[str], names: Names) -> list[str]:
    plain = [re.sub(r"[\s_-]+", "_", re.split(r"[(\[]", cell)[0].strip("# ")) for cell in header]
    plain = [name.lower() for name in plain]
    columns = header.copy()
    for name, others in names.items():
        best = next((choice for choice in (name, *others) if choice in plain), None)
        columns = [name if at == best else old for at, old in zip(plain, columns, strict=True)]
    return columns


def _rows(
    records: Iterator[tuple[int, list[str]]], header: list[str], columns: list[str], delimiter: str
) -> Iterator[Row]:
    for line, cells in records:
        if any(cells[len(columns) :]):
            raise GpualignError(
                f"line {line} has more cells than the header; quote any that hold {delimiter!r}"
            )
        if cells != header:
            cells += [""] * (len(columns) - len(cells))
            yield Row(line, dict(zip(columns, cells, strict=False)), delimiter)
