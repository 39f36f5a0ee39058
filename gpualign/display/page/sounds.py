"""What a page plays."""

from gpualign.core.notation import REST, TICKS
from gpualign.engraving.synopsis import OUTSIDE, Synopsis

Sound = list[tuple[float, float, int, int, int]]
"""Rows of (start, seconds, pitch, link, side)."""


def sound_of(synopsis: Synopsis, side: int) -> Sound:
    """One melody's part in the match, at its own pitch and tempo."""
    melody, places = synopsis.melodies[side], synopsis.places[side]
    notes = [note for note in places if synopsis.links[places[note].link].kind != OUTSIDE]
    times, pitches = melody.seconds()[notes or list(places)].tolist(), melody.pitches.tolist()
    return [
        (round(on - times[0][0], 2), round(off - on, 2), pitches[note], places[note].link, side)
        for note, (on, off) in zip(notes or places, times, strict=True)
        if pitches[note] != REST
    ]


def duet_of(synopsis: Synopsis) -> Sound:
    """The upper melody moves to the key and the time of the lower, so linked notes coincide."""
    lower, sound, now = synopsis.melodies[1], Sound(), 0.0
    times = lower.seconds()
    tick = float(times[-1, 1] - times[0, 0]) / int(lower.onsets[-1]) or 0.5 / TICKS
    sides = [(each.pitches.tolist(), each.onsets.tolist()) for each in synopsis.melodies]
    for number, (runs, kind) in enumerate(synopsis.links):
        if kind == OUTSIDE:
            continue
        spans = [
            onsets[run.stop] - onsets[run.start]
            for run, (_, onsets) in zip(runs, sides, strict=True)
        ]
        seconds = tick * (spans[1] or spans[0] * synopsis.paces[0])
        for side, (run, (pitches, onsets)) in enumerate(zip(runs, sides, strict=True)):
            for note in (note for note in run if pitches[note] != REST):
                on, off = (
                    seconds * (onsets[n] - onsets[run.start]) / spans[side]
                    for n in (note, note + 1)
                )
                pitch = pitches[note] + synopsis.semitones * (not side)
                sound.append((round(now + on, 2), round(off - on, 2), pitch, number, side))
        now += seconds
    return sound
