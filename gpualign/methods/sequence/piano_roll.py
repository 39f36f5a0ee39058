"""Two piano rolls, laid out step by step, so that linked notes start one above the other.

x is in quarter notes of `b`, with room made wherever `a` lasts longer, and y is in semitones.
"""

from bisect import bisect_right
from itertools import pairwise

from gpualign.core.notation import REST, TICKS
from gpualign.engraving.synopsis import COLOURS, SAME, Synopsis
from gpualign.model.spelling import pitch_names
from gpualign.support.picture import GRID, GUIDE, LEFT, MOST_PIXELS, RIGHT, Picture

PIXELS_PER_STEP, PIXELS_PER_SEMITONE, PIXELS_PER_TICK_LABEL = 16, 4, 26
FEWEST_SEMITONES, SEMITONES_APART = 12, 4
LEAST_WIDTH, MOST_HEIGHT = 900, 280


def piano_rolls(synopsis: Synopsis, width: int | None = None) -> list[Picture]:
    """Rows of `width` pixels, which all have one scale, or else a single picture."""
    edges, count = synopsis.edges, len(synopsis.links)
    pixels = min(max(PIXELS_PER_STEP * count, LEAST_WIDTH), MOST_PIXELS)
    ticks, starts = edges[-1], [0]
    if width:
        pixels = width - LEFT - RIGHT
        ticks = min(ticks, ticks / count * pixels / PIXELS_PER_STEP)
    while starts[-1] < count:
        starts.append(max(bisect_right(edges, edges[starts[-1]] + ticks) - 1, starts[-1] + 1))
    lower = _Roll(synopsis, 1, 0)
    upper = _Roll(synopsis, 0, lower.ceiling + SEMITONES_APART)
    size, rows = (pixels, min(PIXELS_PER_SEMITONE * upper.ceiling, MOST_HEIGHT)), []
    for start, stop in pairwise(starts):
        row = Picture(max(ticks, edges[stop] - edges[start]) / TICKS, upper.ceiling, size)
        row.left_label = "pitch"
        row.cues = {link: (edges[link] - edges[start]) / TICKS for link in range(start, stop)}
        for link, x in row.cues.items():
            notes, kind = synopsis.links[link]
            if all(notes):
                row.lines[GUIDE].append((x, 0, x, upper.ceiling))
                row.lines[GRID if kind == SAME else COLOURS[kind]].append(
                    (x, lower.ceiling, x, upper.floor)
                )
        for roll in (upper, lower):
            roll.draw(row, range(start, stop))
        rows.append(row)
    return rows


class _Roll:
    def __init__(self, synopsis: Synopsis, side: int, floor: float) -> None:
        self._synopsis, self._side, melody = synopsis, side, synopsis.melodies[side]
        notes = synopsis.notes(side)
        pitches = zip(notes, melody.pitches[notes].tolist(), strict=True)
        self._pitches = {note: pitch for note, pitch in pitches if pitch != REST}
        low, high = (pick(self._pitches.values(), default=60) for pick in (min, max))
        self.floor, self.ceiling = floor, floor + max(high - low + 3, FEWEST_SEMITONES)
        self._zero, names = (self.floor + self.ceiling - low - high) / 2, pitch_names(melody)
        self._names = {self._zero + pitch: names[pitch] for pitch in (low, high)[high - low < 3 :]}
        self._bars = melody.bars_at(melody.onsets).tolist()

    def draw(self, row: Picture, links: range) -> None:
        synopsis, side = self._synopsis, self._side
        pixel, zero, free = row.width / row.pixels[0], synopsis.edges[links.start], 0.0
        end = (synopsis.edges[links.stop] - zero) / TICKS
        row.left_ticks |= self._names
        row.lines[GRID] += ((0, y, end, y) for y in (self.floor, self.ceiling))
        for note in (note for link in links for note in synopsis.links[link].notes[side]):
            x, link = synopsis.places[side][note]
            left = (x - zero) / TICKS
            # Each bar is numbered at its first note.
            if left >= free and (not free or self._bars[note] != self._bars[note - 1]):
                (row.bottom_ticks if side else row.top_ticks)[left] = str(self._bars[note])
                row.lines[GRID].append((left, self.floor, left, self.ceiling))
                free = left + PIXELS_PER_TICK_LABEL * pixel
            if note in self._pitches:
                quarters = synopsis.melodies[side].lengths.item(note) * synopsis.paces[side] / TICKS
                y, right = self._zero + self._pitches[note], left + max(quarters - pixel, pixel)
                row.boxes[COLOURS[synopsis.links[link].kind]].append(
                    (left, y - 0.6, right, y + 0.6)
                )
