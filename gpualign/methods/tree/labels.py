"""Node labels, and the tables of substitution costs between them.

A node's symbol is one integer. Its low bits hold a step: `INNER_STEP`, `REST_STEP`, or `UNISON`
plus the pitch or interval. The higher bits hold a chord or, for the string method, a note length.
"""

import numpy as np

from gpualign.core.packed import Packed
from gpualign.model.tree.forest import INNER, Forest
from gpualign.support.arrays import Floats, Ints, starts_of
from gpualign.support.errors import GpualignError
from gpualign.support.jit import jit

INNER_STEP, REST_STEP, UNISON = 0, 1, 129
STEP_BITS = 9
STEP_MASK = 2**STEP_BITS - 1

GRADES = 20
"""Graded costs are integers, on a scale where an insertion costs this much."""
MAX_TABLE = 2**28


def chords_of(melodies: Packed) -> Ints:
    """A mask per note, with bit `k` set if its chord has a pitch `k` semitones below, mod 12."""
    pitches, chords = melodies["pitches"], melodies["chords"]
    notes = chords.used[:, 0] + starts_of(pitches.sizes)[:-1].repeat(chords.sizes)
    masks = np.zeros(len(pitches.used), np.int64)
    np.bitwise_or.at(masks, notes, 1 << (pitches.used[notes] - chords.used[:, 1]) % 12)
    return masks & ~1


def symbols_of(forest: Forest, pitches: Ints, intervals: bool, details: Ints | None) -> Ints:
    """Label each node. Intervals are from the previous sounding leaf, and 0 for the first."""
    symbols = np.empty(len(forest.notes), np.int64)
    _label(forest.starts, forest.notes, pitches, intervals, symbols)
    if details is not None:
        leaves = np.flatnonzero(forest.notes >= 0)
        symbols[leaves] += details[forest.notes[leaves]] << STEP_BITS
    return symbols


@jit
def _label(starts: Ints, notes: Ints, pitches: Ints, intervals: bool, symbols: Ints) -> None:
    for tree in range(len(starts) - 1):
        before = -1
        for node in range(np.uint64(starts[tree]), np.uint64(starts[tree + 1])):
            note = int(notes[node])
            pitch = int(pitches[np.uint64(max(note, 0))])
            step = (pitch - before if before >= 0 else 0) if intervals else pitch
            silent = INNER_STEP if note == INNER else REST_STEP
            symbols[node], before = (UNISON + step, pitch) if note >= 0 else (silent, before)


def without_step(symbols: Ints) -> Ints:
    """Set the interval to 0, as for a tree's first note, so a motive matches in any context."""
    return np.asarray(symbols & ~STEP_MASK | UNISON)


def alphabet_of(symbols: Ints) -> tuple[Ints, Ints]:
    """The distinct symbols, and the int32 index of each symbol among them."""
    if symbols.max(initial=0) > len(symbols) + STEP_MASK:
        alphabet = np.unique(symbols)
        return alphabet, np.searchsorted(alphabet, symbols).astype(np.int32)
    used = np.bincount(symbols) > 0
    return np.flatnonzero(used), (used.cumsum(dtype=np.int32) - 1).take(symbols)


def unit_costs(rows: Ints, columns: Ints) -> Ints:
    """The paper's unit costs. Leaf against inner node costs 2, a deletion plus an insertion."""
    _check_size(rows, columns)
    costs: Ints = (rows[:, None] != columns).astype(np.int16)
    costs[rows == INNER_STEP] *= 2
    costs[:, columns == INNER_STEP] *= 2
    return costs


def graded_costs(rows: Ints, columns: Ints, weights: tuple[float, ...] | None) -> Ints:
    """Substitution costs in `GRADES`, weighted by the difference between steps and by chords.

    Where the steps cost less than 1, the remainder is added in proportion to the Jaccard distance
    between the two chords' pitch classes.
    """
    _check_size(rows, columns)
    (steps, step_rows), (other_steps, step_columns) = (
        alphabet_of(symbols & STEP_MASK) for symbols in (rows, columns)
    )
    by_step: Floats = unit_costs(steps, other_steps).astype(np.float32)
    if weights is not None:
        apart = np.abs(steps[:, None] - other_steps)
        pitched = (steps[:, None] > REST_STEP) & (other_steps > REST_STEP) & (apart > 0)
        by_step[pitched] = np.minimum(weights, 2)[apart[pitched] % 12]
    costs = by_step[step_rows][:, step_columns]

    chords, others = ((symbols >> STEP_BITS | 1).astype(np.uint16) for symbols in (rows, columns))
    unshared = np.bitwise_count(chords[:, None] ^ others).astype(np.float32)
    costs += np.maximum(1 - costs, 0) * unshared / np.bitwise_count(chords[:, None] | others)
    return np.asarray(np.rint(costs * GRADES), np.int16, order="C")


def _check_size(rows: Ints, columns: Ints) -> None:
    if len(rows) * len(columns) > MAX_TABLE:
        raise GpualignError(
            f"{len(rows):,} by {len(columns):,} different labels is over the limit of "
            f"{MAX_TABLE:,} pairs of labels"
        )
