"""A picture as plain shapes, laid out once and then drawn by matplotlib or as SVG.

Units are pixels, from the top left.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from html import escape
from typing import Literal, NamedTuple

from gpualign.report.text import printable

INK, FAINT, GRID, GUIDE = "#222222", "#9aa0a6", "#d0d0d0", "#eeeeee"
# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, PINK, RED, SKY = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#d55e00",
    "#56b4e9",
)
TEXT_SIZE = 11
LETTER_WIDTH = 6.5

Line = tuple[float, float, float, float]
Box = tuple[float, float, float, float]


class Label(NamedTuple):
    x: float
    y: float
    """Of the middle of the text."""
    text: str
    anchor: Literal["start", "middle", "end"]
    colour: str


@dataclass
class Scene:
    """Lines are (x, y, x, y) and boxes (x, y, width, height), each listed by colour."""

    width: float
    height: float
    lines: dict[str, list[Line]] = field(default_factory=lambda: defaultdict(list))
    boxes: dict[str, list[Box]] = field(default_factory=lambda: defaultdict(list))
    labels: list[Label] = field(default_factory=list)

    def label(
        self,
        x: float,
        y: float,
        text: str,
        anchor: Literal["start", "middle", "end"] = "start",
        colour: str = INK,
    ) -> None:
        self.labels.append(Label(x, y, printable(text), anchor, colour))

    def legend(self, x: float, y: float, colours: dict[str, str]) -> None:
        for name, colour in colours.items():
            self.boxes[colour].append((x, y - 4, 12, 8))
            self.label(x + 16, y, name)
            x += 34 + LETTER_WIDTH * len(name)

    def svg(self) -> str:
        width, height = round(self.width), round(self.height)
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="{TEXT_SIZE}">',
            '<rect width="100%" height="100%" fill="white"/>',
        ]
        for colour, lines in self.lines.items():
            path = "".join("M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*line) for line in lines)
            parts.append(f'<path stroke="{colour}" d="{path}"/>')
        for colour, boxes in self.boxes.items():
            path = "".join(
                "M{0:.1f} {1:.1f}h{2:.1f}v{3:.1f}h-{2:.1f}z".format(*box) for box in boxes
            )
            parts.append(f'<path fill="{colour}" d="{path}"/>')
        parts += (
            f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}" fill="{colour}">'
            f"{escape(text)}</text>"
            for x, y, text, anchor, colour in self.labels
        )
        return "".join([*parts, "</svg>"])
