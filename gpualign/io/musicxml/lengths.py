"""How long a MusicXML bar is when its voices disagree, as they do in many exported scores."""

from gpualign.io.bars import HALF_TICK, SLACK, Bar
from gpualign.io.musicxml.document import Element
from gpualign.io.musicxml.part import Measure, Run


def set_lengths(bars: list[Bar], headers: list[Element], measures: list[list[Measure]]) -> None:
    """Voices with notes set the length, since exporters give resting ones a full bar or more."""
    runs = [[run for measure in parts for run in measure.runs if run.end] for parts in measures]
    lengths = [
        _sounding_length(some, bar.full_length) for some, bar in zip(runs, bars, strict=True)
    ]
    for at, bar in enumerate(bars):
        full, bar.length = bar.full_length, lengths[at]
        rests = max((run.end for run in runs[at]), default=full)
        if not bar.length or (bar.length < full and not _may_be_short(bars, headers, lengths, at)):
            bar.length = min(rests, full or rests)
        if abs(bar.length - full) < SLACK:
            bar.length = full or bar.length
        for measure in measures[at]:
            _hold_ties(bar, measure)


def _sounding_length(runs: list[Run], full: float) -> float:
    """Rests run over the bar line only after a note that does, or where all voices agree."""
    ends = [
        run.end if run.last_release > full + SLACK else min(run.end, full or run.end)
        for run in runs
        if run.last_release
    ]
    return max(*ends, min(run.end for run in runs)) if ends else 0.0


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


def _hold_ties(bar: Bar, measure: Measure) -> None:
    """Where a part's measure is too short, let its last tied notes reach the bar line."""
    end = max(run.end for run in measure.runs)
    if end < bar.length - HALF_TICK:
        for at in measure.notes:
            note = bar.notes[at]
            if note.tied and note.onset + note.length > end - HALF_TICK:
                bar.notes[at] = note._replace(length=bar.length - note.onset)
