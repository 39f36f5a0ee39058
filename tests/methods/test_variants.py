"""What the default model promises, and the settings that make it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpualign as ga
from gpualign.backends.problems import Pairs
from gpualign.core.packed import Packed
from gpualign.methods import method_for
from gpualign.methods.sequence import placement
from gpualign.model.weights import PRESETS
from tests.melodies import melodies, random_melody, slowed

VARIANTS = ga.Model.load("variants")
WHOLE = method_for({})


@given(melodies, melodies, st.integers(-12, 12), st.sampled_from([2, 3, 4]))
def test_key_tempo_and_order_change_nothing(a, b, semitones, factor):
    moved = slowed(a, factor).transposed(semitones)
    assert ga.similarity(a, moved) == 1
    for score in (ga.similarity, ga.distance):
        assert score(a, b) == score(moved, b) == score(b, a)
    assert 0 <= ga.similarity(a, b) <= 1


def test_notes_are_marked_rising_long_and_high():
    tune = ga.Melody.from_notes([(60, 1), (62, 1), (62, 1), (None, 3), (69, 1), (67, 1)])
    marks, classes = np.divmod(WHOLE.encode(Packed.of([tune])).notes.codes, 12)
    assert classes.tolist() == [0, 2, 2, 9, 7]
    assert marks.tolist() == [0b000, 0b001, 0b010, 0b101, 0b100]


def test_the_shift_is_the_optimal_transposition_index():
    rng = np.random.default_rng(0)
    one_note = ga.Melody.from_notes([(60, 1)])
    batch = WHOLE.encode(Packed.of([one_note, *(random_melody(rng, n) for n in range(2, 20))]))
    pairs = Pairs(*np.indices((19, 19), np.int32).reshape(2, -1))
    profiles, centres = (
        batch.pitch_profiles.astype(int),
        np.floor(12 * batch.mean_pitches + 0.500001),
    )
    for a, b, mask in zip(
        *pairs, placement.optimal_transpositions(batch, batch, pairs), strict=True
    ):
        fits = [
            profiles[a] @ np.roll(profiles[b], shift)
            - ((centres[a] - centres[b] - 12 * shift + 72) % 144 - 72) ** 2
            for shift in range(12)
        ]
        assert mask == sum(1 << shift for shift in range(12) if fits[shift] == max(fits))


def test_a_long_silence_does_not_swamp_a_tune():
    tune = random_melody(np.random.default_rng(0), 100)
    paused = ga.Melody.from_notes([*tune.notes[:50], (None, 100), *tune.notes[50:]])
    assert ga.similarity(tune, paused) > 0.9
    assert ga.similarity(tune, paused, model=replace(VARIANTS, longest=np.inf)) < 0.7


def test_a_tune_played_twice_is_all_found():
    tune = random_melody(np.random.default_rng(0), 40)
    twice = ga.Melody.from_notes(tune.notes * 2)
    assert ga.similarity(tune, twice) == pytest.approx(0.5**0.5)
    arithmetic = replace(VARIANTS, mean="arithmetic")
    assert ga.similarity(tune, twice, model=arithmetic) == pytest.approx(2 / 3)


def test_passages_are_compared_without_marks():
    tune = random_melody(np.random.default_rng(0), 60)
    assert ga.similarity(ga.Melody.from_notes(tune.notes[20:32]), tune, mode="within") == 1
    assert VARIANTS.for_passages().semitones == (0, *[0.6] * 6)
    assert ga.Model.load("paper").for_passages() == ga.Model.load("paper")


def test_the_default_is_one_pass_in_small_integers():
    assert WHOLE.passes == 1
    assert all(replace(WHOLE, mode=m).pricing.costs.k1 <= 7 for m in ("global", "within", "local"))


@pytest.mark.parametrize("preset", PRESETS)
def test_a_written_model_reads_back(tmp_path, preset):
    (tmp_path / "m.toml").write_text(ga.Model.load(preset).to_toml())
    assert ga.Model.load(tmp_path / "m.toml") == ga.Model.load(preset)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rising = -1", "rising must be a number"),
        ("longest = nan", "longest must be 2 or more"),
        ('longest = "4"', "longest must be 2 or more"),
        ('mean = "harmonic"', "mean must be"),
        ('base = "paper"\nlong = 0.2', "long has no effect"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, cause):
    (tmp_path / "m.toml").write_text(text)
    with pytest.raises(ga.GpualignError, match=cause):
        ga.Model.load(tmp_path / "m.toml")
