"""The tree, the map and the heat map of a clustering."""

import io

import numpy as np

from gpualign.analysis.clusters import Clustering
from gpualign.report import scene as colours
from gpualign.report.scene import FAINT, GRID, LETTER_WIDTH, Scene

PALETTE = [colours.BLUE, colours.ORANGE, colours.GREEN, colours.PINK, colours.RED, colours.SKY]
WIDTH, MARGIN, ROW, BRANCHES, MAP_HEIGHT = 960, 40, 15, 520, 560
MOST_NAMED = 2000
MOST_NAMED_ON_MAP = 40
HEAT_MAP_PIXELS = 2000


def tree_scene(clustering: Clustering) -> Scene:
    count, tints = len(clustering.names), _tints(clustering)
    row, highest = ROW * min(1, MOST_NAMED / count), clustering.linkage[-1, 2] or 1
    longest = min(max(map(len, clustering.names)), 150)
    width = max(WIDTH, 2 * MARGIN + BRANCHES + LETTER_WIDTH * longest)
    scene = Scene(width, 2 * MARGIN + row * count)

    def across(height: float) -> float:
        return float(MARGIN + BRANCHES * (1 - height / highest))

    for height in np.linspace(0, highest, 6).tolist():
        scene.lines[colours.GUIDE].append(
            (across(height), MARGIN - 8, across(height), scene.height - MARGIN)
        )
        scene.label(across(height), MARGIN - 18, f"{height:.3g}", "middle", FAINT)
    points = [
        (across(0), MARGIN + row * (place + 0.5)) for place in clustering.order.argsort().tolist()
    ]
    for (x, y), name, tint in zip(points, clustering.names, tints, strict=True):
        if count <= MOST_NAMED:
            scene.boxes[tint].append((x - 3, y - 3, 6, 6))
            scene.label(x + 8, y, name)
    groups = clustering.groups.tolist()
    for left, right, height in ((int(a), int(b), h) for a, b, h, _ in clustering.linkage.tolist()):
        (x1, y1), (x2, y2), x = points[left], points[right], across(height)
        inside = groups[left] == groups[right] != 0
        groups.append(groups[left] if inside else 0)
        tints.append(tints[left] if inside else FAINT)
        points.append((x, (y1 + y2) / 2))
        scene.lines[tints[-1]] += [(x1, y1, x, y1), (x, y1, x, y2), (x, y2, x2, y2)]
    return scene


def map_scene(clustering: Clustering) -> Scene:
    """Both axes have one scale, so that distances on the map can be compared."""
    scene, points = Scene(WIDTH, MAP_HEIGHT), clustering.coordinates[:, :2] * (1, -1)
    room = np.array([WIDTH - 7 * MARGIN, MAP_HEIGHT - 3 * MARGIN])
    scale = (room / np.ptp(points, axis=0).clip(1e-9)).min()
    centre = (points.max(axis=0) + points.min(axis=0)) / 2
    x, y = origin = np.array([WIDTH / 2 - MARGIN, MAP_HEIGHT / 2]) - centre * scale
    scene.lines[GRID] += [(MARGIN, y, WIDTH - MARGIN, y), (x, MARGIN, x, MAP_HEIGHT - MARGIN)]
    scene.label(MARGIN, 14, variation_kept(clustering))
    places = (origin + points * scale).tolist()
    for (x, y), name, tint in zip(places, clustering.names, _tints(clustering), strict=True):
        scene.boxes[tint].append((x - 3.5, y - 3.5, 7, 7))
        crowded = any(
            abs(y - other.y) < 11 and abs(x + 8 - other.x) < 150 for other in scene.labels
        )
        if len(places) <= MOST_NAMED_ON_MAP and not crowded:
            scene.label(x + 8, y, name)
    return scene


def heat_map_png(clustering: Clustering) -> bytes:
    from matplotlib.image import imsave

    order = clustering.order[:: -(-len(clustering.order) // HEAT_MAP_PIXELS)]
    imsave(
        image := io.BytesIO(),
        clustering.distances[np.ix_(order, order)],
        cmap="viridis_r",
    )
    return image.getvalue()


def variation_kept(clustering: Clustering) -> str:
    _, two, three = clustering.shares
    return f"Two axes keep {two:.2%} of the variation, and three keep {three:.2%}."


def _tints(clustering: Clustering) -> list[str]:
    """Groups take the palette's colours in turn; a melody on its own is grey."""
    shared = np.bincount(clustering.groups) > 1
    turns = shared.cumsum() - 1
    return [PALETTE[turns[g] % len(PALETTE)] if shared[g] else FAINT for g in clustering.groups]
