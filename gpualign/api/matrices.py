"""Distances between many melodies, in the shapes that SciPy uses."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Unpack

from gpualign.api.options import Options, split
from gpualign.arrays import Floats
from gpualign.corpus.collection import Corpus, CorpusLike
from gpualign.engine.jobs import blocks, condensed, rectangle, square_rows
from gpualign.errors import GpualignError

if TYPE_CHECKING:
    from gpualign.engine.checkpoint import Checkpoint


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
    """Each pair once, in the condensed order that `scipy.spatial.distance.squareform` expands.

    The earlier melody of each pair is its query.
    """
    settings, execution = split(options)
    if settings.mode == "within":
        raise GpualignError("the within mode is not symmetric; use cdist(corpus, corpus)")
    corpus = Corpus.of(corpus, execution.threads)
    return condensed(blocks(settings.measure(), corpus, None, execution), len(corpus), similarity)


def matrix_rows(
    corpus: Corpus, similarity: bool, options: Options, checkpoint: "Checkpoint"
) -> Iterator[Floats]:
    """The rows of the square matrix, which are the queries. A symmetric one is held as a half."""
    settings, execution = split(options)
    measure = settings.measure()
    count, targets = len(corpus), None if measure.symmetric else corpus
    found = blocks(measure, corpus, targets, execution, checkpoint=checkpoint)
    if targets is not None:
        return iter(rectangle(found, (count, count), similarity))
    return square_rows(condensed(found, count, similarity), count, float(similarity))
