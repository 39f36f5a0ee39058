"""What back ends are given: integer arrays and tables, with nothing musical left in them.

No array here changes once a back end has seen it, so its copy on a device can live as long as it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpualign.backends import Mode
from gpualign.support.arrays import Bools, Ints


class Pairs(NamedTuple):
    """int32 indices into two batches. Any order is right; by query, then target size, is fast."""

    queries: Ints
    targets: Ints

    def take(self, which: Ints | Bools | slice) -> "Pairs":
        return Pairs(self.queries[which], self.targets[which])


class Sequences(NamedTuple):
    """Sequence `i` has the one or more notes from `starts[i]` on."""

    starts: Ints
    sizes: Ints
    codes: Ints
    """int16 for each note. See `LinkCosts`."""
    lengths: Ints
    """int32 for each note, at least 1."""
    totals: Ints
    """The sum of each sequence's lengths."""

    @classmethod
    def of(cls, starts: Ints, codes: Ints, lengths: Ints) -> "Sequences":
        """From notes that lie end to end, and int64 `starts` that end with their number."""
        totals = np.add.reduceat(lengths, starts[:-1], dtype=np.int64)
        return cls(starts, np.diff(starts), codes, lengths, totals)


@dataclass(frozen=True, eq=False)
class LinkCosts:
    """The Mongeau–Sankoff weights, scaled to whole numbers.

    Query code `x` against target code `y`, in a pair with the shift `s`, costs
    `weights[x, shifted[s, y]]` for each tick of the shorter note. A `global` or `within` score is
    a distance, and a `local` score is the best quality. The caller sees to it that `ceiling`
    fits int32 for every pair.
    """

    weights: Ints
    """int32 table, none negative."""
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
class Trees:
    """Ordered trees, with the nodes of each in postorder. A batch hashes by identity."""

    starts: Ints
    """int64, from 0. Tree `i` has the one or more nodes from `starts[i]` to `starts[i + 1]`."""
    labels: Ints
    """int32 for each node: its row (in a query) or column (in a target) in `EditCosts.relabel`."""
    spans: Ints
    """int32 for each node: the number of nodes in its subtree, so 1 for a leaf."""

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    @cached_property
    def root_labels(self) -> Ints:
        """The distinct ones."""
        return np.flatnonzero(np.bincount(self.labels[self.starts[1:] - 1]))


@dataclass(frozen=True, eq=False)
class EditCosts:
    relabel: Ints
    """int16 table of query labels by target labels, from 0 to `2 * indel`."""
    indel: int = 1
    """The cost of inserting or deleting a node; at most 100."""
