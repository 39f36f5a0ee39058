"""Hands `cpu_reference` each query with many of its targets, laid end to end."""

import numpy as np

from cpu_reference.tree import subtree_distances
from gpualign.backends.problems import EditCosts, Pairs, Trees
from gpualign.backends.subtrees import require_room
from gpualign.support.arrays import Ints, concatenated_ranges

TABLE_CELLS = 1 << 21


def distances(queries: Trees, targets: Trees, pairs: Pairs, costs: EditCosts) -> Ints:
    result = np.empty(len(pairs.queries), np.int32)
    cells = queries.sizes[pairs.queries] * targets.sizes[pairs.targets]
    require_room(8 * int(cells.max(initial=0)))
    order = np.argsort(pairs.queries, kind="stable")
    groups = pairs.queries[order] + np.cumsum(cells[order]) // TABLE_CELLS
    for group in np.split(order, np.flatnonzero(np.diff(groups)) + 1) if len(order) else []:
        query, chosen = pairs.queries[group[0]], pairs.targets[group]
        a = slice(queries.starts[query], queries.starts[query + 1])
        b = concatenated_ranges(targets.starts[chosen], targets.sizes[chosen])
        table = subtree_distances(
            queries.labels[a],
            queries.spans[a],
            targets.labels[b],
            targets.spans[b],
            costs.relabel,
            costs.indel,
        )
        result[group] = table[-1, np.cumsum(targets.sizes[chosen]) - 1]
    return result
