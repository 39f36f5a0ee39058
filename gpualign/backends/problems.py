"""What back ends are given: integer arrays and tables, with nothing musical left in them.

Each back end is a package with two modules, which return int32, one value for each pair:

    sequence.scores(queries: Sequences, targets: Sequences, pairs: Pairs, shifts, costs: LinkCosts)
    tree.distances(queries: Trees, targets: Trees, pairs: Pairs, costs: EditCosts)

They may be called from several threads at once. Batches hash by identity, so a back end can keep
what it derives from one (a copy on a device, say) in a `WeakKeyDictionary`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from gpualign.arrays import Bools, Ints

Mode = Literal["global", "within", "local"]


class Pairs(NamedTuple):
    """int32 indices into two batches. Any order is right; by query, then target size, is fast."""

    queries: Ints
    targets: Ints

    def take(self, which: Ints | Bools | slice) -> "Pairs":
        return Pairs(self.queries[which], self.targets[which])


ONLY_PAIR = Pairs(np.zeros(1, np.int32), np.zeros(1, np.int32))
"""For two batches of one."""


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
