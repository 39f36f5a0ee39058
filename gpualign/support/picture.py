"""The geometry of a trace in data coordinates, for matplotlib axes or for a page.

A page holds up to thousands of traces, so it gets its SVG from here, at a small fraction of the
time and size that a matplotlib figure takes.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from html import escape

from gpualign.support.text import printable

INK, GREY, FAINT, GRID, GUIDE = "#222222", "#6b7178", "#a6abb1", "#d0d0d0", "#eeeeee"
# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN = "#0072b2", "#e69f00", "#009e73"
PINK, RED, SKY = "#cc79a7", "#d55e00", "#56b4e9"
CRIMSON, VIOLET = "#cc2222", "#a23fc4"
"""Note heads are too small for RED to be told from ORANGE, or PINK from FAINT."""
LEFT, RIGHT, TICK_ROOM, CAPTION_ROOM = 36, 8, 20, 44
"""Pixels around the axes."""

MOST_PIXELS = 16_000

Corners = tuple[float, float, float, float]
"""Two points: x, y, x, y."""
Ticks = dict[float, str]


@dataclass
class Picture:
    """Melody `a` above melody `b`. The axes start at 0 and y points up. Shapes are by colour."""

    width: float
    height: float
    pixels: tuple[float, float]
    """The size at which the axes are legible."""
    title: str = ""
    top_label: str = ""
    bottom_label: str = ""
    left_label: str = ""
    legend: dict[str, str] = field(default_factory=dict)
    top_ticks: Ticks = field(default_factory=dict)
    bottom_ticks: Ticks = field(default_factory=dict)
    left_ticks: Ticks = field(default_factory=dict)
    lines: dict[str, list[Corners]] = field(default_factory=lambda: defaultdict(list))
    boxes: dict[str, list[Corners]] = field(default_factory=lambda: defaultdict(list))
    labels: list[tuple[float, float, str]] = field(default_factory=list)
    cues: dict[int, float] = field(default_factory=dict)
    """The x of each step that the picture shows, by which a page follows the notes that sound."""

    def svg(self) -> str:
        (wide, high), margin = self.pixels, TICK_ROOM + CAPTION_ROOM * bool(self.title)
        bottom, width, height = margin + high, round(LEFT + wide + RIGHT), round(high + 2 * margin)

        def x(value: float) -> float:
            return round(LEFT + value * wide / self.width, 1)

        def y(value: float) -> float:
            return round(bottom - value * high / self.height, 1)

        def text(left: float, top: float, words: str, anchor: str, colour: str = INK) -> str:
            place = f'x="{left}" y="{top + 4}" text-anchor="{anchor}" fill="{colour}"'
            return f"<text {place}>{escape(printable(words))}</text>"

        parts = ['<rect width="100%" height="100%" fill="white"/>']
        for colour, lines in self.lines.items():
            path = "".join(f"M{x(a)} {y(b)}L{x(c)} {y(d)}" for a, b, c, d in lines)
            parts.append(f'<path stroke="{colour}" d="{path}"/>')
        for colour, boxes in self.boxes.items():
            path = "".join(f"M{x(a)} {y(b)}H{x(c)}V{y(d)}H{x(a)}z" for a, b, c, d in boxes)
            parts.append(f'<path fill="{colour}" d="{path}"/>')
        parts += (f'<path class="k{n}" d="M{x(at)} 0v1"/>' for n, at in self.cues.items())
        parts += (text(x(a), y(b), words, "middle") for a, b, words in self.labels)
        parts += (text(LEFT - 6, y(at), name, "end", GREY) for at, name in self.left_ticks.items())
        for top, ticks in [(margin - 9, self.top_ticks), (bottom + 9, self.bottom_ticks)]:
            parts += (text(x(at), top, name, "middle", GREY) for at, name in ticks.items())
        captions = [
            (14, self.title),
            (margin - 28, self.top_label),
            (bottom + 30, self.bottom_label),
        ]
        parts += (text(LEFT, top, words, "start") for top, words in captions if words)
        for place, (name, colour) in enumerate(self.legend.items()):
            parts.append(text(LEFT + 120 * place, height - 14, "■", "start", colour))
            parts.append(text(LEFT + 120 * place + 14, height - 14, name, "start"))
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox='
            f'"0 0 {width} {height}" font-family="sans-serif" font-size="11">{"".join(parts)}</svg>'
        )
