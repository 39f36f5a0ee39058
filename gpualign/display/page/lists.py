"""A page of lists, which stays small enough to open and to send, however much was found."""

import base64
import gzip
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

from gpualign.display.page.entries import Entry
from gpualign.display.page.figures import Figure, message
from gpualign.display.page.rendering import fragment, page

MOST_BYTES, BYTES_WITH_FIGURES, BYTES_UNPACKED = 19_000_000, 16_000_000, 1_000_000
MOST_ENTRIES, MOST_NOTES = 10_000, 68_000
"""These bound the time that a page takes to write."""
FEWEST_SYMBOLS, MOST_SYMBOLS = 100, 6_000
SHARES = 4
"""Of the room that is left, a significant match gets this many times what another does."""
MOST_OPEN = 40
NO_ROOM = message("This page has no room for more music. gpualign compare shows any pair.")


@dataclass
class Section:
    """A list under a heading. Its entries are made only if there is room for them."""

    entries: Iterator[Entry]
    count: int
    heading: str = ""
    best: Entry | None = None
    lines: list[Markup] = field(default_factory=list)


def list_page(title: str, sections: Sequence[Section]) -> str:
    """Every list gets its first entry before any gets its second."""
    total = sum(section.count for section in sections)
    size = notes = listed = 0
    shown: list[Section] = []
    for section, rank in _by_rank(sections):
        if size > MOST_BYTES or listed >= MOST_ENTRIES:
            break
        if entry := next(section.entries, None):
            has_room = size < BYTES_WITH_FIGURES and notes < MOST_NOTES
            share = (MOST_NOTES - notes) // (total - listed) * (1 if entry.is_weak else SHARES)
            symbols = min(max(share, FEWEST_SYMBOLS), MOST_SYMBOLS)
            figure = entry.figure(symbols) if has_room else NO_ROOM
            notes, listed = notes + figure.notes, listed + 1
            is_open = not rank or (len(sections) == 1 and entry.is_brief and rank < MOST_OPEN)
            body = figure.html if size < BYTES_UNPACKED or not has_room else _packed(figure)
            line = fragment("entry.html", entry=entry, body=body, is_open=is_open and has_room)
            section.lines.append(line)
            section.best = section.best or entry._replace(figure=lambda _: NO_ROOM)
            size += len(line.encode())
        if not rank:
            shown.append(section)
            size += len(fragment("heading.html", section=section).encode()) + 200
    is_cut = listed < total or len(shown) < len(sections)
    return page("list.html", title=title, sections=shown, listed=listed, total=total, is_cut=is_cut)


def _by_rank(sections: Sequence[Section]) -> Iterator[tuple[Section, int]]:
    rank = 0
    while sections:
        yield from ((section, rank) for section in sections)
        rank += 1
        sections = [section for section in sections if section.count > rank]


def _packed(figure: Figure) -> Markup:
    """The browser unpacks a figure when it is opened. Packed, it is a tenth of the size."""
    packed = base64.b64encode(gzip.compress(figure.html.encode(), 6, mtime=0)).decode()
    return Markup(f'<div class="later" data-packed="{packed}"></div>')
