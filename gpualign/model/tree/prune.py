"""Propagates notes up the tree by the rules R1 to R6 (section 2 of the paper).

R1  A child that only repeats its parent's sibling gives way to the other child.
R2  Children with one pitch become one leaf.
R3  A note played for at most an eighth of the node's time gives way to a longer one.
R4  Otherwise no note is lost: the node stays as it is.
R5  A rest gives way to a note.
R6  An only child replaces its parent.

Bars do not count as siblings, so no rule applies across a bar line.
"""

from dataclasses import replace

import numpy as np

from gpualign.model.tree.forest import INNER, SILENT, Forest
from gpualign.model.tree.grow import FINEST_LEVEL
from gpualign.support.arrays import Bools, Floats, Ints
from gpualign.support.jit import jit

PRUNINGS = {"none": FINEST_LEVEL + 1, "full": 1, "5": 5, "6": 6, "7": 7}
"""For each pruning, the first level at which the rules apply."""

ORNAMENT_RATIO = 8
NO_SOUND = -1


def pruned(forest: Forest, prune: str, sounds: Ints, note_onsets: Ints) -> Forest:
    """Prune a forest. `sounds` is a non-negative code per note, equal where notes may merge."""
    notes, kept = forest.notes.copy(), np.ones(len(forest.notes), np.bool_)
    tree = (forest.spans, forest.levels, forest.lengths, notes, notes.copy(), kept)
    _prune(*tree, sounds, note_onsets, PRUNINGS[prune], prune != "full")
    return replace(forest, notes=notes).keeping(kept)


@jit
def _prune(
    spans: Ints,
    levels: Ints,
    lengths: Floats,
    notes: Ints,
    lasts: Ints,
    kept: Bools,
    sounds: Ints,
    onsets: Ints,
    from_level: int,
    forced: bool,
) -> None:
    """Prune in place. A leaf covers the notes from `notes` to `lasts`, which R2 may extend."""

    def played(leaf: int) -> int:
        return int(onsets[lasts[leaf] + 1] - onsets[notes[leaf]])

    def collapse(node: int, first: int, last: int) -> None:
        notes[node], lasts[node] = first, last
        child = node - 1
        while child > node - spans[node]:
            kept[child] = False
            child -= spans[child]

    def promote(node: int, repeated: int, earliest: bool) -> None:
        """Collapse a node if the rules leave at most one sound, or keep the first if `earliest`."""
        outside, longest = node - spans[node], 0
        child = node - 1
        while child > outside:
            if notes[child] == INNER:
                return
            if notes[child] != SILENT:
                longest = max(longest, played(child))
            child -= spans[child]

        first = last = SILENT
        child = node - 1
        while child > outside:
            note = int(notes[child])
            if note != SILENT and sounds[note] != repeated:  # R5, R1
                length = played(child)
                if length == longest or length * ORNAMENT_RATIO > lengths[node]:  # R3
                    if first == SILENT or sounds[first] != sounds[note]:  # R2
                        if first != SILENT and not earliest:  # R4
                            return
                        last = int(lasts[child])
                    first = note
            child -= spans[child]
        collapse(node, first, last)  # R6

    for node in range(len(spans)):
        if notes[node] != INNER or levels[node] == 0:
            continue
        outside = node - spans[node]
        # Retry the children that R4 kept: by R1 against each sibling, and then by force.
        for attempt in range(2 + forced if levels[node] + 1 >= from_level else 0):
            child, later = node - 1, outside
            while child > outside:
                earlier = child - spans[child]
                sibling = later if attempt else earlier
                known = attempt < 2 and sibling > outside and notes[sibling] >= 0
                if notes[child] == INNER and (known or attempt == 2):
                    promote(child, int(sounds[notes[sibling]]) if known else NO_SOUND, attempt == 2)
                child, later = earlier, child

        if levels[node] >= from_level:
            promote(node, NO_SOUND, False)
            continue
        # Above the pruned levels, only the pieces of one note or one silence join.
        child, note = node - 1, int(notes[node - 1])
        while child > outside and notes[child] == note:
            child -= spans[child]
        if child == outside and note != INNER:
            collapse(node, note, int(lasts[node - 1]))
