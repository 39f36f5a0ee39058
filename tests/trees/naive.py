"""The metric tree by plain recursion, and melodies to try it on. It borrows nothing."""

from fractions import Fraction
from itertools import pairwise
from math import floor
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

from gpualign.core.notation import REST, Meter
from gpualign.melody import Melody
from gpualign.model.spelling import pitch_names

BEATS = {1: [32, 32], 2: [32, 32], 3: [32] * 3, 4: [32, 32], 5: [32, 48], 6: [48] * 2}
BEATS |= {7: [32, 32, 48], 8: [32, 32], 9: [48] * 3, 12: [48] * 4}


class Leaf(NamedTuple):
    pitch: int = REST
    first: int = -1
    last: int = -1


def naive_tree(melody, prune):
    """The tree with pitch labels, as `str(Node)` writes it."""
    end = int(melody.onsets[-1])
    lines = melody.bar_lines().tolist()
    bars = []
    for line, stop in pairwise([*lines, end]):
        meter = [m for m in melody.meters if m.start <= line][-1]
        widths = BEATS[meter.beats]
        slot = Fraction(meter.bar_ticks, sum(widths))
        cells = [Leaf()] * sum(widths)
        for note, pitch in enumerate(melody.pitches.tolist()):
            a, b = (min(int(tick), stop) for tick in melody.onsets[note : note + 2])
            for cell in range(*(max(floor((t - line) / slot + 0.5), 0) for t in (a, b))):
                cells[cell] = Leaf() if pitch == REST else Leaf(pitch, note, note)
        bars.append(_Builder(melody, slot, prune).build(cells, widths, 1))
    return _text(bars, pitch_names(melody))


class _Builder(NamedTuple):
    melody: Melody
    slot: Fraction
    prune: str

    def build(self, cells, widths, level):
        if len(set(cells)) == 1:
            return cells[0]
        ruled = {"none": 9, "full": 1}.get(self.prune) or int(self.prune)
        children, at = [], 0
        for width in widths:
            inside = [16] * 3 if width == 48 else [width // 2] * 2
            children.append(self.build(cells[at : at + width], inside, level + 1))
            at += width
        if level + 1 >= ruled:
            for side in (-1, 1):
                for i in reversed(range(len(children))):
                    brother = children[i + side] if 0 <= i + side < len(children) else None
                    if isinstance(brother, Leaf) and brother.pitch != REST:
                        children[i] = self.reduce(children[i], widths[i], repeated=brother.pitch)
            if self.prune != "full":
                pairs = zip(children, widths, strict=True)
                children = [self.reduce(child, width, forced=True) for child, width in pairs]
        if level >= ruled:
            return self.reduce(children, len(cells))
        whole = all(isinstance(c, Leaf) and c.first == children[0].first for c in children)
        return children[-1] if whole else children

    def reduce(self, node, width, repeated=None, forced=False):
        if isinstance(node, Leaf) or not all(isinstance(child, Leaf) for child in node):
            return node
        onsets = self.melody.onsets.tolist()
        played = {c: onsets[c.last + 1] - onsets[c.first] for c in node if c.pitch != REST}
        left = [
            leaf
            for leaf, length in played.items()
            if leaf.pitch != repeated
            and (length == max(played.values()) or 8 * length > width * self.slot)
        ]
        if not left:
            return Leaf()
        if len({leaf.pitch for leaf in left}) == 1:
            return left[0]._replace(last=left[-1].last)
        return left[0] if forced else node


def _text(node, names):
    if isinstance(node, Leaf):
        return names[node.pitch]
    return f"({' '.join(_text(child, names) for child in node)})"


@st.composite
def melodies(draw):
    """Too short for their meters to be overruled, with pickups, cut bars, tuplets and chords."""
    pitch = st.sampled_from([REST, 60, 60, 62, 64, 71])
    length = st.sampled_from([1, 3, 6, 12, 16, 24, 24, 32, 36, 48, 72, 96, 500])
    notes = [(60, draw(length)), *draw(st.lists(st.tuples(pitch, length), max_size=20))]
    meters, start = [], -draw(st.sampled_from([0, 0, 24, 96, 300]))
    for bar in range(draw(st.integers(1, 3))):
        beats, unit = draw(st.sampled_from(list(BEATS))), draw(st.sampled_from([2, 4, 8]))
        meters.append(Meter(beats, unit, start, 1 + 100 * bar))
        start += draw(st.sampled_from([144, 192, 400]))
    pitches, lengths = zip(*notes, strict=True)
    below = [(i, p - draw(st.integers(1, 14))) for i, p in enumerate(pitches) if p > 62]
    return Melody(
        np.array(pitches, np.int8),
        np.array(lengths, np.int32),
        meters=tuple(meters),
        chords=np.array(below, np.int32).reshape(-1, 2),
    )


def tune(text, meter="4/4", pickup=0.0, unit=1.0):
    """`"C D:1/2 r:3"`: letters of the middle octave or `r`, with lengths in `unit`s of quarters."""
    pitches = dict(zip("CDEFGABr", [60, 62, 64, 65, 67, 69, 71, None], strict=True))
    notes = [(pitches[word[0]], unit * Fraction(word[2:] or 1)) for word in text.split()]
    return Melody.from_notes(notes, meter=meter, pickup=pickup)
