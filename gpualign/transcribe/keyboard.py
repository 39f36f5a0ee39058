"""Tells which parts are the hands or voices of one keyboard, and when its tune lies in them all."""

import re
from collections.abc import Sequence

import numpy as np

from gpualign.core.score import Part
from gpualign.transcribe.voice import Voice

_LAST_KEYBOARD_PROGRAM = 7
"""General MIDI opens with its pianos, harpsichord and clavinet."""
_MOST_STAVES = 16
_KEYBOARD_NAME = re.compile(
    r"pian|pno|[ck]lavi|clavec|cemb|harpsi|keyb|organ|orgel|orgue|hand|main (dr|g)|mano"
    r"|\b([rl]\W?h|right|left|upper|lower|up|down|treble|rechts|links)\b",
    re.I,
)
_LOWER_STAFF_NAME = re.compile(r"bass( clef| staff)?|pedal")
_PLACEHOLDER_NAME = re.compile(
    r"|track|spur|piste|traccia|pista|staff|part|channel|inst(rument)?|midi|musicxml part"
    r"|untitled|unnamed|unbenannt"
)

_ONE_VOICE, _SOME_CHORDS, _BLOCK_CHORDS = 0.03, 0.15, 0.35
"""Shares of chord notes in a part."""
_BOTH_HANDS = 1.5
"""A part with chords and this many notes for each one elsewhere is a whole accompaniment."""
_JAGGED = 2
"""A skyline whose intervals are this many times a tune's alternates between two voices."""
_NEARLY_ALL = 0.95
_SOMETIMES = 0.3
"""A tune that is on top for less than this share of its notes lies beneath other parts."""
_DESCANT = 0.5
"""A skyline with fewer notes than this for each of the tune's is a slow descant above it."""


def instruments_of(parts: Sequence[Part], indices: Sequence[int]) -> list[list[int]]:
    """Group the parts that may be a keyboard's. Every other part stands alone."""
    names = {
        index: re.sub(r"[\W\d_]+", " ", parts[index].name).strip().lower() for index in indices
    }
    has_treble = any("treble" in name for name in names.values())

    def may_be_keyboard(index: int) -> bool:
        name, program = names[index], parts[index].program
        if _KEYBOARD_NAME.search(name) or (has_treble and _LOWER_STAFF_NAME.fullmatch(name)):
            return True
        return (program or 0) <= _LAST_KEYBOARD_PROGRAM and bool(_PLACEHOLDER_NAME.fullmatch(name))

    staves = list(filter(may_be_keyboard, indices))
    if not 1 < len(staves) <= _MOST_STAVES:
        return [[index] for index in indices]
    return [staves, *([index] for index in indices if index not in staves)]


def stands_alone(tune: Voice, whole: Voice, sizes: list[int], chordal: list[float]) -> bool:
    """Whether the `tune` of the first part is better than the skyline of the `whole` keyboard.

    A file with no instruments set looks like a piano piece, so a song is known by its texture: a
    tune over an accompaniment, or beneath other parts. Each part has its number of notes in
    `sizes`, and the share of them that lie under others in `chordal`.
    """
    shared = np.count_nonzero(tune.holds(whole))
    accompanied = any(
        share >= _SOME_CHORDS and size >= _BOTH_HANDS * (sum(sizes) - size)
        for size, share in zip(sizes[1:], chordal[1:], strict=True)
    )
    # With a track for each voice, an inner one may be the most like a tune, but it is not the tune.
    in_voices = len(sizes) > 2 and max(chordal) < _BLOCK_CHORDS
    under_descant = len(whole.onsets) < _DESCANT * len(tune.onsets)
    if shared < _SOMETIMES * len(tune.onsets) and (under_descant or not in_voices):
        return True
    if chordal[0] > _ONE_VOICE:
        return accompanied and len(sizes) > 2
    if accompanied or max(chordal) >= _BLOCK_CHORDS:
        return True
    # Among single voices, as in a chorale, the others add only crossed notes or a broken bass.
    leap, whole_leap = (
        abs(np.diff(v.pitches.astype(int))).sum() / len(v.pitches) for v in (tune, whole)
    )
    is_jagged = whole_leap > _JAGGED * leap
    if any(chordal) or not (is_jagged or in_voices):
        return False
    return bool(shared >= _NEARLY_ALL * len((tune if is_jagged else whole).onsets))
