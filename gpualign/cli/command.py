"""What every command does around its work: guard the user's files, and end errors in one line."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from gpualign.support.errors import GpualignError
from gpualign.support.progress import showing_progress
from gpualign.support.text import printable

INTERRUPTED = 130
SECONDS_BEFORE_A_BAR = 0.5

INPUT = click.Path(readable=False)
"""A file or folder to read. The reader, not click, says what is wrong with it."""
OUTPUT = click.Path(dir_okay=False, readable=False, path_type=Path)
PICTURE = click.Path(dir_okay=False, readable=False, path_type=Path)
"""An output whose suffix is its format."""
_OTHER_FORMATS = (".html", ".htm", ".png", ".svg", ".pdf", ".tsv", ".xlsx")
_SCORE_FORMATS = {"show": (".svg", ".musicxml", ".xml"), "compare": (".svg",)}


class Command(click.Command):
    def invoke(self, context: click.Context) -> Any:
        try:
            self._check_outputs(context)
            with _reporting():
                return super().invoke(context)
        except GpualignError as error:
            raise click.ClickException(printable(str(error))) from None
        except OSError as error:
            raise click.ClickException(printable(str(error))[:300]) from None
        except MemoryError:
            raise click.ClickException("there is not enough memory for this job") from None
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            context.exit(INTERRUPTED)

    def _check_outputs(self, context: click.Context) -> None:
        """Fail before the work rather than after it."""

        def paths(kind: click.Path) -> list[Path]:
            values = (context.params[p.name or ""] for p in self.params if p.type is kind)
            given = (path for v in values for path in (v if isinstance(v, tuple) else [v]) if path)
            return [Path(path) for path in given]

        outputs = paths(OUTPUT) + paths(PICTURE)
        if any(path.suffix.lower() not in (".png", ".svg", ".pdf") for path in paths(PICTURE)):
            raise GpualignError("a picture's name must end in .png, .svg or .pdf")
        if len({os.path.realpath(output) for output in outputs}) < len(outputs):
            raise GpualignError("each output needs a file of its own")
        for output in outputs:
            if not output.parent.is_dir():
                raise GpualignError(f"cannot write {output}: no such folder")
            if output.is_file() and any(_is_read_through(output, each) for each in paths(INPUT)):
                raise GpualignError(f"{output} is one of the inputs; choose another name")
        for parameter in self.params:
            if parameter.type is OUTPUT and (output := context.params[parameter.name or ""]):
                _check_kind(output, parameter.opts[0], self.name)


class _Notices(logging.Handler):
    """Prints each message once, however many jobs a command runs."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := printable(record.getMessage())) not in self._said:
            self._said.add(message)
            over_bar = "\r\x1b[K" if sys.stderr.isatty() else ""
            click.echo(over_bar + message, err=True)


@contextmanager
def _reporting() -> Iterator[None]:
    """Notices and, in a terminal, progress bars go to stderr."""
    log, notices = logging.getLogger("gpualign"), _Notices()
    log.addHandler(notices)
    log.setLevel(logging.INFO)
    try:
        with showing_progress(SECONDS_BEFORE_A_BAR if sys.stderr.isatty() else None):
            yield
    finally:
        log.removeHandler(notices)
        log.setLevel(logging.NOTSET)


def _check_kind(output: Path, option: str, command: str | None) -> None:
    """Refuse a suffix that does not match the content, as in `--html a.mid b.mid`."""
    suffix = output.suffix.lower()
    if suffix in (".mid", ".midi") and (option == "--midi" or command == "show"):
        return
    if option == "--output" and suffix in _SCORE_FORMATS.get(command or "", ()):
        return
    if _is_named_as_music(output):
        raise GpualignError(f"{option} {output} names a music file, which is not what it writes")
    if option == "--output" and suffix in _OTHER_FORMATS:
        raise GpualignError(f"{option} cannot write a {suffix} file; see --help for the formats")


def _is_read_through(file: Path, argument: Path) -> bool:
    """An earlier result in a corpus's folder may be replaced, but none of its tunes."""
    from gpualign.corpus.loading import file_of
    from gpualign.corpus.sources import Sources

    if not os.path.isdir(argument):
        named = file_of(argument)
        return os.path.exists(named) and (
            file.samefile(named) or any(_is_read_through(file, each) for each in _behind(named))
        )
    places = file.resolve(), file.parent.resolve()
    if not any(place.is_relative_to(argument.resolve()) for place in places):
        # A link in the folder may lead to it from anywhere.
        paths = (each.content for each in Sources(argument)) if _holds_music(file) else ()
        return any(isinstance(path, str) and file.samefile(path) for path in paths)
    return _holds_music(file)


def _behind(path: Path) -> list[Path]:
    """What else is read when a file is: an index's source, or the names beside a matrix."""
    from gpualign.corpus.freshness import source_of
    from gpualign.corpus.index_file import IndexFile, is_index

    if is_index(path):
        return list(filter(None, [source_of(IndexFile(path))]))
    return [path.with_suffix(".names.txt")] * (path.suffix.lower() == ".npy")


def _holds_music(file: Path) -> bool:
    from gpualign.corpus.loading import melodies_in

    try:
        return bool(melodies_in(file, {}))
    except GpualignError:
        return _is_named_as_music(file)


def _is_named_as_music(path: Path) -> bool:
    """A CSV file may as well hold results as notes."""
    from gpualign.io.formats import SUFFIXES

    return path.suffix.lower() in set(SUFFIXES) - {".csv"}
