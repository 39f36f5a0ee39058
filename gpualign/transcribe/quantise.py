"""Rhythm quantisation of a performance, against the file's click or a freely tracked beat."""

import math
from typing import NamedTuple

import numpy as np

from gpualign.core.loops import separate
from gpualign.core.notation import TICKS
from gpualign.support.arrays import Floats, Ints
from gpualign.transcribe.beat_tracking import (
    GRACE_SECONDS,
    ORNAMENT,
    BeatHypothesis,
    ViterbiPath,
    track_beats,
)
from gpualign.transcribe.rhythm_priors import rhythm_priors

LAG_SECONDS = 0.035
"""The standard deviation of a player's constant offset from the click."""
QUARTER_SECONDS = np.geomspace(0.27, 1.3, 10).tolist()
"""Opening tempos to try. They span two octaves, so any other is a double or half of one."""
DEFAULT_NOISE = 0.04, 0.025
NOISE_LEVELS = (0.012, 0.01), (0.03, 0.04), (0.07, 0.015)
"""(`phase_noise`, `tempo_noise`) for steady, rubato and uneven playing."""
FREE_COST = 5.0
"""The negative log prior probability of each hypothesis that ignores the click."""
MAX_CLICK_COST = 0.1
"""Above this cost per note, normalised by the inter-onset intervals, a free beat is tried too."""
OPENING_NOTES = 32
FINALISTS = 4
GRACE_TICKS = TICKS // 16


class Quantised(NamedTuple):
    ticks: Ints
    free: bool
    """True if the ticks follow a tracked beat, False if the file's beat from `downbeat`."""


def quantise(
    onsets: Floats, qpm: float, downbeat: float, *, to_click: bool = False, pace: float = 0.0
) -> Quantised:
    """Quantise two or more onsets, given in the file's quarter notes at the mean tempo `qpm`.

    `pace` is the seconds to a quarter note as played, where another line has shown that already.
    """
    quarter = 60 / min(max(qpm, 20), 400)
    times = (onsets - downbeat) * quarter
    bounds = np.full(len(times), np.inf)
    clicked = _best(times, _click_hypotheses(times[0], quarter), bounds)
    if not to_click and clicked.cost / len(times) - np.log(np.diff(times)).mean() > MAX_CLICK_COST:
        free = _free_beat(times, bounds, pace)
        if free.cost < clicked.cost:
            return _aligned_to_file(_ticks(times, _retracked(times, free)), times / quarter * TICKS)
    hypothesis = clicked.hypothesis
    scale = hypothesis.period / quarter * TICKS / hypothesis.prior.beat
    ticks = _ticks(times, _retracked(times, clicked), scale)
    return Quantised(ticks + round(hypothesis.start / quarter * TICKS), free=False)


def _aligned_to_file(ticks: Ints, played: Floats) -> Quantised:
    """Keep the file's bars if the tracked beat stays close to the click throughout."""
    shift = round(float(np.median(played - ticks)) / TICKS) * TICKS
    if len(ticks) >= OPENING_NOTES and np.abs(played - ticks - shift).mean() < TICKS / 8:
        return Quantised(ticks + shift, free=False)
    return Quantised(ticks, free=True)


def _click_hypotheses(first: float, quarter: float) -> list[BeatHypothesis]:
    """Every prior at the file's quarter note, and the commonest at half or twice that period."""
    levels = [(name, 1.0, 0.0) for name in rhythm_priors()]
    levels += [("straight", 0.5, 3.0), ("straight", 2.0, 3.0), ("swung", 0.5, 5.0)]
    hypotheses = []
    for name, scale, cost in levels:
        prior = rhythm_priors()[name]
        period = quarter * scale * prior.beat / TICKS
        start = (math.floor(first / period + 0.25) - 1) * period
        hypotheses.append(BeatHypothesis(prior, period, start, LAG_SECONDS, 0.0, 0.004, 0.0, cost))
    return hypotheses


def _free_beat(times: Floats, bounds: Floats, pace: float) -> ViterbiPath:
    """Try each tempo and prior on the opening notes, and the best few on the whole line."""
    openings = []
    for quarter in [pace] if pace else sorted(QUARTER_SECONDS, key=_tempo_cost):
        for prior in rhythm_priors().values():
            period = quarter * prior.beat / TICKS
            start, cost = times[0] - 1.25 * period, FREE_COST + _tempo_cost(quarter)
            hypothesis = BeatHypothesis(prior, period, start, period, 0.07, *DEFAULT_NOISE, cost)
            openings.append(track_beats(times[:OPENING_NOTES], hypothesis, bounds))
    openings.sort(key=lambda path: path.cost)
    # Neighbouring tempos often settle on the same beats.
    distinct: dict[tuple[int, int], BeatHypothesis] = {}
    for cost, hypothesis, _, beats in openings:
        if cost < math.inf:
            distinct.setdefault((id(hypothesis.prior), beats[-1]), hypothesis)
    if not distinct:
        return openings[0]
    finalists = list(distinct.values())[:FINALISTS]
    if pace:
        return _best(times, finalists, bounds)
    varied = [h._replace(phase_noise=p, tempo_noise=t) for p, t in NOISE_LEVELS for h in finalists]
    return _best(times, varied, bounds)


def _tempo_cost(quarter: float) -> float:
    """A log-normal tempo prior, which resolves the ambiguity between a tempo and its double."""
    return 2 * math.log2(quarter / 0.52) ** 2


def _best(times: Floats, hypotheses: list[BeatHypothesis], bounds: Floats) -> ViterbiPath:
    return min((track_beats(times, each, bounds) for each in hypotheses), key=lambda p: p.cost)


def _retracked(times: Floats, path: ViterbiPath) -> ViterbiPath:
    """Track the beat a second time, with the prior adapted to the rhythms of the first path."""
    on_grid = path.positions != ORNAMENT
    prior = path.hypothesis.prior.adapted(path.positions[on_grid], path.beats[on_grid])
    return track_beats(times, path.hypothesis._replace(prior=prior), np.full(len(times), np.inf))


def _ticks(times: Floats, path: ViterbiPath, scale: float = 1.0) -> Ints:
    """Convert a path to ticks. Grace notes go just before their note; trills are interpolated."""
    prior = path.hypothesis.prior
    ticks = (path.beats * prior.beat + prior.written[path.positions]) * scale
    notes = np.arange(len(times))
    on_grid = notes[path.positions != ORNAMENT]
    if len(on_grid) < len(notes):
        main = np.searchsorted(on_grid, notes)
        following = on_grid[main]
        run = following - np.append(-1, on_grid)[main] - 1
        quick = times[following] - times < 2 * GRACE_SECONDS * run
        room = np.append(np.inf, np.diff(ticks[on_grid]))[main]
        graces = ticks[following] - np.minimum(GRACE_TICKS, room / (run + 1)) * (following - notes)
        spread = np.interp(times, times[on_grid], ticks[on_grid])
        ticks = np.where((main == 0) | (quick & (run <= 2)), graces, spread)
    separate(whole := np.rint(ticks).astype(np.int64))
    return np.asarray(whole)
