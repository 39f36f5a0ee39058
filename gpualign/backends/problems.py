"""What back ends are given: integer arrays and tables, with nothing musical left in them.

Batches hash by identity, so a back end can keep what it derives from one, such as a copy on a
device, in a `WeakKeyDictionary`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from gpualign.backends import Mode
from gpualign.support.arrays import Bools, Floats, Ints


class Pairs(NamedTuple):
    """int32 indices into two batches. Any order is right; by query, then target size, is fast."""

    queries: Ints
    targets: Ints

    def take(self, which: Ints | Bools | slice) -> "Pairs":
        return Pairs(self.queries[which], self.targets[which])


ONLY_PAIR = Pairs(np.zeros(1, np.int32), np.zeros(1, np.int32))
"""For two batches of one."""


class Selection(NamedTuple):
    """Each of `rows` against each of `columns`, which index two batches."""

    rows: Ints
    columns: Ints
    listed: bool = False
    """Only `rows[i]` against `columns[i]`."""
    diagonal: int | None = None
    """If set, only the pairs with row < column + diagonal."""

    def pairs(self) -> Pairs:
        rows, columns = self[:2]
        if not self.listed:
            rows, columns = rows.repeat(len(columns)), np.tile(columns, len(rows))
        pairs = Pairs(rows, columns)
        return pairs if self.diagonal is None else pairs.take(rows < columns + self.diagonal)


class Keep(NamedTuple):
    """Which scored pairs a search returns. By default it returns all."""

    top: int | None = None
    """Each query's best so many, with all that tie for last place."""
    threshold: float | None = None


BLOCK_TYPES = ("<i4", "<i4", "<f8", "<f8", "<i1")


class Block(NamedTuple):
    """Scored pairs."""

    queries: Ints
    targets: Ints
    distances: Floats
    similarities: Floats
    modes: Ints
    """int8 indices into `MODES`."""

    @classmethod
    def empty(cls) -> "Block":
        return cls._make(np.empty(0, kind) for kind in BLOCK_TYPES)

    def take(self, which: Ints) -> "Block":
        return Block._make(column[which] for column in self)

    def by_query(self) -> Iterator[slice]:
        """Each run of pairs that have one query."""
        edges = np.flatnonzero(np.diff(self.queries, prepend=-1, append=-1))
        return starmap(slice, pairwise(edges.tolist()))


@dataclass(frozen=True, eq=False)
class Batch:
    starts: Ints
    """int64, from 0. Item `i` has the one or more elements from `starts[i]` to `starts[i + 1]`."""

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]


@dataclass(frozen=True, eq=False)
class Sequences(Batch):
    codes: Ints
    """int16 for each note: its row and column in `LinkCosts.weights`."""
    lengths: Ints
    """int32 for each note, at least 1."""
    totals: Ints
    """int64 for each sequence: the sum of its lengths."""


@dataclass(frozen=True, eq=False)
class LinkCosts:
    """The Mongeau–Sankoff weights, scaled to whole numbers.

    Query code `x` against target code `y`, in a pair with the uint8 shift `s`, costs
    `weights[x, shifted[s, y]]` for each tick of the shorter note. A `global` or `within` score is
    a distance, and a `local` score is the best quality. The caller sees to it that `ceiling`
    fits int32 for every pair.
    """

    weights: Ints
    """int32 square table, none negative."""
    shifted: Ints
    """int16 table of shifts by codes."""
    k1: int
    mode: Mode = "global"
    k2: int = 0
    """For `local`; at most `k1`."""
    max_group: int | None = None
    """The most notes that one note may be linked to. None is exact."""

    @cached_property
    def heaviest(self) -> int:
        return int(self.weights.max())

    def ceiling(self, query_total: int, target_total: int) -> int:
        """No gain, plus the interval costs of a whole row or column, can be more than this."""
        longer = max(query_total, target_total)
        return self.k1 * (query_total + target_total) + max(self.heaviest, self.k1) * longer


@dataclass(frozen=True, eq=False)
class Trees(Batch):
    """Ordered trees, with the nodes of each in postorder."""

    labels: Ints
    """int32 for each node: its row (in a query) or column (in a target) in `EditCosts.relabel`."""
    spans: Ints
    """int32 for each node: the number of nodes in its subtree, so 1 for a leaf."""


@dataclass(frozen=True, eq=False)
class EditCosts:
    relabel: Ints
    """int16 table of query labels by target labels, from 0 to `2 * indel`."""
    indel: int = 1
    """The cost of inserting or deleting a node; at most 100."""
