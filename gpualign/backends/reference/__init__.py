"""Adapts the `cpu_reference` package, which needs only NumPy."""

import numpy as np

from gpualign.backends.base import Backend, HostBackend, TileSize
from gpualign.backends.problems import EditCosts, LinkCosts, Sequences, Trees
from gpualign.backends.reference import sequence, tree
from gpualign.backends.trials import Records, pairs_of


def open_backend(*_: object) -> Backend:
    return ReferenceBackend()


class ReferenceBackend(HostBackend):
    name = "reference"
    tile_size = TileSize(segments=1, cells=10**7, pairs=1 << 16)

    def describe(self) -> str:
        return f"NumPy {np.__version__}"

    def align(
        self,
        rows: Records,
        trials: Records,
        queries: Sequences,
        targets: Sequences,
        costs: LinkCosts,
    ) -> None:
        pairs, slots = pairs_of(rows, trials)
        shifts = trials["shift"][slots]
        trials["score"][slots] = sequence.scores(queries, targets, pairs, shifts, costs)

    def edit(
        self, rows: Records, trials: Records, queries: Trees, targets: Trees, costs: EditCosts
    ) -> None:
        pairs, slots = pairs_of(rows, trials)
        trials["score"][slots] = tree.distances(queries, targets, pairs, costs)
