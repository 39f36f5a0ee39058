"""Which transpositions and tempo ratios are worth aligning, for each pair.

Choices are bit masks. Where two are equally good both are tried, so that swapping or transposing
the melodies changes nothing.
"""

import numpy as np

from gpualign.arrays import Ints
from gpualign.backends.problems import Pairs
from gpualign.jit import jit
from gpualign.model.costs import OCTAVE_SHIFTS
from gpualign.model.encoding import LENGTH_BINS, EncodedMelodies

EVERY_SEMITONE = 2**12 - 1
TEMPO_RATIOS = (1.0, 2.0, 1 / 2, 3 / 2, 2 / 3, 4 / 3, 3 / 4)
TEMPOS_TRIED = 3
_BIN_STEPS = np.rint(12 * np.log2(TEMPO_RATIOS)).astype(np.int64)


def overlaying_shifts(queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs) -> Ints:
    """The shift under which the two melodies spend the most time on the same pitch classes."""
    masks = np.empty(len(pairs.queries), np.int32)
    _overlay(queries.pitch_profiles, targets.pitch_profiles, *pairs, masks)
    return masks


def nearest_octaves(queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs) -> Ints:
    """The octave that brings the mean pitches closest, once both melodies share a tonic."""
    masks = np.empty(len(pairs.queries), np.int32)
    _nearest_octaves(queries.pitch_profiles, targets.pitch_profiles, *pairs, masks)
    return masks


def plausible_tempos(queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs) -> Ints:
    """The `TEMPO_RATIOS` under which the most of the query's note lengths occur in the target."""
    masks = np.empty(len(pairs.queries), np.int32)
    _plausible_tempos(queries.length_profiles, targets.length_profiles, *pairs, masks)
    return masks


def set_bits(masks: Ints) -> tuple[Ints, Ints]:
    """The index of the mask and the number of the bit, for each bit that is set, in order."""
    count = int(np.bitwise_count(masks).sum())
    owners, bits = np.empty(count, np.int64), np.empty(count, np.uint8)
    _list_bits(masks, owners, bits)
    return owners, bits


@jit
def _overlay(
    query_times: Ints, target_times: Ints, queries: Ints, targets: Ints, masks: Ints
) -> None:
    for pair in range(len(masks)):
        query, target = query_times[queries[pair]], target_times[targets[pair]]
        best, mask = -1, 0
        for shift in range(12):
            shared = 0
            for pitch_class in range(12):
                shared += int(query[(pitch_class + shift) % 12]) * int(target[pitch_class])
            mask = (mask if shared <= best else 0) | (shared >= best) << shift
            best = max(best, shared)
        masks[pair] = mask


@jit
def _nearest_octaves(
    query_times: Ints, target_times: Ints, queries: Ints, targets: Ints, masks: Ints
) -> None:
    for pair in range(len(masks)):
        query, target = query_times[queries[pair]], target_times[targets[pair]]
        octaves = (query[13] / query[12] - target[13] / target[12]) / 12 + OCTAVE_SHIFTS + 0.5
        masks[pair] = 1 << int(octaves - 1e-12) | 1 << int(octaves + 1e-12)


@jit
def _plausible_tempos(
    query_counts: Ints, target_counts: Ints, queries: Ints, targets: Ints, masks: Ints
) -> None:
    found = np.empty(len(_BIN_STEPS), np.int64)
    for pair in range(len(masks)):
        query, target = query_counts[queries[pair]], target_counts[targets[pair]]
        for ratio in range(len(found)):
            found[ratio] = 0
        for which in range(12, LENGTH_BINS - 12):
            if query[which]:
                for ratio in range(len(found)):
                    found[ratio] += min(query[which], target[which + _BIN_STEPS[ratio]])
        # Two stretches of whole tunes may share a tempo whatever the rest of them is like.
        masks[pair], found[0] = 1, -1
        for _ in range(TEMPOS_TRIED - 1):
            best = 0
            for ratio in range(len(found)):
                best = ratio if found[ratio] > found[best] else best
            masks[pair] |= 1 << best
            found[best] = -1


@jit
def _list_bits(masks: Ints, owners: Ints, bits: Ints) -> None:
    count = 0
    for owner in range(len(masks)):
        mask, bit = int(masks[owner]), 0
        while mask >> bit:
            if mask >> bit & 1:
                owners[count], bits[count] = owner, bit
                count += 1
            bit += 1
