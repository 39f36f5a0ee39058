"""One melody's tree as plain objects, for reading and drawing."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpualign.melody import Melody
from gpualign.methods.tree import Labels
from gpualign.methods.tree.encoding import Labelled
from gpualign.methods.tree.labels import STEP_MASK, UNISON
from gpualign.model.spelling import note_names
from gpualign.model.tree.forest import INNER, SILENT


@dataclass(frozen=True, eq=False)
class Node:
    """A stretch of a melody's time. Nodes hash by identity."""

    label: str
    """`"+2"` or `"D4"` for a note, `"rest"`, or `""` for an inner node."""
    start: float
    """In ticks. Negative in the silence before a pickup."""
    length: float
    bar: int
    note: int | None = None
    """Which of the melody's notes a sounding leaf holds."""
    pitches: tuple[int, ...] = ()
    """That note's pitch and, in a polyphonic tree, the chord notes below it."""
    children: tuple["Node", ...] = ()

    def postorder(self) -> Iterator["Node"]:
        """Each node of this subtree, after its children."""
        for child in self.children:
            yield from child.postorder()
        yield self

    def __str__(self) -> str:
        return f"({' '.join(map(str, self.children))})" if self.children else self.label


def nodes_of(melody: Melody, tree: Labelled, labels: Labels, polyphonic: bool) -> list[Node]:
    """The nodes of a batch that holds this one melody, in postorder."""
    forest, symbols = tree
    pitches = [(pitch,) for pitch in melody.pitches.tolist()]
    for note, pitch in melody.chords.tolist() if polyphonic else ():
        pitches[note] += (pitch,)
    tops = np.flatnonzero(forest.levels <= 1)
    bars = melody.bars_at(np.maximum(forest.onsets[tops], 0).astype(np.int64))
    bars = bars.repeat(np.diff(tops, prepend=-1))
    steps = (symbols & STEP_MASK) - UNISON
    columns = (forest.notes, forest.spans, steps, forest.onsets, forest.lengths, bars)

    nodes: list[Node] = []
    names = note_names(melody)
    for note, span, step, start, length, bar in zip(*(c.tolist() for c in columns), strict=True):
        place = (start, length, bar)
        if note == INNER:
            children, child = [], len(nodes) - 1
            while child > len(nodes) - span:
                children.append(nodes[child])
                child -= int(forest.spans[child])
            nodes.append(Node("", *place, children=tuple(reversed(children))))
        elif note == SILENT:
            nodes.append(Node("rest", *place))
        else:
            label = names[note] if labels == "pitch" else f"{step:+}" if step else "0"
            nodes.append(Node(label, *place, note=note, pitches=pitches[note]))
    return nodes
