"""The trees of many melodies, in flat arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpualign.core.notation import REST
from gpualign.core.packed import Packed
from gpualign.support.arrays import Bools, Floats, Ints, starts_of
from gpualign.support.jit import jit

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
        """Drop the nodes not kept, which must form whole subtrees. This overwrites the arrays."""
        if kept.all():
            return self
        columns: list[Any] = [self.spans, self.notes, self.levels, self.onsets, self.lengths]
        before = np.empty(len(kept) + 1, np.int32)
        _keep(kept, before, *columns)
        return Forest(before[self.starts].astype(np.int64), *(c[: before[-1]] for c in columns))


@jit
def _keep(
    kept: Bools,
    before: Ints,
    spans: Ints,
    notes: Ints,
    levels: Ints,
    onsets: Floats,
    lengths: Floats,
) -> None:
    """Move the kept nodes to the front. `before` counts those that precede each node."""
    count = 0
    for node in range(len(kept)):
        before[node], to = count, np.uint64(count)
        spans[to] = count + 1 - before[np.uint64(node + 1 - spans[node])]
        notes[to], levels[to] = notes[node], levels[node]
        onsets[to], lengths[to] = onsets[node], lengths[node]
        count += int(kept[node])
    before[-1] = count


def flat_forest(melodies: Packed) -> Forest:
    """One root per melody over its notes and rests, so tree distance is string edit distance."""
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
