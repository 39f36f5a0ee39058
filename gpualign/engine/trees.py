"""The methods of Rizo and Iñesta: edit distance between trees, strings, and forests of motives.

A distance counts insertions and deletions as 1. Similarity is 1 − distance / (notes of one + notes
of the other), and no less than 0.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from gpualign.arrays import Floats, Ints
from gpualign.backends import Backend
from gpualign.backends.problems import ONLY_PAIR, EditCosts, Pairs, Trees
from gpualign.engine.measure import Scores
from gpualign.engine.tree_alignment import TreeAlignment, steps_between
from gpualign.errors import GpualignError
from gpualign.melody import Melody
from gpualign.model.tree.build import (
    DEFAULT_PRUNE,
    Labelled,
    Labels,
    check_settings,
    metric_trees,
    strings,
)
from gpualign.model.tree.labels import GRADES, alphabet_of, graded_costs, unit_costs
from gpualign.model.tree.meter import barred
from gpualign.model.tree.motives import motive_forests
from gpualign.model.tree.node import Node, nodes_of
from gpualign.packed import Packed


@dataclass(frozen=True, eq=False)
class EncodedTrees:
    trees: Trees
    alphabet: Ints
    """The symbol that each label of `trees` stands for."""
    leaves: Ints
    notes: Ints
    """What a distance is weighed against."""

    @classmethod
    def of(cls, starts: Ints, spans: Ints, symbols: Ints, notes: Ints) -> "EncodedTrees":
        alphabet, labels = alphabet_of(symbols)
        leaves = np.add.reduceat(spans == 1, starts[:-1], dtype=np.int32)
        return cls(Trees(starts, labels, spans), alphabet, leaves, notes)

    @property
    def sizes(self) -> Ints:
        return self.trees.sizes


class EditMeasure(ABC):
    """What the three methods share, once each has made its trees."""

    @abstractmethod
    def trees(self, melodies: Packed) -> Labelled: ...

    @abstractmethod
    def nodes(self, melody: Melody, tree: Labelled) -> list[Node]:
        """One melody's tree as objects, in postorder."""

    @property
    def passes(self) -> int:
        return 1

    @property
    def symmetric(self) -> bool:
        return True

    def encode(self, melodies: Packed) -> EncodedTrees:
        return self._encoded(melodies, self.trees(melodies))

    def score(
        self, queries: EncodedTrees, targets: EncodedTrees, pairs: Pairs, backend: Backend
    ) -> Scores:
        costs = self._costs(queries.alphabet, targets.alphabet)
        distances = backend.tree_distances(queries.trees, targets.trees, pairs, costs) / costs.indel
        return Scores(distances, _similarities(distances, queries, targets, pairs))

    def best_possible(self, queries: EncodedTrees, targets: EncodedTrees, pairs: Pairs) -> Floats:
        """Surplus leaves and surplus inner nodes cannot make up for each other."""
        leaves = queries.leaves[pairs.queries] - targets.leaves[pairs.targets]
        inner = queries.sizes[pairs.queries] - targets.sizes[pairs.targets] - leaves
        return _similarities(np.abs(leaves) + np.abs(inner), queries, targets, pairs)

    def align(self, a: Melody, b: Melody, backend: Backend) -> TreeAlignment:
        (a, nodes_a, query), (b, nodes_b, target) = self._alone(a), self._alone(b)
        costs = self._costs(query.alphabet, target.alphabet)
        steps = tuple(steps_between(query.trees, target.trees, nodes_a, nodes_b, costs))
        scores = self.score(query, target, ONLY_PAIR, backend)
        distance, similarity = (float(column[0]) for column in scores)
        return TreeAlignment(a, b, nodes_a[-1], nodes_b[-1], distance, similarity, steps)

    def _alone(self, melody: Melody) -> tuple[Melody, list[Node], EncodedTrees]:
        packed, with_bars = Packed.of([melody]), barred(melody)
        tree = self.trees(packed)
        return with_bars, self.nodes(with_bars, tree), self._encoded(packed, tree)

    def _encoded(self, melodies: Packed, trees: Labelled) -> EncodedTrees:
        forest, symbols = trees
        return EncodedTrees.of(forest.starts, forest.spans, symbols, melodies["pitches"].sizes)

    def _costs(self, rows: Ints, columns: Ints) -> EditCosts:
        return EditCosts(unit_costs(rows, columns))


@dataclass(frozen=True)
class StringMeasure(EditMeasure):
    """The paper's ST: unit-cost edit distance between strings of (interval, length)."""

    def trees(self, melodies: Packed) -> Labelled:
        return strings(melodies)

    def nodes(self, melody: Melody, tree: Labelled) -> list[Node]:
        return nodes_of(melody, tree, "interval", polyphonic=False)


@dataclass(frozen=True)
class TreeMeasure(EditMeasure):
    """Edit distance between metric trees.

    >>> straight = Melody.from_notes([(64, 1 / 2), (69, 1 / 2), (67, 1)], meter="2/4")
    >>> swung = Melody.from_notes([(64, 2 / 3), (69, 1 / 3), (67, 1)], meter="2/4")
    >>> TreeMeasure(prune="full").align(straight, swung, Backend("reference")).distance
    0.0
    """

    prune: str = DEFAULT_PRUNE
    labels: Labels = "interval"
    polyphonic: bool = False
    """Whether a leaf also holds the pitches struck below its note."""
    interval_weights: tuple[float, ...] | None = None
    """What a substitution costs, in insertions, by the labels' difference in semitones modulo 12.

    None is the paper's cost of 1. Weights are rounded to twentieths, and count as 2 at most.
    """

    def __post_init__(self) -> None:
        check_settings(self.prune, self.labels)
        weights = self.interval_weights
        if weights is not None and (len(weights) != 12 or not all(w >= 0 for w in weights)):
            raise GpualignError("interval weights must be 12 numbers, none of them negative")

    def trees(self, melodies: Packed) -> Labelled:
        return metric_trees(melodies, self.prune, self.labels, self.polyphonic)

    def nodes(self, melody: Melody, tree: Labelled) -> list[Node]:
        return nodes_of(melody, tree, self.labels, self.polyphonic)

    def _costs(self, rows: Ints, columns: Ints) -> EditCosts:
        if self.interval_weights is None and not self.polyphonic:
            return super()._costs(rows, columns)
        return EditCosts(graded_costs(rows, columns, self.interval_weights), GRADES)


@dataclass(frozen=True)
class MotivesMeasure(TreeMeasure):
    """Edit distance between forests of motives: each melody's most recurrent bars, once each."""

    motives: int = 8
    """How many bars a forest holds. Where fewer recur, the earliest other bars fill it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.motives < 1:
            raise GpualignError("a forest needs at least one motive")

    def trees(self, melodies: Packed) -> Labelled:
        return motive_forests(super().trees(melodies), self.motives, self.labels == "interval")

    def _encoded(self, melodies: Packed, trees: Labelled) -> EncodedTrees:
        encoded = super()._encoded(melodies, trees)
        return replace(encoded, notes=encoded.leaves)


def _similarities(
    distances: Floats, queries: EncodedTrees, targets: EncodedTrees, pairs: Pairs
) -> Floats:
    notes = queries.notes[pairs.queries] + targets.notes[pairs.targets]
    return np.asarray(np.maximum(1 - distances / notes, 0.0))
