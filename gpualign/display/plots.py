"""Draws results on matplotlib axes."""

import io
import warnings
from typing import Any, Literal

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gpualign.display.cluster_plots import VIEWS
from gpualign.methods.trace import Trace
from gpualign.support.errors import GpualignError
from gpualign.support.picture import Picture
from gpualign.support.text import printable
from gpualign.tasks.clustering import Clustering
from gpualign.tasks.hit import Hit

View = Literal["tree", "map", "distances"]

ROW_PIXELS, MOST_ROWS = 1000, 40
PIXELS_PER_INCH = 96
MOST_PIXELS = 4e7
STYLE: Any = {"text.parse_math": False, "font.size": 8, "svg.fonttype": "none"}
"""Names are text, whatever dollar signs they hold, and stay searchable in SVG."""


def plot(
    result: Trace | Hit | Clustering, *, ax: Axes | None = None, view: View = "tree"
) -> Figure:
    """Draw an alignment as two piano rolls or two trees, or draw a clustering.

    Parameters
    ----------
    result : Alignment, TreeAlignment, Hit or Clustering
    ax : matplotlib.axes.Axes, optional
        Where to draw. For piano rolls, x is in quarter notes of `b`, with room made wherever `a`
        lasts longer, and y is in semitones. In a figure of its own, a long alignment is wrapped.
    view : {'tree', 'map', 'distances'}, default 'tree'
        Of a clustering: the dendrogram, the first two principal axes, or a heat map.

    Returns
    -------
    matplotlib.figure.Figure
    """
    result = result.alignment if isinstance(result, Hit) else result
    if not isinstance(result, Trace | Clustering):
        raise GpualignError(f"plot draws an alignment, a hit or a clustering, not {result!r:.40}")
    if not isinstance(ax, Axes | None) or str(view) not in VIEWS:
        raise GpualignError(f"ax must be matplotlib Axes, and view one of {', '.join(VIEWS)}")
    with rc_context(STYLE):
        if isinstance(result, Trace):
            rows = result.pictures(None if ax else ROW_PIXELS)
            rows = rows if len(rows) <= MOST_ROWS else result.pictures()
            panels = [ax] if ax else _panels(len(rows))
            widths, heights = zip(*map(_draw, rows, panels), strict=True)
            size = max(widths), sum(heights) + 80
        else:
            panels = [ax] if ax else _panels(1)
            size = VIEWS[view](result, panels[0])
    figure = panels[0].get_figure(root=True)
    assert figure
    if ax is None:
        figure.set_size_inches(size[0] / PIXELS_PER_INCH, size[1] / PIXELS_PER_INCH)
    return figure


def image_of(figure: Figure, format: str) -> bytes:
    """As PNG, SVG or PDF."""
    width, height = figure.get_size_inches() * PIXELS_PER_INCH
    zoom = min(2, (MOST_PIXELS / (width * height)) ** 0.5, 60_000 / height)
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file := io.BytesIO(), format=format, dpi=zoom * PIXELS_PER_INCH)
    return file.getvalue()


def _panels(count: int) -> list[Axes]:
    return list(Figure(layout="constrained").subplots(count, squeeze=False)[:, 0])


def _draw(picture: Picture, ax: Axes) -> tuple[float, float]:
    for colour, lines in picture.lines.items():
        segments = list(np.reshape(lines, (-1, 2, 2)))
        ax.add_collection(LineCollection(segments, colors=colour, linewidths=0.75, zorder=1))
    for colour, boxes in picture.boxes.items():
        corners = list(np.reshape(boxes, (-1, 4))[:, [[0, 1], [2, 1], [2, 3], [0, 3]]])
        ax.add_collection(PolyCollection(corners, facecolors=colour, linewidths=0, zorder=2))
    for x, y, text in picture.labels:
        ax.text(x, y, text, ha="center", va="center")
    ax.set(xlim=(0, picture.width), ylim=(0, picture.height), title=picture.title)
    for axis, ticks, label in [
        (ax.xaxis, picture.bottom_ticks, picture.bottom_label),
        (ax.secondary_xaxis("top").xaxis, picture.top_ticks, picture.top_label),
        (ax.yaxis, picture.left_ticks, picture.left_label),
    ]:
        axis.set_ticks(list(ticks), list(ticks.values()))
        axis.set_label_text(printable(label))
    patches = [Patch(color=colour, label=name) for name, colour in picture.legend.items()]
    if patches:
        ax.legend(handles=patches, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return picture.pixels[0] + 180, picture.pixels[1] + 50
