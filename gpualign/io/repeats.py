"""The order in which bars are played: repeats, endings, D.C., D.S., Fine and Coda."""

import re
from collections.abc import Iterable, Iterator

from gpualign.io.bars import Bar, checked_passes

SIGNS = frozenset({"segno", "coda", "dacapo", "dalsegno", "tocoda", "fine"})

_JUMPS = frozenset({"dacapo", "dalsegno"})
_WORDS = re.compile(
    r"(?P<dacapo>\bd\. ?c\b|^dc\b|\bda capo\b)|(?P<dalsegno>\bd\. ?s\b|^ds\b|\bdal segno\b)"
    r"|(?P<tocoda>^(?:to|al|alla) coda\b)|(?P<coda>^coda\W*$)|(?P<fine>^\W*fine\W*$)"
)


def sign_in(words: str) -> str | None:
    """Which of `SIGNS` a direction such as "D.C. al Fine" or "To Coda" stands for."""
    found = _WORDS.search(words[:80].strip().lower())
    return found.lastgroup if found else None


def unfolded(bars: list[Bar]) -> Iterator[Bar]:
    """The bars in playing order.

    A closing repeat sign with no opening one goes back to the end of the previous repeat. After a
    da capo or dal segno, only last endings are played, and only new music is repeated.
    """
    endings, last_passes = _voltas(bars)
    taken: set[int] = set()
    at, start, current, returned_from = 0, 0, 1, -1
    while at < len(bars):
        bar, is_return = bars[at], at <= returned_from
        if endings[at] and (last_passes[at] if is_return else current) not in endings[at]:
            at += 1
            continue
        if at > start and (bar.opens_repeat or (endings[at - 1] and not endings[at])):
            start, current = at, 1
        yield bar
        here, at = at, at + 1
        # An ending that another follows leads back, even where its repeat sign is missing.
        closes = bar.passes > 1 or (
            endings[here]
            and at < len(bars)
            and endings[at]
            and min(endings[at]) > current
            and not bar.signs & _JUMPS
        )
        if is_return:
            if "fine" in bar.signs:
                return
            if "tocoda" in bar.signs:
                at = _find("coda", bars, range(at, len(bars)), default=returned_from + 1)
            start, current = at, 1
        elif closes and current < checked_passes(last_passes[here] or bar.passes):
            at, current = start, current + 1
        elif bar.signs and bar.signs & _JUMPS and here not in taken:
            taken.add(here)
            checked_passes(len(taken))
            segno_at = _find("segno", bars, range(here, -1, -1), default=0)
            at, returned_from = (segno_at if "dalsegno" in bar.signs else 0), here
            start = at
        elif bar.passes > 1:
            start, current = at, 1


def _voltas(bars: list[Bar]) -> tuple[list[frozenset[int]], list[int]]:
    """For each bar under a volta, the passes that play it and the last pass of its repeat."""
    endings, last_passes = [bar.endings for bar in bars], [0] * len(bars)
    groups: list[list[int]] = []
    for at in (at for at, bar in enumerate(bars) if bar.endings):
        before = groups[-1][-1] if groups else None
        if before is not None and _is_same_repeat(bars, before, at):
            # A bracket is often drawn over only the first bars of a long ending.
            endings[before:at] = [endings[before]] * (at - before)
            groups[-1] += range(before + 1, at + 1)
        else:
            groups.append([at])
    for group in groups:
        if not any(1 in endings[at] for at in group):
            # With no first ending to leave out, a later one is played where it stands.
            endings[group[0] : group[-1] + 1] = [frozenset()] * len(group)
            continue
        last = max(2, *(max(endings[at]) for at in group))
        # An ending that is never followed by another is left out of the last pass.
        if len({endings[at] for at in group}) == 1 and bars[group[-1]].passes > 1:
            last = max(max(endings[group[0]]) + 1, bars[group[-1]].passes)
        last_passes[group[0] : group[-1] + 1] = [last] * len(group)
    return endings, last_passes


def _is_same_repeat(bars: list[Bar], before: int, at: int) -> bool:
    """Whether two bars under voltas, with none between them, end the same repeated passage."""
    if at == before + 1:
        return bars[at].endings == bars[before].endings or 1 not in bars[at].endings
    return (
        1 not in bars[at].endings
        and bars[at - 1].passes > 1
        and not any(bar.passes > 1 for bar in bars[before : at - 1])
        and not any(bar.opens_repeat for bar in bars[before + 1 : at])
    )


def _find(sign: str, bars: list[Bar], places: Iterable[int], *, default: int) -> int:
    return next((at for at in places if sign in bars[at].signs), default)
