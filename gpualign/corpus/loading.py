"""Melodies from one file, from typed notes, or from another library's object."""

import logging
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from gpualign.core.score import Score
from gpualign.corpus.decoding import Skipped, Tunes, lines_in, tunes_in
from gpualign.corpus.options import ReadOptions, read_options
from gpualign.corpus.sources import Source, file_source
from gpualign.io.formats import suffix_of
from gpualign.io.notations import Notation, notation_of, resembles_abc
from gpualign.io.objects import score_of
from gpualign.melody import Melody
from gpualign.support.errors import GpualignError, attempt
from gpualign.support.files import StrPath, path_of
from gpualign.support.options import public
from gpualign.transcribe.notate import notate
from gpualign.transcribe.parts import LOWER_VOICE, lower_voice, voices_of

MelodyLike = Melody | StrPath | Any
"""A melody, a file, typed notes, a `PrettyMIDI`, a symusic `Score` or a music21 `Stream`."""

log = logging.getLogger("gpualign")

_CHOICE = re.compile(r"(#\d+)?(@\d+)?$")


@public
def load(source: MelodyLike, **options: Unpack[ReadOptions]) -> Melody:
    """Read one melody.

    Parameters
    ----------
    source : path, str, pretty_midi.PrettyMIDI, symusic.Score or music21.stream.Stream
        A MIDI, ABC, MusicXML, kern or CSV file, a parsed piece, or notes typed as names, ABC or
        Plaine & Easie. "tunes.abc#3" is the third tune of a file, and "song.mid@2" its second part.

    Returns
    -------
    Melody

    Examples
    --------
    >>> load("C4 E G:2").notes
    [(60, 1.0), (64, 1.0), (67, 2.0)]
    """
    return as_melody(source, options)


def as_melody(source: MelodyLike, options: ReadOptions) -> Melody:
    melodies, skipped = melodies_in(source, options)
    if (count := len(melodies) + len(skipped)) > 1:
        if not isinstance(source, str | os.PathLike) or are_notes(source):
            raise GpualignError("a melody comes from one part; give its number or name as `track`")
        first = Path(source).with_name(melodies[0].name)
        raise GpualignError(f"{source} holds {count} melodies; choose one, as in {first}")
    return melodies[0]


def melodies_in(source: MelodyLike, options: ReadOptions) -> tuple[list[Melody], list[Skipped]]:
    """At least one melody, and the tunes that failed."""
    if (notation := _notation_of(source)) is Notation.PLAIN:
        source = _plain_melody(str(source))
    if isinstance(source, Melody):
        if options.get("key"):
            main, *others = (replace(x, key=read_options(options)["key"]) for x in source.lines)  # type: ignore[arg-type]
            source = replace(main, others=tuple(others))
        return [source], []
    tunes, part = _tunes_in(source, options := read_options(options))
    if notation is not None:
        options["track"] = None
    if part and options["track"] is None:
        options["track"] = "all"
    ((lines, skipped),) = lines_in([tunes], options)
    melodies = [Melody.of(line) for line in lines if line.name.endswith(part)]
    if not melodies:
        where = f"{source}: " if isinstance(source, str | os.PathLike) else ""
        raise GpualignError(where + (skipped[0].cause if skipped else "no such tune in the file"))
    return melodies, skipped


def melodies_given(content: str | bytes, name: str = "") -> list[Melody]:
    """At least one melody, from typed notes or from a named file's bytes. No path is looked at."""
    options = read_options({})
    if isinstance(content, bytes):
        (tunes,) = tunes_in([Source(name, len(content), 0, content)], options)
    elif (notation := notation_of(content) or Notation.PLAIN) is Notation.PLAIN:
        return [_plain_melody(content)]
    else:
        tunes = _typed_tune(content, notation, None)
    ((lines, skipped),) = lines_in([tunes], options)
    if not lines:
        raise GpualignError(f"{name}: {skipped[0].cause}".removeprefix(": "))
    return [Melody.of(line) for line in lines]


def voices_in(source: MelodyLike, options: ReadOptions) -> list[Melody]:
    """The skyline of each part of one piece or, of a lone part, its upper and its lower voice."""
    if isinstance(source, Melody) or are_notes(source):
        return []
    voices = melodies_in(source, options | {"track": "all"})[0]
    if len(voices) == 1 and (score := score_in(source, options)) and len(score.parts) == 1:
        lower = lower_voice(score, voices_of(score)[0])
        voices += [Melody.of(notate(lower, score, LOWER_VOICE, voices[0].key))] if lower else []
    return voices


def score_in(source: MelodyLike, options: ReadOptions) -> Score | None:
    """All the notes of one piece, if it can be read."""
    score = next(iter(_tunes_in(source, options)[0].values()), None)
    return score if isinstance(score, Score) else None


def are_notes(source: object) -> bool:
    """Whether this is typed music, even in a notation that is not read, and names no file."""
    return _notation_of(source) is not None


def _notation_of(source: object) -> Notation | GpualignError | None:
    """None for a file, a tune of one, or a mistyped name in a folder that is there."""
    if not isinstance(source, str):
        return None
    paths = (source, _CHOICE.sub("", source), os.path.dirname(source).rstrip("/"))
    return None if any(map(os.path.exists, paths)) else notation_of(source)


def _plain_melody(text: str) -> Melody:
    melody = Melody.from_notes(text, name=" ".join(text.split()))
    if resembles_abc(text):
        log.warning(
            "%r is read as note names, where a digit is an octave, case means nothing and AB is "
            "A flat; begin with K:C for ABC.",
            melody.name[:40],
        )
    return melody


def _typed_tune(text: str, notation: Notation | GpualignError, repeats: bool | None) -> Tunes:
    from gpualign.io import sheets
    from gpualign.io.abc.read import parse_abc_fragment
    from gpualign.io.plaine_easie import parse_incipit

    if isinstance(notation, GpualignError):
        raise notation
    name, is_abc = " ".join(text.split()), notation is Notation.ABC
    try:
        if is_abc:
            score = parse_abc_fragment(text, repeats)
        else:
            score = sheets.score_of(parse_incipit(text), repeats)
    except GpualignError as error:
        kind = "ABC" if is_abc else "Plaine & Easie"
        raise GpualignError(f"{name[:40]!r}, read as {kind}: {error}") from None
    return {score.title or name: score}


def file_of(path: Path) -> Path:
    """The path without the `#N` of a tune or the `@N` of a part."""
    return path if os.path.exists(path) else Path(_CHOICE.sub("", str(path)))


def _tunes_in(source: MelodyLike, options: ReadOptions) -> tuple[Tunes, str]:
    """All the tunes, or the one that a path's `#N` chooses, and the path's `@N`."""
    if not isinstance(source, str | os.PathLike):
        return {"": score_of(source, options.get("repeats"))}, ""
    if (notation := _notation_of(source)) and notation is not Notation.PLAIN:
        return _typed_tune(str(source), notation, options.get("repeats")), ""
    file = file_of(path := path_of(source))
    found = file_source(file.name, str(file))
    tune, at, part = path.name.removeprefix(file.name).partition("@")
    if tune and suffix_of(file.name) == ".abc":
        return _abc_tune(found, int(tune[1:]), options), at + part
    (tunes,) = tunes_in([found], options)
    only = tunes.get(file.name)
    if tune and not isinstance(only, GpualignError) and not (only and tune == "#1"):
        tunes = {name: score for name, score in tunes.items() if name == file.name + tune}
    return tunes, at + part


def _abc_tune(file: Source, number: int, options: ReadOptions) -> Tunes:
    """One tune of a book, which may hold thousands, without parsing the rest."""
    from gpualign.io.abc.read import count_abc_tunes, read_abc_tune

    data = file.read()
    name = file.name if attempt(count_abc_tunes, data) == 1 else f"{file.name}#{number}"
    return {name: attempt(read_abc_tune, data, number, options.get("repeats"))}
