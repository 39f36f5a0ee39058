"""The average-link tree and the principal axes of a collection: Mongeau & Sankoff, section 8."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster import hierarchy
from scipy.linalg import eigh
from scipy.sparse import csr_array
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import squareform

from gpualign.support.arrays import Floats, Ints
from gpualign.support.errors import GpualignError
from gpualign.support.table_writers import Row

MAX_MELODIES = 20_000
CLUSTER_COLUMNS = ("group", "match", "joins_at", "x", "y", "z")
AXES = 3
CUTS_TRIED = 40


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """A tree, flat groups and a map of some melodies. It iterates as rows."""

    names: list[str]
    distances: Floats
    """The square matrix that was analysed."""
    linkage: Floats
    """The tree, in SciPy's form: column 2 holds the heights of the merges."""
    groups: Ints
    """For each melody, its flat group, numbered from 1 in the order of the tree."""
    coordinates: Floats
    """For each melody, its place on the first three principal axes."""
    shares: Floats
    """How much of the variation the first one, two and three axes keep."""
    titles: Sequence[str] = ()
    """For each melody, its title or "". A matrix has none."""

    @cached_property
    def order(self) -> Ints:
        """The melodies in the order of the tree's leaves."""
        return np.asarray(hierarchy.leaves_list(self.linkage))

    def __iter__(self) -> Iterator[Row]:
        """A row for each melody, in `order`, with the height at which it joins the one before."""
        firsts, heights = list(range(len(self.names))), {}
        for left, right, height, _ in self.linkage.tolist():
            heights[firsts[int(right)]] = height
            firsts.append(firsts[int(left)])
        for leaf in self.order.tolist():
            row = int(self.groups[leaf]), self.names[leaf], heights.get(leaf)
            yield dict(zip(CLUSTER_COLUMNS, (*row, *self.coordinates[leaf].tolist()), strict=True))

    def summary(self) -> str:
        _, two, three = self.shares
        return f"Two axes keep {two:.2%} of the variation, and three keep {three:.2%}."

    def newick(self) -> str:
        """The tree in Newick format. The path between two leaves is the height of their merge."""
        texts = {leaf: "'" + name.replace("'", "''") + "'" for leaf, name in enumerate(self.names)}
        heights = [0.0] * len(self.names)
        for *children, height, _ in self.linkage.tolist():
            branches = (
                f"{texts.pop(c)}:{(height - heights[c]) / 2:.8g}" for c in map(int, children)
            )
            texts[len(heights)] = f"({','.join(branches)})"
            heights.append(height)
        return texts.popitem()[1] + ";"


def check_count(melodies: int) -> None:
    if not 2 <= melodies <= MAX_MELODIES:
        raise GpualignError(f"clustering takes 2 to {MAX_MELODIES:,} melodies, not {melodies:,}")


def clustering_of(
    condensed: Floats, names: list[str], groups: int | None, cut: float | None
) -> Clustering:
    """With no number of `groups` and no height to `cut` at, take the best-separated cut."""
    if groups is not None and cut is not None:
        raise GpualignError("give a number of groups or a height to cut at, not both")
    linkage, square = hierarchy.linkage(condensed, "average"), squareform(condensed)
    if cut is not None:
        flat = hierarchy.fcluster(linkage, cut, "distance")
    elif groups is not None:
        flat = hierarchy.fcluster(linkage, groups, "maxclust")
    else:
        counts = np.unique(np.geomspace(2, len(names), CUTS_TRIED).round())
        cuts = (hierarchy.fcluster(linkage, count, "maxclust") for count in counts)
        flat = max(cuts, key=lambda each: _silhouette(square, each - 1))
    in_order = flat[hierarchy.leaves_list(linkage)]
    numbers = np.zeros(flat.max() + 1, np.int64)
    numbers[in_order] = np.cumsum(np.diff(in_order, prepend=0) != 0)
    return Clustering(names, square, linkage, numbers[flat], *_principal_axes(square))


def _silhouette(square: Floats, groups: Ints) -> float:
    """Rousseeuw's measure of how much nearer melodies are to their own group than to the next."""
    everyone, sizes = np.arange(len(groups)), np.bincount(groups)
    if len(sizes) < 2:
        return 0.0
    means = csr_array((1 / sizes[groups], (groups, everyone))) @ square
    own = means[groups, everyone] * sizes[groups] / np.maximum(sizes[groups] - 1, 1)
    means[groups, everyone] = np.inf
    other = means.min(axis=0)
    return float(np.mean((sizes[groups] > 1) * (other - own) / np.maximum(own, other).clip(1e-300)))


def _principal_axes(square: Floats) -> tuple[Floats, Floats]:
    """Classical scaling. The whole variation is the sum of squares about the centre."""
    count, products = len(square), -0.5 * square**2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    if not (total := products.trace()):
        return np.zeros((count, AXES)), np.ones(AXES)
    if count < 500:
        values, vectors = eigh(products, subset_by_index=(max(count - AXES, 0), count - 1))
    else:
        values, vectors = eigsh(
            products, AXES, which="LA", v0=np.random.default_rng(0).random(count)
        )
    missing = AXES - len(values)
    values = np.pad(values[::-1].clip(0), (0, missing))
    vectors = np.pad(vectors[:, ::-1], ((0, 0), (0, missing)))
    # An eigenvector's sign is arbitrary, so its largest entry is made positive.
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), range(AXES)])
    return vectors * signs * values**0.5, np.minimum(values.cumsum() / total, 1)
