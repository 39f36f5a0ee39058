"""Interval n-grams, which are the same in any key and rhythm.

Intervals are taken modulo the octave, with rests and repeated notes left out.
"""

import numpy as np
from scipy.sparse import csr_array

from gpualign.core.notation import REST
from gpualign.core.packed import Packed
from gpualign.support.arrays import starts_of

BUCKETS = 4_194_301  # Long n-grams are hashed modulo this prime.


def interval_ngrams(melodies: Packed, *, for_passages: bool) -> csr_array:
    """A boolean table of melodies by n-grams. A passage needs long ones to stand out too."""
    pitches = melodies["pitches"]
    sounding = pitches.used != REST
    owners = np.arange(len(melodies)).repeat(pitches.sizes)[sounding]
    classes = pitches.used[sounding].astype(np.int64) % 12
    moves = (np.diff(classes, prepend=-1) != 0) | (np.diff(owners, prepend=-1) != 0)
    owners, intervals = owners[moves], np.diff(classes[moves]) % 12

    def table(n: int) -> csr_array:
        starts = np.flatnonzero(owners[:-n] == owners[n:])
        numbers = np.asarray(sum(intervals[starts + step] * 12**step for step in range(n)))
        rows = starts_of(np.bincount(owners[starts], minlength=len(melodies))).astype(np.int32)
        entries = np.ones(len(starts), bool), (numbers % BUCKETS).astype(np.int32), rows
        found = csr_array(entries, (len(melodies), BUCKETS))
        found.sum_duplicates()
        return found

    return table(5) + table(9) if for_passages else table(5)
