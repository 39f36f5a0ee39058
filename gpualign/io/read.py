"""From the bytes of a file to its melodies: read the format, take the tune, write it down."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import NamedTuple, cast

from gpualign.errors import GpualignError
from gpualign.io.extract import lines_of
from gpualign.io.notate import notate
from gpualign.io.piece import Piece, ReadOptions
from gpualign.melody import Melody

Reader = Callable[[bytes, ReadOptions], Iterable[Piece | GpualignError]]

_READERS = {
    **dict.fromkeys((".mid", ".midi", ".kar", ".rmi"), ("midi", "read_midi")),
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
    pieces = list(_reader_for(name[name.rfind(".") :].lower())(data, options))
    if not pieces:
        raise GpualignError("no tune in the file")
    if len(pieces) == 1:
        return [*melodies_of(name, pieces[0], options)]
    found: list[Melody | Skipped] = []
    for number, piece in enumerate(pieces, 1):
        try:
            found += melodies_of(f"{name}#{number}", piece, options)
        except GpualignError as error:
            found.append(Skipped(f"{name}#{number}", str(error)))
    return found


def melodies_of(name: str, piece: Piece | GpualignError, options: ReadOptions) -> list[Melody]:
    """The tune of one piece, or the parts that `options.track` asks for."""
    if isinstance(piece, GpualignError):
        raise piece
    lines = lines_of(piece, options.track)
    return [
        replace(
            notate(line, piece),
            name=f"{name}@{number}" if len(lines) > 1 else name,
            key=options.key,
        )
        for number, line in enumerate(lines, 1)
    ]


@cache
def _reader_for(suffix: str) -> Reader:
    if suffix not in _READERS:
        raise GpualignError(f"not a kind of file that gpualign reads ({', '.join(SUFFIXES)})")
    module, function = _READERS[suffix]
    return cast(Reader, getattr(import_module(f"gpualign.io.{module}"), function))
