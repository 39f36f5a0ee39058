"""A square matrix with its melodies' names, written a row at a time."""

import csv
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from gpualign.arrays import Floats
from gpualign.files import replacing
from gpualign.report import tables
from gpualign.report.text import printable, spreadsheet_text


def write_npy(path: Path, names: Sequence[str], rows: Iterable[Floats]) -> None:
    """float64, with the names beside it in NAME.names.txt, one to a line."""
    header = {"descr": "<f8", "fortran_order": False, "shape": (len(names), len(names))}
    with replacing(path) as file:
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(row.astype("<f8").tobytes() for row in rows)
        file.flush()
        with replacing(path.with_suffix(".names.txt")) as beside:
            beside.writelines(f"{printable(name)}\n".encode() for name in names)


def write_csv(stream: TextIO, names: Sequence[str], rows: Iterable[Floats]) -> None:
    cells = [spreadsheet_text(name) for name in names]
    csv.writer(stream, lineterminator="\n").writerow(["name", *cells])
    opening = csv.writer(stream, lineterminator=",")
    for cell, row in zip(cells, rows, strict=True):
        opening.writerow([cell])
        stream.write(_numbers(row) + "\n")


def write_json(stream: TextIO, names: Sequence[str], rows: Iterable[Floats]) -> None:
    stream.write(f'{{"names": {json.dumps(names)},\n"matrix": [')
    stream.writelines(f"{',' * bool(n)}\n[{_numbers(row)}]" for n, row in enumerate(rows))
    stream.write("\n]}\n")


def write_table(stream: TextIO, names: Sequence[str], rows: Iterable[Floats]) -> None:
    """Names are too wide to head the columns, which are numbered like the rows."""
    columns = ["#", "name", *(str(number + 1) for number in range(len(names)))]
    lines = (
        (n, name, *row.tolist()) for n, (name, row) in enumerate(zip(names, rows, strict=True), 1)
    )
    tables.write_table(stream, columns, (dict(zip(columns, line, strict=True)) for line in lines))


WRITERS = {"csv": write_csv, "json": write_json, "table": write_table}


def _numbers(row: Floats) -> str:
    return ",".join(["%.12g"] * len(row)) % tuple(row.tolist())
