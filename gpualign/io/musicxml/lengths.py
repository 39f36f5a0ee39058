"""How long a MusicXML bar is when its voices disagree, as they do in many exported scores."""

from gpualign.io.bars import HALF_TICK, SLACK, Bar, WrittenNote
from gpualign.io.musicxml.document import Element
from gpualign.io.musicxml.part import Extents, Run


def set_lengths(bars: list[Bar], headers: list[Element], extents: list[Extents]) -> None:
    """Voices with notes set the length, since exporters give resting ones a full bar or more."""
    runs = [[run for run in each.runs if run[0]] for each in extents]
    lengths = [
        _sounding_length(some, bar.full_length) for some, bar in zip(runs, bars, strict=True)
    ]
    for at, bar in enumerate(bars):
        full, bar.length = bar.full_length, lengths[at]
        rests = max(runs[at])[0] if runs[at] else full
        if not bar.length or (bar.length < full and not _may_be_short(bars, headers, lengths, at)):
            bar.length = min(rests, full or rests)
        if abs(bar.length - full) < SLACK:
            bar.length = full or bar.length
        for end, first, last in extents[at].measures:
            if end < bar.length - HALF_TICK:
                _hold_ties(bar, end, range(first, last))


def _sounding_length(runs: list[Run], full: float) -> float:
    """Rests run over the bar line only after a note that does, or where all voices agree."""
    ends = [
        end if release > full + SLACK else min(end, full or end) for end, release in runs if release
    ]
    return max(*ends, min(runs)[0]) if ends else 0.0


def _may_be_short(bars: list[Bar], headers: list[Element], lengths: list[float], at: int) -> bool:
    """Whether the bar is a pickup, ends a section, or is half of a split bar."""
    bar, neighbours = bars[at], (*lengths[at - 1 : at], *lengths[at + 1 : at + 2])
    return (
        at in (0, len(bars) - 1)
        or headers[at].get("implicit") == "yes"
        or bar.opens_repeat
        or bar.passes > 1
        or any(abs(lengths[at] + other - bar.full_length) < SLACK for other in neighbours)
    )


def _hold_ties(bar: Bar, end: float, places: range) -> None:
    """Where a part's measure ends early, let its last tied notes reach the bar line."""
    for at in places:
        note = WrittenNote(*bar.notes[at])
        if note.tied and note.onset + note.length > end - HALF_TICK:
            bar.notes[at] = note._replace(length=bar.length - note.onset)
