"""All the lines of a piece: its parts, their written voices, and voices separated from them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gpualign.core.line import Line
from gpualign.core.notation import Key
from gpualign.core.score import Part, Score
from gpualign.support.errors import GpualignError, attempt
from gpualign.transcribe.keyboard import instruments_of
from gpualign.transcribe.notate import notate
from gpualign.transcribe.parts import asked_for, label_of, named
from gpualign.transcribe.pedal import without_pedal
from gpualign.transcribe.separation import NO_VOICE, separated
from gpualign.transcribe.skyline import layers_of, skyline
from gpualign.transcribe.voice import Voice, merged, selected

SHORTEST_THEME = 6
"""A line with fewer notes is left out, unless it is the main one."""
_MOST_COMPARED = 256
"""A voice is compared with this many of the longest, so that time stays linear in the notes."""


def lines_of(
    tunes: Sequence[Voice],
    score: Score,
    track: int | str | None = None,
    name: str = "",
    key: Key | None = None,
) -> list[Line]:
    """Notate the result of `voices_of`, each with the other lines of the parts asked for.

    Part N of several is named `NAME@N`.
    """
    lines = []
    for index, tune in enumerate(tunes):
        line = notate(tune, score, f"{name}@{index + 1}" if len(tunes) > 1 else name, key)
        parts = [index] if track == "all" else asked_for(score.parts, track)
        if len(parts) > 1 or len(tune.onsets) < len(score.parts[parts[0]].onsets):
            line = _with_others(line, score, _distinct(tune, _voices_in(score, parts, tune)))
        lines.append(line)
    return lines


def _with_others(main: Line, score: Score, voices: list[Voice]) -> Line:
    """A voice past a limit costs only itself, and the main line's `origin` says so."""
    found = [attempt(notate, voice, score, main.name, main.key, main) for voice in voices]
    causes = {f"; a line is left out: {e}": None for e in found if isinstance(e, GpualignError)}
    others = tuple(line for line in found if isinstance(line, Line))
    return replace(main, others=others, origin=main.origin + "".join(causes))


def _voices_in(score: Score, indices: Sequence[int], main: Voice) -> Iterator[Voice]:
    """Each part's skyline and written voices, and then each instrument's separated voices."""
    polyphonic = set()
    for index in indices:
        part, label = named(score.parts, index), label_of(score.parts, index)
        top = main if len(indices) == 1 else skyline(part, score.engraved, label)
        yield top
        if len(top.onsets) == len(part.onsets):
            continue
        if len(part.onsets) - len(top.onsets) >= SHORTEST_THEME:
            polyphonic.add(index)
        for number, voice in enumerate(voices := _written_voices(part), 1):
            origin = f"{label}, " + (f"voice {number}" if len(voices) > 1 else "its highest notes")
            yield Voice.of(selected(voice, layers_of(voice, score.engraved).tops), origin)
    for staves in instruments_of(score.parts, indices):
        if polyphonic.intersection(staves):
            whole = merged([named(score.parts, index) for index in staves])
            label = " with ".join(label_of(score.parts, index) for index in staves)
            yield from _separated_voices(whole, score.engraved, label)


def _written_voices(part: Part) -> list[Part]:
    if part.voices is None:
        return [part]
    order = part.voices.argsort(kind="stable")
    edges = np.flatnonzero(np.diff(part.voices[order])) + 1
    return [selected(part, notes) for notes in np.split(order, edges)]


def _separated_voices(part: Part, engraved: bool, label: str) -> Iterator[Voice]:
    part = part if engraved else without_pedal(part)
    numbers = separated(part, engraved)
    sizes = np.bincount(numbers[numbers != NO_VOICE])
    voices = [selected(part, numbers == n) for n in np.flatnonzero(sizes >= SHORTEST_THEME)]
    for number, voice in enumerate(sorted(voices, key=lambda v: -v.pitches.mean()), 1):
        yield Voice.of(voice, f"{label}, separated voice {number}")


def _distinct(main: Voice, voices: Iterator[Voice]) -> list[Voice]:
    """Leave out scraps, and each voice that lies note for note within another. The order stays."""

    def notes_of(voice: Voice) -> bytes:
        return np.column_stack([voice.onsets, voice.pitches]).tobytes()

    long_enough = [voice for voice in voices if len(voice.onsets) >= SHORTEST_THEME]
    seen, kept = [(main.onsets, notes_of(main))], set()
    for voice in sorted(long_enough, key=lambda voice: -len(voice.onsets)):
        notes, first = notes_of(voice), voice.onsets[0]
        size = len(notes) // len(voice.onsets)
        if not any(
            other.startswith(notes, size * onsets.searchsorted(first))
            for onsets, other in seen[:_MOST_COMPARED]
        ):
            seen.append((voice.onsets, notes))
            kept.add(voice)
    return [voice for voice in long_enough if voice in kept]
