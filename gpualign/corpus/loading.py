"""Reads single files, and takes melodies in the other forms that callers have them in."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Union, Unpack

from gpualign.corpus.sources import file_source
from gpualign.corpus.workers import read_here
from gpualign.errors import GpualignError
from gpualign.files import StrPath
from gpualign.io.piece import ReadOptions
from gpualign.io.read import Skipped
from gpualign.melody import Melody
from gpualign.notation import Key

if TYPE_CHECKING:
    from pretty_midi import PrettyMIDI

MelodyLike = Union[Melody, str, os.PathLike[str], "PrettyMIDI"]
DEFAULTS = ReadOptions()


class ReadKeywords(TypedDict, total=False):
    track: int | str | None
    key: str | None
    repeats: bool | None


def read_options(
    track: int | str | None = None, key: str | None = None, repeats: bool | None = None
) -> ReadOptions:
    return ReadOptions(track, Key.parse(str(key)) if key else None, repeats)


def load(path: StrPath, **reading: Unpack[ReadKeywords]) -> Melody:
    """Read the melody of a MIDI, ABC, MusicXML, kern or CSV file.

    `"tunes.abc#3"` is the third tune of a file that holds several. `track` picks a part by number
    or name, `key` overrides the file's, and `repeats` says whether to play out a score's repeats.
    """
    return as_melody(path, read_options(**reading))


def as_melody(source: MelodyLike, options: ReadOptions = DEFAULTS) -> Melody:
    if isinstance(source, Melody):
        return replace(source, key=options.key) if options.key else source
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "instruments"):
            raise GpualignError(f"expected a Melody, a path or a PrettyMIDI, not {type(source)}")
        return as_melody(Melody.from_pretty_midi(source, track=options.track), options)
    melodies, skipped = read_file(Path(source), options)
    if len(melodies) + len(skipped) > 1:
        raise GpualignError(
            f"{source} holds {len(melodies) + len(skipped)} melodies; "
            f"choose one, as in {Path(source).with_name(melodies[0].name)}"
        )
    return melodies[0]


def file_of(path: Path) -> Path:
    """The path without the `#N` of a tune or the `@N` of a part."""
    return path if os.path.exists(path) else Path(re.sub(r"(#\d+)?(@\d+)?$", "", str(path)))


def read_file(path: Path, options: ReadOptions) -> tuple[list[Melody], list[Skipped]]:
    """At least one melody, and the tunes that failed. The path may end in `#N` or `@N`."""
    file = file_of(path)
    if file != path and options.track is None and re.search(r"@\d+$", path.name):
        options = replace(options, track="all")
    (record,), packed = read_here([file_source(file.name, str(file))], options)
    melodies, skipped = list(packed), record.skipped
    if file != path and melodies:
        names = {path.name, file.name} if path.name == f"{file.name}#1" else {path.name}
        melodies = [each for each in melodies if names & {each.name, each.name.rpartition("@")[0]}]
        skipped = [each for each in skipped if each.name in names]
    if not melodies:
        raise GpualignError(
            f"{path}: {skipped[0].cause if skipped else 'no such tune in the file'}"
        )
    return melodies, skipped
