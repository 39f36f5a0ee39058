"""Picks a query's targets by the rare features that they share with it. It can miss a match.

A query looks up its features in an inverted index, rarest first, until it has visited `VISITS`
entries, which keeps its cost the same however large the collection is.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, vstack

from gpualign.backends.problems import Pairs
from gpualign.engine.interface import Collection
from gpualign.engine.tiles import Job
from gpualign.support.arrays import Ints
from gpualign.support.jit import jit

VISITS = 30_000
FEWEST_FEATURES = 6  # A query with fewer is aligned with everything.
KEPT_FOR_A_QUERY = 200
KEPT_FOR_EACH_HIT = 10
PAIRS_AT_ONCE = 1 << 19


def candidates(
    job: Job, queries: Collection, targets: Collection, chosen: Ints | None
) -> Iterator[tuple[Pairs, float]]:
    """Lists of pairs, by query, each with the cells of the full job that it stands for."""

    def features_of(collection: Collection) -> csr_array:
        return vstack(list(map(job.method.features, collection.segments())), format="csr")

    chosen = np.arange(len(queries)) if chosen is None else chosen
    kept = max(KEPT_FOR_A_QUERY, KEPT_FOR_EACH_HIT * (job.keep.top or 0))
    features = features_of(queries)[chosen]
    index = _InvertedIndex(features_of(targets))
    everything, size = np.arange(len(targets)), float(targets.sizes.sum())

    found: list[Ints] = []
    held, cells = 0, 0.0
    for row, query in enumerate(chosen.tolist()):
        own = features.indices[features.indptr[row] : features.indptr[row + 1]]
        if len(own) < FEWEST_FEATURES or len(targets) <= kept:
            found.append(everything)
        else:
            found.append(index.best(own, kept))
        held += len(found[-1])
        cells += float(queries.sizes[query]) * size * job.method.passes
        if held >= PAIRS_AT_ONCE or row + 1 == len(chosen):
            rows = chosen[row + 1 - len(found) : row + 1].repeat([len(each) for each in found])
            yield Pairs(rows.astype(np.int32), np.concatenate(found).astype(np.int32)), cells
            found, held, cells = [], 0, 0.0


class _InvertedIndex:
    """For each feature, the items that have it, in rising order."""

    def __init__(self, features: csr_array) -> None:
        count, by_feature = features.shape[0], features.tocsc()
        self._starts, self._items = by_feature.indptr, by_feature.indices
        self._counts = np.diff(self._starts)
        self._scores, self._visited = np.zeros(count, np.int64), np.empty(count, np.int64)

    def best(self, features: Ints, kept: int) -> Ints:
        """The `kept` items that share the most, and all that share half."""
        features = features[self._counts[features] > 0]
        features = features[np.argsort(self._counts[features], kind="stable")].astype(np.int64)
        features = features[
            : max(self._counts[features].cumsum().searchsorted(VISITS), FEWEST_FEATURES)
        ]
        weights = (1 + 16 * np.log2(len(self._scores) / self._counts[features])).astype(np.int64)
        count = _tally(features, weights, self._starts, self._items, self._scores, self._visited)
        visited = self._visited[:count]
        scores = self._scores[visited]
        self._scores[visited] = 0
        if count <= kept:
            return visited.copy()
        # Ties go to the earlier item.
        standing = scores * len(self._scores) - visited
        wanted = standing >= np.partition(standing, -kept)[-kept]
        return visited.compress(wanted | (2 * scores >= weights.sum()))


@jit
def _tally(
    features: Ints,
    weights: Ints,
    starts: Ints,
    items: Ints,
    scores: Ints,
    visited: Ints,
) -> int:
    """Add each feature's weight to the items that have it. List those visited, and count them."""
    count = 0
    for number in range(len(features)):
        feature, weight = features[number], weights[number]
        for item in items[starts[feature] : starts[feature + 1]]:
            if not scores[item]:
                visited[count] = item
                count += 1
            scores[item] += weight
    return count
