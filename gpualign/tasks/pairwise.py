"""Distances between many melodies, in the shapes that SciPy uses or as a file."""

from itertools import chain
from typing import TextIO, Unpack

import numpy as np

from gpualign.corpus.collection import Corpus, CorpusLike
from gpualign.engine.checkpoint import Checkpoint
from gpualign.engine.gather import condensed, rectangle, square_rows
from gpualign.engine.jobs import patches
from gpualign.methods import method_for
from gpualign.methods.base import AnyMethod
from gpualign.support.arrays import Floats
from gpualign.support.errors import GpualignError
from gpualign.support.files import StrPath
from gpualign.support.options import public
from gpualign.tasks.matrix_writers import writer_for
from gpualign.tasks.options import MatrixFormat, Options, Similarity
from gpualign.tasks.untimed import are_untimed, for_untimed, methods_by_query


@public
def cdist(
    queries: CorpusLike,
    targets: CorpusLike,
    *,
    similarity: Similarity = False,
    **options: Unpack[Options],
) -> Floats:
    """The distance of each query to each target.

    Parameters
    ----------
    queries, targets : Corpus, or whatever it takes

    Returns
    -------
    ndarray of shape (queries, targets)

    Examples
    --------
    >>> cdist(["C4:1"], ["C4:1", "C4:2"], model="paper")
    array([[0.   , 1.392]])
    """
    queries, targets = Corpus.of(queries, options), Corpus.of(targets, options)
    methods = methods_by_query(queries, targets, options)
    targets = targets.with_lines() if methods[0][0].searches_lines else targets
    found = chain.from_iterable(
        patches(method, queries, targets, options, similarity=similarity, chosen=chosen)
        for method, chosen in methods
    )
    return rectangle(found, np.arange(len(queries)), len(targets))


@public
def pdist(
    corpus: CorpusLike, *, similarity: Similarity = False, **options: Unpack[Options]
) -> Floats:
    """The distance of each pair. Where its direction matters, a pair takes the better of the two.

    Parameters
    ----------
    corpus : Corpus, or whatever it takes

    Returns
    -------
    ndarray
        In the condensed order that `scipy.spatial.distance.squareform` expands.
    """
    if options.get("mode") == "within":
        raise GpualignError("the within mode is not symmetric; use cdist(corpus, corpus)")
    method = _method_among(corpus := Corpus.of(corpus, options), options)
    if method.symmetric:
        return condensed(patches(method, corpus, None, options, similarity=similarity), len(corpus))
    square = cdist(corpus, corpus, similarity=similarity, **options)
    better = np.maximum if similarity else np.minimum
    return np.concatenate([better(row[i:], square[i:, i - 1]) for i, row in enumerate(square, 1)])


@public
def matrix(
    corpus: CorpusLike,
    output: StrPath | TextIO,
    *,
    similarity: Similarity = False,
    format: MatrixFormat = None,
    **options: Unpack[Options],
) -> None:
    """Write the square matrix of a corpus, with its names. A call that is killed can be resumed.

    Parameters
    ----------
    corpus : Corpus, or whatever it takes
    output : path or text stream
        Beside NAME.npy, the names go to NAME.names.txt.
    """
    method = _method_among(corpus := Corpus.of(corpus, options), options)
    corpus = corpus.with_lines() if method.searches_lines else corpus
    count, write = len(corpus), writer_for(output, format, len(corpus))
    with Checkpoint() as checkpoint:
        targets = None if method.symmetric else corpus
        found = patches(
            method, corpus, targets, options, similarity=similarity, checkpoint=checkpoint
        )
        if method.symmetric:
            write(corpus.names, square_rows(condensed(found, count), count, similarity))
        else:
            write(corpus.names, rectangle(found, np.arange(count), count))


def _method_among(corpus: Corpus, options: Options) -> AnyMethod:
    return method_for(for_untimed(options) if are_untimed(corpus, options) else options)
