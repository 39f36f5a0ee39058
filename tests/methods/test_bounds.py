"""A threshold only saves work: no pair that reaches it is lost or scored otherwise."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpualign as ga
from gpualign.backends.cpu import CpuBackend
from gpualign.methods.tree import bounds
from tests.corpora import random_tunes
from tests.melodies import melodies

weights = st.integers(0, 20).map(lambda twentieths: twentieths / 20)
models = st.one_of(
    st.sampled_from(["variants", "paper", "atonal", "rhythm", "copies"]),
    st.builds(
        lambda semitones, rest: replace(ga.Model.load("atonal"), semitones=semitones, rest=rest),
        st.tuples(*[weights] * 7),
        weights,
    ),
)


@given(
    st.lists(melodies, min_size=3, max_size=6),
    models,
    st.sampled_from(["global", "auto", "within", "local"]),
)
def test_a_threshold_loses_no_pair_that_just_reaches_it(tunes, model, mode):
    notes = tunes[0].transposed(5).notes
    tunes += map(ga.Melody.from_notes, ([*notes, (60, 0.5)], notes * 2))
    scores = ga.cdist(tunes[:1], tunes, model=model, mode=mode, similarity=True)[0]
    for threshold in scores[scores > 0]:
        hits = ga.search(tunes, tunes[0], model=model, mode=mode, threshold=threshold)
        assert sorted(hit.similarity for hit in hits) == sorted(scores[scores >= threshold])


@given(
    st.lists(melodies, min_size=3, max_size=6),
    st.sampled_from([{}, {"model": "atonal"}, {"method": "string"}, {"method": "motives"}]),
)
def test_nor_under_the_tree_methods(tunes, options):
    tunes, options = tunes * 20, {"method": "tree"} | options
    scores = ga.cdist(tunes[:1], tunes, similarity=True, **options)[0]
    for threshold in set(scores[scores > 0]):
        hits = ga.search(tunes, tunes[0], threshold=threshold, **options)
        assert sorted(hit.similarity for hit in hits) == sorted(scores[scores >= threshold])


@given(st.integers(0, 2**32), st.integers(1, 200) | st.sampled_from([61, 62, 63, 124]))
def test_the_bit_parallel_distance_is_levenshteins(seed, m):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(3, size=m), rng.integers(3, size=rng.integers(1, 150), dtype=np.int32)
    row = np.arange(len(b) + 1)
    for label in a:
        row = np.append(row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (b != label)))
        row = np.minimum.accumulate(row - np.arange(len(row))) + np.arange(len(row))
    words = -(-m // bounds.BITS)
    masks = np.zeros((3, words), np.int64)
    np.add.at(masks, (a, np.arange(m) // bounds.BITS), 1 << np.arange(m) % bounds.BITS)
    assert bounds._string_distance(masks.ravel(), words, m, b, len(b)) == row[-1]


@pytest.mark.parametrize(
    ("recurrence", "options"), [("align", {"model": "copies"}), ("edit", {"method": "tree"})]
)
def test_bounds_spare_unrelated_tunes_of_one_size(monkeypatch, recurrence, options):
    tunes, run, trials = random_tunes(100, sizes=(40, 41)), getattr(CpuBackend, recurrence), []

    def counted(backend, rows, *problem):
        trials.append(rows["count"].sum())
        run(backend, rows, *problem)

    monkeypatch.setattr(CpuBackend, recurrence, counted)
    assert len(ga.search(tunes, tunes[0], mode="global", threshold=0.9, **options)) == 1
    assert sum(trials) < 10
