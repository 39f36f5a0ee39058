"""What the default model promises, and the settings that make it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpualign as ga
from gpualign.core.packed import Packed
from gpualign.methods import method_for
from gpualign.methods.sequence import placement
from gpualign.methods.sequence.costs import pricing_of
from gpualign.model.weights import PRESETS
from tests.melodies import EXAMPLES, melodies, random_melody, slowed

VARIANTS = ga.Model.load("variants")
WHOLE = method_for({})


@given(melodies, melodies, st.integers(-12, 12), st.sampled_from([2, 3, 4]))
def test_key_tempo_and_order_change_nothing(a, b, semitones, factor):
    moved = slowed(a, factor).transposed(semitones)
    assert ga.similarity(a, moved) == 1
    for score in (ga.similarity, ga.distance):
        assert score(a, b) == score(moved, b) == score(b, a)
    assert 0 <= ga.similarity(a, b) <= 1


def levels_of(mark, melody):
    model = replace(VARIANTS.for_passages(), **{mark: 0.1})
    return (method_for({"model": model}).encode(Packed.of([melody])).written.codes // 12).tolist()


def test_each_mark_has_its_levels():
    tune = ga.Melody.from_notes("C4 D D r:3 A4 G:1/2 G:1/2", meter="3/4", pickup=1)
    assert levels_of("rising", tune) == [0, 1, 0, 1, 0, 0]
    assert levels_of("contour", tune) == [2, 1, 2, 0, 1, 1]
    assert levels_of("long", tune) == [0, 0, 1, 0, 0, 0]
    assert levels_of("high", tune) == [0, 0, 0, 1, 1, 1]
    assert levels_of("accent", tune) == [1, 2, 1, 1, 2, 0]
    assert levels_of("accent", replace(tune, meters=())) == [1, 0, 2, 0, 0, 1]


def test_the_shift_is_the_optimal_transposition_index():
    rng = np.random.default_rng(0)
    one_note = ga.Melody.from_notes([(60, 1)])
    batch = WHOLE.encode(Packed.of([one_note, *(random_melody(rng, n) for n in range(2, 20))]))
    profiles, means = batch.summaries.pitch_profiles, batch.summaries.mean_pitches
    centres, words = np.floor(12 * means + 0.500001), np.empty(placement.PROFILE_WORDS, np.int64)
    for a, b in np.ndindex(19, 19):
        placement.pack_profile(profiles[a], words)
        mask = placement.optimal_transpositions(words, means[a], profiles[b], means[b])
        fits = [
            profiles[a].astype(int) @ np.roll(profiles[b], shift)
            - ((centres[a] - centres[b] - 12 * shift + 72) % 144 - 72) ** 2
            for shift in range(12)
        ]
        assert mask == sum(1 << shift for shift in range(12) if fits[shift] == max(fits))


def test_a_long_silence_does_not_swamp_a_tune():
    tune = random_melody(np.random.default_rng(0), 100)
    paused = ga.Melody.from_notes([*tune.notes[:50], (None, 100), *tune.notes[50:]])
    assert ga.similarity(tune, paused) > 0.9
    assert ga.similarity(tune, paused, model=replace(VARIANTS, longest=np.inf)) < 0.7


def test_each_mean_divides_the_gain_as_it_says():
    tune = random_melody(np.random.default_rng(0), 40)
    twice, unfolded = (
        ga.Melody.from_notes(tune.notes * 2),
        replace(VARIANTS.for_passages(), longest=4),
    )
    assert ga.similarity(tune, twice, model=unfolded) == pytest.approx(0.5**0.5)
    arithmetic = replace(unfolded, mean="arithmetic")
    assert ga.similarity(tune, twice, model=arithmetic) == pytest.approx(2 / 3)


@given(melodies, st.sampled_from([2, 4]))
def test_splitting_every_note_changes_nothing(tune, pieces):
    tune = slowed(tune, 4)
    split = ga.Melody.from_notes(
        (p, length / pieces) for p, length in tune.notes for _ in range(pieces)
    )
    assert ga.similarity(tune, split) >= 0.95


def test_a_long_piece_is_not_taken_for_an_ornamented_phrase():
    phrase = ga.Melody.from_notes("C4 E4 D4 G4")
    piece = ga.Melody.from_notes(note for note in phrase.notes for _ in range(50))
    played = replace(ga.Model.load("variants"), fold_repeats=False)
    plain = ga.similarity(phrase, piece, model=replace(played, ornaments=0))
    assert ga.similarity(phrase, piece, model=played) == plain < 0.5


def test_an_ornamented_line_is_traced_as_fragmentations():
    found = ga.align("C4 E G:2 F D C:2", "C4:1/2 D:1/2 E:1/2 F:1/2 G:3/2 A:1/2 F:1/2 E:1/2 D C:2")
    assert [len(step.b) for step in found.steps] == [2, 2, 2, 2, 1, 1]
    assert found.tempo_ratio == 1


def test_a_whole_model_file_takes_no_setting_from_the_default(tmp_path):
    (tmp_path / "fitted.toml").write_text(
        'pitch = "overlay"\ntempo = "relative"\nk1 = 0.3\nrest = "join"\nrising = 0.2\nlong = 0.2\n'
        "semitones = [0, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3]\nhigh = 0.1\nlongest = 4\n"
        'mean = "geometric"\n'
    )
    pair = EXAMPLES / "query.mid", EXAMPLES / "corpus" / "songs" / "greensleeves.mid"
    assert ga.distance(*pair, model=tmp_path / "fitted.toml") == pytest.approx(8.35)


def test_passages_are_compared_without_marks():
    tune = random_melody(np.random.default_rng(0), 60)
    assert ga.similarity(ga.Melody.from_notes(tune.notes[20:32]), tune, mode="within") == 1
    assert replace(VARIANTS, excerpt_semitones=()).for_passages().semitones == (0, *[0.6] * 6)
    assert ga.Model.load("paper").for_passages() == ga.Model.load("paper")


def test_the_default_scores_in_small_integers():
    passages = (pricing_of(VARIANTS.for_passages(), mode, 0.05) for mode in ("within", "local"))
    assert all(each.costs.k1 <= 7 for each in (pricing_of(VARIANTS, "global", 0), *passages))


@pytest.mark.parametrize("preset", PRESETS)
def test_a_written_model_reads_back(tmp_path, preset):
    (tmp_path / "m.toml").write_text(ga.Model.load(preset).to_toml())
    assert ga.Model.load(tmp_path / "m.toml") == ga.Model.load(preset)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ornaments = 0.5", "ornaments must be 0, or 1"),
        ("fold_repeats = 1", "true or false"),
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
