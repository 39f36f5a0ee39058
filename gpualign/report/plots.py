"""Draws scenes with matplotlib."""

import warnings
from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from gpualign.files import replacing
from gpualign.report.scene import TEXT_SIZE, Scene

PIXELS_PER_INCH = 96
MOST_PIXELS = 4e7
_ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}
_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def figure_of(scene: Scene) -> Figure:
    figure = Figure(figsize=(scene.width / PIXELS_PER_INCH, scene.height / PIXELS_PER_INCH))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, scene.width), ylim=(scene.height, 0))
    axes.set_axis_off()
    points = 72 / PIXELS_PER_INCH
    for colour, lines in scene.lines.items():
        segments = list(np.reshape(lines, (-1, 2, 2)))
        axes.add_collection(LineCollection(segments, colors=colour, linewidths=points, zorder=1))
    for colour, boxes in scene.boxes.items():
        origins, sizes = np.reshape(boxes, (-1, 2, 1, 2)).swapaxes(0, 1)
        corners = list(origins + sizes * _CORNERS)
        axes.add_collection(PolyCollection(corners, facecolors=colour, linewidths=0, zorder=2))
    for x, y, text, anchor, colour in scene.labels:
        place = {"ha": _ALIGNMENTS[anchor], "va": "center", "size": TEXT_SIZE * points}
        axes.text(x, y, text, place, color=colour, parse_math=False)
    return figure


def save(scene: Scene, path: Path) -> None:
    """As PNG, SVG or PDF, by the suffix."""
    zoom = min(2, (MOST_PIXELS / (scene.width * scene.height)) ** 0.5, 60_000 / scene.height)
    with replacing(path) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure_of(scene).savefig(file, format=path.suffix[1:].lower(), dpi=zoom * PIXELS_PER_INCH)
