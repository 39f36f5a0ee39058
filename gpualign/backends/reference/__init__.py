"""Adapts the `cpu_reference` package, which needs only NumPy."""

import numpy as np

from gpualign.backends.base import Backend, TileSize
from gpualign.backends.reference import sequence, tree


def open_backend(*_: object) -> Backend:
    return ReferenceBackend()


class ReferenceBackend(Backend):
    name = "reference"
    tile_size = TileSize(segments=1, cells=10**7, pairs=1 << 16)
    sequence_scores = staticmethod(sequence.scores)
    tree_distances = staticmethod(tree.distances)

    def describe(self) -> str:
        return f"NumPy {np.__version__}"
