from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpualign as ga
from tests.melodies import melodies, random_melody, slowed

MODELS = st.sampled_from(["variants", "paper", "atonal", "rhythm"])
MODES = st.sampled_from(["global", "within", "local"])


@given(melodies, MODELS, MODES, st.integers(-14, 14))
def test_a_transposed_melody_is_identical(a, model, mode, semitones):
    assert ga.similarity(a, a.transposed(semitones), model=model, mode=mode) == 1


@given(melodies, melodies, MODELS)
def test_global_distance_is_symmetric(a, b, model):
    assert ga.distance(a, b, model=model) == ga.distance(b, a, model=model)


@given(melodies, melodies, MODELS, MODES, st.integers(-14, 14))
def test_transposing_changes_nothing(a, b, model, mode, semitones):
    options = {"model": model, "mode": mode}
    assert ga.distance(a.transposed(semitones), b, **options) == ga.distance(a, b, **options)


@given(melodies, melodies, MODES)
def test_doubling_note_values_changes_nothing_by_default(a, b, mode):
    expected = ga.similarity(a, b, mode=mode)
    assert ga.similarity(slowed(a, 2), b, mode=mode) == expected
    assert ga.similarity(a, slowed(b, 2), mode=mode) == expected


@given(melodies, melodies)
def test_equal_time_scales_both_to_their_mean_total(a, b):
    options = {"model": "paper", "equal_time": True}
    assert ga.distance(a, slowed(a, 3), **options) == 0
    twice_over = ga.Melody.from_notes(a.notes + b.notes), ga.Melody.from_notes(b.notes + a.notes)
    plain = ga.distance(*twice_over, model="paper")
    assert ga.distance(*twice_over, **options) == pytest.approx(plain, abs=0.02)


@given(melodies, melodies, MODELS, MODES, st.sampled_from([None, 1, 2]))
def test_a_trace_is_a_chain_whose_costs_sum_to_the_distance(a, b, model, mode, max_group):
    options = {"model": model, "mode": mode, "max_group": max_group}
    found = ga.align(a, b, **options)
    assert sum(step.cost for step in found.steps) == pytest.approx(found.distance)
    assert found.similarity == pytest.approx(ga.similarity(a, b, **options))
    for before, after in zip(found.steps, found.steps[1:], strict=False):
        assert (before.a.stop, before.b.stop) == (after.a.start, after.b.start)
    if mode != "local":
        assert found.distance == pytest.approx(ga.distance(a, b, **options))
        assert found.span_a.notes == range(len(a))
    if mode == "global":
        assert found.span_b.notes == range(len(b))


def test_traces_are_the_same_on_every_back_end(backend):
    rng = np.random.default_rng(0)
    for mode in ("global", "within", "local"):
        a, b = random_melody(rng, 9), random_melody(rng, 20)
        expected = ga.align(a, b, mode=mode, backend="reference")
        assert ga.align(a, b, mode=mode, backend=backend.name).steps == expected.steps


@pytest.mark.parametrize("model", ["variants", "copies"])
@pytest.mark.parametrize("pause", [32, 2000])
def test_a_long_pause_does_not_hide_a_tune(model, pause):
    tune = random_melody(np.random.default_rng(3), 60)
    paused = ga.Melody.from_notes([*tune.notes[:30], (None, pause), *tune.notes[30:]])
    assert ga.similarity(tune, paused, model=model) > 0.9


def test_each_operation_is_named():
    a = ga.Melody.from_notes([(60, 2), (62, 1), (62, 1), (71, 1), (64, 4), (67, 4)], key="C")
    b = ga.Melody.from_notes([(60, 1), (60, 1), (62, 2), (64, 4), (66, 1), (67, 4)], key="C")
    assert [(step.operation, step.cost) for step in ga.align(a, b, model="paper").steps] == [
        ("fragmentation", 0),
        ("consolidation", 0),
        ("deletion", 4 * 0.348),
        ("replacement", 0),
        ("insertion", 4 * 0.348),
        ("replacement", 0),
    ]


@pytest.mark.parametrize("factor", [0.5, 1, 2])
def test_an_excerpt_is_located_with_its_key_and_tempo(factor):
    tune = ga.Melody.from_notes(
        [(note, 1) for note in random_melody(np.random.default_rng(1), 80).pitches]
    )
    excerpt = slowed(ga.Melody.from_notes(tune.notes[40:56]), factor).transposed(-5)
    found = ga.align(excerpt, tune, mode="within")
    assert (found.similarity, found.transposition, found.tempo_ratio) == (1, 5, 1 / factor)
    assert found.span_b == (range(40, 56), (11, 14), (20.0, 28.0))


def test_ten_thousand_notes_against_ten_thousand():
    tune = random_melody(np.random.default_rng(2), 10_000)
    cut = ga.Melody.from_notes(tune.notes[:5000] + tune.notes[5001:], key="C")
    found = ga.align(ga.Melody.from_notes(tune.notes, key="C"), cut, model="paper")
    assert found.distance == pytest.approx(0.348 * 4 * tune.notes[5000][1])


@pytest.mark.parametrize("model", ["paper", "copies"])
def test_equal_time_takes_weights_with_three_decimals(model):
    a, b = (random_melody(np.random.default_rng(seed), 30) for seed in (1, 2))
    coarse, fine = (replace(ga.Model.load(model), k1=k1) for k1 in (0.9, 0.901))
    expected = ga.distance(a, b, model=coarse, equal_time=True)
    assert ga.distance(a, b, model=fine, equal_time=True) == pytest.approx(expected, rel=0.005)


def test_numpy_numbers_serve_in_a_model_and_in_its_file(tmp_path):
    model = replace(ga.Model.load("paper"), k1=np.float64(0.5), max_group=np.int64(1))
    (tmp_path / "model.toml").write_text(model.to_toml())
    assert ga.Model.load(tmp_path / "model.toml") == model
    whole, halves = ga.Melody.from_notes([(60, 4)]), ga.Melody.from_notes([(60, 2)] * 2)
    assert ga.align(whole, halves, model=model).distance == 8


def test_a_score_that_would_overflow_is_refused():
    drone = ga.Melody.from_notes([(60, 1e7)], name="drone")
    with pytest.raises(ga.GpualignError, match=r"drone .* overflow"):
        ga.distance(ga.Melody.from_notes([(60, 1)]), drone, model="paper")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "semiglobal"}, "mode must be one of"),
        ({"method": "tree", "mode": "local"}, "must be global"),
        ({"prune": "full"}, "does not apply"),
        ({"model": "papre"}, "no model 'papre'"),
        ({"backend": "gpu"}, "backend must be one of"),
        ({"k2": 0}, "k2 must be"),
        ({"max_group": 0}, "max_group must be"),
    ],
)
def test_bad_options_say_what_is_wrong(options, message):
    tune = ga.Melody.from_notes([(60, 1)])
    with pytest.raises(ga.GpualignError, match=message):
        ga.distance(tune, tune, **options)


@pytest.mark.parametrize(
    "notes",
    [[], [(None, 1)], [(128, 1)], [(60.5, 1)], [(60, 0)], [(60, float("nan"))], [60], [(60, 1e12)]],
)
def test_bad_notes_are_refused(notes):
    with pytest.raises(ga.GpualignError):
        ga.Melody.from_notes(notes)
