from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpualign import Melody, Model
from gpualign.backends import choose_backend
from gpualign.backends.problems import Pairs
from gpualign.core.packed import Packed
from gpualign.methods import method_for
from tests.melodies import melodies

weights = st.integers(0, 20).map(lambda twentieths: twentieths / 20)
models = st.one_of(
    st.sampled_from(["variants", "paper", "atonal", "rhythm", "copies"]),
    st.builds(
        lambda semitones, rest: replace(Model.load("atonal"), semitones=semitones, rest=rest),
        st.tuples(*[weights] * 7),
        weights,
    ),
)


def bounds_and_scores(tunes, **settings):
    method = method_for(settings)
    encoded = method.encode(Packed.of(tunes))
    pairs = Pairs(*np.indices((len(tunes),) * 2, np.int32).reshape(2, -1))
    scores = method.score(encoded, encoded, pairs, choose_backend("cpu"))
    return method.upper_bounds(encoded, encoded, pairs), scores.similarities


@given(st.lists(melodies, min_size=3, max_size=6), models)
def test_no_pair_beats_its_bound(tunes, model):
    near = Melody.from_notes([*tunes[0].transposed(5).notes, (60, 0.5)])
    bounds, similarities = bounds_and_scores([*tunes, near], model=model)
    assert (similarities <= bounds).all()


def test_the_bound_tells_pitches_apart_where_lengths_agree():
    scale = Melody.from_notes([(60 + step, 1) for step in range(12)])
    trill = Melody.from_notes([(60, 1), (62, 1)] * 6)
    bounds, _ = bounds_and_scores([scale, trill], model="copies")
    assert bounds[1] == pytest.approx(2 / 12)
