"""Engraves a synopsis with verovio.

Verovio can abort the process on input that it does not expect, so it gets only the MEI that this
package writes, in which it has never been seen to.
"""

import re
from collections.abc import Sequence
from functools import cache
from html import escape
from importlib.resources import files
from textwrap import wrap
from threading import Lock
from typing import Any, NamedTuple

from gpualign.engraving.mei import mei_of
from gpualign.engraving.synopsis import Synopsis
from gpualign.support.errors import GpualignError
from gpualign.support.picture import GREY, INK
from gpualign.support.text import printable

WIDTH = 960
MOST_SYMBOLS = 20_000
UNITS_PER_PIXEL = 25
PIXELS_PER_COLUMN, PIXELS_OF_SIGNATURE = 17, 90
LINE_HEIGHT, LETTER_WIDTH = 19, 7.4
_OPTIONS = {
    "inputFrom": "mei",
    "header": "none",
    "footer": "none",
    "font": "Leipzig",
    "pageHeight": 60_000,
    "adjustPageHeight": True,
    "pageMarginTop": 10,
    "pageMarginBottom": 10,
    "pageMarginLeft": 30,
    "pageMarginRight": 10,
    "spacingStaff": 9,
    "spacingSystem": 12,
    "spacingLinear": 0.3,
    "leftMarginBarLine": 1,
    "rightMarginBarLine": 2,
    "rightMarginRightBarLine": 0,
    "rightMarginLeftBarLine": 2,
    "minLastJustification": 0.85,
    "svgFormatRaw": True,
    "svgRemoveXlink": True,
    "xmlIdChecksum": True,
}
_PAGE = re.compile(r'(<defs.*?)<style.*?viewBox="0 0 \d+ (\d+)"[^>]*>(.*)</svg></svg>', re.DOTALL)
_UNSEEN = re.compile(r' id="[^"]*"|<g [^>]*placeholder[^>]*[^/]>.*?</g>|<g [^>]*/>')
_lock = Lock()


class Systems(NamedTuple):
    """SVG elements, and the pixels that they take."""

    width: int
    height: int
    elements: str

    def svg(self) -> str:
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{self.width}" height="{self.height}" '
            f'viewBox="0 0 {self.width} {self.height}" font-family="Helvetica, Arial, sans-serif" '
            f'fill="{INK}" color="{INK}">{self.elements}</svg>'
        )


def systems_of(synopsis: Synopsis, width: int) -> Systems:
    """The staves alone, wrapped to this many pixels."""
    mei = mei_of(synopsis, max((width - PIXELS_OF_SIGNATURE) // PIXELS_PER_COLUMN, 6))
    with _lock:
        toolkit = _toolkit()
        toolkit.setOptions({"pageWidth": width * UNITS_PER_PIXEL // 10})
        if not toolkit.loadData(mei):
            raise GpualignError("verovio could not engrave the melody")
        pages = [toolkit.renderToSVG(page + 1) for page in range(toolkit.getPageCount())]
    top, parts = 0, []
    for page in pages:
        ((glyphs, height, music),) = _PAGE.findall(page)
        parts.append(f'{glyphs}<g transform="translate(0 {top})">{_UNSEEN.sub("", music)}</g>')
        top += int(height)
    scaled = (
        f'<g transform="scale({1 / UNITS_PER_PIXEL})" stroke="currentColor">{"".join(parts)}</g>'
    )
    return Systems(width, -(-top // UNITS_PER_PIXEL), scaled)


def captioned(synopsis: Synopsis, width: int = WIDTH, summary: str = "") -> str:
    """An SVG document that stands alone, with the melodies' names and the legend."""
    synopsis = synopsis.opening(MOST_SYMBOLS)
    sides = ("Upper staff: ", "Lower staff: ") if len(synopsis.melodies) > 1 else ("",)
    lines = [(side + name, INK) for side, name in zip(sides, synopsis.captions, strict=True)]
    parts, y = _text([*lines, (summary, GREY), (synopsis.remark, GREY)], width)
    systems = systems_of(synopsis, width)
    parts.append(f'<g transform="translate(0 {y + 8})">{systems.elements}</g>')
    x, y = 12.0, y + systems.height + 30
    for kind, colour in synopsis.legend.items():
        if x + (room := 34 + LETTER_WIDTH * len(kind)) > width:
            x, y = 12.0, y + LINE_HEIGHT
        parts.append(f'<circle cx="{x + 5:.0f}" cy="{y - 4}" r="5" fill="{colour}"/>')
        parts.append(f'<text x="{x + 15:.0f}" y="{y}" font-size="13">{kind}</text>')
        x += room
    paper = '<rect width="100%" height="100%" fill="white"/>'
    return Systems(width, y + 12, paper + "".join(parts)).svg()


def _text(paragraphs: Sequence[tuple[str, str]], width: int) -> tuple[list[str], int]:
    """Wrapped lines in their colours, and the y of the last."""
    parts, y = [], 2
    for words, colour in paragraphs:
        for line in wrap(printable(words), int((width - 24) / LETTER_WIDTH), max_lines=3):
            y += LINE_HEIGHT
            parts.append(
                f'<text x="12" y="{y}" font-size="13" fill="{colour}">{escape(line)}</text>'
            )
    return parts, y


@cache
def _toolkit() -> Any:
    import verovio

    verovio.enableLog(verovio.LOG_OFF)
    # Its default path is known only to the thread that imported it.
    toolkit = verovio.toolkit(False)
    toolkit.setResourcePath(str(files("verovio") / "data"))
    toolkit.setOptions(_OPTIONS)
    return toolkit
