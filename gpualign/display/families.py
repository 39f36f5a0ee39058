"""The groups of a clustering as readers meet them: each with a name and a colour of its own."""

from colorsys import hls_to_rgb
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from gpualign.support.arrays import Floats, Ints
from gpualign.support.picture import BLUE, FAINT, GREEN, ORANGE, PINK, RED, SKY
from gpualign.tasks.clustering import Clustering

PALETTE = (BLUE, ORANGE, GREEN, PINK, RED, SKY)
LARGER_PALETTE = [
    to_hex(colormaps["tab20"](n)) for n in [*range(0, 20, 2), *range(1, 20, 2)] if n // 2 != 7
]
"""The dark shades first, and no grey."""
GOLDEN_TURN = 0.381966
"""Hues this far apart never repeat, and neighbours in the tree get unlike ones."""
MOST_NAMED_ALONE, MOST_LABELS, MEMBERS_TRIED = 40, 200, 20
LABEL_LETTERS = 28


class Family(NamedTuple):
    number: int
    members: Ints
    """The most central comes first, and gives the family its name."""
    colour: str


def families_of(clustering: Clustering) -> list[Family]:
    """In the order of the tree. A melody on its own is grey."""
    order, families, shared = clustering.order, [], 0
    runs = np.split(order, np.flatnonzero(np.diff(clustering.groups[order])) + 1)
    colours = sum(len(members) > 1 for members in runs)
    for members in runs:
        totals = [clustering.distances[member, members].sum() for member in members]
        colour = _colour(shared, colours) if len(members) > 1 else FAINT
        shared += len(members) > 1
        central = members[np.argsort(totals, kind="stable")]
        families.append(Family(int(clustering.groups[members[0]]), central, colour))
    return families


def tints_of(families: list[Family]) -> list[str]:
    """The colour of each melody."""
    tints = {member: family.colour for family in families for member in family.members.tolist()}
    return [tints[member] for member in range(len(tints))]


def full_names(clustering: Clustering) -> list[str]:
    pairs = zip_longest(clustering.titles, clustering.names)
    return [f"{title} ({name})" if title and title != name else name for title, name in pairs]


def map_labels(
    clustering: Clustering, families: list[Family], points: Floats, letter: tuple[float, float]
) -> dict[int, str]:
    """By melody, the labels that fit without overlapping, where `letter` is the size of a letter.

    A label stands above its point. Each group's goes to the member where it hides the fewest
    others, and the largest groups choose first. On a small map every melody is named, and on a
    narrow one groups have only their numbers.
    """
    names = [
        title or name.rpartition("/")[2]
        for title, name in zip_longest(clustering.titles, clustering.names)
    ]
    ranked = sorted(families, key=lambda family: -len(family.members))[:MOST_LABELS]
    wanted = [
        (f.members[:MEMBERS_TRIED], [f"{f.number}: {_short(names[f.members[0]])}", str(f.number)])
        for f in ranked
    ]
    if len(names) <= MOST_NAMED_ALONE:
        wanted = [(members[:1], texts) for members, texts in wanted]
        wanted += (
            (f.members[[n]], [_short(names[f.members[n]])])
            for f in ranked
            for n in range(1, len(f.members))
        )
    elif np.ptp(points[:, 0]) < 2 * LABEL_LETTERS * letter[0]:
        wanted = [(members, texts[1:]) for members, texts in wanted]
    labels, middles, reaches = dict[int, str](), np.empty((0, 2)), np.empty((0, 2))
    for members, texts in wanted:
        places = points[members] + (0, 0.8 * letter[1])
        for text in texts:
            reach = np.multiply(letter, (len(text) + 2, 1)) / 2
            clashes = np.all(abs(middles - places[:, None]) < reaches + reach, axis=2).sum(axis=1)
            hidden = (abs(points - places[:, None]) < reach).all(axis=2).sum(axis=1)
            if not clashes.all():
                best = np.where(clashes, np.inf, hidden).argmin()
                labels[int(members[best])] = text
                middles, reaches = np.vstack([middles, places[best]]), np.vstack([reaches, reach])
                break
    return labels


def _short(name: str) -> str:
    return name if len(name) <= LABEL_LETTERS else name[: LABEL_LETTERS - 1] + "…"


def _colour(number: int, count: int) -> str:
    if count <= len(PALETTE):
        return PALETTE[number]
    if count <= len(LARGER_PALETTE):
        return LARGER_PALETTE[number]
    return to_hex(hls_to_rgb(number * GOLDEN_TURN, (0.36, 0.5, 0.64)[number % 3], 0.72))
