"""From melodies to labelled trees."""

from typing import Literal, NamedTuple

import numpy as np

from gpualign.arrays import Ints, starts_of
from gpualign.errors import GpualignError
from gpualign.model.tree.forest import SILENT, Forest, flat_forest
from gpualign.model.tree.grow import grown
from gpualign.model.tree.labels import STEP_BITS, chords_of, symbols_of
from gpualign.model.tree.meter import meters_of
from gpualign.model.tree.prune import PRUNINGS, pruned
from gpualign.packed import Packed

Labels = Literal["interval", "pitch"]
DEFAULT_PRUNE = "5"
"""The pruning that recognises most in docs/trees.md."""


class Labelled(NamedTuple):
    forest: Forest
    symbols: Ints
    """int64 for each node, as `labels` describes them."""


def check_settings(prune: str, labels: str) -> None:
    if prune not in PRUNINGS:
        raise GpualignError(f"unknown pruning {prune!r}; use {', '.join(PRUNINGS)}")
    if labels not in ("interval", "pitch"):
        raise GpualignError(f"unknown labels {labels!r}; use interval or pitch")


def metric_trees(melodies: Packed, prune: str, labels: Labels, polyphonic: bool) -> Labelled:
    check_settings(prune, labels)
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
