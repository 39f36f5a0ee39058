"""Which transpositions of two whole melodies are worth aligning.

Choices are bit masks. Where two are equally good both are tried, so that swapping or transposing
the melodies changes nothing.
"""

from typing import Any

import numpy as np

from gpualign.backends.problems import Pairs
from gpualign.methods.sequence.costs import OCTAVE_SHIFTS
from gpualign.methods.sequence.encoding import EncodedMelodies
from gpualign.model.weights import Model
from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit

EVERY_SEMITONE = 2**12 - 1

# Mean pitches are in twelfths of a semitone. Their squared difference after a shift, modulo the
# octave, is subtracted from the profiles' dot product: a tritone costs a sixth of its maximum.
_STEPS = 12
_OCTAVE = 12 * _STEPS
_APART = (np.arange(2 * _OCTAVE) + _OCTAVE // 2) % _OCTAVE - _OCTAVE // 2
_PENALTIES = _APART**2


def shift_masks(
    model: Model, queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs
) -> Ints:
    choose = nearest_octaves if model.pitch == "tonic" else optimal_transpositions
    return choose(queries, targets, pairs)


def optimal_transpositions(
    queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs
) -> Ints:
    """The optimal transposition index of the pitch-class profiles, with mean pitch as a prior."""
    masks = np.empty(len(pairs.queries), np.int32)
    query_side, target_side = (
        (side.pitch_profiles, side.mean_pitches) for side in (queries, targets)
    )
    _optimal_transpositions(query_side, target_side, *pairs, masks)
    return masks


def nearest_octaves(queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs) -> Ints:
    """The octave that brings the mean pitches closest, once both melodies share a tonic."""
    masks = np.empty(len(pairs.queries), np.int32)
    _nearest_octaves(queries.mean_pitches, targets.mean_pitches, *pairs, masks)
    return masks


def set_bits(masks: Ints) -> tuple[Ints, Ints]:
    """The index of the mask and the number of the bit, for each bit that is set, in order."""
    counts = np.bitwise_count(masks)
    below = np.empty(int(counts.sum()), np.int32)
    _list_bits(masks, below)
    return np.arange(len(masks)).repeat(counts), np.bitwise_count(below)


@jit
def _optimal_transpositions(
    query_side: Any, target_side: Any, queries: Ints, targets: Ints, masks: Ints
) -> None:
    """Each 64-bit word holds the products for four shifts, so one multiplication serves four."""
    (query_profiles, query_centres), (target_profiles, target_centres) = query_side, target_side
    words, query, centre = np.empty(20, np.int64), -1, 0
    for pair in range(len(masks)):
        if queries[pair] != query:
            query = queries[pair]
            centre = int(_STEPS * query_centres[query] + 0.500001)
            for first in range(len(words)):
                words[first] = 0
                for lane in range(4):
                    words[first] |= int(query_profiles[query, (first + lane) % 12]) << 16 * lane
        target = targets[pair]
        apart = (centre - int(_STEPS * target_centres[target] + 0.500001)) % _OCTAVE + _OCTAVE
        best, mask = -(2**31), 0
        for first in range(0, 12, 4):
            products = 0
            for each in range(12):
                products += int(words[first + each]) * int(target_profiles[target, each])
            for lane in range(4):
                shift = first + lane
                fit = (products >> 16 * lane & 0xFFFF) - int(_PENALTIES[apart - _STEPS * shift])
                mask = (mask if fit <= best else 0) | (fit >= best) << shift
                best = max(best, fit)
        masks[pair] = mask


@jit
def _nearest_octaves(
    query_centres: Floats, target_centres: Floats, queries: Ints, targets: Ints, masks: Ints
) -> None:
    for pair in range(len(masks)):
        apart = query_centres[queries[pair]] - target_centres[targets[pair]]
        octaves = apart / 12 + OCTAVE_SHIFTS + 0.5
        masks[pair] = 1 << int(octaves - 1e-12) | 1 << int(octaves + 1e-12)


@jit
def _list_bits(masks: Ints, below: Ints) -> None:
    """For each bit that is set, a mask of all the bits below it."""
    count = 0
    for mask in masks:
        while mask:
            below[count] = (mask & -mask) - 1
            mask &= mask - 1
            count += 1
