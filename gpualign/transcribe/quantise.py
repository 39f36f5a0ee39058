"""Finds the written onsets of a performance, on the file's grid or on a beat of its own."""

import math
from typing import NamedTuple

import numpy as np

from gpualign.core.loops import separate
from gpualign.core.notation import TICKS
from gpualign.support.arrays import Floats, Ints
from gpualign.transcribe.beat_tracking import GRACE_SECONDS, ORNAMENT, Guess, Hearing, follow
from gpualign.transcribe.rhythm_priors import feels

LAG_SECONDS = 0.035
"""The standard deviation of a player's constant distance from the click."""
QUARTER_SECONDS = np.geomspace(0.27, 1.3, 10).tolist()
"""Opening tempos to try. They span two octaves, so any other is a double or half of one."""
UNKNOWN_PLAYER = 0.04, 0.025
PLAYERS = (0.012, 0.01), (0.03, 0.04), (0.07, 0.015)
"""A guess's `slip` and `drift`, for a steady player, one with rubato and an uneven one."""
FREE_COST = 5.0
"""The negative log chance of any one guess at a free beat."""
CONVINCING = 0.1
"""A cost per note, with time counted in intervals, that the wrong beat does not reach."""
OPENING_NOTES = 32
FINALISTS = 4
GRACE_TICKS = TICKS // 16


class Quantised(NamedTuple):
    ticks: Ints
    free: bool
    """Whether the ticks count a beat of the player's own, not the file's from `downbeat`."""


def quantise(onsets: Floats, qpm: float, downbeat: float) -> Quantised:
    """Write down two or more onsets, given in quarter notes of a file with this mean tempo."""
    quarter = 60 / min(max(qpm, 20), 400)
    times = (onsets - downbeat) * quarter
    bounds = np.full(len(times), np.inf)
    clicked = _best(times, _click_guesses(times[0], quarter), bounds)
    if clicked.cost / len(times) - np.log(np.diff(times)).mean() > CONVINCING:
        free = _free_beat(times, bounds)
        if free.cost < clicked.cost:
            return _placed(_ticks(times, _reheard(times, free)), times / quarter * TICKS)
    guess = clicked.guess
    scale = guess.period / quarter * TICKS / guess.feel.beat
    ticks = _ticks(times, _reheard(times, clicked), scale)
    return Quantised(ticks + round(guess.start / quarter * TICKS), free=False)


def _placed(ticks: Ints, played: Floats) -> Quantised:
    """A player who only wanders about the click is still in the file's bars."""
    shift = round(float(np.median(played - ticks)) / TICKS) * TICKS
    if len(ticks) >= OPENING_NOTES and np.abs(played - ticks - shift).mean() < TICKS / 8:
        return Quantised(ticks + shift, free=False)
    return Quantised(ticks, free=True)


def _click_guesses(first: float, quarter: float) -> list[Guess]:
    """Each feel on the file's quarter note, and the plain ones on its eighth and its half."""
    levels = [(feel, 1.0, 0.0) for feel in feels().values()]
    levels += [(feels()["straight"], 0.5, 3.0), (feels()["straight"], 2.0, 3.0)]
    levels += [(feels()["swung"], 0.5, 5.0)]
    guesses = []
    for feel, scale, cost in levels:
        period = quarter * scale * feel.beat / TICKS
        start = (math.floor(first / period + 0.25) - 1) * period
        guesses.append(Guess(feel, period, start, LAG_SECONDS, 0.0, 0.004, 0.0, cost))
    return guesses


def _free_beat(times: Floats, bounds: Floats) -> Hearing:
    """Try every tempo and feel on the opening notes, and the best few on the whole line."""
    openings = []
    for quarter in sorted(QUARTER_SECONDS, key=_oddness):
        for feel in feels().values():
            period = quarter * feel.beat / TICKS
            start, cost = times[0] - 1.25 * period, FREE_COST + _oddness(quarter)
            guess = Guess(feel, period, start, period, 0.07, *UNKNOWN_PLAYER, cost)
            openings.append(follow(times[:OPENING_NOTES], guess, bounds))
    openings.sort(key=_cost)
    # Neighbouring tempos often settle on the same beats.
    distinct: dict[tuple[int, int], Guess] = {}
    for cost, guess, _, beats in openings:
        if cost < math.inf:
            distinct.setdefault((id(guess.feel), beats[-1]), guess)
    if not distinct:
        return openings[0]
    finalists = list(distinct.values())[:FINALISTS]
    guesses = [g._replace(slip=slip, drift=drift) for slip, drift in PLAYERS for g in finalists]
    return _best(times, guesses, bounds)


def _oddness(quarter: float) -> float:
    """The cost of a tempo, which settles between a beat and its double."""
    return 2 * math.log2(quarter / 0.52) ** 2


def _cost(hearing: Hearing) -> float:
    return hearing.cost


def _best(times: Floats, guesses: list[Guess], bounds: Floats) -> Hearing:
    return min((follow(times, guess, bounds) for guess in guesses), key=_cost)


def _reheard(times: Floats, hearing: Hearing) -> Hearing:
    """Follow again, now expecting the rhythms that were heard."""
    on_grid = hearing.places != ORNAMENT
    feel = hearing.guess.feel.adapted(hearing.places[on_grid], hearing.beats[on_grid])
    return follow(times, hearing.guess._replace(feel=feel), np.full(len(times), np.inf))


def _ticks(times: Floats, hearing: Hearing, scale: float = 1.0) -> Ints:
    """Grace notes go just before their note, and other ornaments stay where they were played."""
    feel = hearing.guess.feel
    ticks = (hearing.beats * feel.beat + feel.written[hearing.places]) * scale
    notes = np.arange(len(times))
    on_grid = notes[hearing.places != ORNAMENT]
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
