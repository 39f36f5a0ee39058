"""What every back end offers. Each is a package whose `open_backend` returns one, or raises."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from gpualign.backends import BackendName
from gpualign.backends.problems import EditCosts, LinkCosts, Pairs, Sequences, Trees
from gpualign.support.arrays import Ints
from gpualign.support.parallel import thread_count


class TileSize(NamedTuple):
    """The most work for one call: enough to be efficient, and soon done after Ctrl-C."""

    segments: int
    cells: int
    pairs: int
    lanes: int = 32
    """A run of targets that is a multiple of this fills every vector."""


class Backend(ABC):
    """The recurrences return int32, one value for each pair. Several threads may call at once."""

    name: BackendName
    tile_size: TileSize
    remote_tile_size: TileSize | None = None
    """Larger tiles, where the usual ones would swamp a Dask scheduler."""

    def threads(self, asked: int | None) -> int:
        """How many threads should call it."""
        return thread_count(asked)

    @abstractmethod
    def describe(self) -> str:
        """The hardware and libraries in use."""

    @abstractmethod
    def sequence_scores(
        self, queries: Sequences, targets: Sequences, pairs: Pairs, shifts: Ints, costs: LinkCosts
    ) -> Ints: ...

    @abstractmethod
    def tree_distances(
        self, queries: Trees, targets: Trees, pairs: Pairs, costs: EditCosts
    ) -> Ints: ...
