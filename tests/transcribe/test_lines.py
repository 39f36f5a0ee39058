from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpualign as ga
from bench.arrangements import doubled, notes_of, part_of
from bench.layouts import LAYOUTS, main_line, score_at
from gpualign.core.score import MeterMark, Score
from gpualign.transcribe import separation
from gpualign.transcribe.lines import lines_of
from gpualign.transcribe.parts import voices_of
from gpualign.transcribe.voice import merged, selected
from tests.transcribe.test_parts import NOTES, SEEDS, left_hand, tune_of


def read(*parts, track=None, **marks):
    score = Score(list(parts), (MeterMark(0, 4, 4),), engraved=True, **marks)
    return [ga.Melody.of(line) for line in lines_of(voices_of(score, track), score, track)]


def holds(piece, part):
    return any(
        part.pitches.astype(np.int8).tobytes() in line.pitches[line.pitches >= 0].tobytes()
        for line in piece.lines
    )


def trio(seed):
    return [doubled(tune_of(seed + voice), -15 * voice) for voice in range(3)]


def test_a_single_tune_has_one_line():
    (tune,) = read(tune_of(0))
    assert tune.lines == (tune,)


def test_parts_keep_their_names_and_doublings_and_scraps_are_dropped():
    names = ["Flute", "Viola", "Cello"]
    flute, viola, cello = (replace(p, name=n) for p, n in zip(trio(0), names, strict=True))
    bell = replace(part_of([(0, 1, 30), (4, 5, 30)]), name="Bell")
    parts = flute, viola, cello, bell, replace(selected(cello, np.arange(5, 20)), name="Bassoon")
    (piece,) = read(*parts)
    assert [line.part for line in piece.lines] == names
    assert [len(each.lines) for each in read(*parts, track="all")] == [1] * 5
    assert piece.transposed(2).lines[2].pitches[0] == cello.pitches[0] + 2
    assert not piece[:5].others


@pytest.mark.parametrize("seed", SEEDS)
def test_voices_in_one_track_are_separated(seed):
    (piece,) = read(replace(merged(voices := trio(seed)), voices=None))
    assert all(holds(piece, voice) for voice in voices)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_voice_survives_a_change_of_staff(seed):
    top, inner, bass = trio(seed)
    above = inner.onsets // 8 % 2 == 0
    staves = merged([top, selected(inner, above)]), merged([selected(inner, ~above), bass])
    assert holds(read(*staves)[0], inner)


def test_written_voices_that_cross_are_kept():
    voices = tune_of(0), tune_of(1)
    assert all(holds(read(merged(voices))[0], voice) for voice in voices)


def test_lines_share_the_scores_bar_numbers_and_seconds():
    top, inner, _ = trio(0)
    late = replace(selected(inner, inner.onsets >= 20), name="Viola")
    (piece,) = read(replace(top, name="Melody"), late, bar_numbers=((0, 11), (16, 11), (32, 40)))
    numbers = np.array([11, 12, 13, 14, 11, 12, 13, 14, *range(40, 48)])
    for line in [*piece.lines, piece[20:], piece.lines[1][14:]]:
        quarters = np.rint(line.seconds()[:, 0] * 4) / 2
        assert (
            line.bars_at(line.onsets[:-1]).tolist() == numbers[quarters.astype(int) // 4].tolist()
        )


@given(st.lists(st.lists(NOTES, min_size=1, max_size=60), min_size=1, max_size=3))
def test_any_notes_separate_into_rising_lines_with_or_without_numba(tables):
    part = merged([part_of([(t / 48, (t + n) / 48, p) for t, n, p in each]) for each in tables])
    voices = separation.separated(part, True)
    for voice in range(separation.MAX_VOICES):
        assert (np.diff(part.onsets[voices == voice]) > 0).all()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            separation, "_assign", getattr(separation._assign, "py_func", separation._assign)
        )
        assert np.array_equal(separation.separated(part, True), voices)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_keyboard_piece_has_one_main_line_in_any_layout(layout):
    tune = tune_of(0, bars=32)
    score = Score([merged([tune, doubled(tune, -3)]), left_hand(tune)], engraved=True)
    assert main_line(score, LAYOUTS[layout](score)).notes == read(tune)[0].notes


def test_a_tuneful_inner_voice_and_a_scrap_do_not_depend_on_their_tracks():
    inner = doubled(tune_of(0), -12)
    beats = np.arange(64.0)
    top = part_of(np.column_stack([beats, beats + 1, np.resize([72, 76, 79, 76], 64)]))
    voices = [top, inner, doubled(top, -36), part_of([(63, 64, 84)])]
    assert read(*voices)[0].notes == read(merged(voices))[0].notes


def test_an_instrument_is_no_hand_of_the_piano():
    tune = tune_of(0)
    violin = replace(merged([tune, doubled(tune, -3)]), name="Violin")
    (line,) = voices_of(Score([violin, replace(left_hand(tune), name="Piano")]))
    assert np.array_equal(notes_of(line), notes_of(tune))
    assert "keyboard" not in line.origin


@pytest.mark.parametrize("suffix", ["krn", "xml", "mid"])
def test_a_real_piano_piece_has_one_main_line_in_any_layout(datasets, suffix):
    score = score_at(datasets / f"k265/whole/K265.{suffix}")
    lines = [main_line(score, layout(score)) for layout in LAYOUTS.values()]
    assert all(line.notes == lines[0].notes for line in lines)


def test_an_inner_line_keeps_the_bars_of_the_main_one():
    tune = tune_of(0)
    offbeats = np.arange(40) * 1.25 + 0.5
    inner = part_of(np.column_stack([offbeats, offbeats + 1, np.resize([50, 52, 53], 40)]))
    score = Score([replace(tune, name="Melody"), inner], (MeterMark(0, 4, 4),))
    ((line,),) = (main.others for main in lines_of(voices_of(score), score))
    assert np.array_equal(line.bars_at(line.onsets[:-1][line.pitches >= 0]), offbeats // 4 + 1)
