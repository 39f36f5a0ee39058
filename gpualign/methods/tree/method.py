"""The methods of Rizo and Iñesta: edit distance between trees, strings, and forests of motives.

A distance counts insertions and deletions as 1. Similarity is 1 − distance / (notes of one + notes
of the other), and no less than 0.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from gpualign.backends import Kernel
from gpualign.backends.base import Backend
from gpualign.backends.board import Board, keep_best
from gpualign.backends.problems import EditCosts
from gpualign.backends.processor import Processor
from gpualign.backends.selection import ONLY_PAIR, Keep
from gpualign.backends.trials import Records
from gpualign.core.packed import Packed
from gpualign.melody import Melody
from gpualign.methods.base import Method, Tail
from gpualign.methods.tree import Labels, Pruning
from gpualign.methods.tree.alignment import TreeAlignment, steps_between
from gpualign.methods.tree.bounds import trials_within_reach
from gpualign.methods.tree.encoding import EncodedTrees, Labelled, metric_trees, strings
from gpualign.methods.tree.labels import GRADES, graded_costs, unit_costs
from gpualign.methods.tree.motive_forests import motive_forests
from gpualign.methods.tree.motive_search import Motive, find_motives
from gpualign.methods.tree.node import Node, nodes_of
from gpualign.model.tree.meter import barred
from gpualign.model.weights import Model
from gpualign.support.arrays import Ints
from gpualign.support.errors import GpualignError

BARS_IN_A_FOREST = 8


class EditDistance(Method[EncodedTrees]):
    """What the three methods share, once each has made its trees."""

    def __post_init__(self) -> None:
        if self.mode not in ("global", "auto"):
            raise GpualignError("this method compares whole melodies, so the mode must be global")
        vars(self)["mode"] = "global"

    @abstractmethod
    def trees(self, melodies: Packed) -> Labelled: ...

    @abstractmethod
    def nodes(self, melody: Melody, tree: Labelled) -> list[Node]:
        """One melody's tree as objects, in postorder."""

    @property
    def kernels(self) -> tuple[Kernel, ...]:
        return ("tree",)

    def tail(self, sizes: Ints) -> Tail:
        """Most pairs score 0 by their sizes alone, so a sample says little of the few others."""
        return Tail(1, 4 * np.sqrt(sizes, dtype=float), trust=0.85, lowest=0.3)

    def encode(self, melodies: Packed) -> EncodedTrees:
        return self._encoded(melodies, self.trees(melodies))

    def score(
        self,
        queries: EncodedTrees,
        targets: EncodedTrees,
        processor: Processor,
        rows: Records,
        board: Board,
    ) -> None:
        costs = self._costs(queries.alphabet, targets.alphabet)
        rows, trials = trials_within_reach(queries, targets, costs, processor, rows, board)
        if len(rows := rows[rows["count"] > 0]):
            processor.edit(rows, trials, queries.trees, targets.trees, costs)
            processor.run(keep_best, rows, trials, 0, board)

    def align(self, a: Melody, b: Melody, backend: Backend) -> TreeAlignment:
        (a, nodes_a, query), (b, nodes_b, target) = self.tree_of(a), self.tree_of(b)
        costs = self._costs(query.alphabet, target.alphabet)
        steps = tuple(steps_between(query.trees, target.trees, nodes_a, nodes_b, costs))
        found = self.search(query, target, ONLY_PAIR, Keep(), backend)
        distance, similarity = float(found.distances[0]), float(found.similarities[0])
        return TreeAlignment(a, b, nodes_a[-1], nodes_b[-1], distance, similarity, steps)

    def tree_of(self, melody: Melody) -> tuple[Melody, list[Node], EncodedTrees]:
        packed, with_bars = Packed.of([melody]), barred(melody)
        tree = self.trees(packed)
        return with_bars, self.nodes(with_bars, tree), self._encoded(packed, tree)

    def _encoded(self, melodies: Packed, trees: Labelled) -> EncodedTrees:
        forest, symbols = trees
        return EncodedTrees.of(forest.starts, forest.spans, symbols, melodies["pitches"].sizes)

    def _costs(self, rows: Ints, columns: Ints) -> EditCosts:
        return EditCosts(unit_costs(rows, columns))


@dataclass(frozen=True)
class StringEdit(EditDistance):
    """The paper's ST: unit-cost edit distance between strings of (interval, length)."""

    @property
    def ignores(self) -> set[str]:
        return {"key", "meter", "chords"}

    def trees(self, melodies: Packed) -> Labelled:
        return strings(melodies)

    def nodes(self, melody: Melody, tree: Labelled) -> list[Node]:
        return nodes_of(melody, tree, "interval", polyphonic=False)


@dataclass(frozen=True)
class TreeEdit(EditDistance):
    """Edit distance between metric trees. A `model` prices substitutions by their interval."""

    prune: str | int
    labels: Labels
    polyphonic: bool
    model: Model | None

    def __post_init__(self) -> None:
        super().__post_init__()
        if str(self.prune) not in get_args(Pruning):
            raise GpualignError(f"prune must be one of {', '.join(get_args(Pruning))}")

    @property
    def ignores(self) -> set[str]:
        return {*["key"] * (self.labels == "interval"), *["chords"] * (not self.polyphonic)}

    def motifs(self, a: Melody, b: Melody, backend: Backend) -> Iterator[Motive]:
        return find_motives(self, (a,) if b is a else (a, b), backend)

    def trees(self, melodies: Packed) -> Labelled:
        return metric_trees(melodies, str(self.prune), self.labels, self.polyphonic)

    def nodes(self, melody: Melody, tree: Labelled) -> list[Node]:
        return nodes_of(melody, tree, self.labels, self.polyphonic)

    def _costs(self, rows: Ints, columns: Ints) -> EditCosts:
        if self.model is None and not self.polyphonic:
            return super()._costs(rows, columns)
        weights = self.model.semitone_weights if self.model else None
        return EditCosts(graded_costs(rows, columns, weights), GRADES)


@dataclass(frozen=True)
class MotiveEdit(TreeEdit):
    """Edit distance between forests of motives: each melody's most recurrent bars, once each."""

    def trees(self, melodies: Packed) -> Labelled:
        return motive_forests(super().trees(melodies), BARS_IN_A_FOREST, self.labels == "interval")

    def _encoded(self, melodies: Packed, trees: Labelled) -> EncodedTrees:
        encoded = super()._encoded(melodies, trees)
        return replace(encoded, notes=encoded.leaves)
