"""The families in a collection."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np
from scipy.spatial.distance import squareform

from gpualign.corpus.collection import Corpus, CorpusLike
from gpualign.support.arrays import Floats
from gpualign.support.errors import GpualignError
from gpualign.support.options import public
from gpualign.tasks.clustering import Clustering, check_count, clustering_of
from gpualign.tasks.matrix_reader import MATRIX_SUFFIXES, read_matrix
from gpualign.tasks.options import Cut, Groups, Options, Raw
from gpualign.tasks.pairwise import pdist


@public
def cluster(
    source: CorpusLike | Floats,
    *,
    names: Sequence[str] | None = None,
    groups: Groups = None,
    cut: Cut = None,
    raw: Raw = False,
    **options: Unpack[Options],
) -> Clustering:
    """Find families: an average-link tree, flat groups and principal axes.

    Parameters
    ----------
    source : Corpus, whatever it takes, ndarray, or the path of a matrix
        A matrix is square or condensed, may fill just one triangle, and holds similarities if its
        diagonal is 1.
    names : sequence of str, optional
        A name for each row of a matrix.

    Returns
    -------
    Clustering

    Examples
    --------
    >>> cluster(np.array([1.0, 8.0, 9.0]), names=["a", "b", "c"]).newick()
    "('c':4.25,('a':0.5,'b':0.5):3.75);"
    """
    names = [] if names is None else list(map(str, names))
    titles: list[str] = []
    if is_matrix_file(source):
        assert isinstance(source, str | os.PathLike)
        source, saved_names = read_matrix(Path(source))
        names = names or saved_names or []
    if isinstance(source, np.ndarray):
        count = len(source) if source.ndim == 2 else round((1 + (1 + 8 * source.size) ** 0.5) / 2)
        check_count(count)
        distances = _condensed(source, count)
    else:
        corpus = Corpus.of(source, options)
        check_count(count := len(corpus))
        names = names or corpus.names
        titles = [corpus.name_and_title(index)[1] for index in range(count)]
        distances = (
            pdist(corpus, **options) if raw else 1 - pdist(corpus, similarity=True, **options)
        )
    names = names or list(map(str, range(1, count + 1)))
    if len(names) != count:
        raise GpualignError(f"there are {len(names):,} names for {count:,} melodies")
    return replace(clustering_of(distances, names, groups, cut), titles=titles)


def is_matrix_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in MATRIX_SUFFIXES


def _condensed(matrix: Floats, count: int) -> Floats:
    shapes = (count, count), (count * (count - 1) // 2,)
    if matrix.shape not in shapes or matrix.dtype.kind not in "iuf":
        raise GpualignError(f"a matrix must be a square of numbers; its shape is {matrix.shape}")
    values = np.asarray(matrix, float)
    if values.ndim == 2:
        upper, lower = (squareform(half, checks=False) for half in (values, values.T))
        halves = [half for half in (upper, lower) if np.nan_to_num(half).any()] or [upper]
        if not np.allclose(halves[0], halves[-1], rtol=1e-4, equal_nan=True):
            raise GpualignError("the matrix is not symmetric")
        values = 1 - halves[0] if (values.diagonal() == 1).all() else halves[0]
    if not (np.isfinite(values) & (values >= 0)).all():
        raise GpualignError("the matrix has a missing or negative distance")
    return values
