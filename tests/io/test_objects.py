from dataclasses import replace
from io import BytesIO

import numpy as np
import pretty_midi
import pytest
import symusic
from hypothesis import given
from hypothesis import strategies as st

import gpualign as ga
from gpualign.core.notation import TICKS, Meter, Tempo
from gpualign.io.midi.write import midi_bytes, to_pretty_midi
from gpualign.io.objects import score_of
from gpualign.melody import Melody
from gpualign.support.errors import GpualignError
from tests.io import scores
from tests.io.midi_files import TUNE, read
from tests.melodies import EXAMPLES

LENGTHS = st.integers(1, 200).map(lambda ticks: ticks / TICKS)


@st.composite
def melodies(draw):
    notes = []
    for pitch in draw(st.lists(st.integers(0, 127), min_size=1, max_size=20)):
        if notes and draw(st.booleans()):
            notes.append((None, draw(LENGTHS)))
        notes.append((pitch, draw(LENGTHS)))
    melody = Melody.from_notes(
        notes,
        key=draw(st.sampled_from([None, "Db major", "F# major", "Eb minor", "G# minor"])),
        meter=draw(st.sampled_from(["4/4", "6/8", "3/2", "5/16"])),
        pickup=draw(st.integers(0, 59)) / TICKS,
    )
    return replace(melody, tempos=(Tempo(draw(st.floats(20, 300))),), title="歌 é")


def saved_by_pretty_midi(melody):
    file = BytesIO()
    melody.to_pretty_midi().write(file)
    return read(file.getvalue())


ROUND_TRIPS = pytest.mark.parametrize(
    "round_trip",
    [
        lambda melody: read(midi_bytes([melody])),
        lambda melody: Melody.from_pretty_midi(melody.to_pretty_midi()),
        saved_by_pretty_midi,
    ],
    ids=["file", "object", "saved object"],
)


@ROUND_TRIPS
@given(melodies())
def test_a_melody_reads_back_the_same(round_trip, melody):
    back = round_trip(melody)
    assert (back.notes, back.meters, back.signature) == (melody.notes, melody.meters, melody.key)
    assert back.tempos[0].qpm == pytest.approx(melody.tempos[0].qpm, rel=1e-4)


@ROUND_TRIPS
def test_changes_of_meter_and_tempo_read_back(round_trip):
    melody = replace(
        Melody.from_notes(TUNE),
        meters=(Meter(3, 4, -2 * TICKS, 0), Meter(2, 4, 7 * TICKS, 3)),
        tempos=(Tempo(60), Tempo(150, 4 * TICKS, 4.0)),
    )
    back = round_trip(melody)
    assert (back.notes, back.meters) == (TUNE, melody.meters)
    assert np.allclose(back.seconds(), melody.seconds())


def test_each_melody_has_a_track():
    tune = Melody.from_notes(TUNE, name="low")
    midi = to_pretty_midi([tune, replace(tune.transposed(12), name="high")])
    assert [instrument.name for instrument in midi.instruments] == ["low", "high"]
    assert Melody.from_pretty_midi(midi).notes == tune.transposed(12).notes
    assert Melody.from_pretty_midi(midi, track="low").notes == TUNE


def test_an_object_built_in_seconds():
    midi = pretty_midi.PrettyMIDI(initial_tempo=90)
    edges = np.cumsum([0] + [length for _, length in TUNE]) / 1.5
    for is_drum, octave in ((True, 12), (False, 0)):
        midi.instruments.append(pretty_midi.Instrument(0, is_drum))
        for index, (pitch, _) in reversed(list(enumerate(TUNE))):
            note = pretty_midi.Note(80, pitch + octave, *edges[index : index + 2])
            midi.instruments[-1].notes.append(note)
    assert Melody.from_pretty_midi(midi).notes == TUNE
    midi.instruments[-1].notes[0].pitch = 300
    with pytest.raises(GpualignError, match="0 to 127"):
        Melody.from_pretty_midi(midi)


def test_what_cannot_be_converted_is_refused():
    with pytest.raises(GpualignError, match="no notes"):
        Melody.from_pretty_midi(pretty_midi.PrettyMIDI())
    with pytest.raises(GpualignError, match="not str"):
        Melody.from_pretty_midi("tune.mid")
    with pytest.raises(GpualignError, match="longer than pretty_midi"):
        to_pretty_midi([Melody.from_notes([(60, 1e6)])])
    with pytest.raises(GpualignError, match="longer than a MIDI file"):
        midi_bytes([Melody.from_notes([(60, 1e7)])])


@pytest.mark.parametrize("unit", ["tick", "quarter", "second"])
def test_a_symusic_score_serves_as_a_melody(unit):
    score = symusic.Score(EXAMPLES / "query.mid", ttype=unit)
    assert ga.load(score).notes == ga.load(EXAMPLES / "query.mid").notes
    assert ga.search(score, score)[0].similarity == 1


@pytest.mark.parametrize("repeats", [False, True])
def test_a_music21_score_reads_as_its_file_does(repeats):
    from music21 import converter

    ours = ga.load(stream := converter.parse(scores.MUSICXML, format="musicxml"), repeats=repeats)
    theirs = scores.read("musicxml", scores.MUSICXML, repeats=repeats)
    assert (ours.notes, ours.signature) == (theirs.notes, theirs.signature)
    assert (ours.meters[0], ours.title) == (theirs.meters[0], theirs.title)
    assert len(ga.Corpus(stream)) == 1


def test_a_bare_music21_stream_serves_too():
    from music21 import harmony, note, stream

    notes = [harmony.ChordSymbol("C7"), note.Note("C4"), note.Rest(), note.Note("E4", type="half")]
    assert ga.load(stream.Stream(notes)).notes == [(60, 1), (None, 1), (64, 2)]


def test_a_music21_score_keeps_voices_spelling_and_bar_numbers():
    from music21 import converter

    voices = [scores.note(name, 18, f"<voice>{name[-1]}</voice>") for name in ("E#5", "G#4")]
    xml = scores.musicxml("<backup><duration>18</duration></backup>".join(voices))
    stream = converter.parse(xml.replace("<measure>", '<measure number="7">'), format="musicxml")
    [part] = (score := score_of(stream)).parts
    assert (part.spellings.tolist(), score.bar_numbers) == ([8, 11], ((0, 7),))
    assert sorted(part.voices) == [0, 1]
