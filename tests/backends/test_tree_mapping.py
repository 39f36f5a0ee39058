from itertools import permutations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cpu_reference.tree import mapping, subtree_distances
from tests.backends.trees import UNIT, apted_distance, random_costs, random_tree, rooted


def cost_of(links, a, b, costs):
    unlinked = len(a[0]) + len(b[0]) - 2 * len(links)
    return costs.relabel[a[0][links[:, 0]], b[0][links[:, 1]]].sum() + costs.indel * unlinked


@given(st.integers(0, 2**32), st.integers(1, 20), st.integers(1, 20), st.sampled_from([1, 7]))
def test_a_mapping_keeps_order_and_ancestry_and_costs_the_distance(seed, m, n, indel):
    rng = np.random.default_rng(seed)
    a, b, costs = random_tree(rng, m), random_tree(rng, n), random_costs(rng, indel)
    links = mapping(*a, *b, costs.relabel, indel)
    assert cost_of(links, a, b, costs) == apted_distance(a, b, costs)
    assert (costs.relabel[a[0][links[:, 0]], b[0][links[:, 1]]] < 2 * indel).all()
    for (x, y), (u, v) in permutations(links, 2):
        assert (x < u) == (y < v)
        assert (u - a[1][u] < x < u) == (v - b[1][v] < y < v)


def test_a_long_tune_maps_around_a_missing_bar():
    rng = np.random.default_rng(0)
    bars = [random_tree(rng, 20) for _ in range(50)]
    a, b = rooted(bars), rooted(bars[:20] + bars[21:])
    links = mapping(*a, *b, UNIT.relabel)
    assert links[:, 1].tolist() == list(range(981))
    assert cost_of(links, a, b, UNIT) == 20


def test_the_table_holds_every_pair_of_subtrees():
    rng = np.random.default_rng(1)
    a, b = random_tree(rng, 9), random_tree(rng, 8)

    def subtree(tree, root):
        return tuple(column[root + 1 - tree[1][root] : root + 1] for column in tree)

    for (i, j), found in np.ndenumerate(subtree_distances(*a, *b, UNIT.relabel)):
        assert found == apted_distance(subtree(a, i), subtree(b, j), UNIT)
