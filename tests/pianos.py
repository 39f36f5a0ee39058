"""Made-up piano pieces, as scores and as performances."""

import numpy as np

from bench import pianist
from bench.arrangements import accompaniment, notes_of
from bench.reading import read_melodies
from gpualign.core.score import Part


def piano_piece(seed, size=300, left_hand=None):
    """Rows of (onset, end, pitch): a tune in C major, over an Alberti bass of its own seed."""
    rng = np.random.default_rng(seed)
    degrees = abs(rng.choice([-3, -2, -1, -1, 1, 1, 2, 4], size).cumsum() % 24 - 12)
    pitches = 60 + 12 * (degrees // 7) + np.array([0, 2, 4, 5, 7, 9, 11])[degrees % 7]
    ends = rng.choice([0.25, 0.5, 0.5, 1], size).cumsum()
    tune = Part(np.append(0, ends[:-1]), ends, pitches)
    left = accompaniment(tune, "alberti", 55, np.random.default_rng(left_hand or seed))
    return np.concatenate([notes_of(tune), notes_of(left)])


def score_of(notes, name="score"):
    return read_melodies(f"{name}.mid", pianist.engraved(notes))[0]


def take_of(notes, seed=0, name="take"):
    return read_melodies(f"{name}.mid", pianist.played(notes, np.random.default_rng(seed)))[0]


def versions(notes, name):
    """The score and three takes."""
    takes = (take_of(notes, seed, f"{name} take {seed}") for seed in range(3))
    return [score_of(notes, f"{name} score"), *takes]


def followed_by(notes, more):
    return np.concatenate([notes, more + np.ceil(notes[:, 1].max()) * np.array([1, 1, 0])])
