import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpualign import Melody
from gpualign.core.notation import pitch_name
from gpualign.support.errors import GpualignError


@pytest.mark.parametrize(
    "text",
    [
        "C4 D4 E4:2 r:1/2 G4:0.5",
        "60,62,64:2,r:.5,67:1/2",
        " c, d | e : 2, REST:0.5; g:0.5 ",
        "B#3 C♯♯4 Fb4:2 z:0.5 A♭♭:0.5",
    ],
)
def test_spellings_of_one_query(text):
    assert Melody.from_notes(text).notes == [(60, 1), (62, 1), (64, 2), (None, 0.5), (67, 0.5)]


def test_a_missing_octave_is_the_nearest():
    assert Melody.from_notes("b c r bb G3 C F#").pitches.tolist() == [71, 72, -1, 70, 55, 60, 66]


@given(st.lists(st.tuples(st.integers(0, 127), st.integers(1, 500)), min_size=1))
def test_printed_names_read_back(notes):
    melody = Melody.from_notes(
        " ".join(f"{pitch_name(pitch)}:{ticks}/48" for pitch, ticks in notes)
    )
    assert list(zip(melody.pitches, melody.lengths, strict=True)) == notes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "at least one note"),
        ("r r:2", "not a rest"),
        ("C4 H4", "'H4' is not a pitch"),
        ("C4 128", "'128' is outside"),
        ("C4:0", "'C4:0' needs a positive length"),
        ("C4:1/0", "needs a positive length"),
        ("C4:nan", "needs a positive length"),
        ("C4:1,5 D4", "'C4:1,5' is unclear"),
        ("1 2 3 4 5", "'1' would be MIDI pitch 1, .* not scale degrees"),
        ("5:2 3:1", "not scale degrees"),
        ("c4 d8 e8", "'d8' would be in octave 8"),
        ("g4 c8 g4", "'c8' would be in octave 8"),
        ("C4:1e30", "over the limit"),
    ],
)
def test_mistakes_are_named(text, cause):
    with pytest.raises(GpualignError, match=cause):
        Melody.from_notes(text)
