"""What nodes are compared by, and what it costs to change one label into another.

A node's symbol is one integer. Its low bits are a step: `INNER_STEP`, `REST_STEP`, or `UNISON`
plus the pitch or the interval. The bits above hold a detail: a chord, or a string's note length.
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
"""Graded costs are whole numbers of this fraction of an insertion."""
MAX_TABLE = 2**28


def chords_of(melodies: Packed) -> Ints:
    """For each note, bit `k` is set if a pitch `k` semitones below it, modulo 12, is struck too."""
    pitches, chords = melodies["pitches"], melodies["chords"]
    notes = chords.used[:, 0] + starts_of(pitches.sizes)[:-1].repeat(chords.sizes)
    masks = np.zeros(len(pitches.used), np.int64)
    np.bitwise_or.at(masks, notes, 1 << (pitches.used[notes] - chords.used[:, 1]) % 12)
    return masks & ~1


def symbols_of(forest: Forest, pitches: Ints, intervals: bool, details: Ints | None) -> Ints:
    """An interval is taken from the sounding leaf before, and is 0 for the first of a tree."""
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
    """As a tree's first note is labelled: the interval that leads to a motive is no part of it."""
    return np.asarray(symbols & ~STEP_MASK | UNISON)


def alphabet_of(symbols: Ints) -> tuple[Ints, Ints]:
    """The distinct symbols, and the int32 index of each symbol among them."""
    if symbols.max(initial=0) > len(symbols) + STEP_MASK:
        alphabet = np.unique(symbols)
        return alphabet, np.searchsorted(alphabet, symbols).astype(np.int32)
    used = np.bincount(symbols) > 0
    return np.flatnonzero(used), (used.cumsum(dtype=np.int32) - 1).take(symbols)


def unit_costs(rows: Ints, columns: Ints) -> Ints:
    """The paper's table. A leaf never becomes an inner node, which is the same as a cost of 2."""
    _check_size(rows, columns)
    costs: Ints = (rows[:, None] != columns).astype(np.int16)
    costs[rows == INNER_STEP] *= 2
    costs[:, columns == INNER_STEP] *= 2
    return costs


def graded_costs(rows: Ints, columns: Ints, weights: tuple[float, ...] | None) -> Ints:
    """A table in `GRADES`, for steps weighted by their difference and for chords.

    Different chords add the share of their pitch classes that they do not have in common, as a
    part of what the steps' cost leaves of one substitution.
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
