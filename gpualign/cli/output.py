"""Everything that goes to stdout, or to the file that stands in for it."""

import io
import json
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from gpualign.support.files import replacing_text
from gpualign.support.text import printable


class Printer:
    def __init__(self, format: str | None = None, output: Path | None = None) -> None:
        self.output = None if output == Path("-") else output
        self.suffix = output.suffix.lower() if output else ""
        self.format = format or {".csv": "csv", ".json": "json"}.get(self.suffix, "table")

    @contextmanager
    def stream(self) -> Iterator[TextIO]:
        if self.output is None:
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(encoding="utf-8")
            try:
                yield sys.stdout
                sys.stdout.flush()
            except BrokenPipeError:  # As after `| head`. A picture or a page may still be due.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return
        with replacing_text(self.output) as text:
            yield text

    def record(self, record: Mapping[str, object]) -> None:
        """One JSON object."""
        with self.stream() as stream:
            print(json.dumps(record), file=stream)

    def rows(
        self,
        rows: Iterable[Mapping[str, object]],
        columns: Sequence[str],
        *,
        brief: Sequence[str] | None = None,
        heading: Sequence[str] = (),
        closing: Sequence[str] = (),
    ) -> None:
        """A table has the `brief` columns. CSV and JSON have all, with the rest on stderr."""
        from gpualign.support.table_writers import WRITERS

        with self.stream() as stream:
            if self.format == "table":
                stream.writelines(f"{printable(line)}\n" for line in [*heading, ""] if heading)
                columns = brief or columns
            else:
                for line in (*heading, *closing):
                    logging.getLogger(__name__).info("%s", line)
            WRITERS[self.format](stream, columns, rows)
            if self.format == "table" and closing:
                stream.writelines(f"{printable(line)}\n" for line in ["", *closing])
