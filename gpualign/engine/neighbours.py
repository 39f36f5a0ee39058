"""Picks the pairs in one collection that may be duplicates: those that share rare features.

Each item looks up the earlier ones in an inverted index, rarest feature first, until it has visited
`VISITS` entries. Its cost is therefore the same however large the collection or its own family is.
"""

import numpy as np
from scipy.sparse import csr_array

from gpualign.backends.problems import Pairs
from gpualign.support.arrays import Ints
from gpualign.support.jit import jit
from gpualign.support.parallel import threaded_map
from gpualign.support.progress import progress

VISITS = 1500
NEAREST = 6
ITEMS_AT_ONCE = 1 << 13


def neighbours(features: csr_array, threads: int) -> Pairs:
    """Each row as a query, with the earlier rows that share the most.

    The first row that shares half as much as the best is among them, which ties a large family
    together however its members cluster.
    """
    count, by_feature = features.shape[0], features.tocsc()
    found = np.full((count, NEAREST + 1), -1, np.int32)
    tables = features.indptr, features.indices, by_feature.indptr, by_feature.indices

    def look_up(first: int) -> int:
        scores = np.zeros(first + ITEMS_AT_ONCE, np.uint16)
        _look_up(*tables, first, scores, found[first : first + ITEMS_AT_ONCE])
        return ITEMS_AT_ONCE

    with progress("Choosing candidates", count) as advance:
        for done in threaded_map(look_up, range(0, count, ITEMS_AT_ONCE), threads=threads):
            advance(done)
    rows, places = np.nonzero(found >= 0)
    return Pairs(rows.astype(np.int32), found[rows, places])


@jit
def _look_up(
    rows: Ints, features: Ints, starts: Ints, items: Ints, first: int, scores: Ints, found: Ints
) -> None:
    """A feature weighs its inverse document frequency. `scores` comes and goes as zeros."""
    visited, best = np.empty(VISITS, np.int32), np.empty(NEAREST, np.int64)
    for row in range(first, first + len(found)):
        own = features[rows[row] : rows[row + 1]]
        counts = starts[own + 1] - starts[own]
        count, left = 0, VISITS
        for each in np.argsort(counts, kind="mergesort"):
            weight, start = 1 + int(4 * np.log2(len(rows) / counts[each])), starts[own[each]]
            for item in items[start : start + left]:
                if item >= row:
                    break
                visited[count] = item
                count, left = count + (scores[item] == 0), left - 1
                scores[item] += weight
            if not left:
                break
        nearest, best[:] = found[row - first], 0
        for item in visited[:count]:
            _insert(item, int(scores[item]), nearest, best)
        hub = row
        for item in visited[:count]:
            if 2 * int(scores[item]) >= best[0]:
                hub = min(hub, item)
            scores[item] = 0
        if count and hub not in nearest:
            nearest[NEAREST] = hub


@jit
def _insert(item: int, score: int, items: Ints, scores: Ints) -> None:
    """Keep the highest scores in falling order."""
    place = len(scores) - 1
    if score <= scores[place]:
        return
    while place and scores[place - 1] < score:
        items[place], scores[place] = items[place - 1], scores[place - 1]
        place -= 1
    items[place], scores[place] = item, score
