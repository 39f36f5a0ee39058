"""Splits bars until one note or rest fills each leaf (section 1 of the paper).

Onsets are quantised to slots, the nodes of level 7. Tuplets therefore get a binary
approximation, and a dotted or tied note becomes several leaves.
"""

from functools import cache

import numpy as np

from gpualign.core.notation import REST, TICKS
from gpualign.core.packed import Packed, Ragged
from gpualign.model.tree.forest import INNER, SILENT, Forest
from gpualign.support.arrays import Floats, Ints, starts_of
from gpualign.support.errors import GpualignError
from gpualign.support.jit import jit

FINEST_LEVEL = 7
MAX_BARS = 100_000

# The slots in a node of level 2 that splits in two, and in one that splits in three.
DUPLE, TRIPLE = 32, 48


def grown(melodies: Packed, meters: Ragged) -> Forest:
    """Build the unpruned trees. Incomplete bars, such as pickups, are padded with silence."""
    pitches = melodies["pitches"]
    note_starts, onsets = starts_of(pitches.sizes), starts_of(melodies["lengths"].used)
    runs = _runs_of_bars(meters, np.diff(onsets[note_starts]))
    run_starts = starts_of(meters.sizes)
    bars = np.add.reduceat(runs[:, 1], run_starts[:-1])
    for index in np.flatnonzero(bars > MAX_BARS).tolist():
        name = melodies.text("name", index) or "the melody"
        raise GpualignError(f"{name} has {bars[index]:,} bars; a tree holds at most {MAX_BARS:,}")

    starts = np.zeros(len(melodies) + 1, np.int64)
    room = 3 * (len(onsets) + int(bars.sum())) + 4 * TRIPLE
    while True:
        columns = [np.empty(room, kind) for kind in (np.int32, np.int32, np.int8, float, float)]
        if _grow(pitches.used, onsets, note_starts, runs, run_starts, starts, *columns):
            return Forest(starts, *(column[: starts[-1]] for column in columns))
        room *= 3


@cache
def _slots_of(beats: int) -> tuple[int, int]:
    """The slots in a bar, and in each of its children. The last child takes any left over."""
    if beats & (beats - 1) == 0:
        return 2 * DUPLE, DUPLE
    if beats == 3:
        return 3 * DUPLE, DUPLE
    return beats * DUPLE // 2, DUPLE if beats % 3 else TRIPLE


def _runs_of_bars(meters: Ragged, totals: Ints) -> Ints:
    """For each meter: its first bar line, bars, last tick, ticks to the bar, and `_slots_of`."""
    beats, units, starts, _ = meters.used.astype(np.int64).T
    ticks = np.maximum(4 * TICKS * beats // units, 1)
    stops = np.roll(starts, -1)
    stops[meters.sizes.cumsum() - 1] = totals
    stops = np.minimum(stops, totals.repeat(meters.sizes))
    lines = starts + np.maximum(-starts, 0) // ticks * ticks
    bars = np.maximum(-((lines - stops) // ticks), 0) * (stops > 0)
    slots = np.array([_slots_of(count) for count in range(beats.max(initial=0) + 1)])
    return np.column_stack([lines, bars, stops, ticks, slots[beats]])


@jit
def _grow(
    pitches: Ints,
    note_onsets: Ints,
    note_starts: Ints,
    runs: Ints,
    run_starts: Ints,
    starts: Ints,
    spans: Ints,
    notes: Ints,
    levels: Ints,
    onsets: Floats,
    lengths: Floats,
) -> bool:
    """Fill `starts` and the node arrays after it. Return False if they are too small."""
    # For the open node of each level: its first descendant, first slot, end, and children's width.
    path = np.empty((FINEST_LEVEL + 1, 4), np.int64)
    node = 0
    for melody in range(len(note_starts) - 1):
        note = note_starts[melody]
        origin = note_onsets[note]
        for run in range(run_starts[melody], run_starts[melody + 1]):
            ticks, slots, group = runs[run, 3], runs[run, 4], runs[run, 5]
            slot_ticks = ticks / slots
            for bar in range(runs[run, 1]):
                if node + 2 * slots >= len(spans):
                    return False
                line = runs[run, 0] + bar * ticks
                opens = int(-line / slot_ticks + 0.5)
                closes = int((runs[run, 2] - line) / slot_ticks + 0.5)
                sounding, changes = SILENT, opens
                level, slot, width = 1, 0, slots
                while level:
                    if slot >= closes:
                        sounding, changes = SILENT, slots
                    elif slot >= changes:
                        while True:
                            next_onset = note_onsets[note + 1] - origin - line
                            changes = int(next_onset / slot_ticks + 0.5)
                            if changes > slot:
                                break
                            note += 1
                        sounding = SILENT if pitches[note] == REST else note
                        changes = min(changes, closes)

                    while changes < slot + width:
                        step = group if level == 1 else width // (3 if width == TRIPLE else 2)
                        path[level, 0], path[level, 1] = node, slot
                        path[level, 2], path[level, 3] = slot + width, step
                        level, width = level + 1, step

                    # The leaf, and then each ancestor that ends with it.
                    first, end, label = node, slot + width, sounding
                    while True:
                        spans[node], notes[node], levels[node] = node - first + 1, label, level
                        onsets[node] = line + slot * slot_ticks
                        lengths[node] = (end - slot) * slot_ticks
                        node, level = node + 1, level - 1
                        if not level or end < path[level, 2]:
                            break
                        first, slot, label = path[level, 0], path[level, 1], INNER
                    if level:
                        left, step = path[level, 2] - end, path[level, 3]
                        level, slot, width = level + 1, end, step if left >= 2 * step else left

        spans[node], notes[node], levels[node] = node - starts[melody] + 1, INNER, 0
        onsets[node], lengths[node] = 0, note_onsets[note_starts[melody + 1]] - origin
        node += 1
        starts[melody + 1] = node
    return True
