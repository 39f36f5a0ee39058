import numpy as np
import pytest
from scipy.spatial.distance import squareform

import gpualign as ga
from tests.melodies import random_melody


@pytest.fixture(scope="module")
def tunes():
    rng = np.random.default_rng(0)
    return [random_melody(rng, size, f"tune {size}") for size in range(60, 90, 3)]


@pytest.mark.parametrize("method", ["sequence", "tree", "string", "motives"])
def test_matrices_agree_with_single_pairs(tunes, method):
    matrix = ga.cdist(tunes, tunes, method=method)
    assert matrix[2].tolist() == [ga.distance(tunes[2], other, method=method) for other in tunes]
    np.testing.assert_array_equal(squareform(ga.pdist(tunes, method=method)), matrix)


def test_hits_are_the_best_similarities(tunes):
    similarities = ga.cdist(tunes[3], tunes, similarity=True)[0]
    hits = ga.search(tunes, tunes[3].transposed(4), top=4)
    assert [hit.index for hit in hits] == np.argsort(-similarities, kind="stable")[:4].tolist()
    assert (hits[0].rank, hits[0].match, hits[0].similarity, hits[0].distance) == (
        1,
        "tune 69",
        1,
        0,
    )
    assert ga.search(tunes, tunes[3], top=None, threshold=hits[2].similarity) == hits[:3]


def test_ties_rank_by_name(tunes):
    copies = [ga.Melody.from_notes(tunes[0].notes, name=name) for name in "dbeac"]
    assert [hit.match for hit in ga.search(copies, tunes[0], top=3)] == ["a", "b", "c"]


def test_each_query_gets_the_mode_that_suits_it(tunes):
    excerpt = ga.Melody.from_notes(tunes[5].notes[20:36])
    (inside,), (whole,) = ga.search_many(tunes, [excerpt, tunes[1]], top=1)
    assert (inside.mode, inside.index, inside.alignment.span_b.notes) == (
        "within",
        5,
        range(20, 36),
    )
    assert (whole.mode, whole.index) == ("global", 1)


def test_an_empty_corpus_is_an_error(tunes):
    with pytest.raises(ga.GpualignError, match="no music"):
        ga.search([], tunes[0])
