"""Which transpositions of two whole melodies are worth aligning.

Choices are bit masks. Where two are equally good both are tried, so that swapping or transposing
the melodies changes nothing.
"""

from gpualign.backends.portable import portable
from gpualign.methods.sequence.costs import OCTAVE_SHIFTS
from gpualign.support.arrays import Ints

PROFILE_WORDS = 20

_STEPS = 12
"""Mean pitches are compared in so many parts of a semitone."""
_OCTAVE = 12 * _STEPS


@portable
def pack_profile(profile: Ints, words: Ints) -> None:
    """Each word holds four neighbouring pitch classes, so one multiplication serves four shifts."""
    for first in range(PROFILE_WORDS):
        words[first] = 0
        for lane in range(4):
            words[first] |= int(profile[(first + lane) % 12]) << 16 * lane


@portable
def optimal_transpositions(words: Ints, mean: float, profile: Ints, other_mean: float) -> int:
    """The optimal transposition index of two pitch-class profiles, with mean pitch as a prior.

    The squared difference of the means after a shift, modulo the octave, is subtracted from the
    profiles' dot product: a tritone costs a sixth of its maximum.
    """
    apart = int(_STEPS * mean + 0.500001) - int(_STEPS * other_mean + 0.500001)
    apart, best, mask = (apart + _OCTAVE // 2) % _OCTAVE - _OCTAVE // 2, -(1 << 31), 0
    for quarter in range(3):
        products = 0
        for each in range(12):
            products += int(words[4 * quarter + each]) * int(profile[each])
        for lane in range(4):
            shift = 4 * quarter + lane
            gap = min(abs(apart - _STEPS * shift), abs(apart + _OCTAVE - _STEPS * shift))
            fit = (products >> 16 * lane & 0xFFFF) - gap * gap
            mask = (mask if fit <= best else 0) | int(fit >= best) << shift
            best = max(best, fit)
    return mask


@portable
def nearest_octaves(mean: float, other_mean: float) -> int:
    """The octave that brings the mean pitches closest, once both melodies share a tonic."""
    octaves = (mean - other_mean) / 12 + OCTAVE_SHIFTS + 0.5
    return 1 << int(octaves - 1e-12) | 1 << int(octaves + 1e-12)
