"""The search page, and the lists that are sent to it. They use the saved pages' templates."""

from collections.abc import Iterable

from markupsafe import Markup

from gpualign.core.notation import pitch_name, spelling_of
from gpualign.display.page.entries import Entry
from gpualign.display.page.rendering import HERE, SCRIPTS, fragment, page
from gpualign.io.formats import SUFFIXES

SYMBOLS = 4_200
NOTES_AT_ONCE = 30
"""So many are engraved with a list. The page asks for the other figures as they come into view."""
KEYBOARD = range(55, 85)
LENGTHS = {
    "1/4": "16th",
    "1/2": "8th",
    "3/4": "dotted 8th",
    "1": "quarter",
    "3/2": "dotted quarter",
    "2": "half",
}


def search_page(name: str, melodies: int) -> str:
    return page(
        "search.html",
        scripts=(*SCRIPTS, HERE / "search.js"),
        title=f"Search {name}",
        melodies=melodies,
        keys={pitch: _names_of(pitch) for pitch in KEYBOARD},
        lengths=LENGTHS,
        suffixes=SUFFIXES,
    )


def result_lines(entries: Iterable[Entry], address: str) -> str:
    """Each line's figure is at `address`, under its place in the list."""
    lines, notes = [], 0
    for number, entry in enumerate(entries):
        figure = entry.figure(SYMBOLS) if notes < NOTES_AT_ONCE else None
        body = fragment("result.html", figure=figure, address=f"{address}/{number}")
        notes += figure.notes if figure else 0
        is_open = not number or entry.is_brief
        lines.append(fragment("entry.html", entry=entry, body=body, is_open=is_open))
    return Markup().join(lines)


def _names_of(pitch: int) -> list[str]:
    """With a sharp and with a flat, or for a white key the one name."""
    return list(
        dict.fromkeys(pitch_name(pitch, spelling_of(pitch, flattest)) for flattest in (-1, -6))
    )
