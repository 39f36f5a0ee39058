"""The views of a clustering. Each draws on the axes, and returns the pixels that it needs."""

import sys

import numpy as np
from matplotlib.axes import Axes
from scipy.cluster.hierarchy import dendrogram

from gpualign.support.picture import BLUE, FAINT, GREEN, ORANGE, PINK, RED, SKY
from gpualign.support.text import printable
from gpualign.tasks.clustering import Clustering

PALETTE = (BLUE, ORANGE, GREEN, PINK, RED, SKY)
MOST_LEAVES = 2000
MOST_NAMED_ON_MAP = 40
HEAT_MAP_CELLS = 2000


def draw_tree(clustering: Clustering, ax: Axes) -> tuple[float, float]:
    names, tints = [printable(name)[-150:] for name in clustering.names], _tints(clustering)
    groups = clustering.groups.tolist()
    for left, right in clustering.linkage[:, :2].astype(int).tolist():
        inside = groups[left] == groups[right] != 0
        groups.append(groups[left] if inside else 0)
        tints.append(tints[left] if inside else FAINT)
    # SciPy recurses once for each level, and a tree can be as deep as it has leaves.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 2 * MOST_LEAVES))
    shown = {"p": MOST_LEAVES, "truncate_mode": "lastp", "orientation": "left", "leaf_font_size": 8}
    dendrogram(clustering.linkage, labels=names, link_color_func=tints.__getitem__, ax=ax, **shown)
    ax.invert_yaxis()
    ax.set_xlabel("average distance")
    return 700 + 6.5 * max(map(len, names)), 80 + 15 * min(len(names), MOST_LEAVES)


def draw_map(clustering: Clustering, ax: Axes) -> tuple[float, float]:
    points = clustering.coordinates[:, :2]
    ax.scatter(points[:, 0], points[:, 1], s=20, c=_tints(clustering))
    ax.set(xlabel="first principal axis", ylabel="second", title=clustering.summary())
    ax.set_aspect("equal", "datalim")
    named, crowded = points[:0], np.ptp(points, axis=0).max() * np.array([0.2, 0.025])
    for name, point in zip(clustering.names, points, strict=True):
        if len(points) <= MOST_NAMED_ON_MAP and not (abs(named - point) < crowded).all(1).any():
            ax.annotate(printable(name), point, (5, -3), textcoords="offset points")
            named = np.vstack([named, point])
    return 960, 560


def draw_distances(clustering: Clustering, ax: Axes) -> tuple[float, float]:
    order = clustering.order[:: -(-len(clustering.order) // HEAT_MAP_CELLS)]
    image = ax.imshow(clustering.distances[np.ix_(order, order)], cmap="viridis_r")
    ax.set(xticks=[], yticks=[], xlabel="melodies, in the order of the tree")
    ax.figure.colorbar(image, ax=ax, label="distance")
    return 720, 620


VIEWS = {"tree": draw_tree, "map": draw_map, "distances": draw_distances}


def _tints(clustering: Clustering) -> list[str]:
    """Groups take the palette's colours in turn; a melody on its own is grey."""
    shared = np.bincount(clustering.groups) > 1
    turns = shared.cumsum() - 1
    return [PALETTE[turns[g] % len(PALETTE)] if shared[g] else FAINT for g in clustering.groups]
