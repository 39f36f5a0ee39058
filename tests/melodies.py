"""Melodies for tests."""

from pathlib import Path

from hypothesis import strategies as st

from gpualign import Melody

EXAMPLES = Path(__file__).parents[1] / "examples"
VALUES = [1 / 4, 1 / 3, 1 / 2, 1 / 2, 3 / 4, 1, 1, 1.5, 2, 4]

_note = st.tuples(st.integers(48, 84), st.sampled_from(VALUES))
_rest = st.tuples(st.none(), st.sampled_from(VALUES))
melodies = st.builds(
    lambda first, others: Melody.from_notes([first, *others]),
    _note,
    st.lists(st.one_of(_note, _note, _note, _rest), max_size=14),
)


def random_melody(rng, size, name=""):
    pitches = (66 + rng.integers(-4, 5, size).cumsum()) % 36 + 48
    return Melody.from_notes(zip(pitches, rng.choice(VALUES, size), strict=True), name=name)


def slowed(melody, factor):
    return Melody.from_notes([(pitch, length * factor) for pitch, length in melody.notes])
