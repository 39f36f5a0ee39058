"""Chooses the part of a score that carries the tune, and takes its skyline."""

import re
from collections.abc import Sequence

import numpy as np

from gpualign.core.score import Part, Score
from gpualign.support.errors import GpualignError
from gpualign.transcribe.part_features import PartFeatures
from gpualign.transcribe.skyline import skyline
from gpualign.transcribe.voice import Voice

ONLY_PART = "the only one"
LOWER_VOICE = "the lower voice"

_MOST_SHARERS = 16
"""The parts that may share a tune: one for each MIDI channel."""
_CLASHES = 0.03
"""The share of notes that may sound together in parts that take turns."""
_LEAST_TURN = 0.25
"""Beside an accompaniment, a part with less than this share of the tune's notes is a fill."""
_THICKER = 0.25
"""A part whose share of chord notes is this much greater accompanies."""
_SAME_REGISTER = 14
"""Semitones between the mean pitches of parts that may alternate note by note."""
_PHRASE = 8
"""Notes to a turn, for parts that lie farther apart."""
_MOST_LISTED = 12


def voices_of(score: Score, track: int | str | None = None) -> list[Voice]:
    """The tune of a score, or the skyline of each part that `track` asks for."""
    parts = score.parts
    if not parts:
        raise GpualignError("no notes")
    if track is None and len(parts) == 1:
        return [skyline(parts[0], score.engraved, f"{_label(parts, 0)}, {ONLY_PART}")]
    if track is None:
        return [_tune_among(score, range(len(parts)))]
    asked = range(len(parts)) if track == "all" else _matching(parts, str(track))
    if track != "all" and len(asked) > 1:
        return [_tune_among(score, asked)]
    return [skyline(parts[i], score.engraved, f"{_label(parts, i)}, as asked") for i in asked]


def lower_voice(score: Score, top: Voice) -> Voice | None:
    """The skyline of the notes that `top` leaves in a lone part, if there are enough of them."""
    (part,) = score.parts
    left = ~np.isin(part.onsets + 1j * part.pitches, top.onsets + 1j * top.pitches)
    if np.count_nonzero(left) < _LEAST_TURN * len(top.onsets):
        return None
    others = Part(part.onsets[left], part.ends[left], part.pitches[left])
    return skyline(others, score.engraved, LOWER_VOICE)


def _label(parts: Sequence[Part], index: int) -> str:
    name = parts[index].name.strip("\0 ")
    return f"part {index + 1}" + (f" {name[:40]!r}" if name else "")


def part_of(origin: str) -> str:
    """The label of the part that a line's `origin` opens with."""
    found = re.match(r"""part \d+( '(\\.|[^'])*'| "(\\.|[^"])*")?""", origin)
    return found[0] if found else origin


def _matching(parts: Sequence[Part], track: str) -> list[int]:
    """The part with this number, else those with this name, else those whose names hold it."""
    wanted = track.strip().casefold()
    names = [part.name.strip("\0 ").casefold() for part in parts]
    found = (
        [index for index in range(len(parts)) if wanted == str(index + 1)]
        or [index for index, name in enumerate(names) if wanted == name]
        or [index for index, name in enumerate(names) if wanted in name and not wanted.isdigit()]
    )
    if not found:
        listed = ", ".join(_label(parts, index) for index in range(len(parts))[:_MOST_LISTED])
        more = f" and {len(parts) - _MOST_LISTED} more" if len(parts) > _MOST_LISTED else ""
        raise GpualignError(f"no part {track!r}; there is {listed}{more}")
    return found


def _tune_among(score: Score, candidates: Sequence[int]) -> Voice:
    parts = score.parts
    start = min(float(part.onsets[0]) for part in parts)
    end = max(float(part.ends.max()) for part in parts)
    features = {
        index: PartFeatures.of(parts[index], start, end, score.engraved) for index in candidates
    }
    middle = sum(each.pitch for each in features.values()) / len(features)

    def standing(index: int) -> tuple[int, float]:
        """A name that says outright which part is the tune decides, unless the part is a stub."""
        decisive = features[index].named > 1 and len(parts[index].onsets) >= _PHRASE
        return features[index].named * decisive, features[index].score(middle)

    lead, *others = sorted(candidates, key=standing, reverse=True)
    for index in others.copy():
        if _echoes(parts[lead], parts[index]) and features[index].named >= features[lead].named:
            others[others.index(index)], lead = lead, index
    origin = f"{_label(parts, lead)}, the most like a tune of {len(candidates)} ({features[lead]})"
    tune, sharers = _shared(parts, features, lead, others, 0.0)
    if sharers and len(sharers) < len(others):
        tune, sharers = _shared(parts, features, lead, sharers, _LEAST_TURN)
    if sharers:
        origin += ", taking turns with " + ", ".join(_label(parts, i) for i in sorted(sharers))
    return skyline(tune, score.engraved, origin)


def _echoes(late: Part, early: Part) -> bool:
    """Whether one part only repeats another behind it, as a delay effect or a round does."""
    count = len(late.pitches)
    if late.onsets[0] <= early.onsets[0] or not count <= len(early.pitches) < 2 * count:
        return False
    return np.array_equal(late.pitches, early.pitches[:count])


def _shared(
    parts: Sequence[Part],
    features: dict[int, PartFeatures],
    lead: int,
    others: list[int],
    least: float,
) -> tuple[Part, list[int]]:
    """The lead joined with the parts to which it hands the tune, and those parts."""
    tune, sharers = parts[lead], []
    for index in others[: _MOST_SHARERS - 1]:
        part = parts[index]
        # A short part may still meet the other on one note.
        allowed = max(_CLASHES * len(part.onsets), min(len(part.onsets) // 3, 2))
        if (
            features[index].chordal < features[lead].chordal + _THICKER
            and features[index].named >= features[lead].named
            and len(part.onsets) >= least * len(parts[lead].onsets)
            and _clashes(tune, part) + _clashes(part, tune) <= allowed
        ):
            # A bass between the notes of a tune is no turn; a whole phrase in another octave is.
            turns = len(np.unique(tune.onsets.searchsorted(part.onsets)))
            near = abs(features[index].pitch - features[lead].pitch) <= _SAME_REGISTER
            if near or turns * _PHRASE <= len(part.onsets):
                tune = _joined(tune, part)
                sharers.append(index)
    return tune, sharers


def _clashes(held: Part, struck: Part) -> int:
    """How many notes of `struck` have a note of `held` sounding at their middle."""
    middles = (struck.onsets + struck.ends) / 2
    before = held.onsets.searchsorted(middles, side="right") - 1
    return int(np.count_nonzero((before >= 0) & (held.ends[before] > middles)))


def _joined(first: Part, second: Part) -> Part:
    onsets = np.concatenate((first.onsets, second.onsets))
    order = onsets.argsort(kind="stable")
    return Part(
        onsets[order],
        np.concatenate((first.ends, second.ends))[order],
        np.concatenate((first.pitches, second.pitches))[order],
    )
