"""Reads the bytes of files into scores, choosing the reader by each file's suffix."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from itertools import groupby
from typing import Any

from gpualign.core.score import Score
from gpualign.support.errors import GpualignError, attempt

# Each format's module, and its steps from bytes to an iterable of `Score | GpualignError`.
_READERS = {
    **dict.fromkeys((".mid", ".midi", ".kar", ".rmi"), ("midi.read", "decoded", "scores")),
    ".abc": ("abc.read", "read_abc"),
    **dict.fromkeys((".xml", ".musicxml", ".mxl"), ("musicxml.read", "read_musicxml")),
    ".krn": ("kern.read", "read_kern"),
    ".csv": ("notes_csv", "read_notes_csv"),
}
SUFFIXES = tuple(_READERS)

UNREAD_FORMATS = {
    ".mscz": "MuseScore",
    ".mscx": "MuseScore",
    ".sib": "Sibelius",
    ".mus": "Finale",
    ".musx": "Finale",
}
"""The notation program behind each suffix whose files must be exported before they are read."""
_EXPORT_STEPS = {
    "MuseScore": "File > Export, or `mscore -o score.mxl score.mscz`",
    "Sibelius": "File > Export > MusicXML",
    "Finale": "File > Export > MusicXML",
}


def export_advice(program: str) -> str:
    """One line on how to make the files of one of `UNREAD_FORMATS` readable."""
    return f"export from {program} as MusicXML, with {_EXPORT_STEPS[program]}"


def read_scores(
    files: Iterable[tuple[str, bytes | GpualignError]], repeats: bool | None = None
) -> list[list[Score | GpualignError]]:
    """Return the scores of each (name, content), with an error in place of any that fails.

    Each reading step runs over all files before the next starts. That keeps the step's code in the
    processor's caches, and is nearly twice as fast as reading one file after another.
    """
    found = []
    for suffix, run in groupby(files, lambda file: suffix_of(file[0])):
        items: list[Any] = [content for _, content in run]
        for step in _steps_for(suffix):
            items = [attempt(step, item, repeats) for item in items]
        found += [item if isinstance(item, list) else [item] for item in items]
    return found


def suffix_of(name: str) -> str:
    return name[name.rfind(".") :].lower()


@cache
def _steps_for(suffix: str) -> list[Callable[[Any, bool | None], object]]:
    if suffix not in _READERS:
        cause = f"not a kind of file that gpualign reads ({', '.join(SUFFIXES)})"
        if program := UNREAD_FORMATS.get(suffix):
            cause = f"{program} files are not read; {export_advice(program)}"
        return [lambda *_: GpualignError(cause)]
    module, *names = _READERS[suffix]
    steps = [getattr(import_module(f"gpualign.io.{module}"), name) for name in names]
    return [*steps, lambda scores, _: list(scores) or GpualignError("no tune in the file")]
