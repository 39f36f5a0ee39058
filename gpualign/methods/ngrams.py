"""Interval n-grams, which are the same in any key and rhythm.

Intervals are taken modulo the octave, with rests and repeated notes left out.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from gpualign.core.notation import REST
from gpualign.core.packed import Packed
from gpualign.support.arrays import Floats, Ints, starts_of
from gpualign.support.jit import jit

BUCKETS = 4_194_301  # Long n-grams are hashed modulo this prime.
SKETCH_LENGTHS, SKETCH_SIZE = (5, 8), 40
"""A sketch has so many n-grams of each of these lengths."""
FIGURE = 4
"""The intervals in the shortest n-gram that counts as a repeat when it comes again."""

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Intervals(NamedTuple):
    """Those of many lines, end to end."""

    values: Ints
    """From 1 to 11. The first note of each line has 0."""
    starts: Ints

    @classmethod
    def of(cls, lines: Packed) -> "Intervals":
        pitches = lines["pitches"]
        values, starts = np.empty(len(pitches.used), np.uint8), np.zeros(len(lines) + 1, np.int64)
        _fill_intervals(pitches.starts, pitches.values, values, starts)
        return cls(values[: starts[-1]], starts)

    def ngrams(self, n: int) -> tuple[Ints, Ints]:
        """The place of each n-gram's last interval, and its number in base 12. `n` is up to 17."""
        places, numbers = np.empty((2, len(self.values)), np.int64)
        count = _fill_ngrams(self.values, n, places, numbers)
        return places[:count], numbers[:count]

    def table(self, places: Ints, columns: Ints, width: int, kind: DTypeLike = bool) -> csr_array:
        """A table of the lines that hold these places by these columns, of booleans or counts."""
        rows = places.searchsorted(self.starts).astype(np.int32)
        entries = np.ones(len(places), kind), columns.astype(np.int32), rows
        found = csr_array(entries, (len(rows) - 1, width))
        found.sum_duplicates()
        return found


def hashed(numbers: Ints, bits: int) -> Ints:
    """Fibonacci hashing, to so many bits."""
    return ((numbers.view(np.uint64) * _GOLDEN) >> np.uint64(64 - bits)).view(np.int64)


def interval_ngrams(melodies: Packed, *, for_passages: bool) -> csr_array:
    """A boolean table of melodies by n-grams. A passage needs long ones too, and every line's."""

    def table(intervals: Intervals, n: int) -> csr_array:
        places, numbers = intervals.ngrams(n)
        return intervals.table(places, numbers % BUCKETS, BUCKETS)

    main = Intervals.of(melodies)
    found = table(main, 5) + table(main, 9) if for_passages else table(main, 5)
    if for_passages and melodies.other_starts[-1]:
        values, starts = Intervals.of(melodies.others)
        by_piece = Intervals(values, starts[melodies.other_starts])
        found = found + table(by_piece, 5) + table(by_piece, 9)
    return found


def sketches(melodies: Packed, bits: int) -> csr_array:
    """Like `interval_ngrams` with 2 ** `bits` columns, but with only the least hashes of each row.

    Such a bottom-k sketch has the same size however long the melody, and copies still share it.
    """
    intervals = Intervals.of(melodies)

    def table(n: int) -> csr_array:
        places, numbers = intervals.ngrams(n)
        found = intervals.table(places, hashed(numbers, 30), 1 << 30)
        sizes = np.diff(found.indptr)
        least = np.arange(found.nnz) - found.indptr[:-1].repeat(sizes) < SKETCH_SIZE
        rows = starts_of(sizes.clip(max=SKETCH_SIZE)).astype(np.int32)
        entries = found.data[least], found.indices[least] % (1 << bits), rows
        return csr_array(entries, (len(sizes), 1 << bits))

    short, long = map(table, SKETCH_LENGTHS)
    return short + long


def distinct_figures(melodies: Packed) -> Floats:
    """The effective number of each melody's figures: their perplexity."""
    intervals = Intervals.of(melodies)
    counts = intervals.table(*intervals.ngrams(FIGURE), 12**FIGURE, float)
    totals = counts.sum(axis=1).clip(1)
    counts.data *= np.log(counts.data)
    return np.asarray(totals / np.exp(counts.sum(axis=1) / totals))


@jit
def _fill_intervals(firsts: Ints, pitches: Ints, values: Ints, starts: Ints) -> None:
    count = 0
    for line in range(len(firsts) - 1):
        before = -1
        for pitch in pitches[firsts[line] : firsts[line + 1]]:
            now = int(pitch) % 12
            if pitch != REST and now != before:
                values[count] = (now - before) % 12 if before >= 0 else 0
                before, count = now, count + 1
        starts[line + 1] = count


@jit
def _fill_ngrams(values: Ints, n: int, places: Ints, numbers: Ints) -> int:
    count = run = number = 0
    highest = 12 ** (n - 1)
    for place in range(len(values)):
        run = run + 1 if values[place] else 0
        if run > n:
            number -= highest * int(values[place - n])
        number = 12 * number + int(values[place]) if run else 0
        if run >= n:
            places[count], numbers[count] = place, number
            count += 1
    return count
