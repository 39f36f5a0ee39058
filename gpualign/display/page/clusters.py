"""The page of a clustering: a map, each group's members and their neighbours, and the tree."""

import numpy as np
from markupsafe import Markup

from gpualign.display.families import families_of, full_names, map_labels, tints_of
from gpualign.display.page.rendering import HERE, SCRIPTS, page
from gpualign.display.plots import image_of, plot
from gpualign.tasks.clustering import Clustering

MAP_PIXELS = {"wide": (900, 520), "narrow": (330, 330)}
LETTER_PIXELS = 7.2, 19
NEIGHBOURS, MOST_NEIGHBOURS_LISTED = 3, 30_000
NAME_BYTES = 3_000_000
"""The names are cut short where they would take more than this."""


def cluster_page(clustering: Clustering, title: str) -> str:
    families, count = families_of(clustering), len(clustering.names)
    listed = min(NEIGHBOURS, count - 1, MOST_NEIGHBOURS_LISTED // count)
    letters = NAME_BYTES // (count * (listed + 2))
    names = [
        name if len(name) <= letters else "…" + name[-letters:] for name in full_names(clustering)
    ]
    points = clustering.coordinates[:, :2]
    spans = np.ptp(points, axis=0)
    shares = np.where(spans, (points - points.min(axis=0)) / np.where(spans, spans, 1), 0.5)
    labels = {
        screen: map_labels(clustering, families, shares * pixels, LETTER_PIXELS)
        for screen, pixels in MAP_PIXELS.items()
    }
    return page(
        "clusters.html",
        scripts=(*SCRIPTS, HERE / "clusters.js"),
        title=title,
        summary=clustering.summary(),
        names=names,
        families=[family for family in families if len(family.members) > 1],
        loners=[family.members[0] for family in families if len(family.members) == 1],
        tints=tints_of(families),
        points=(100 * shares).round(1).tolist(),
        labels=labels,
        neighbours=[_nearest(clustering, melody, listed) for melody in range(count)],
        tree=_inline(clustering, "tree"),
        distances=_inline(clustering, "distances"),
    )


def _nearest(clustering: Clustering, melody: int, count: int) -> list[tuple[int, float]]:
    row = clustering.distances[melody]
    near = sorted(np.argpartition(row, count)[: count + 1].tolist(), key=lambda n: (row[n], n))
    return [(other, float(row[other])) for other in near if other != melody][:count]


def _inline(clustering: Clustering, view: str) -> Markup:
    svg = image_of(plot(clustering, view=view), "svg").decode()  # type: ignore[arg-type]
    return Markup(svg[svg.index("<svg") :])
