"""Converts a voice to notation: quantised onsets, note values, rests, meters and tempos."""

import numpy as np

from gpualign.core.line import MAX_TICKS, Line, check_size
from gpualign.core.notation import TICKS, Key, Tempo
from gpualign.core.score import Score
from gpualign.core.tempo import seconds_at, tempo_map
from gpualign.support.arrays import Floats, Ints
from gpualign.support.errors import GpualignError
from gpualign.transcribe.grid import SIXTEENTH, Grid, exact_grid, held_ticks, rounded
from gpualign.transcribe.marks import bar_shifts_of, meters_of, tempos_of
from gpualign.transcribe.quantise import quantise
from gpualign.transcribe.rests import ENGRAVED, ON_GRID, PLAYED, with_rests
from gpualign.transcribe.voice import Voice

MAX_QUARTERS = 200_000
"""About a day of music. A longer span means a damaged file, and would abort a tree search."""
TOO_LONG = f"the melody is over the limit of {MAX_QUARTERS:,} quarter notes"


def notate(
    voice: Voice, score: Score, name: str = "", key: Key | None = None, main: Line | None = None
) -> Line:
    """Quantise a voice of a score into a `Line` that runs from its first note to its last.

    Another line of a piece takes the bar lines of the `main` one or, failing those, its tempo.
    """
    barred = main is not None and bool(main.meters)
    onsets, ends = np.ascontiguousarray(voice.onsets), np.ascontiguousarray(voice.ends)
    _check(onsets, ends)
    grid = rounded(onsets) if score.engraved else exact_grid(onsets, ends, rescale=not barred)
    times, opening = None, min([part.onsets.item(0) for part in score.parts] or onsets[:1])
    if grid:
        ticks, source = grid.ticks, ENGRAVED if score.engraved else ON_GRID
        held = held_ticks(grid, onsets, ends)
        meters = (
            meters_of(score.meters, ticks, opening) if barred or _keeps_bars(grid, score) else ()
        )
        tempos = tempos_of(score.tempos, grid)
    else:
        times = seconds_at(tempo_map(score.tempos), np.array([onsets, ends]))
        qpm = 60 * (onsets[-1] - onsets[0]) / (times[0, -1] - times[0, 0])
        downbeat = score.meters[0].time if score.meters else 0.0
        pace = 0.0 if main is None or barred else _pace(main)
        ticks, free = quantise(onsets, qpm, downbeat, to_click=barred, pace=pace)
        ticks, source = ticks + round(downbeat * TICKS), PLAYED
        held = _held(onsets, ends, ticks)
        meters = () if free else meters_of(score.meters, ticks, opening)
        tempos = _mean_tempo(times[0], ticks) if free else tempos_of(score.tempos, Grid(ticks))

    if ticks.item(-1) - ticks.item(0) + held.item(-1) > MAX_QUARTERS * TICKS:
        raise GpualignError(TOO_LONG)
    pitches, lengths, indices = with_rests(
        ticks, held, np.ascontiguousarray(voice.pitches, np.int8), source
    )
    check_size(len(pitches))
    chords = voice.chords
    if len(chords) and len(pitches) > len(indices):
        chords = chords.copy()
        chords[:, 0] = indices[chords[:, 0]]
    spellings = None
    if voice.spellings is not None:
        spellings = np.zeros_like(pitches)
        spellings[indices] = voice.spellings
    return Line(
        pitches,
        lengths,
        name=name,
        title=score.title,
        key=key,
        signature=score.signature,
        meters=meters,
        tempos=tempos,
        played=None if times is None else _played(times, indices, len(pitches)),
        chords=chords,
        origin=f"{voice.origin}; {score.remark}" if score.remark else voice.origin,
        part=voice.part,
        spellings=spellings,
        bar_shifts=bar_shifts_of(score, ticks, opening) if meters and score.bar_numbers else (),
    )


def _check(onsets: Floats, ends: Floats) -> None:
    check_size(len(onsets))
    if not (
        -MAX_QUARTERS < onsets.item(0) <= onsets.item(-1) < MAX_QUARTERS
        and ends.item(ends.argmax()) < MAX_QUARTERS
    ):
        raise GpualignError(TOO_LONG)


def _held(onsets: Floats, ends: Floats, ticks: Ints) -> Floats:
    """Each performed note's sounding duration in ticks, at the local tempo."""
    rates = np.diff(ticks) / np.diff(onsets)
    near = max(len(ticks) - 5, 0)
    closing = (ticks[-1] - ticks[near]) / (onsets[-1] - onsets[near])
    return np.minimum((ends - onsets) * np.append(rates, closing), MAX_TICKS)


def _played(times: Floats, indices: Ints, size: int) -> Floats:
    """The (start, end) in seconds of each note, and of each rest between two notes."""
    played = np.empty((size, 2))
    played[indices] = times.T
    rests = indices[:-1][np.diff(indices) > 1] + 1
    played[rests, 0], played[rests, 1] = played[rests - 1, 1], played[rests + 1, 0]
    return played


def _keeps_bars(grid: Grid, score: Score) -> bool:
    """Whether the file's bar lines apply: any lag is small and leaves long notes on the beat."""
    if grid.stretch != 1 or abs(grid.lag) > SIXTEENTH / 3 or not score.meters:
        return False
    if not grid.lag:
        return True
    time, beats, unit = score.meters[0]
    sixteenths = (grid.ticks[:-1] - round(time * TICKS)) // SIXTEENTH
    beat = 6 if unit == 8 and beats % 3 == 0 else 4
    return not len(sixteenths) or not np.bincount(sixteenths % beat, np.diff(grid.ticks)).argmax()


def _pace(line: Line) -> float:
    """The mean seconds to a quarter note."""
    seconds = line.seconds()
    return float((seconds[-1, 1] - seconds[0, 0]) * TICKS / line.onsets[-1])


def _mean_tempo(seconds: Floats, ticks: Ints) -> tuple[Tempo, ...]:
    qpm = 60 * (ticks[-1] - ticks[0]) / TICKS / (seconds[-1] - seconds[0])
    return (Tempo(float(qpm), 0, float(seconds[0])),)
