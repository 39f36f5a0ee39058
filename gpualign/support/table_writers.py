"""Rows as an aligned table, as CSV or as JSON."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

from rich.cells import cell_len

from gpualign.support.text import printable, spreadsheet_text

Row = Mapping[str, object]


def write_csv(stream: TextIO, columns: Sequence[str], rows: Iterable[Row]) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(spreadsheet_text, columns))
    for row in rows:
        cells = (_tidy(row.get(column)) for column in columns)
        writer.writerow(spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in cells)


def write_json(stream: TextIO, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """An array of objects, one to a line."""
    stream.write("[")
    for number, row in enumerate(rows):
        record = {column: _tidy(row.get(column)) for column in columns}
        stream.write(("," if number else "") + "\n" + json.dumps(record))
    stream.write("\n]\n")


def write_table(stream: TextIO, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Write aligned columns for a terminal. Empty columns are omitted; no cell is truncated."""
    rows = list(rows)
    laid_out = []
    for column in columns:
        values = [row.get(column) for row in rows]
        if rows and all(value in (None, "") for value in values):
            continue
        numeric = not any(isinstance(value, str) for value in values)
        cells = [printable(column).replace("_", " "), *map(shown, values)]
        width = max(map(cell_len, cells))
        padded = ((cell, " " * (width - cell_len(cell))) for cell in cells)
        laid_out.append([gap + cell if numeric else cell + gap for cell, gap in padded])
    for line in zip(*laid_out, strict=True):
        stream.write("  ".join(line).rstrip() + "\n")


WRITERS = {"table": write_table, "csv": write_csv, "json": write_json}


def _tidy(value: object) -> object:
    """Drop the noise in a float's last digits."""
    return float(f"{value:.12g}") if isinstance(value, float) else value


def shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else printable(str(value))
