"""A simulated pianist, who plays every note of a score into one track.

It is rougher than the real pianists in the data: it stands for thick textures and much pedal.
"""

import numpy as np
import symusic

TICKS_A_SECOND = 960  # At the default tempo of a MIDI file.


def engraved(notes):
    """Rows of (onset, end, pitch) in quarters, as a MIDI file with a track for each hand."""
    upper = notes[:, 2] >= np.median(notes[:, 2])
    return _midi([hand * [480, 480, 1] for hand in (notes[upper], notes[~upper])])


def played(notes, rng):
    """With rubato, hands apart, rolled chords, keys let go under the pedal, trills and slips."""
    onsets, ends, pitches = notes.T.copy()
    beats = np.arange(np.ceil(ends.max()) + 2)
    sway = np.convolve(rng.normal(0, 0.08, len(beats) + 7), np.ones(8), "valid")
    pace = rng.uniform(0.8, 1.25) * 0.16 * len(np.unique(onsets)) / len(beats)
    clock = np.cumsum(max(pace, 0.3) * np.exp(sway + rng.normal(0, 0.06, len(beats))))
    starts, stops = np.interp(onsets, beats, clock), np.interp(ends, beats, clock)

    chords = np.unique(onsets, return_inverse=True)[1]
    lowest = np.full(chords.max() + 1, 128.0)
    np.minimum.at(lowest, chords, pitches)
    spread = np.where(rng.random(len(lowest)) < 0.08, 0.006, rng.normal(-4e-4, 6e-4, len(lowest)))
    starts += spread[chords] * (pitches - lowest[chords]) + rng.normal(0, 0.01, len(starts))
    pedalled = (rng.random(len(beats)) < 0.5)[onsets.astype(int) // 4]
    held = (stops - starts).clip(0.03) * rng.uniform(0.5, 1.15, len(starts))
    held = np.where(pedalled, np.minimum(held, rng.uniform(0.08, 0.5, len(held))), held)

    pitches += (rng.random(len(pitches)) < 0.015) * rng.choice([-2, -1, 1, 2], len(pitches))
    rows = [np.column_stack([starts, starts + held, pitches])[rng.random(len(pitches)) > 0.03]]
    for note in np.flatnonzero((stops - starts > 0.5) & (rng.random(len(starts)) < 0.02)):
        times = np.arange(starts[note] + 0.08, min(stops[note], starts[note] + 1.5) - 0.08, 0.08)
        upper = 2 * (np.arange(len(times)) % 2 == 0)
        rows.append(np.column_stack([times, times + 0.07, pitches[note] + upper]))
    return _midi(
        [(np.concatenate(rows) + np.array([1, 1, 0])) * [TICKS_A_SECOND, TICKS_A_SECOND, 1]]
    )


def with_repeats(notes):
    """AB as AABB."""
    end = np.ceil(notes[:, 1].max())
    first, delay = notes[:, 0] < end // 2, np.array([1, 1, 0])
    plays = notes[first], notes + end // 2 * delay, notes[~first] + end * delay
    return np.concatenate(plays)


def sustained(score):
    """With each note held until the pedal lifts or its key is struck again."""
    for track in score.tracks:
        pedal = [(each.time, each.value >= 64) for each in track.controls if each.number == 64]
        times, down = np.array([(-1, False), *pedal, (track.end() + 1, False)]).T
        lifts, struck = times[down == 0], {}
        for note in sorted(track.notes, key=lambda note: -note.time):
            if down[times.searchsorted(note.end, side="right") - 1]:
                end = min(lifts[lifts.searchsorted(note.end)], struck.get(note.pitch, np.inf))
                note.duration = max(int(end) - note.time, 1)
            struck[note.pitch] = note.time
    return score


def _midi(tracks):
    score = symusic.Score(480)
    for notes in tracks:
        track = symusic.Track("Piano")
        for start, stop, pitch in np.rint(notes).astype(int).tolist():
            track.notes.append(symusic.Note(start, max(stop - start, 1), pitch, 80))
        score.tracks.append(track)
    return score.dumps_midi()
