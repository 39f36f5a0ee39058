"""One conformance suite for the tree distance of every back end."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gpualign.backends import choose_backend
from gpualign.backends.problems import EditCosts, Pairs
from tests.backends.trees import (
    LABELS,
    UNIT,
    all_pairs,
    apted_distance,
    batch_of,
    chain,
    comb,
    distance,
    random_costs,
    random_tree,
    rooted,
)

REFERENCE = choose_backend("reference")


def assert_equals_reference(backend, queries, targets, costs, pairs=None):
    problem = batch_of(queries), batch_of(targets), pairs or all_pairs(queries, targets), costs
    found = backend.tree_distances(*problem)
    assert found.dtype == np.int32
    np.testing.assert_array_equal(found, REFERENCE.tree_distances(*problem))


def test_the_example_of_zhang_and_shasha(backend):
    # f(d(a c(b)) e) against f(c(d(a b)) e)
    a = np.array([0, 1, 2, 3, 4, 5]), np.array([1, 1, 2, 4, 1, 6])
    b = np.array([0, 1, 3, 2, 4, 5]), np.array([1, 1, 3, 4, 1, 6])
    assert distance(backend, a, b, EditCosts((1 - np.eye(6)).astype(np.int16))) == 2


@pytest.mark.parametrize("indel", [None, 3, 100])
def test_distances_equal_those_of_apted(backend, indel):
    rng = np.random.default_rng(indel or 0)
    costs = random_costs(rng, indel) if indel else UNIT
    trees = [random_tree(rng, size) for size in (1, 1, 2, 5, 11, 24)]
    trees += [chain(rng, 12), comb(rng, 5, "left"), comb(rng, 5, "right")]
    batch, pairs = batch_of(trees), all_pairs(trees, trees)
    expected = [apted_distance(trees[q], trees[t], costs) for q, t in zip(*pairs, strict=True)]
    assert backend.tree_distances(batch, batch, pairs, costs).tolist() == expected


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    seed=st.integers(0, 2**32),
    sizes=st.lists(st.sampled_from([1, 2, 3, 7, 15, 16, 17, 31, 32, 33]), min_size=2, max_size=5),
    children=st.integers(1, 6),
    labels=st.integers(1, LABELS),
    indel=st.sampled_from([1, 20]),
)
def test_any_trees_equal_the_reference(backend, seed, sizes, children, labels, indel):
    rng = np.random.default_rng(seed)
    trees = [random_tree(rng, size, children, labels) for size in sizes]
    assert_equals_reference(backend, trees[:2], trees[1:], random_costs(rng, indel))


@pytest.mark.parametrize("count", [15, 16, 17, 33, 70])
def test_tunes_that_repeat_bars_fill_any_number_of_lanes(backend, count):
    rng = np.random.default_rng(count)
    bars = [random_tree(rng, size, 2) for size in rng.integers(1, 10, 40)]
    tunes = [rooted([bars[i] for i in rng.integers(40, size=n)]) for n in rng.integers(1, 5, count)]
    assert_equals_reference(backend, tunes[:1], tunes, UNIT)


def test_pairs_may_be_sparse_repeated_and_in_any_order(backend):
    rng = np.random.default_rng(1)
    queries, targets = ([random_tree(rng, n) for n in rng.integers(1, 20, c)] for c in (30, 9))
    pairs = Pairs(rng.integers(30, size=40, dtype=np.int32), rng.integers(9, size=40, dtype="i4"))
    pairs = Pairs(*(np.append(side, side[:5]) for side in pairs))
    wide = EditCosts(rng.integers(0, 9, (LABELS, LABELS + 3)).astype(np.int16), 4)
    assert_equals_reference(backend, queries, targets, wide, pairs)
    assert_equals_reference(backend, queries, targets, wide, Pairs(*np.empty((2, 0), np.int32)))


def test_flat_trees_carry_the_string_distance(backend):
    def flat(word):
        return rooted([([ord(letter) - 96], [1]) for letter in word])

    costs = EditCosts((1 - np.eye(27)).astype(np.int16))
    assert distance(backend, flat("kitten"), flat("sitting"), costs) == 3
    assert distance(backend, flat("kitten"), ([0], [1]), costs) == 6


@pytest.mark.parametrize("size", [326, 327, 328, 329, 330])
def test_gains_at_the_edge_of_sixteen_bits(backend, size):
    costs = EditCosts(UNIT.relabel * np.int16(30), 100)
    tree = rooted([([1], [1])] * (size - 1))
    other = rooted([([1], [1])] * (size - 2) + [([2], [1])])
    assert distance(backend, tree, tree, costs) == 0
    assert distance(backend, tree, other, costs) == 30


def test_deep_chains(backend):
    rng = np.random.default_rng(2)
    labels, spans = chain(rng, 2000)
    shorter = np.delete(labels, rng.permutation(2000)[:1900]), spans[:100]
    assert distance(backend, (labels, spans), shorter, UNIT) == 1900
    assert distance(backend, shorter, (labels, spans), UNIT) == 1900


def test_trees_of_2000_nodes(backend):
    rng = np.random.default_rng(3)
    a, b = (rooted([random_tree(rng, n) for n in [20] * 99 + [19]]) for _ in range(2))
    assert distance(backend, a, b, UNIT) == 2044  # from `apted_distance`, which is slow


def test_threads_share_batches(backend):
    rng = np.random.default_rng(4)
    batch = batch_of([random_tree(rng, size) for size in rng.integers(1, 15, 6)])
    problem = batch, batch, all_pairs(batch, batch), UNIT
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: backend.tree_distances(*problem).tolist(), range(3)))
    assert results == [REFERENCE.tree_distances(*problem).tolist()] * 3
