"""The views of a clustering. Each draws on the axes, and returns the pixels that it needs."""

import sys

import numpy as np
from matplotlib.axes import Axes
from scipy.cluster.hierarchy import dendrogram

from gpualign.display.families import families_of, full_names, map_labels, tints_of
from gpualign.support.picture import FAINT
from gpualign.support.text import printable
from gpualign.tasks.clustering import Clustering

MOST_LEAVES = 2000
LETTER_SHARES = 0.009, 0.025
"""The width and the height of a letter, as shares of the map's width."""
HEAT_MAP_CELLS = 2000


def draw_tree(clustering: Clustering, ax: Axes) -> tuple[float, float]:
    names = [printable(name)[-150:] for name in full_names(clustering)]
    tints = tints_of(families_of(clustering))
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
    points, families = clustering.coordinates[:, :2], families_of(clustering)
    ax.scatter(points[:, 0], points[:, 1], s=20, c=tints_of(families))
    ax.set(xlabel="first principal axis", ylabel="second", title=clustering.summary())
    ax.set_aspect("equal", "datalim")
    size = max(np.ptp(points, axis=0) * (1, 1.8)) or 1
    labels = map_labels(clustering, families, points / size, LETTER_SHARES)
    for melody, text in labels.items():
        ax.annotate(
            printable(text), points[melody], (0, 5), textcoords="offset points", ha="center"
        )
    return 960, 560


def draw_distances(clustering: Clustering, ax: Axes) -> tuple[float, float]:
    order = clustering.order[:: -(-len(clustering.order) // HEAT_MAP_CELLS)]
    image = ax.imshow(clustering.distances[np.ix_(order, order)], cmap="viridis_r")
    ax.set(xticks=[], yticks=[], xlabel="melodies, in the order of the tree")
    ax.figure.colorbar(image, ax=ax, label="distance")
    return 720, 620


VIEWS = {"tree": draw_tree, "map": draw_map, "distances": draw_distances}
