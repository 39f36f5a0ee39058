"""A square matrix with its melodies' names, written a row at a time."""

import csv
import json
import shutil
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TextIO, cast

import numpy as np
import orjson

from gpualign.support import table_writers
from gpualign.support.arrays import Floats
from gpualign.support.errors import GpualignError
from gpualign.support.files import StrPath, path_of, replacing, replacing_text
from gpualign.support.text import printable, spreadsheet_text

DECIMALS = 10


def writer_for(
    output: StrPath | TextIO, format: str | None, count: int
) -> Callable[[Sequence[str], Iterable[Floats]], None]:
    """Check the format and the room for `count` melodies before any pair is computed."""
    if hasattr(output, "write"):
        if format == "npy":
            raise GpualignError("the npy format needs a file: add -o NAME.npy")
        return partial(WRITERS[format or "csv"], cast(TextIO, output))
    path = path_of(output)
    format = format or {".npy": "npy", ".json": "json"}.get(path.suffix.lower(), "csv")
    if not path.parent.is_dir():
        raise GpualignError(f"cannot write {path}: no such folder")
    if path.is_file() or not path.exists():
        least, free = (8 if format == "npy" else 2) * count**2, shutil.disk_usage(path.parent).free
        if least > free:
            raise GpualignError(
                f"{path} needs at least {least / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free"
            )

    def write_text(names: Sequence[str], rows: Iterable[Floats]) -> None:
        with replacing_text(path) as stream:
            WRITERS[format](stream, names, rows)

    return partial(write_npy, path) if format == "npy" else write_text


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
    table_writers.write_table(
        stream, columns, (dict(zip(columns, line, strict=True)) for line in lines)
    )


WRITERS = {"csv": write_csv, "json": write_json, "table": write_table}


def _numbers(row: Floats) -> str:
    return orjson.dumps(row.round(DECIMALS), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].decode()
