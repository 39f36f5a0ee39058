"""Seeded accompaniments for any tune, so that extraction can be scored against a known melody."""

import numpy as np

from gpualign.core.score import Part

FIGURES = {
    # (onset in a bar of four, length, chord tones from the root up)
    "block": [(0, 4, (0, 1, 2))],
    "pulse": [(beat, 0.9, (0, 1, 2)) for beat in range(4)],
    "oompah": [(0, 1, (0,)), (1, 0.8, (1, 2)), (2, 1, (0,)), (3, 0.8, (1, 2))],
    "alberti": [(step / 2, 0.5, ((0, 2, 1, 2)[step % 4],)) for step in range(8)],
    "arpeggio": [(step / 4, 0.25, ((0, 1, 2, 1)[step % 4],)) for step in range(16)],
    "bass": [(0, 1.5, (0,)), (1.5, 0.5, (0,)), (2, 1, (2,)), (3, 1, (1,))],
    "held": [(0, 4, (2,))],
}


def part_of(notes, name=""):
    """A part from rows of (onset, end, pitch) in any order."""
    onsets, ends, pitches = np.array(sorted(map(tuple, notes)), float).T
    return Part(onsets.copy(), ends.copy(), pitches.astype(np.int8), name)


def notes_of(part):
    return np.column_stack([part.onsets, part.ends, part.pitches])


def merged(parts):
    """All the notes in one part, as in a piano file of one track."""
    return part_of(np.concatenate([notes_of(part) for part in parts]))


def with_rests(tune, every=16, length=4):
    """The tune with a bar's rest before it and between its phrases."""
    delays = length * (1 + tune.onsets // every)
    return Part(tune.onsets + delays, tune.ends + delays, tune.pitches)


def accompaniment(tune, figure, top, rng):
    """A random major triad in each bar, played as `figure`, with no note above pitch `top`."""
    notes = []
    for bar in range(0, int(tune.ends.max()), 4):
        triad = top - 7 - rng.choice([0, 2, 5]) + np.array([0, 4, 7])
        notes += [
            (bar + onset, bar + onset + length, triad[tone])
            for onset, length, tones in FIGURES[figure]
            for tone in tones
        ]
    return part_of(notes)


def doubled(tune, semitones):
    return Part(tune.onsets, tune.ends, tune.pitches + np.int8(semitones))


def piano(tune, rng):
    """A left hand that stays below the tune."""
    figure = rng.choice(["block", "pulse", "oompah", "alberti", "arpeggio"])
    return [accompaniment(tune, figure, int(tune.pitches.min()) - rng.integers(1, 6), rng)]


def band(tune, rng):
    """A bass and chords, and by chance a high figure, a held descant and a second voice.

    The players keep to their own registers, so a low tune lies beneath most of them.
    """
    parts = [
        accompaniment(tune, "bass", rng.integers(43, 52), rng),
        accompaniment(tune, rng.choice(["block", "pulse"]), rng.integers(62, 78), rng),
    ]
    extras = [
        accompaniment(tune, rng.choice(["alberti", "arpeggio"]), rng.integers(66, 88), rng),
        accompaniment(tune, "held", rng.integers(76, 90), rng),
        doubled(tune, -rng.choice([3, 4, 8, 9])),
    ]
    return parts + [part for part in extras if rng.random() < 0.6]
