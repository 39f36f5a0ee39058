"""What a search asks of a back end, and what comes back."""

from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import Literal, NamedTuple

import numpy as np

from gpualign.backends.problems import Pairs
from gpualign.backends.trials import ROW, Records, rows_of
from gpualign.support.arrays import Floats, Ints


class Selection(NamedTuple):
    """Each of `rows` against each of `columns[span]`. Both are int32 indices into a batch.

    Selections that share `columns` and differ in `span` share its copy on a device.
    """

    rows: Ints
    columns: Ints
    span: slice = slice(None)
    listed: bool = False
    """Only `rows[i]` against `columns[i]`."""
    diagonal: int | None = None
    """If set, only the pairs with row < column + diagonal."""
    in_order: bool = False
    """The batch holds the targets in the order of `columns`, which then only name them."""

    @classmethod
    def of(cls, pairs: Pairs) -> "Selection":
        return cls(pairs.queries, pairs.targets, listed=True)

    @property
    def targets(self) -> Ints:
        return self.columns[self.span]

    @property
    def size(self) -> int:
        """The number of pairs, with those past the diagonal."""
        return len(self.targets) * (1 if self.listed else len(self.rows))

    def layout(self) -> Records:
        """Its rows on a board."""
        if self.listed:
            return rows_of(self.rows)
        rows, width = np.zeros(len(self.rows), ROW), len(self.targets)
        rows["query"], rows["count"], rows["first"] = self.rows, width, self.span.start or 0
        rows["cell"] = np.arange(0, len(rows) * width, width)
        return rows


ONLY_PAIR = Selection(np.zeros(1, np.int32), np.zeros(1, np.int32))
"""For two batches of one."""


class Keep(NamedTuple):
    """Which pairs a search returns. By default it returns all, as a `Block`."""

    top: int | None = None
    """Each query's best so many, with all that tie or nearly tie for last place."""
    threshold: float | None = None
    dense: Literal["distances", "similarities"] | None = None
    """Just these values, of every pair that is selected, row by row."""


class Block(NamedTuple):
    """Scored pairs."""

    queries: Ints
    targets: Ints
    distances: Floats
    similarities: Floats
    modes: Ints
    """Indices into `MODES`."""

    @staticmethod
    def types() -> tuple[str, ...]:
        return "<i4", "<i4", "<f8", "<f8", "<i1"

    @classmethod
    def empty(cls) -> "Block":
        return cls._make(np.empty(0, kind) for kind in cls.types())

    def take(self, which: Ints | slice) -> "Block":
        return Block._make(column[which] for column in self)

    def by_query(self) -> Iterator[slice]:
        """Each run of pairs that have one query."""
        edges = np.flatnonzero(np.diff(self.queries, prepend=-1, append=-1))
        return starmap(slice, pairwise(edges.tolist()))
