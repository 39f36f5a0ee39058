"""From the bytes of a file to its melodies: read the format, take the tune, write it down."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import import_module
from itertools import groupby
from typing import Any, NamedTuple

from gpualign.errors import GpualignError
from gpualign.io.extract import lines_of
from gpualign.io.notate import notate
from gpualign.io.piece import Line, Piece, ReadOptions
from gpualign.melody import Melody

Step = Callable[[Any, ReadOptions], Any]

# The module of each format, and its steps from bytes to a run of `Piece | GpualignError`.
_READERS = {
    **dict.fromkeys((".mid", ".midi", ".kar", ".rmi"), ("midi", "mended", "parsed", "pieces_of")),
    ".abc": ("abc", "read_abc"),
    **dict.fromkeys((".xml", ".musicxml", ".mxl"), ("score", "read_musicxml")),
    ".krn": ("score", "read_kern"),
    ".csv": ("notes_csv", "read_notes_csv"),
}
SUFFIXES = tuple(_READERS)


class Skipped(NamedTuple):
    """A file, or one tune of a file, that gave no melody."""

    name: str
    cause: str


def read_melodies(name: str, data: bytes, options: ReadOptions) -> list[Melody | Skipped]:
    """The melodies of the file called `name`, in the format that its suffix names.

    Tune N of several is called `name#N`, and with `track="all"` part N of several is `name@N`.
    A bad tune among several is `Skipped`; a file that fails as a whole raises the cause.
    """
    (found,) = read_files([name], [data], options)
    if isinstance(found, GpualignError):
        raise found
    return found


def read_files(
    names: Sequence[str], contents: Sequence[bytes | GpualignError], options: ReadOptions
) -> list[list[Melody | Skipped] | GpualignError]:
    """`read_melodies` for many files, with the cause in place of each one that fails.

    All files take each step before any takes the next. That is nearly twice as fast as one file
    after another, since a step's code stays in the processor's caches.
    """
    found = []
    for suffix, run in groupby(zip(names, contents, strict=True), lambda file: suffix_of(file[0])):
        run_names, items = zip(*run, strict=True)
        for step in (*_steps_for(suffix), _lines):
            items = tuple([_attempt(step, item, options) for item in items])
        found += [_attempt(_named, *file, options) for file in zip(items, run_names, strict=True)]
    return found


def suffix_of(name: str) -> str:
    return name[name.rfind(".") :].lower()


def _attempt(step: Callable[..., Any], item: Any, *arguments: Any) -> Any:
    try:
        return item if isinstance(item, GpualignError) else step(item, *arguments)
    except GpualignError as error:
        return GpualignError(str(error))  # with no traceback to hold the file in memory


def _lines(pieces: Iterable[Piece | GpualignError], options: ReadOptions) -> list[tuple[Any, Any]]:
    return [(piece, _attempt(lines_of, piece, options.track)) for piece in pieces]


def _named(tunes: list[tuple[Any, Any]], name: str, options: ReadOptions) -> list[Melody | Skipped]:
    if not tunes:
        raise GpualignError("no tune in the file")
    found: list[Melody | Skipped] = []
    for number, (piece, lines) in enumerate(tunes, 1):
        tune = f"{name}#{number}" if len(tunes) > 1 else name
        melodies = _attempt(_written, lines, piece, tune, options)
        if isinstance(melodies, GpualignError) and len(tunes) == 1:
            raise melodies
        found += [Skipped(tune, str(melodies))] if isinstance(melodies, GpualignError) else melodies
    return found


def _written(lines: list[Line], piece: Piece, name: str, options: ReadOptions) -> list[Melody]:
    return [
        notate(line, piece, f"{name}@{number}" if len(lines) > 1 else name, options.key)
        for number, line in enumerate(lines, 1)
    ]


@cache
def _steps_for(suffix: str) -> list[Step]:
    if suffix not in _READERS:
        cause = f"not a kind of file that gpualign reads ({', '.join(SUFFIXES)})"
        return [lambda *_: GpualignError(cause)]
    module, *steps = _READERS[suffix]
    return [getattr(import_module(f"gpualign.io.{module}"), step) for step in steps]
