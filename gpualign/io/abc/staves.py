"""Sets the voices of an ABC tune, which each have their own bars, under common bar lines."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from gpualign.io.abc.form import AbcBar, playing_order
from gpualign.io.bars import HALF_TICK, Bar
from gpualign.io.sheets import MAX_SCORE_NOTES
from gpualign.support.errors import GpualignError


def common_bars(voices: list[list[AbcBar]]) -> list[AbcBar]:
    """The bars of the first voice that has repeat signs, with the notes of all."""
    if len(voices) == 1:
        return voices[0]
    return _merged(sorted(voices, key=lambda bars: not _repeat_signs(bars)))


def common_form(voices: list[list[AbcBar]], bars: list[AbcBar], order: str) -> Iterator[Bar]:
    """The playing order. Voices that disagree about their repeats each follow their own."""
    if len(voices) == 1 or _agree(voices):
        yield from playing_order(bars, order)
        return
    played: list[list[AbcBar]] = []
    size = 0
    for voice in voices:
        played.append([])
        for bar in playing_order(voice, order):
            played[-1].append(AbcBar(bar.length, bar.meter, bar.qpm, bar.notes, number=bar.number))
            if (size := size + len(bar.notes) + 1) > MAX_SCORE_NOTES:
                raise GpualignError(f"the tune is over the limit of {MAX_SCORE_NOTES:,} notes")
    yield from _merged(played)


def _agree(voices: list[list[AbcBar]]) -> bool:
    """A voice with no repeat signs follows the others, unless it has the repeats written out."""
    signs = [_repeat_signs(bars) for bars in voices]
    lengths = [_lines(bars)[-1] for bars in voices]
    marked = [length for length, some in zip(lengths, signs, strict=True) if some]
    if len(set(filter(None, signs))) > 1:
        return False
    return not marked or max(lengths) < max(marked) + HALF_TICK


def _repeat_signs(bars: list[AbcBar]) -> tuple[tuple[float, int], ...]:
    ends = zip(_lines(bars)[1:], bars, strict=True)
    return tuple((round(end, 3), bar.passes) for end, bar in ends if bar.passes > 1)


def _lines(bars: Sequence[Bar]) -> list[float]:
    return [0.0, *accumulate(bar.length for bar in bars)]


def _merged(voices: list[list[AbcBar]]) -> list[AbcBar]:
    """Copy the first voice's bars, and add the other voices' notes and signs by their time."""
    merged: list[AbcBar] = []
    lines = [0.0]

    def bar_at(time: float) -> tuple[AbcBar, float]:
        at = min(bisect_right(lines, time + HALF_TICK), len(merged)) - 1
        return merged[at], time - lines[at]

    for voice in voices:
        for start, bar in zip(_lines(voice), voice, strict=False):
            if (beyond := start + bar.length - lines[-1]) > HALF_TICK or not merged:
                merged.append(replace(bar, length=beyond, notes=[], signs=set()))
                lines.append(lines[-1] + beyond)
            common, offset = bar_at(start)
            if abs(offset) < HALF_TICK:
                common.signs |= bar.signs
                common.label, common.qpm = common.label or bar.label, common.qpm or bar.qpm
            for note in bar.notes:
                common, offset = bar_at(start + note.onset)
                common.notes.append(note._replace(onset=offset))
    return merged
