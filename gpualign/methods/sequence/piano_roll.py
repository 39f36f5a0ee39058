"""Two piano rolls, joined by their trace.

x is in quarter notes of `b`, with `a` stretched to the same width, and y is in semitones.
"""

import numpy as np

from gpualign.core.notation import REST, TICKS
from gpualign.melody import Melody
from gpualign.methods.trace import Span, Trace
from gpualign.model.spelling import pitch_names
from gpualign.support import picture as colours
from gpualign.support.picture import FAINT, GRID, GUIDE, INK, Picture

COLOURS = {
    "same pitch": FAINT,
    "replacement": colours.ORANGE,
    "fragmentation": colours.BLUE,
    "consolidation": colours.GREEN,
    "deletion": colours.RED,
    "insertion": colours.PINK,
    "repeat": colours.SKY,
}
PIXELS_PER_NOTE, PIXELS_PER_TICK_LABEL = 9, 26
FEWEST_SEMITONES = 15
CONTEXT_NOTES = 4


def piano_rolls(
    trace: Trace, links: list[tuple[range, range, str]], spans: tuple[Span | None, Span | None]
) -> Picture:
    """`links` holds each step's notes in the two melodies, and its key in `COLOURS`."""
    upper, lower = _Roll(trace.a, spans[0]), _Roll(trace.b, spans[1])
    gap = 0.3 * (upper.height + lower.height)
    pixels = PIXELS_PER_NOTE * max(len(upper.notes), len(lower.notes))
    width, height = np.ptp(lower.ticks) / TICKS, lower.height + gap + upper.height
    picture = trace.canvas(width, height, pixels, COLOURS)
    picture.left_label, floor = "pitch", lower.height + gap
    picture.top_label += " (bars)"
    picture.bottom_label += " (bars)"
    above = upper.draw(picture, {i: COLOURS[kind] for a, _, kind in links for i in a}, floor)
    below = lower.draw(picture, {j: COLOURS[kind] for _, b, kind in links for j in b}, 0)
    for a, b, kind in links:
        pairs = ((i, j) for i in a for j in b if i in above and j in below)
        picture.lines[COLOURS[kind]] += (
            (above[i], floor, below[j], lower.height) for i, j in pairs
        )
    return picture


class _Roll:
    def __init__(self, melody: Melody, span: Span | None) -> None:
        self.melody, self.notes = melody, range(len(melody))
        if span:
            first = max(span.notes.start - CONTEXT_NOTES, 0)
            self.notes = self.notes[first : span.notes.stop + CONTEXT_NOTES]
        self.ticks = melody.onsets[[self.notes.start, self.notes.stop]]
        pitches = zip(self.notes, melody.pitches[self.notes].tolist(), strict=True)
        self.pitches = {note: pitch for note, pitch in pitches if pitch != REST}
        self.extremes = [pick(self.pitches.values(), default=60) for pick in (min, max)]
        self.height = max(self.extremes[1] - self.extremes[0] + 2, FEWEST_SEMITONES)

    def draw(self, picture: Picture, tints: dict[int, str], floor: float) -> dict[int, float]:
        """Draw the roll from `floor` up, and return the x at which each note meets its links."""
        melody, across, ceiling = self.melody, (0, picture.width), floor + self.height
        pixel, zero = picture.width / picture.pixels[0], (floor + ceiling - sum(self.extremes)) / 2
        inner, numbers = (floor, picture.top_ticks) if floor else (ceiling, picture.bottom_ticks)
        names = pitch_names(melody)
        picture.left_ticks |= {zero + pitch: names[pitch] for pitch in self.extremes}
        picture.lines[GRID] += ((0, y, picture.width, y) for y in (floor, ceiling))

        bars = melody.bar_lines()
        bars = bars[(bars >= self.ticks[0]) & (bars < self.ticks[1])]
        bars, free = bars[:: max(1, int(len(bars) * 4 / picture.pixels[0]))], 0.0
        places = np.interp(bars, self.ticks, across).tolist()
        for x, number in zip(places, melody.bars_at(bars), strict=True):
            picture.lines[GRID].append((x, floor, x, ceiling))
            if x >= free:
                numbers[x], free = str(number), x + PIXELS_PER_TICK_LABEL * pixel

        edges, middles = np.interp(melody.onsets, self.ticks, across).tolist(), {}
        for note, pitch in self.pitches.items():
            left, y, tint = edges[note], zero + pitch, tints.get(note, GRID)
            right = max(edges[note + 1] - pixel, left + pixel)
            picture.boxes[INK if tint == FAINT else tint].append((left, y - 0.5, right, y + 0.5))
            middles[note] = (left + right) / 2
            if note in tints:
                picture.lines[GUIDE].append((middles[note], y, middles[note], inner))
        return middles
