"""The trees of many melodies, in flat arrays."""

from dataclasses import dataclass

import numpy as np

from gpualign.arrays import Bools, Floats, Ints, starts_of
from gpualign.notation import REST
from gpualign.packed import Packed

SILENT = -1
INNER = -2


@dataclass(frozen=True, eq=False)
class Forest:
    """Tree `i` owns the nodes from `starts[i]` to `starts[i + 1]`, in postorder."""

    starts: Ints
    spans: Ints
    """int32: the number of nodes in each node's subtree."""
    notes: Ints
    """int32: the index of a leaf's note among all those of the batch, or `SILENT` or `INNER`."""
    levels: Ints
    """int8: 0 for a root, 1 for a bar."""
    onsets: Floats
    """In ticks from the start of the melody. The finest level can fall between two ticks."""
    lengths: Floats

    def keeping(self, kept: Bools) -> "Forest":
        """Without the other nodes, which must make up whole subtrees."""
        nodes = np.flatnonzero(kept)
        if len(nodes) == len(kept):
            return self
        before = starts_of(kept)
        spans = np.arange(1, len(nodes) + 1) - before[nodes + 1 - self.spans[nodes]]
        tree = (before[self.starts], spans.astype(np.int32), self.notes[nodes], self.levels[nodes])
        return Forest(*tree, self.onsets[nodes], self.lengths[nodes])


def flat_forest(melodies: Packed) -> Forest:
    """Each melody as one root over its notes and rests, which makes tree distance a string's."""
    pitches, lengths = melodies["pitches"], melodies["lengths"].used
    note_starts, onsets = starts_of(pitches.sizes), starts_of(lengths)
    origins, roots = onsets[note_starts], note_starts[1:]
    notes = np.where(pitches.used == REST, SILENT, np.arange(len(lengths), dtype=np.int32))
    return Forest(
        starts_of(pitches.sizes + 1),
        np.insert(np.ones(len(notes), np.int32), roots, pitches.sizes + 1),
        np.insert(notes, roots, INNER),
        np.insert(np.ones(len(notes), np.int8), roots, 0),
        np.insert(onsets[:-1] - origins[:-1].repeat(pitches.sizes), roots, 0).astype(float),
        np.insert(lengths.astype(float), roots, np.diff(origins)),
    )
