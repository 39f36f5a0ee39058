"""Follows a player through a line, under one guess at the feel and the opening tempo.

A Viterbi search runs over the places in a beat. Each surviving path carries a Kalman filter of
its own for time and tempo, and its own estimate of how loosely the player keeps to them. Times
are seconds. Costs are negative log densities of the onsets, so that guesses can be compared.
"""

import math
from typing import NamedTuple

import numpy as np

from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit
from gpualign.transcribe.rhythm_priors import SPANS, Feel

ORNAMENT = -1
"""The place of a note that is off the grid."""

GRACE_SECONDS = 0.075
"""Notes that are longer than this are ever less likely to be ornaments."""
GRACE_COST, TRILL_COST, STRAY_COST = 0.6, -1.0, 7.0
JITTER, LEAST_JITTER, MOST_JITTER = 0.02, 0.004, 0.06
OUTLIER = 3.0
"""Standard deviations past which an onset's cost grows only in proportion."""
BEAM = 9.0
"""A path is dropped when it costs this much more than the best."""
MARGIN = 14.0
"""A guess is dropped when it costs this much more than an earlier guess did at the same note."""

COST, TIME, PERIOD, TIME_VAR, COVAR, PERIOD_VAR, JITTER_VAR, FIELDS = range(8)


class Guess(NamedTuple):
    """A way to hear a line: `start` is the time of a beat shortly before the first note."""

    feel: Feel
    period: float
    start: float
    start_doubt: float
    period_doubt: float
    """Like the next two, a standard deviation as a share of the period."""
    slip: float
    """How far the beat may move in one beat, with no change of tempo."""
    drift: float
    """How far the tempo may move in one beat."""
    cost: float


class Hearing(NamedTuple):
    cost: float
    guess: Guess
    places: Ints
    """For each note, an index into the feel's places, or `ORNAMENT`."""
    beats: Ints
    """For each note, the beats since the guess's start."""


def follow(times: Floats, guess: Guess, bounds: Floats) -> Hearing:
    """The best path, at infinite cost if it falls far behind `bounds`.

    `bounds` holds the least cost so far at each note, and is lowered where this guess does better.
    """
    feel, period = guess.feel, guess.period
    states = 2 * len(feel.written)  # Each place, then each place with an ornament after it.
    paths = np.full((2, states, FIELDS), np.inf)
    variances = guess.start_doubt**2, 0, (guess.period_doubt * period) ** 2, JITTER**2
    paths[0, 0] = guess.cost, guess.start, period, *variances
    trail = np.empty((len(times), states, 2), np.int32)
    places, beats = np.empty((2, len(times)), np.int64)
    noise = (guess.slip * period) ** 2, (guess.drift * period) ** 2
    cost = _search(
        times, feel.written, feel.played, feel.costs, *noise, bounds, paths, trail, places, beats
    )
    return Hearing(cost, guess, places, beats)


@jit
def _search(
    times: Floats,
    written: Ints,
    played: Floats,
    costs: Floats,
    slip: float,
    drift: float,
    bounds: Floats,
    paths: Floats,
    trail: Ints,
    places: Ints,
    beats: Ints,
) -> float:
    count, size = len(times), len(written)
    opening = paths[0, 0, PERIOD]
    best, winner = paths[0, 0, COST], 0
    for i in range(count):
        old, new = i % 2, 1 - i % 2
        limit, best = best + BEAM, math.inf
        for state in range(2 * size):
            paths[new, state, COST] = math.inf
        length = times[i + 1] - times[i] if i + 1 < count else math.inf
        overlong = max(length / GRACE_SECONDS - 1, 0.0)
        # A grace note may take its time from either neighbour, so the beat is somewhere in it.
        grace = times[i] - times[i - 1] if i else 0.0
        grace = grace if grace < 2 * GRACE_SECONDS else 0.0

        for state in range(2 * size):
            cost = paths[old, state, COST]
            if cost > limit:
                continue
            graced = state >= size
            place = state - size * graced
            skip = cost + min((TRILL_COST if graced else GRACE_COST) + 4 * overlong, STRAY_COST)
            if skip < paths[new, size + place, COST] and i + 1 < count:
                paths[new, size + place, COST], trail[i, size + place, 0] = skip, state
                trail[i, size + place, 1] = 0
                best = min(best, skip)

            period = paths[old, state, PERIOD]
            ahead = (times[i] - 0.4 * grace * graced - paths[old, state, TIME]) / period
            span = max(ahead, 0.0)
            variance = paths[old, state, TIME_VAR] + paths[old, state, JITTER_VAR]
            variance += span * (2 * paths[old, state, COVAR] + slip)
            variance += span * span * (paths[old, state, PERIOD_VAR] + drift * span / 3)
            variance += (0.42 * grace * graced) ** 2
            cost += 0.5 * math.log(2 * math.pi * variance)
            sharpness = period / math.sqrt(variance)
            for target in range(size):
                aim = ahead + played[place] - played[target]
                crossed = max(math.floor(aim + 0.5), int(written[target] <= written[place]))
                miss = abs(aim - crossed) * sharpness
                core = min(miss, OUTLIER)
                total = cost + core * (miss - core / 2)
                total += costs[place, min(crossed, SPANS - 1), target]
                if total < paths[new, target, COST]:
                    paths[new, target, COST], trail[i, target, 0] = total, state
                    trail[i, target, 1] = crossed
                    best = min(best, total)

        if best > bounds[i] + MARGIN:
            return math.inf
        bounds[i] = min(bounds[i], best)

        for target in range(2 * size):
            if paths[new, target, COST] > best + BEAM:
                continue
            if paths[new, target, COST] == best:
                winner = target
            state = int(trail[i, target, 0])
            for field in range(TIME, FIELDS):
                paths[new, target, field] = paths[old, state, field]
            if target < size:
                graced = state >= size
                span = int(trail[i, target, 1]) + played[target] - played[state - size * graced]
                time, blur = times[i] - 0.4 * grace * graced, (0.42 * grace * graced) ** 2
                _observe(paths[new, target], max(span, 0.0), time, blur, slip, drift, i)
                period = paths[new, target, PERIOD]
                paths[new, target, PERIOD] = min(max(period, opening / 2), opening * 2)

    for i in range(count - 1, -1, -1):
        places[i] = winner if winner < size else ORNAMENT
        beats[i] = trail[i, winner, 1]
        winner = int(trail[i, winner, 0])
    for i in range(1, count):
        beats[i] += beats[i - 1]
    return float(best)


@jit
def _observe(
    path: Floats, span: float, time: float, blur: float, slip: float, drift: float, heard: int
) -> None:
    """Move a path's filter on by `span` beats, and correct it by an onset at `time`."""
    covar = path[COVAR] + span * (path[PERIOD_VAR] + drift * span / 2)
    time_var = path[TIME_VAR] + span * (2 * path[COVAR] + slip)
    time_var += span * span * (path[PERIOD_VAR] + drift * span / 3)
    error = time - path[TIME] - span * path[PERIOD]
    jitter = path[JITTER_VAR]
    variance = time_var + jitter + blur

    surprise = min(error * error / variance, OUTLIER**2)
    jitter *= 1 + max(1 / (heard + 4), 0.04) * jitter / variance * (surprise - 1)
    path[JITTER_VAR] = min(max(jitter, LEAST_JITTER**2), MOST_JITTER**2)
    if surprise == OUTLIER**2:  # A stumble or a pause says little about the tempo.
        time_var += error * error / 2 if drift else 0.0
        variance += error * error

    path[TIME] = time - error * (1 - time_var / variance)
    path[PERIOD] += error * covar / variance
    path[TIME_VAR] = time_var * (1 - time_var / variance)
    path[COVAR] = covar * (1 - time_var / variance)
    path[PERIOD_VAR] = max(path[PERIOD_VAR] + drift * span - covar * covar / variance, 0.0)
