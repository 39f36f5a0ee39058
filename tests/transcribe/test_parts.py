from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.arrangements import accompaniment, band, doubled, merged, notes_of, part_of, with_rests
from bench.extraction import chord_pairs, f_measure, highest_notes, parts_of, pop_pairs
from bench.reading import read_melodies
from gpualign.core.score import Score
from gpualign.support.errors import GpualignError
from gpualign.transcribe import bass, part_features, skyline
from gpualign.transcribe.parts import voices_of
from tests.io.midi_files import PITCHES, midi, timeline, track

SEEDS = range(5)
RHYTHMS = [(1, 1, 1, 1), (1.5, 0.5, 1, 1), (0.5, 0.5, 1, 2), (2, 1, 0.5, 0.5), (3, 1)]
SCALE = [65, 67, 69, 70, 72, 74, 76, 77, 79]


def tune_of(seed, bars=16):
    rng = np.random.default_rng(seed)
    lengths = np.concatenate([RHYTHMS[rng.integers(len(RHYTHMS))] for _ in range(bars)])
    degrees = abs(rng.choice([-2, -1, -1, 0, 1, 1, 2], len(lengths)).cumsum() % 16 - 8)
    ends = lengths.cumsum()
    return part_of(np.column_stack([ends - lengths, ends, np.take(SCALE, degrees)]))


def line_of(*parts, track=None):
    (line,) = voices_of(Score(list(parts)), track)
    return line


def left_hand(tune, figure="alberti"):
    return accompaniment(tune, figure, 60, np.random.default_rng(0))


@given(st.lists(st.tuples(st.integers(1, 96), st.integers(0, 127)), min_size=1), st.floats(0.1, 2))
def test_one_voice_keeps_every_note_from_staccato_to_legato(notes, gate):
    ticks, pitches = np.array(notes).T
    lengths = ticks / 48
    onsets = lengths.cumsum() - lengths
    shorter = np.minimum(lengths, np.append(lengths[1:], np.inf))
    ends = onsets + lengths * min(gate, 1) + shorter * max(gate - 1, 0) / 2
    line = line_of(part_of(np.column_stack([onsets, ends, pitches])))
    assert np.array_equal(notes_of(line), np.column_stack([onsets, ends, pitches]))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_voice_whose_notes_ring_on_loses_none(seed):
    tune = tune_of(seed)
    assert f_measure(line_of(replace(tune, ends=tune.ends + 0.75)), tune) == 1


@pytest.mark.parametrize("seed", SEEDS)
def test_the_tune_is_found_in_a_band_in_any_order(seed):
    rng = np.random.default_rng(seed)
    tune = with_rests(tune_of(seed))
    parts = [tune, *band(tune, rng)]
    for _ in range(3):
        assert f_measure(line_of(*(parts[i] for i in rng.permutation(len(parts)))), tune) == 1


@pytest.mark.parametrize("figure", ["block", "pulse", "oompah", "alberti", "arpeggio"])
def test_the_skyline_rests_where_the_tune_rests(figure):
    tunes = [with_rests(tune_of(seed)) for seed in SEEDS]
    scores = [f_measure(line_of(merged([tune, left_hand(tune, figure)])), tune) for tune in tunes]
    assert np.mean(scores) > 0.98


@pytest.mark.parametrize("seed", SEEDS)
def test_a_bass_that_walks_on_alone_stays_out_of_the_tune(seed):
    tune = with_rests(tune_of(seed))
    beats = np.arange(tune.ends.max())
    rests = beats % 20 < 4
    low = part_of(np.column_stack([beats, beats + 1, np.where(rests, 48 + beats % 4, 45)]))
    assert f_measure(line_of(merged([tune, low])), tune) == 1


def test_a_tune_with_a_few_octaves_keeps_its_low_notes():
    beats = np.arange(64.0)
    tune = part_of(np.column_stack([beats, beats + 1, np.resize([74, 62, 64, 62], 64)]))
    octaves = part_of([(beat, beat + 1, 62) for beat in (0, 32)])
    assert f_measure(line_of(merged([tune, octaves])), tune) == 1


def test_a_tune_stays_beneath_a_slow_descant():
    tune, rng = tune_of(0), np.random.default_rng(0)
    descant, low = accompaniment(tune, "held", 90, rng), accompaniment(tune, "bass", 50, rng)
    assert f_measure(line_of(descant, tune, low), tune) == 1


@pytest.mark.parametrize("seed", SEEDS)
def test_a_tune_in_block_chords_keeps_its_low_notes_and_its_chords(seed):
    tune = tune_of(seed)
    chords = notes_of(merged([tune, doubled(tune, -3), doubled(tune, -8)]))
    chords[:, :2] += np.random.default_rng(seed).uniform(0, 0.06, (len(chords), 2))
    line = line_of(part_of(chords))
    assert line.pitches.tolist() == tune.pitches.tolist()
    assert line.chords.tolist() == [
        [note, pitch - drop] for note, pitch in enumerate(tune.pitches.tolist()) for drop in (8, 3)
    ]


@pytest.mark.parametrize("octave", [0, -12, 24])
def test_a_tune_handed_between_parts_is_whole(octave):
    notes = notes_of(tune_of(0, bars=32))
    second = notes[:, 0] // 32 % 2 == 1
    notes[second, 2] += octave
    tune = part_of(notes)
    line = line_of(left_hand(tune, "block"), part_of(notes[second]), part_of(notes[~second]))
    assert f_measure(line, tune) == 1
    assert "taking turns" in line.origin


def test_a_fill_and_an_offbeat_bass_stay_out_of_the_tune():
    tune = with_rests(tune_of(0))
    fill = part_of([(20.5, 21, 84), (21, 22, 83), (22, 23, 81)])
    assert f_measure(line_of(fill, tune, left_hand(tune)), tune) == 1
    clipped = replace(tune, ends=tune.onsets + 0.25)
    low = part_of([(onset + 0.25, onset + 0.5, 43) for onset in tune.onsets])
    assert f_measure(line_of(low, clipped), tune) == 1


def test_a_suggestive_name_settles_a_close_call_and_no_other():
    tune = tune_of(0)
    named = replace(doubled(tune, -3), name="Lead")
    assert f_measure(line_of(tune, named), named) == 1
    misnamed = replace(tune, name="Bass"), replace(left_hand(tune), name="Lead")
    assert f_measure(line_of(*misnamed), tune) == 1


@pytest.mark.parametrize("asked", [2, "2", "left hand", "LEFT"])
def test_the_track_option_overrides_the_choice(asked):
    tune = tune_of(0)
    lower = replace(left_hand(tune), name="Left Hand")
    line = line_of(tune, lower, track=asked)
    assert f_measure(line, lower) == 1
    assert line.origin == "part 2 'Left Hand', as asked"


@pytest.mark.parametrize("asked", [0, 3, "oboe"])
def test_a_missing_part_lists_those_there_are(asked):
    with pytest.raises(GpualignError, match=r"there is part 1 'Horn 3\\x1b', part 2$"):
        line_of(replace(tune_of(0), name="Horn 3\x1b"), tune_of(1), track=asked)


def test_all_parts_become_melodies():
    data = midi(track(timeline()), track(timeline(pitches=[pitch - 24 for pitch in PITCHES])))
    found = read_melodies("a.mid", data, track="all")
    assert [(each.name, each.pitches[0]) for each in found] == [("a.mid@1", 60), ("a.mid@2", 36)]


NOTES = st.tuples(st.integers(0, 60), st.integers(0, 60), st.integers(0, 127))


@given(st.lists(st.lists(NOTES, min_size=1), min_size=1, max_size=3))
def test_any_notes_give_a_rising_line_of_them_with_or_without_numba(tables):
    parts = [part_of([(t / 48, (t + n) / 48, p) for t, n, p in notes]) for notes in tables]
    line = line_of(*parts)
    assert (np.diff(line.onsets) > 0).all()
    assert set() < set(map(tuple, notes_of(line))) <= set(map(tuple, notes_of(merged(parts))))
    assert (line.chords[:, 1] < line.pitches[line.chords[:, 0]]).all()
    with pytest.MonkeyPatch.context() as patch:
        for module, name in (
            (skyline, "_layer"),
            (bass, "_lowest"),
            (skyline, "_best_path"),
            (part_features, "_tally"),
        ):
            function = getattr(module, name)
            patch.setattr(module, name, getattr(function, "py_func", function))
        assert np.array_equal(notes_of(line_of(*parts)), notes_of(line))


@pytest.mark.parametrize(("pairs", "least"), [(pop_pairs, 0.9), (chord_pairs, 1)])
def test_arrangements_read_as_their_melody_track(datasets, pairs, least):
    same = [found.notes == tune.notes for found, tune in pairs(datasets, np.random.default_rng(0))]
    assert np.mean(same) >= least


def test_a_piano_piece_reads_as_its_right_hand(datasets):
    right, left = parts_of(datasets / "k265/whole/K265.mid")
    assert f_measure(line_of(left, right), highest_notes(right)) > 0.99
    assert f_measure(line_of(left, right), line_of(merged([left, right]))) == 1


def test_a_leaping_voice_that_rings_on_loses_no_note():
    onsets = np.arange(64) / 2
    harp = part_of(np.column_stack([onsets, onsets + 1.5, np.resize([79, 67, 62, 71, 60], 64)]))
    assert f_measure(line_of(harp), harp) == 1


def test_an_echo_gives_way_to_its_source():
    tune = tune_of(0)
    echo = replace(tune, onsets=tune.onsets + 0.75, ends=tune.ends + 0.75)
    assert np.array_equal(line_of(echo, tune).onsets, tune.onsets)
