"""From melodies to labelled trees."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpualign.backends.problems import Trees
from gpualign.core.packed import Packed
from gpualign.methods.tree import Labels
from gpualign.methods.tree.labels import STEP_BITS, alphabet_of, chords_of, symbols_of
from gpualign.model.tree.forest import SILENT, Forest, flat_forest
from gpualign.model.tree.grow import grown
from gpualign.model.tree.meter import meters_of
from gpualign.model.tree.prune import pruned
from gpualign.support.arrays import Ints, starts_of


class Labelled(NamedTuple):
    forest: Forest
    symbols: Ints
    """int64 for each node, as `labels` describes them."""


@dataclass(frozen=True, eq=False)
class EncodedTrees:
    trees: Trees
    alphabet: Ints
    """The symbol that each label of `trees` stands for."""
    leaves: Ints
    notes: Ints
    """The size that a distance is divided by to give a similarity."""

    @classmethod
    def of(cls, starts: Ints, spans: Ints, symbols: Ints, notes: Ints) -> "EncodedTrees":
        alphabet, labels = alphabet_of(symbols)
        leaves = np.add.reduceat(spans == 1, starts[:-1], dtype=np.int32)
        return cls(Trees(starts, labels, spans), alphabet, leaves, notes)

    @property
    def sizes(self) -> Ints:
        return self.trees.sizes


def metric_trees(melodies: Packed, prune: str, labels: Labels, polyphonic: bool) -> Labelled:
    pitches = melodies["pitches"].used
    chords = chords_of(melodies) if polyphonic else None
    sounds = pitches.astype(np.int32)
    if chords is not None:
        sounds += chords << STEP_BITS
    onsets = starts_of(melodies["lengths"].used)
    forest = pruned(grown(melodies, meters_of(melodies)), prune, sounds, onsets)
    return Labelled(forest, symbols_of(forest, pitches, labels == "interval", chords))


def strings(melodies: Packed) -> Labelled:
    """The paper's baseline: one leaf for each note or rest, labelled with interval and length."""
    forest = flat_forest(melodies)
    symbols = symbols_of(forest, melodies["pitches"].used, True, None)
    symbols[forest.notes >= SILENT] += melodies["lengths"].used.astype(np.int64) << STEP_BITS
    return Labelled(forest, symbols)
