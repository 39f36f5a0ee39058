"""Exact material keeps its values, and the marks of the file follow it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpualign import Melody
from gpualign.core.line import MAX_NOTES
from gpualign.core.notation import REST, Meter
from gpualign.core.score import MeterMark, Score, TempoMark
from gpualign.support.errors import GpualignError
from gpualign.transcribe.notate import notate
from gpualign.transcribe.voice import Voice

COMMON_TIME = (MeterMark(0, 4, 4),)
BARS = [1, 0.5, 0.5, 1.5, 0.5, 1 / 3, 1 / 3, 1 / 3, 0.75, 0.25, 0.5, 0.5, 1]
BARS += [0.5, 0.5, 0.5, 0.5, 1, -1, 0.5, 0.5, 0.5, 0.5, 2]


def score(values):
    """A melody with these lengths in quarter notes. Negative ones are rests."""
    return Melody.from_notes((60 + i % 7 if v > 0 else None, abs(v)) for i, v in enumerate(values))


def read(onsets, ends, chords=(), **piece):
    pitches = np.arange(len(onsets)) % 7 + 60
    chords = np.array(chords, np.int32).reshape(-1, 2)
    line = Voice(np.array(onsets, float), np.array(ends, float), pitches, chords, "track 1")
    return Melody.of(notate(line, Score([], **piece)))


def saved(values, *, scale=1, start=0, hold=1, cut=0, resolution=480, **piece):
    """Read these values back from a file of the given resolution."""
    values = np.array(values) * scale
    onsets = (start + np.abs(values).cumsum() - np.abs(values))[values > 0]
    ends = onsets + values[values > 0] * hold - cut
    return read(*np.rint(np.array([onsets, ends]) * resolution) / resolution, **piece)


def values_of(melody):
    return np.where(melody.pitches == REST, -melody.lengths, melody.lengths).tolist()


beats = st.sampled_from(
    [
        [1],
        [2],
        [0.5, 0.5],
        [1.5, 0.5],
        [0.75, 0.25],
        [1 / 3] * 3,
        [0.25] * 4,
        [1, -1, 1, 1, 1],
        [0.5, -0.5, 1, 1],
        [1 / 6] * 6,
        [0.125] * 8,
        [2 / 3] * 3,
        [0.375, 0.125, 0.5],
    ]
)
rhythms = st.lists(beats, min_size=2, max_size=20).map(np.concatenate)


@given(rhythms, st.sampled_from([96, 120, 480, 1024]), st.sampled_from([0, 3, 2.37, 0.083]))
def test_written_values_survive_any_resolution_and_lead_in(values, resolution, start):
    melody = saved(values, resolution=resolution, start=round(start * resolution) / resolution)
    assert values_of(melody) == values_of(score(values))
    assert melody.played is None
    assert melody.seconds()[0, 0] == pytest.approx(start / 2, abs=0.005)


@given(rhythms, st.sampled_from([1, 0.9, 0.5]))
def test_doubling_and_halving_scale_every_length(values, hold):
    plain = np.array(values_of(saved(values, hold=hold, resolution=1920)))
    assert values_of(saved(values, hold=hold, scale=2, resolution=960)) == list(plain * 2)
    assert values_of(saved(values, hold=hold, scale=0.5, resolution=3840)) == list(plain / 2)


@pytest.mark.parametrize("engraved", [False, True])
@pytest.mark.parametrize(
    "figure", [[1 / 16] * 16, [0.2] * 5, [1 / 7] * 7, [0.4] * 5, [0.05, 0.95], [0.001, 0.999]]
)
def test_fine_values_and_tuplets_round_by_onset(figure, engraved):
    values = [1, *figure, 1, *figure, 2]
    melody = saved(values, resolution=3360, engraved=engraved)
    assert values_of(melody) == values_of(score(values))


@given(st.lists(st.integers(1, 200), min_size=1, max_size=40))
def test_a_melody_of_any_ticks_reads_back(ticks):
    assert values_of(saved(np.array(ticks) / 48, engraved=True)) == ticks


@pytest.mark.parametrize("scale", [1.1, 0.83, 1.37, 1.25, 0.9, 1.02])
@pytest.mark.parametrize("resolution", [192, 480])
def test_an_oddly_scaled_score_comes_back_exactly(scale, resolution):
    melody = saved(BARS * 3, scale=scale, start=1.7, resolution=resolution, meters=COMMON_TIME)
    assert values_of(melody) == values_of(score(BARS * 3))
    assert not melody.meters
    assert melody.seconds()[-1, 1] == pytest.approx((1.7 + 48 * scale) / 2, abs=0.01)


@pytest.mark.parametrize("start", np.linspace(0, 0.25, 11))
def test_long_runs_of_scaled_eighths_are_not_taken_for_tuplets(start):
    values = ([0.5] * 30 + [1]) * 3
    assert values_of(saved(values, scale=1.37, start=start)) == values_of(score(values))


@pytest.mark.parametrize(
    ("hold", "cut"),
    [
        (1, 1 / 480),
        (1, 1 / 96),
        (0.95, 1 / 480),
        (0.9, 0),
        (0.8, 0),
        (0.5, 0),
        (0.35, 0),
        (1, 0.06),
        (1.1, 0),
        (1, -0.06),
    ],
)
def test_articulation_is_no_rest_and_real_rests_stay(hold, cut):
    assert values_of(saved(BARS * 2, hold=hold, cut=cut)) == values_of(score(BARS * 2))


def test_notes_that_are_all_tapped_make_no_rests():
    onsets = np.cumsum([0, *[1, 0.5, 0.5, 2] * 6])
    assert values_of(read(onsets, onsets + 0.2))[:-1] == [48, 24, 24, 96] * 6


def test_every_gap_of_an_engraved_piece_is_a_rest():
    assert values_of(saved([1, 1, 1], hold=0.75, engraved=True)) == [36, -12, 36, -12, 36]


def test_a_few_stray_notes_join_the_grid():
    onsets = np.arange(20) / 2
    onsets[[5, 11]] += 0.03, -0.04
    assert values_of(read(onsets, onsets + 0.5))[:-1] == [24] * 19


def test_chords_stay_with_their_notes_and_the_rest_is_passed_on():
    melody = read([0, 2, 3], [1, 3, 4], [(0, 50), (2, 52)], title="Air", engraved=True)
    assert melody.chords.tolist() == [[0, 50], [3, 52]]
    assert (melody.title, melody.origin) == ("Air", "track 1")


@pytest.mark.parametrize(
    ("marks", "start", "meters"),
    [
        ([], 0, []),
        ([(0, 3, 4)], 2, [(3, 4, -96, 1)]),
        ([(-2, 3, 4)], 0, [(3, 4, -96, 0)]),
        ([(1, 3, 4)], 0, [(3, 4, -96, 0)]),
        ([(0, 1, 4), (1, 3, 4)], 0, [(3, 4, -96, 0)]),
        ([(0, 4, 4), (4, 4, 4), (8, 3, 4), (99, 2, 4)], 0, [(4, 4, 0, 1), (3, 4, 384, 3)]),
        ([(0, 4, 4), (8, 3, 4)], 9, [(3, 4, -48, 3)]),
        ([(0, 4, 4), (6, 4, 4)], 0, [(4, 4, 0, 1), (4, 4, 288, 3)]),
        ([(0, 4, 4), (4, 1, 4)], 0, []),
        ([(0, 4, 4)], 0.04, [(4, 4, 0, 1)]),
        ([(0, 4, 4)], 2.3, []),
    ],
)
def test_meters_keep_the_bars_of_the_file(marks, start, meters):
    melody = saved(BARS, start=start, meters=tuple(MeterMark(*mark) for mark in marks))
    assert melody.meters == tuple(Meter(*meter) for meter in meters)


def test_seconds_are_those_of_the_file():
    tempos = TempoMark(0, 60), TempoMark(1, 120), TempoMark(3, 30)
    melody = saved([1, 1, 1], start=2, tempos=tempos)
    assert melody.seconds() == pytest.approx(np.array([[1.5, 2], [2, 4], [4, 6]]))


@pytest.mark.parametrize(
    ("onsets", "ends"),
    [
        ([], []),
        ([0, 1000000000.0], [1, 1000000000.0 + 1]),
        ([0], [np.inf]),
        ([0, np.nan], [1, np.nan]),
        (np.arange(MAX_NOTES + 1), np.arange(MAX_NOTES + 1) + 1),
    ],
)
def test_absurd_lines_are_refused(onsets, ends):
    with pytest.raises(GpualignError):
        read(onsets, ends)


@given(
    st.lists(st.tuples(st.floats(-4, 3.5), st.floats(0, 3)), min_size=1, max_size=50),
    st.booleans(),
    st.floats(1, 1000),
)
def test_no_note_vanishes_whatever_the_times(notes, engraved, qpm):
    exponents, holds = np.array(notes).T
    onsets = (10**exponents).cumsum()
    piece = {"engraved": engraved, "tempos": (TempoMark(0, qpm),), "meters": COMMON_TIME}
    melody = read(onsets, onsets + holds, **piece)
    assert np.count_nonzero(melody.pitches != REST) == len(notes)
    assert melody.lengths.min() >= 1
    assert REST not in melody.pitches[[0, -1]]
    assert not melody.meters or melody.meters[0].start <= 0
    assert np.isfinite(melody.seconds()).all()


def test_a_score_at_three_quarters_of_its_values_is_not_all_dotted():
    values = np.array([1, 0.5, 0.5, 1.5, 0.5, 0.5, 0.5, 1, 2] * 3)
    lengths = saved(values, scale=0.75, meters=COMMON_TIME).lengths
    assert set(lengths / values) in ({24}, {48})


def test_the_dotted_beats_of_a_compound_meter_stay():
    melody = saved([1.5, 1.5, 3] * 6, meters=(MeterMark(0, 6, 8),))
    assert (melody.lengths[:3].tolist(), melody.meters) == ([72, 72, 144], (Meter(6, 8),))


@pytest.mark.parametrize("scale", [2 / 3, 4 / 3])
def test_a_score_scaled_by_thirds_is_not_all_triplets(scale):
    values = np.array([1, 0.5, 0.5, 1, 1, 0.5, 0.5, 0.5, 0.5, 2] * 6)
    assert len(set(saved(values, scale=scale, meters=COMMON_TIME).lengths / values) & {24, 48}) == 1


def test_swing_and_jigs_written_as_triplets_keep_their_bars():
    values = np.array([2, 1, 1, 1, 1, 2, 3, 1, 6, 3, 3] * 6) / 3
    melody = saved(values, meters=COMMON_TIME)
    assert (melody.lengths[:2].tolist(), melody.meters) == ([32, 16], (Meter(4, 4),))
