"""Distances between many melodies, in the shapes that SciPy uses."""

from typing import Unpack

from gpualign.api.options import Options, split
from gpualign.arrays import Floats
from gpualign.corpus.collection import Corpus, CorpusLike
from gpualign.engine.jobs import blocks, condensed, rectangle
from gpualign.errors import GpualignError


def cdist(
    queries: CorpusLike,
    targets: CorpusLike,
    *,
    similarity: bool = False,
    **options: Unpack[Options],
) -> Floats:
    """The distance, or the similarity, of each query (rows) to each target (columns).

    >>> from gpualign import Melody
    >>> short, long = (Melody.from_notes([(60, length)]) for length in (1, 2))
    >>> cdist([short], [short, long], model="paper")
    array([[0.   , 1.392]])
    """
    settings, execution = split(options)
    rows, columns = Corpus.of(queries, execution.threads), Corpus.of(targets, execution.threads)
    found = blocks(settings.measure(), rows, columns, execution)
    return rectangle(found, (len(rows), len(columns)), similarity)


def pdist(corpus: CorpusLike, *, similarity: bool = False, **options: Unpack[Options]) -> Floats:
    """Each pair once, in the condensed order that `scipy.spatial.distance.squareform` expands."""
    settings, execution = split(options)
    if settings.mode == "within":
        raise GpualignError("the within mode is not symmetric; use cdist(corpus, corpus)")
    corpus = Corpus.of(corpus, execution.threads)
    return condensed(blocks(settings.measure(), corpus, None, execution), len(corpus), similarity)
