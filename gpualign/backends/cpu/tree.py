"""Tree edit distances on the CPU, in chunks of targets that share their distinct subtrees."""

from itertools import pairwise

import numpy as np

from gpualign.backends.cpu.forest_tables import Work, tree_gains
from gpualign.backends.problems import EditCosts, Pairs, Trees
from gpualign.backends.subtrees import (
    SHAPE_BITS,
    Subtrees,
    distinct_subtrees,
    roots_are_linked,
    table_rows,
)
from gpualign.support.arrays import Ints

CHUNK_NODES = 1 << 16
CHUNK_GAINS = 1 << 25  # the most target nodes times query subtrees


def distances(queries: Trees, targets: Trees, pairs: Pairs, costs: EditCosts) -> Ints:
    if not len(pairs.queries):
        return np.empty(0, np.int32)
    rootless = roots_are_linked(queries, targets, costs)
    labels = max(costs.relabel.shape)
    sides = [
        (queries, *_ranked_by_size(queries, pairs.queries), costs.relabel.shape[1]),
        (targets, *_ranked_by_size(targets, pairs.targets), 1),
    ]
    # Only targets are spread over lanes, so the side with more trees is made the targets.
    sides.sort(key=lambda side: len(side[1]))
    (queries, chosen_queries, query_of, query_step), (targets, chosen, target_of, step) = sides
    query_nodes, query_subtrees = distinct_subtrees(
        queries, chosen_queries, labels, rootless=rootless, together=False
    )
    rows = table_rows(query_nodes, query_subtrees)
    query_subtrees.labels[:] *= query_step
    most_rows, most_ids = int(np.diff(rows.starts).max()), int(np.diff(query_subtrees.starts).max())

    sizes = targets.sizes[chosen]
    narrow = max(2 * costs.indel * most_rows, sizes[-1]) < 1 << 16
    chunk_of = (sizes.cumsum() // max(1, min(CHUNK_NODES, CHUNK_GAINS // most_ids)))[target_of]
    order = np.lexsort((target_of, query_of, chunk_of))
    gains = np.empty(len(order), np.int32)
    for start, stop in pairwise([0, *np.flatnonzero(np.diff(chunk_of[order])) + 1, len(order)]):
        part = order[start:stop]
        first, last = target_of[part].min(), target_of[part].max()
        nodes, subtrees = distinct_subtrees(
            targets, chosen[first : last + 1], labels, rootless=rootless, together=True
        )
        subtrees.labels[:] *= step
        work = Work.of(subtrees, int(sizes[last]), len(part), most_rows, most_ids, narrow=narrow)
        tree_gains(
            query_subtrees.starts,
            query_subtrees.labels,
            rows,
            nodes,
            subtrees,
            _sorted_keyroots(subtrees),
            query_of[part],
            target_of[part] - first,
            costs.relabel.ravel(),
            costs.indel,
            work,
        )
        gains[part] = work.gains
    unlinked = queries.sizes[chosen_queries][query_of] + sizes[target_of] - 2 * rootless
    return np.asarray(costs.indel * unlinked - gains, np.int32)


def _ranked_by_size(trees: Trees, indices: Ints) -> tuple[Ints, Ints]:
    """The distinct trees, smallest first, and the rank of each index among them."""
    keys, ranks = np.unique(trees.sizes[indices] << 32 | indices, return_inverse=True)
    return keys & 0xFFFFFFFF, ranks


def _sorted_keyroots(subtrees: Subtrees) -> Ints:
    """The keyroots by level, then size and shape, so that those in a vector seldom diverge."""
    ids = np.flatnonzero(subtrees.has_table)
    levels, sizes = subtrees.levels[ids].astype(np.int64), np.minimum(subtrees.sizes[ids], 4095)
    return ids[np.argsort((levels << 12 | sizes) << SHAPE_BITS | subtrees.shapes[ids])]
