"""Finds the notes that only play an earlier strain again.

Leaving them out folds a tune into about its written form, whatever its file says of repeats:
A 1 A 2 becomes A 1 2, where 1 and 2 are first and second endings, and A B A becomes A B.
"""

from typing import Any

import numpy as np

from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit

SEED = 6
"""The fewest notes in a repeat, which are the notes that are hashed to find it."""
STRAIN = 16
"""The fewest notes in a repeat that does not follow at once."""
LONGEST_ENDING = 0.3
"""A repeat follows at once if at most this share of the first time through is not repeated."""
SOURCES_TRIED = 8
SLOTS_PER_NOTE = 8


def room_for(notes: int) -> tuple[Ints, Ints, Ints, Ints]:
    """What `unrepeated` works in."""
    slots = np.zeros(max(2 ** (SLOTS_PER_NOTE * notes).bit_length(), 2**12), np.int32)
    return np.empty(notes, np.int32), slots, np.empty(notes, np.uint32), np.empty(notes, np.int64)


@jit
def unrepeated(pitches: Ints, times: Floats, count: int, room: Any, kept: Ints) -> int:
    """Count the notes that are no repeat, by a greedy LZ77 parse. If any is, list them in `kept`.

    `slots` holds the latest seed with each hash, and `links` the one before; both count from 1.
    `slots` comes and goes as zeros.
    """
    links, slots, digests, notes = room
    if count < 2 * SEED:
        return count
    for note in range(count):
        notes[note] = int(times[note]) << 8 | int(pitches[note]) & 255
    # The hash is linear in the pitches, so the same seeds collide in every key.
    for note in range(count - SEED + 1):
        digest = 0
        for offset in range(SEED):
            digest = digest * 0x2F0B4C47 + int(notes[note + offset]) & 2**32 - 1
        digests[note] = digest * 0x61C88647 & 2**32 - 1
    recurring, mask = 0, len(slots) - 1
    for note in range(count - SEED + 1):
        digest = digests[note]
        slot = int(digest) * len(slots) >> 32
        earlier = slots[np.uint64(slot)]
        while earlier and digests[np.uint64(earlier - 1)] != digest:
            slot = slot + 1 & mask
            earlier = slots[np.uint64(slot)]
        links[note], kept[note], slots[np.uint64(slot)] = earlier, slot, note + 1
        recurring |= int(earlier)
    for note in range(count - SEED + 1):
        slots[np.uint64(kept[note])] = 0
    if not recurring:
        return count

    size = note = 0
    while note < count:
        longest = 0
        source = int(links[np.uint64(note)]) if note + SEED <= count else 0
        for _ in range(SOURCES_TRIED):
            if not source:
                break
            period, stop = note + 1 - source, note
            while stop < count and notes[np.uint64(stop)] == notes[np.uint64(stop - period)]:
                stop += 1
            # The final note may be held.
            stop += int(stop == count - 1 and pitches[stop] == pitches[stop - period])
            if stop - note > longest and _is_whole_repeat(stop - note, period):
                longest = stop - note
            source = int(links[np.uint64(source - 1)])
        kept[np.uint64(size)] = note
        size, note = size + (not longest), note + max(longest, 1)
    return size


@jit
def _is_whole_repeat(length: int, period: int) -> bool:
    """Where two strains end alike, a run starts early, within the first time through."""
    early = length % period if length > period else 0
    return _is_repeat(length, period) and (not early or _is_repeat(early, period))


@jit
def _is_repeat(length: int, period: int) -> bool:
    return length >= STRAIN or (
        length >= max(SEED, (1 - LONGEST_ENDING) * period) and period >= SEED
    )
