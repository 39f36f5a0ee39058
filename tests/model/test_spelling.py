import pytest

import gpualign as ga
from gpualign.core.notation import pitch_name
from gpualign.model.spelling import key_name, note_names

KERN = "**kern\n*M4/4\n=1\n4c#\n4B#\n4r\n4f##\n=2\n4g#\n4e#\n2c#\n*-\n"


@pytest.mark.parametrize(
    ("key", "names"),
    [
        ("C# minor", "G#3 C#4 E4 B#3 D#4"),
        ("Ab major", "Ab3 Db4 Eb4 C4 Gb4"),
        ("D minor", "C#4 Bb3 G#4 Eb4"),
    ],
)
def test_midi_pitches_are_spelled_from_the_key(key, names):
    assert note_names(ga.Melody.from_notes(ga.load(names).notes, key=key)) == names.split()


def test_an_accidental_does_not_change_the_octave():
    assert [pitch_name(60, 12), pitch_name(59, -7), pitch_name(57, -9)] == ["B#3", "Cb4", "Bbb3"]


def test_written_spelling_is_kept_through_excerpts_and_transposition(tmp_path):
    (tmp_path / "tune.krn").write_text(KERN)
    melody = ga.load(tmp_path / "tune.krn")
    assert note_names(melody[:4]) == ["C#4", "B#3", "rest", "F##4"]
    assert note_names(melody.transposed(1)[1:4]) == ["C#4", "rest", "G#4"]
    assert key_name(melody) == "C# major"
