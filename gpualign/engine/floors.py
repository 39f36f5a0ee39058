"""What a search for the best few has found so far, so that later tiles can skip the hopeless."""

import numpy as np

from gpualign.backends.selection import Block
from gpualign.engine.tiles import Outcome, Tile
from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit

TARGETS_FOR_EACH_HIT = 200
"""With fewer, the best few are no rarer than a bound can tell."""


class Floors:
    """A min-heap of each query's best similarities. A floor that lags only costs time."""

    def __init__(self, queries: int, targets: int, top: int | None, least: Floats | None) -> None:
        """`least` holds a threshold of each query's own."""
        self._top = top if top and targets >= TARGETS_FOR_EACH_HIT * top else 0
        self._heaps = None
        if self._top or least is not None:
            self._heaps = np.empty((queries, self._top or 1))
            self._heaps.T[:] = 0 if least is None else least

    def given_to(self, tile: Tile) -> Tile:
        if self._heaps is None:
            return tile
        return tile._replace(floors=self._heaps[tile.queries.first : tile.queries.stop, 0])

    def learn(self, found: Outcome) -> None:
        if self._top and isinstance(found, Block):
            assert self._heaps is not None
            _push(self._heaps, found.queries, found.similarities)


@jit
def _push(heaps: Floats, queries: Ints, similarities: Floats) -> None:
    """A root never holds more than its final value, so other threads may read it at any time."""
    for pair, similarity in enumerate(similarities):
        heap, at, child = heaps[queries[pair]], 0, 1
        if similarity <= heap[0]:
            continue
        while child < len(heap):
            if child + 1 < len(heap) and heap[child + 1] < heap[child]:
                child += 1
            if heap[child] >= similarity:
                break
            heap[at], at, child = heap[child], child, 2 * child + 1
        heap[at] = similarity
