"""Works out what ABC leaves implicit about repeats, endings and the order of parts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from gpualign.io.bars import Bar, checked_passes
from gpualign.io.repeats import unfolded
from gpualign.support.errors import GpualignError

MAX_PARTS = 1000

_SHORTEST_STRAIN = 3
"""Fewer bars than this after a last ending belong to that ending."""


@dataclass
class AbcBar(Bar):
    """A bar with the marks that only make sense once the whole voice is known."""

    volta: frozenset[int] = frozenset()
    """The passes of the ending that starts here."""
    double: bool = False
    """Whether a double bar line follows."""
    announced_passes: int = 2
    """What the start of a repeat says, which is 3 for `|::`."""
    label: str = ""
    """The part that starts here."""


def order_in(value: str) -> str:
    """Expand an order of parts such as `A(BC)2`. Any other text gives none."""
    value = re.sub(r"[.\s]", "", value)
    if not re.fullmatch(r"[A-Z0-9()]+", value):
        return ""
    groups = [""]
    for item, count in re.findall(r"([A-Z()])(\d{0,9})", value):
        if item == "(":
            groups.append("")
            continue
        played = item if item != ")" else groups.pop() if len(groups) > 1 else ""
        groups[-1] += played * checked_passes(int(count or 1))
        if len(groups[-1]) > MAX_PARTS:
            raise GpualignError(f"the P: line is over the limit of {MAX_PARTS:,} parts")
    if len(groups) > 1:
        raise GpualignError("the P: line has a bracket that is never closed")
    return groups[0]


def playing_order(bars: list[AbcBar], order: str) -> Iterator[Bar]:
    """Play the parts in `order`, or the bars from the top if it names a part that is missing."""
    parts: dict[str, list[AbcBar]] = {"": []}
    part = parts[""]
    for bar in bars if order else ():
        part = parts.setdefault(bar.label, []) if bar.label else part
        part.append(bar)
    if not order or not set(order) <= parts.keys():
        yield from unfolded(_with_repeats(bars))
        return
    for bar in bars:
        # The order spells out what a da capo would do.
        bar.signs.clear()
    turns = {label: _turns_in(part) for label, part in parts.items()}
    marked = {label: _with_repeats(part) for label, part in parts.items()}
    for label, run in groupby(["", *order]):
        count = len(list(run))
        for _ in range(count if count % turns[label] else count // turns[label]):
            yield from unfolded(marked[label])


def _turns_in(part: list[AbcBar]) -> int:
    """How many turns of a part its endings account for, as four endings do under `P:A4`."""
    last = max((max(bar.volta) for bar in part if bar.volta), default=1)
    return last if last > 2 or all(bar.passes == 1 for bar in part) else 1


def _with_repeats(bars: list[AbcBar]) -> list[Bar]:
    """Mark where each repeat starts.

    With no `|:`, that is the latest double bar line, end of a repeat or start of a part.
    """
    _spread_endings(bars)
    start, explicit = 0, False
    for at, bar in enumerate(bars):
        if bar.opens_repeat or (bar.label and not explicit and not bar.endings):
            start, explicit = at, bar.opens_repeat
        if bar.passes > 1:
            bar.passes = max(bar.passes, bars[start].announced_passes)
            bars[start].opens_repeat = True
        if at + 1 < len(bars) and bars[at + 1].endings:
            continue
        if bar.passes > 1 or bar.endings or (bar.double and not explicit):
            start, explicit = at + 1, False
    return list(bars)


def _spread_endings(bars: list[AbcBar]) -> None:
    """Put each ending's passes on all of its bars."""
    starts = [at for at, bar in enumerate(bars) if bar.volta]
    previous = range(0)
    for start, limit in pairwise([*starts, len(bars)]):
        volta = bars[start].volta
        continued = limit < len(bars) and 1 not in bars[limit].volta
        end = start + 1
        while end < limit and not _ends_ending(bars[end - 1], bars[end], continued):
            end += 1
        if 1 not in volta and (not previous or previous.stop != start):
            continue
        if continued and end == limit:
            bars[end - 1].passes = max(bars[end - 1].passes, 2)
        elif 1 not in volta:
            # A last ending that nothing closes is as long as the one before, if a strain follows.
            spare = end - start - len(previous)
            is_repeated = bars[end - 1].passes > 1 and spare >= _SHORTEST_STRAIN
            if is_repeated or (end == limit < len(bars) and spare > 0):
                end = start + len(previous)
        previous = range(start, end)
        for at in previous:
            bars[at].endings = volta


def _ends_ending(bar: AbcBar, following: AbcBar, continued: bool) -> bool:
    return bar.passes > 1 or following.opens_repeat or (bar.double and not continued)
