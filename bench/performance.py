"""A seeded player, which turns a written melody into a MIDI file as a person might record it."""

from typing import Any, NamedTuple

import numpy as np
import symusic

from gpualign.core.notation import REST, TICKS, Meter
from gpualign.melody import Melody
from gpualign.support.arrays import Floats, Ints

RESOLUTION = 480
VELOCITY = 80
SHORTEST_SECONDS = 0.012


class Take(NamedTuple):
    """Notes as played, in quarter notes of a file that claims `qpm` and `meters`."""

    onsets: Floats
    ends: Floats
    pitches: Ints
    sources: Ints
    """The index in the melody of each note, or -1 for an added grace note."""
    qpm: float
    meters: list[tuple[float, int, int]]


def perform(melody: Melody, rng: np.random.Generator, **manner: Any) -> bytes:
    """One take as a MIDI file. The keywords, such as `free_time=True`, are those of `play`."""
    return midi_of(play(melody, rng, **manner))


def midi_of(take: Take) -> bytes:
    onsets, ends = np.rint(np.array([take.onsets, take.ends]) * RESOLUTION).astype(np.int32)
    track = symusic.Track("take")
    track.notes = symusic.Note.from_numpy(
        onsets,
        np.maximum(ends - onsets, 1),
        take.pitches.astype(np.int8),
        np.full(len(onsets), VELOCITY, np.int8),
    )
    score = symusic.Score(RESOLUTION)
    score.tracks.append(track)
    score.tempos.append(symusic.Tempo(0, take.qpm))
    for time, beats, unit in take.meters:
        score.time_signatures.append(symusic.TimeSignature(round(time * RESOLUTION), beats, unit))
    return bytes(score.dumps_midi())


def play(
    melody: Melody,
    rng: np.random.Generator,
    *,
    free_time: bool = False,
    qpm: float | None = None,
    jitter: float | None = None,
    lag: float | None = None,
    articulation: float | None = None,
    swing: float | None = None,
    graces: float | None = None,
    drift: float | None = None,
) -> Take:
    """Play a melody to the file's click or, in `free_time`, with no regard to it.

    Whatever is not given is drawn for the take:

    | `qpm`          | the player's tempo                                   | 80 to 150           |
    | `jitter`       | standard deviation of each onset, in seconds         | 0.005 to 0.03       |
    | `lag`          | seconds behind the click                             | -0.02 to 0.04       |
    | `articulation` | share of its length for which a note is held         | 0.5 to 1.1          |
    | `swing`        | share of a beat for the first of two eighths         | a third: 0.58-0.68  |
    | `graces`       | share of the longer notes that get a grace note      | half: up to 0.1     |
    | `drift`        | in free time, standard deviation of the log of tempo | 0.02 to 0.1         |
    """

    def drawn(
        given: float | None, low: float, high: float, chance: float = 1, off: float = 0
    ) -> float:
        value = rng.uniform(low, high) if rng.random() < chance else off
        return value if given is None else given

    qpm = drawn(qpm, 80, 150)
    jitter = drawn(jitter, 0.005, 0.03)
    lag = drawn(lag, -0.02, 0.04)
    articulation = drawn(articulation, 0.5, 1.1)
    swing = drawn(swing, 0.58, 0.68, 1 / 3, 0.5)
    graces = drawn(graces, 0, 0.1, 1 / 2)
    drift = drawn(drift, 0.02, 0.1)

    meters = melody.meters or (Meter(4, 4),)
    beats = (melody.onsets - meters[0].start) / TICKS
    if meters[0].unit < 8:
        beats = _swung(beats, swing)
    edges = _drifting(beats, drift, rng) if free_time else beats
    edges = edges * 60 / qpm + (rng.uniform(0.5, 4) if free_time else lag)

    sources = np.flatnonzero(melody.pitches != REST)
    pitches = melody.pitches[sources].astype(np.int64)
    onsets = edges[sources] + rng.normal(0, jitter, len(sources))
    held = np.diff(edges)[sources] * articulation * rng.lognormal(0, 0.08, len(sources))
    onsets, held, pitches, sources = _graced(onsets, held, pitches, sources, graces, rng)

    spacing = SHORTEST_SECONDS * np.arange(len(onsets))
    onsets = spacing + np.maximum.accumulate(np.maximum(onsets - spacing, 0))
    ends = onsets + np.maximum(held, SHORTEST_SECONDS)
    for pitch in np.unique(pitches):  # A key must come up before it is struck again.
        same = np.flatnonzero(pitches == pitch)
        ends[same[:-1]] = np.minimum(ends[same[:-1]], onsets[same[1:]] - SHORTEST_SECONDS / 2)

    marks = [((m.start - meters[0].start) / TICKS, m.beats, m.unit) for m in meters]
    if free_time:
        qpm, marks = 120.0, [(0.0, 4, 4)]
    return Take(onsets * qpm / 60, ends * qpm / 60, pitches, sources, qpm, marks)


def _swung(beats: Floats, swing: float) -> Floats:
    """Delay the off-beat eighths, and the sixteenths with them. Triplets stay as written."""
    whole, part = np.divmod(beats, 1)
    return np.where(part * 4 % 1 == 0, whole + np.interp(part, [0, 0.5, 1], [0, swing, 1]), beats)


def _drifting(beats: Floats, drift: float, rng: np.random.Generator) -> Floats:
    """Time in beats of the mean tempo: a slow wander, and a swell over each phrase."""
    grid = np.arange(np.ceil(beats[-1]) + 1)
    wander = rng.normal(0, 1, len(grid)).cumsum()
    swell = np.sqrt(2) * np.sin(2 * np.pi * (grid / rng.uniform(12, 32) + rng.random()))
    periods = np.exp(drift * (0.87 * (wander - wander.mean()) / wander.std() + 0.5 * swell))
    return np.interp(beats, grid, periods.cumsum() - periods[0])


def _graced(
    onsets: Floats,
    held: Floats,
    pitches: Ints,
    sources: Ints,
    share: float,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Ints, Ints]:
    """Add neighbour notes that take their time from the note before, the note after, or both."""
    roomy = (np.diff(onsets, prepend=np.inf) > 0.2) & (np.diff(onsets, append=-np.inf) > 0.2)
    at = np.flatnonzero(roomy & (rng.random(len(onsets)) < share))
    lengths = rng.uniform(0.04, 0.08, len(at))
    delays = lengths * rng.choice([0, 0.5, 1], len(at))
    onsets[at] += delays
    held[at] -= delays
    return (
        np.insert(onsets, at, onsets[at] - lengths),
        np.insert(held, at, lengths),
        np.insert(pitches, at, np.clip(pitches[at] + rng.choice([-1, 1, 2], len(at)), 0, 127)),
        np.insert(sources, at, -1),
    )
