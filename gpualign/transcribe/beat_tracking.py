"""Beat tracking for a monophonic performance, under one hypothesis of rhythm prior and tempo.

A Viterbi beam search assigns each onset a position within a beat. Each path carries its own Kalman
filter for time and beat period, and its own estimate of the onset jitter. Times are in seconds.
Costs are negative log likelihoods of the onsets, so they are comparable between hypotheses.
"""

import math
from typing import NamedTuple

import numpy as np

from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit
from gpualign.transcribe.rhythm_priors import SPANS, RhythmPrior

ORNAMENT = -1
"""The position given to a grace note or trill note, which is off the metrical grid."""

GRACE_SECONDS = 0.075
"""Beyond this duration, the cost of reading a note as an ornament rises."""
GRACE_COST, TRILL_COST, STRAY_COST = 0.6, -1.0, 7.0
JITTER, MIN_JITTER, MAX_JITTER = 0.02, 0.004, 0.06
OUTLIER = 3.0
"""The Huber threshold, in standard deviations: beyond it, a timing error's cost is linear."""
BEAM = 9.0
"""A path is dropped when it costs this much more than the best."""
MARGIN = 14.0
"""A hypothesis is abandoned when it costs this much more than an earlier one at the same note."""

COST, TIME, PERIOD, TIME_VAR, COVAR, PERIOD_VAR, JITTER_VAR, FIELDS = range(8)


class BeatHypothesis(NamedTuple):
    """The tracker's initial state. `start` is the time of a beat shortly before the first note."""

    prior: RhythmPrior
    period: float
    start: float
    start_std: float
    period_std: float
    """This and the next two are standard deviations, as fractions of the period."""
    phase_noise: float
    """The process noise per beat in the beat's time, at constant tempo."""
    tempo_noise: float
    """The process noise per beat in the period."""
    cost: float


class ViterbiPath(NamedTuple):
    cost: float
    hypothesis: BeatHypothesis
    positions: Ints
    """For each note, an index into the prior's positions, or `ORNAMENT`."""
    beats: Ints
    """For each note, the number of whole beats since the hypothesis's `start`."""


def track_beats(times: Floats, hypothesis: BeatHypothesis, bounds: Floats) -> ViterbiPath:
    """Find the most likely path. Its cost is infinite if it falls `MARGIN` behind `bounds`.

    `bounds` holds each note's lowest cost under the hypotheses so far, and is updated in place.
    """
    prior, period = hypothesis.prior, hypothesis.period
    states = 2 * len(prior.written)  # Each position, without and with an ornament after it.
    paths = np.full((2, states, FIELDS), np.inf)
    variances = hypothesis.start_std**2, 0, (hypothesis.period_std * period) ** 2, JITTER**2
    paths[0, 0] = hypothesis.cost, hypothesis.start, period, *variances
    traceback = np.empty((len(times), states, 2), np.int32)
    positions, beats = np.empty((2, len(times)), np.int64)
    noise = (hypothesis.phase_noise * period) ** 2, (hypothesis.tempo_noise * period) ** 2
    model = prior.written, prior.played, prior.costs, *noise
    cost = _viterbi(times, *model, bounds, paths, traceback, positions, beats)
    return ViterbiPath(cost, hypothesis, positions, beats)


@jit
def _viterbi(
    times: Floats,
    written: Ints,
    played: Floats,
    costs: Floats,
    slip: float,
    drift: float,
    bounds: Floats,
    paths: Floats,
    traceback: Ints,
    positions: Ints,
    beats: Ints,
) -> float:
    """`slip` and `drift` are the variances of the phase noise and the tempo noise."""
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
        # A grace note takes time from either neighbour, so the beat may lie anywhere within it.
        grace = times[i] - times[i - 1] if i else 0.0
        grace = grace if grace < 2 * GRACE_SECONDS else 0.0

        for state in range(2 * size):
            cost = paths[old, state, COST]
            if cost > limit:
                continue
            graced = state >= size
            position = state - size * graced
            skip = cost + min((TRILL_COST if graced else GRACE_COST) + 4 * overlong, STRAY_COST)
            if skip < paths[new, size + position, COST] and i + 1 < count:
                paths[new, size + position, COST], traceback[i, size + position, 0] = skip, state
                traceback[i, size + position, 1] = 0
                best = min(best, skip)

            period = paths[old, state, PERIOD]
            ahead = (times[i] - 0.4 * grace * graced - paths[old, state, TIME]) / period
            span = max(ahead, 0.0)
            variance = paths[old, state, TIME_VAR] + paths[old, state, JITTER_VAR]
            variance += span * (2 * paths[old, state, COVAR] + slip)
            variance += span * span * (paths[old, state, PERIOD_VAR] + drift * span / 3)
            variance += (0.42 * grace * graced) ** 2
            cost += 0.5 * math.log(2 * math.pi * variance)
            z_per_beat = period / math.sqrt(variance)
            for target in range(size):
                aim = ahead + played[position] - played[target]
                crossed = max(math.floor(aim + 0.5), int(written[target] <= written[position]))
                miss = abs(aim - crossed) * z_per_beat
                core = min(miss, OUTLIER)
                total = cost + core * (miss - core / 2)
                total += costs[position, min(crossed, SPANS - 1), target]
                if total < paths[new, target, COST]:
                    paths[new, target, COST], traceback[i, target, 0] = total, state
                    traceback[i, target, 1] = crossed
                    best = min(best, total)

        if best > bounds[i] + MARGIN:
            return math.inf
        bounds[i] = min(bounds[i], best)

        for target in range(2 * size):
            if paths[new, target, COST] > best + BEAM:
                continue
            if paths[new, target, COST] == best:
                winner = target
            state = int(traceback[i, target, 0])
            for field in range(TIME, FIELDS):
                paths[new, target, field] = paths[old, state, field]
            if target < size:
                graced = state >= size
                span = int(traceback[i, target, 1]) + played[target] - played[state - size * graced]
                time, blur = times[i] - 0.4 * grace * graced, (0.42 * grace * graced) ** 2
                _kalman_update(paths[new, target], max(span, 0.0), time, blur, slip, drift, i)
                period = paths[new, target, PERIOD]
                paths[new, target, PERIOD] = min(max(period, opening / 2), opening * 2)

    for i in range(count - 1, -1, -1):
        positions[i] = winner if winner < size else ORNAMENT
        beats[i] = traceback[i, winner, 1]
        winner = int(traceback[i, winner, 0])
    for i in range(1, count):
        beats[i] += beats[i - 1]
    return float(best)


@jit
def _kalman_update(
    path: Floats, span: float, time: float, blur: float, slip: float, drift: float, seen: int
) -> None:
    """Predict a path's state `span` beats ahead, then correct it with the onset at `time`."""
    covar = path[COVAR] + span * (path[PERIOD_VAR] + drift * span / 2)
    time_var = path[TIME_VAR] + span * (2 * path[COVAR] + slip)
    time_var += span * span * (path[PERIOD_VAR] + drift * span / 3)
    error = time - path[TIME] - span * path[PERIOD]
    jitter = path[JITTER_VAR]
    variance = time_var + jitter + blur

    surprise = min(error * error / variance, OUTLIER**2)
    jitter *= 1 + max(1 / (seen + 4), 0.04) * jitter / variance * (surprise - 1)
    path[JITTER_VAR] = min(max(jitter, MIN_JITTER**2), MAX_JITTER**2)
    if surprise == OUTLIER**2:  # An outlier, such as a pause, says little about the tempo.
        time_var += error * error / 2 if drift else 0.0
        variance += error * error

    path[TIME] = time - error * (1 - time_var / variance)
    path[PERIOD] += error * covar / variance
    path[TIME_VAR] = time_var * (1 - time_var / variance)
    path[COVAR] = covar * (1 - time_var / variance)
    path[PERIOD_VAR] = max(path[PERIOD_VAR] + drift * span - covar * covar / variance, 0.0)
