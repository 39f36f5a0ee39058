"""Performances are written like their score."""

import numpy as np
import pytest

from bench.performance import perform, play
from bench.reading import read_melodies
from bench.takes import recovered, written
from gpualign.core.notation import REST
from gpualign.melody import Melody

REEL = [1, 0.5, 0.5, 1.5, 0.5, 0.5, 0.5, 0.5, 0.5, 1, 1, 0.5, 0.5, 1 / 3, 1 / 3, 1 / 3, 0.5, 0.5]
REEL += [0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 1, -1]
JIG = [0.5, 0.5, 0.5, 1, 0.5, 0.5, 0.5, 0.5, 1.5, 0.75, 0.25, 0.5, 0.5, 0.5, 0.5, 1, 0.5, 1.5]
HORNPIPE = [0.75, 0.25, 0.75, 0.25, 1 / 3, 1 / 3, 1 / 3, 0.75, 0.25, 1, 1, 2]
SEEDS = range(4)
CAREFUL = {"qpm": 105, "jitter": 0.012, "swing": 0.5, "graces": 0, "drift": 0.05}


def tune(values, meter="4/4"):
    values = [1 if meter == "4/4" else 0.5, *values * 4, 2]
    notes = ((60 + i * 5 % 12 if v > 0 else None, abs(v)) for i, v in enumerate(values))
    return Melody.from_notes(notes, meter=meter, pickup=values[0])


def take_of(melody, seed, **manner):
    return play(melody, np.random.default_rng(seed), **CAREFUL | manner)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("melody", [tune(REEL), tune(JIG, "6/8"), tune(HORNPIPE)])
def test_a_loose_take_has_the_onsets_and_bars_of_its_score(melody, seed):
    heard = written(take_of(melody, seed))
    assert heard.onsets[:-1][heard.pitches != REST].tolist() == (
        melody.onsets[:-1][melody.pitches != REST].tolist()
    )
    assert heard.bar_lines()[:16].tolist() == melody.bar_lines()[:16].tolist()


@pytest.mark.parametrize("articulation", [0.4, 0.7, 0.9, 1.15])
def test_rests_stay_under_any_articulation(articulation):
    melody = tune(REEL)
    assert written(take_of(melody, 0, articulation=articulation)).notes[:-1] == melody.notes[:-1]


@pytest.mark.parametrize(
    ("swing", "free_time"),
    [(0.58, False), (0.62, False), (2 / 3, False), (0.58, True), (0.62, True)],
)
def test_swing_is_written_straight_and_triplets_stay(swing, free_time):
    melody = tune(REEL + [0.5] * 40)
    take = take_of(melody, 1, swing=swing, free_time=free_time)
    assert recovered(melody, take, written(take)) > 0.99


def test_free_swing_with_no_groups_of_three_is_no_jig():
    melody = tune([1, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 1, 1, 2])
    take = take_of(melody, 0, swing=2 / 3, free_time=True)
    assert recovered(melody, take, written(take)) == 1


@pytest.mark.parametrize("seed", SEEDS)
def test_grace_notes_stay_and_leave_their_notes_in_place(seed):
    melody = tune(REEL)
    take = take_of(melody, seed, graces=0.1)
    heard = written(take)
    assert recovered(melody, take, heard) == 1
    assert set(heard.lengths[heard.pitches != REST][take.sources < 0]) == {3}


def test_a_trill_fills_its_note():
    melody = tune(REEL)
    take = take_of(melody, 0)
    trill = take.onsets[4] + np.arange(1, 11) * 0.135
    onsets = np.insert(take.onsets, 5, trill)
    trilled = take._replace(
        onsets=onsets,
        ends=np.append(onsets[1:], take.ends[-1]),
        pitches=np.insert(take.pitches, 5, [70, 68] * 5),
        sources=np.insert(take.sources, 5, [-1] * 10),
    )
    assert recovered(melody, trilled, written(trilled)) == 1


@pytest.mark.parametrize("qpm", [55, 77, 133, 170])
@pytest.mark.parametrize("melody", [tune(REEL), tune(JIG, "6/8"), tune(HORNPIPE)])
def test_a_free_take_gets_its_own_beat(melody, qpm):
    take = take_of(melody, qpm, free_time=True, qpm=qpm, jitter=0.008)
    heard = written(take)
    assert recovered(melody, take, heard) == 1
    assert not heard.meters


def test_the_times_as_played_are_kept():
    take = take_of(tune(REEL), 0, free_time=True, articulation=0.8)
    heard = written(take)
    seconds, rests = heard.seconds(), np.flatnonzero(heard.pitches == REST)
    assert pytest.approx(np.array([take.onsets, take.ends]) / 2) == np.delete(seconds, rests, 0).T
    assert len(rests) == 4
    assert seconds[rests, 1].tolist() == seconds[rests + 1, 0].tolist()


def test_a_seed_gives_one_file_that_reads_as_the_tune():
    melody = tune(REEL)
    first, second = (perform(melody, np.random.default_rng(5), **CAREFUL) for _ in range(2))
    assert first == second
    assert read_melodies("take.mid", first)[0].notes[:-1] == melody.notes[:-1]


@pytest.mark.parametrize(("free_time", "share"), [(False, 0.98), (True, 0.95)])
def test_takes_of_real_tunes_are_recovered(datasets, free_time, share):
    rng = np.random.default_rng(0)
    shares = []
    for path in sorted((datasets / "nottingham" / "melody").iterdir())[::15]:
        (melody,) = read_melodies(path.name, path.read_bytes())
        take = play(melody, rng, free_time=free_time)
        shares.append(recovered(melody, take, written(take)))
    assert np.mean(shares) > share
