"""Pitch codes and their integer weights: Mongeau & Sankoff, sections 3, 4 and 7.

With `pitch = "overlay"` a code is a pitch class, plus 12 times its marks as a mixed-radix number,
and shift `s` raises a target by `s` semitones.
With `pitch = "tonic"` a code is a mode and a height above the tonic, and shift `s` raises a target
by `s - OCTAVE_SHIFTS` octaves. Either way, the last code is the rest. In an excerpt under a model
with `leap`, a code has no marks, and adds `LEAP_PLACE` times the kind of interval into its note.
"""

from dataclasses import replace
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from gpualign.backends import Mode
from gpualign.backends.problems import LinkCosts
from gpualign.core.notation import SCALES
from gpualign.model.weights import DECIMALS, MARKS, Model
from gpualign.support.arrays import Floats, Ints

# Heights run an octave past every real note both ways. A shifted note can stop there, since only
# its pitch class and being higher or lower count.
LOWEST, HEIGHTS = -24, 168
OCTAVE_SHIFTS = 12
LEAP_PLACE, LEAP_KINDS = 16, 8


class Pricing(NamedTuple):
    costs: LinkCosts
    scale: float
    """What the model's weights were multiplied by."""
    k2: float
    """Scaled likewise. Unlike `costs.k2`, it may exceed k1, and is there in every mode."""


def rest_code(model: Model) -> int:
    return 2 * HEIGHTS if model.pitch == "tonic" else 12 * prod(MARKS[name] for name in model.marks)


@lru_cache(maxsize=64)
def place_values(model: Model) -> tuple[int, ...]:
    """What one level of each of `MARKS` adds to a code: 0 for those that the model leaves out."""
    places, place = [], 12
    for name, levels in MARKS.items():
        places.append(place * (name in model.marks))
        place *= levels if name in model.marks else 1
    return tuple(places)


@lru_cache(maxsize=64)
def pitch_pricing(model: Model) -> Pricing:
    """With no marks, and any wrong pitch at half the gain of a match."""
    costs = pricing_of(model, "global", 0).costs
    classes = np.append(np.arange(rest_code(model)) % 12, 12).astype(np.int16)
    weights = (classes[:, None] != np.arange(13)).astype(np.int32)
    shifted = classes[costs.shifted]
    return Pricing(replace(costs, weights=weights, shifted=shifted, k1=1), 1 / model.k1, 0)


@lru_cache(maxsize=64)
def pricing_of(model: Model, mode: Mode, k2: float) -> Pricing:
    """The smallest whole numbers in the model's proportions, so that many scores fit 16 bits."""
    pitched, shifted = _tonal_tables(model) if model.pitch == "tonic" else _chromatic_tables(model)
    # A joined rest never occurs, so its weight is one that weakens no bound.
    weights = np.pad(
        pitched, (0, 1), constant_values=2 * model.k1 if model.rest == "join" else model.rest
    )
    weights[-1, -1] = weights[0, 0]
    shifted = np.pad(shifted, ((0, 0), (0, 1)), constant_values=rest_code(model))
    if model.leap:
        weights, shifted = _with_leaps(weights, shifted, model.leap)

    # Past k1, insertions pay for themselves, and the best passage is always the whole.
    reward = min(k2, model.k1) if mode == "local" else 0
    whole = np.rint(np.append([model.k1, reward], weights) * 10**DECIMALS).astype(np.int32)
    divisor = int(np.gcd.reduce(whole))
    whole //= divisor
    costs = LinkCosts(
        whole[2:].reshape(weights.shape),
        shifted.astype(np.int16, order="C"),
        k1=int(whole[0]),
        mode=mode,
        k2=int(whole[1]),
        max_group=model.max_group and int(model.max_group),
    )
    return Pricing(costs, 10**DECIMALS / divisor, round(k2 * 10**DECIMALS) / divisor)


def _with_leaps(weights: Floats, shifted: Ints, leap: float) -> tuple[Floats, Ints]:
    """One pitch class costs `leap` if the intervals into it are an octave or so apart."""
    kinds, bare = np.divmod(np.arange(LEAP_KINDS * LEAP_PLACE), LEAP_PLACE)
    bare = bare.clip(max=len(weights) - 1)
    apart = (abs(kinds[:, None] - kinds) >= 2) & (kinds[:, None] > 0) & (kinds > 0)
    spread = weights[np.ix_(bare, bare)] + leap * (apart & (bare[:, None] == bare))
    return spread, LEAP_PLACE * kinds + shifted[:, bare]


def _chromatic_tables(model: Model) -> tuple[Floats, Ints]:
    marks, classes = np.divmod(np.arange(rest_code(model)), 12)
    weights = np.array(model.semitone_weights, float)[(classes[:, None] - classes) % 12]
    for place, (name, levels) in zip(place_values(model), MARKS.items(), strict=True):
        if place:
            level = 12 * marks // place % levels
            weights += model.marks[name] * np.abs(level[:, None] - level)
    return weights, 12 * marks + (np.arange(12)[:, None] + classes) % 12


def _tonal_tables(model: Model) -> tuple[Floats, Ints]:
    minor, height = np.divmod(np.arange(2 * HEIGHTS), HEIGHTS)
    height = height + LOWEST
    degree_of = np.full((2, 12), np.nan)
    for mode, scale in enumerate(SCALES):
        degree_of[mode, list(scale)] = range(7)

    def degrees_apart(nudge: int) -> Floats:
        """NaN where either note, moved by `nudge` semitones, is off its scale."""
        octave, semitone = np.divmod(height + nudge, 12)
        degree = 7 * octave + degree_of[minor, semitone]
        return np.asarray(np.abs(degree[:, None] - degree) % 7)

    off_scale = np.isnan(degree_of[minor, height % 12])
    both_off = off_scale[:, None] & off_scale
    degrees = degrees_apart(0)
    for nudge in (-1, 1):
        degrees = np.where(both_off & np.isnan(degrees), degrees_apart(nudge), degrees)
    weights = np.where(
        np.isnan(degrees),
        np.array(model.ton, float)[np.abs(height[:, None] - height) % 12],
        np.array(model.deg, float)[np.nan_to_num(degrees).astype(int)],
    )

    octave, semitone = np.divmod(height - LOWEST, 12)
    octaves = octave + np.arange(-OCTAVE_SHIFTS, OCTAVE_SHIFTS + 1)[:, None]
    return weights, minor * HEIGHTS + 12 * octaves.clip(0, HEIGHTS // 12 - 1) + semitone
