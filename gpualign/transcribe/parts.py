"""Chooses the part of a score that carries the tune, and takes its skyline."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpualign.core.score import Part, Score
from gpualign.support.errors import GpualignError
from gpualign.transcribe.keyboard import instruments_of, stands_alone
from gpualign.transcribe.part_features import PartFeatures
from gpualign.transcribe.skyline import skyline
from gpualign.transcribe.voice import Voice, merged, selected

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
        return [skyline(named(parts, 0), score.engraved, f"{label_of(parts, 0)}, {ONLY_PART}")]
    asked = asked_for(parts, track)
    if track is None or (track != "all" and len(asked) > 1):
        return [_tune_among(score, asked)]
    return [
        skyline(named(parts, i), score.engraved, f"{label_of(parts, i)}, as asked") for i in asked
    ]


def asked_for(parts: Sequence[Part], track: int | str | None) -> Sequence[int]:
    return range(len(parts)) if track in (None, "all") else _matching(parts, str(track))


def named(parts: Sequence[Part], index: int) -> Part:
    """A part under the name that its lines carry."""
    part = parts[index]
    name = part.name.strip("\0 ") or (f"part {index + 1}" if len(parts) > 1 else "")
    return part if name == part.name else replace(part, name=name)


def lower_voice(score: Score, top: Voice) -> Voice | None:
    """The skyline of the notes that `top` leaves in a lone part, if there are enough of them."""
    (part,) = score.parts
    left = ~top.holds(part)
    if np.count_nonzero(left) < _LEAST_TURN * len(top.onsets):
        return None
    return skyline(selected(part, left), score.engraved, LOWER_VOICE)


def label_of(parts: Sequence[Part], index: int) -> str:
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
        listed = ", ".join(label_of(parts, index) for index in range(len(parts))[:_MOST_LISTED])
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
    origin = (
        f"{label_of(parts, lead)}, the most like a tune of {len(candidates)} ({features[lead]})"
    )
    tune, sharers = _shared(parts, features, lead, others, 0.0)
    if sharers and len(sharers) < len(others):
        tune, sharers = _shared(parts, features, lead, sharers, _LEAST_TURN)
    if sharers:
        origin += ", taking turns with " + ", ".join(label_of(parts, i) for i in sorted(sharers))
    found = skyline(tune, score.engraved, origin)
    staves = instruments_of(parts, [lead, *others])[0]
    rest = sorted(i for i in staves if i != lead and not _echoes(parts[i], parts[lead]))
    played = [index for index in rest if len(parts[index].onsets) >= _PHRASE]
    if lead not in staves or set(played) <= set(sharers):
        return found
    # A scrap that sounds with the tune fills out its chords. One in its rests is a fill.
    rest = [index for index in rest if index in played or _clashes(tune, parts[index])]
    labels = ", ".join(label_of(parts, index) for index in rest)
    origin = f"{label_of(parts, lead)}, as one keyboard with {labels}"
    whole = skyline(merged([named(parts, i) for i in [lead, *rest]]), score.engraved, origin)
    staves = [lead, *played]
    sizes, chordal = [len(parts[i].onsets) for i in staves], [features[i].chordal for i in staves]
    chordal[0] = max(features[index].chordal for index in [lead, *sharers])
    return found if stands_alone(found, whole, sizes, chordal) else whole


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
    tune, sharers = named(parts, lead), []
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
                tune = merged([tune, part])
                sharers.append(index)
    return tune, sharers


def _clashes(held: Part, struck: Part) -> int:
    """How many notes of `struck` have a note of `held` sounding at their middle."""
    middles = (struck.onsets + struck.ends) / 2
    before = held.onsets.searchsorted(middles, side="right") - 1
    return int(np.count_nonzero((before >= 0) & (held.ends[before] > middles)))
