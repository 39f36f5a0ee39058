"""A threshold only saves work: no pair that reaches it is lost or scored otherwise."""

from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import gpualign as ga
from gpualign.backends.problems import ONLY_PAIR
from gpualign.core.packed import Packed
from gpualign.methods import method_for
from gpualign.methods.sequence.bounds import gain_bounds
from gpualign.methods.sequence.costs import pricing_of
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


@given(st.lists(melodies, min_size=3, max_size=6), models, st.sampled_from(["global", "auto"]))
def test_a_threshold_loses_no_pair_that_just_reaches_it(tunes, model, mode):
    notes = tunes[0].transposed(5).notes
    tunes += map(ga.Melody.from_notes, ([*notes, (60, 0.5)], notes * 2))
    scores = ga.cdist(tunes[:1], tunes, model=model, mode=mode, similarity=True)[0]
    for threshold in scores[scores > 0]:
        hits = ga.search(tunes, tunes[0], model=model, mode=mode, threshold=threshold)
        assert sorted(hit.similarity for hit in hits) == sorted(scores[scores >= threshold])


def test_the_bound_tells_pitches_apart_where_lengths_agree():
    method = method_for({"model": "copies"})
    lines = [(60 + step, 1) for step in range(12)], [(60, 1), (62, 1)] * 6
    scale, trill = (method.encode(Packed.of([ga.Melody.from_notes(n)])).notes for n in lines)
    costs = pricing_of(method.model, "global", 0).costs
    whole = 2 * costs.k1 * scale.totals[0]
    assert np.array_equal(gain_bounds(scale, trill, ONLY_PAIR, costs), [whole * 2 / 12])
