import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpualign as ga
from gpualign.core.notation import Key
from gpualign.model.key import key_of
from tests.melodies import melodies

IN_G = "G4:2 B D5:2 B C A F# D G:2 B A F# G:4"
IN_E_MINOR = "E4:2 G B:2 G A F# D# B3 E4:2 G F# D# E:4"


@pytest.mark.parametrize(
    ("notes", "signature", "expected"),
    [
        (IN_G, None, "G major"),
        (IN_G, "Eb major", "G major"),
        (IN_G, "C major", "G major"),
        (IN_E_MINOR, "G major", "E minor"),
        ("E4 C D E G A:2 G E", "A minor", "A minor"),
        ("E4 C D E G A:2 G E", "C major", "C major"),
    ],
)
def test_a_signature_counts_only_where_the_notes_bear_it_out(notes, signature, expected):
    melody = ga.Melody.from_notes(notes)
    signed = ga.Melody(melody.pitches, melody.lengths, signature=signature and Key.parse(signature))
    assert str(key_of(signed)) == expected


def test_a_given_key_is_never_questioned():
    assert key_of(ga.Melody.from_notes(IN_G, key="F# minor")) == Key(6, True)


@given(melodies, st.integers(-12, 12))
def test_the_key_moves_with_the_melody(melody, semitones):
    tonic, minor = key_of(melody)
    assert key_of(melody.transposed(semitones)) == ((tonic + semitones) % 12, minor)


@pytest.mark.parametrize("text", ["Bb minor", "bbm", " B flat Minor ", "A#m", "B♭ min"])
def test_keys_as_people_write_them(text):
    assert Key.parse(text) == Key(10, True)
