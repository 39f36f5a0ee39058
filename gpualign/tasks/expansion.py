"""Re-ranks hits by diffusion on a k-nearest-neighbour graph, to find variants of variants.

The query's similarity to its nearest melodies spreads along links between near neighbours.
The graph covers only the query's `POOL` best hits, so its cost does not grow with the corpus.
"""

import numpy as np

from gpualign.backends.selection import Block
from gpualign.corpus.collection import Corpus
from gpualign.engine.gather import condensed, square_rows
from gpualign.engine.jobs import patches
from gpualign.engine.options import Execution
from gpualign.methods.base import AnyMethod
from gpualign.support.arrays import Bools, Floats, Ints

POOL = 400
NEIGHBOURS = 12
ONE_SIDED = 0.1  # The strength of a link that is not mutual.
SHARPNESS = 8  # A link's strength is this power of the similarity.
DAMPING = 0.85
STEPS = 40
MOST_HELD = 6000  # Up to this many melodies, the whole matrix is worth its memory.


def square(method: AnyMethod, corpus: Corpus, execution: Execution) -> Floats:
    """All similarities under a symmetric method, computing each pair once."""
    triangle = condensed(
        patches(method, corpus, None, execution, similarity=True), count := len(corpus)
    )
    return np.fromiter(square_rows(triangle, count, 1), (float, count), count)


class Expander:
    """`method` links whole melodies. No result depends on how many `queries` are to come."""

    def __init__(
        self,
        method: AnyMethod,
        corpus: Corpus,
        execution: Execution,
        queries: int,
        matrix: Floats | None = None,
    ) -> None:
        self._method, self._corpus, self._execution = method, corpus, execution
        if matrix is None and len(corpus) <= min(MOST_HELD, POOL * queries**0.5):
            matrix = square(method, corpus, execution)
        self._matrix = matrix

    def scores(self, targets: Ints, similarities: Floats) -> Floats:
        """What to rank one query's hits by, highest first. Those not reached keep their order."""
        pool = np.lexsort((self._corpus.name_ranks[targets], -similarities))[:POOL]
        scores = similarities * 1e-10
        if len(pool) > 1 and similarities.any():
            reached = diffused(similarities[pool], self._among(targets[pool]))
            scores[pool] += np.round(reached / reached.max(), 9)
        scores[similarities >= 1] = 2
        return scores

    def reranked(self, hits: Block, top: int | None) -> Block:
        """Reorder each query's hits, as `ranked` gives them, and keep the `top`."""
        orders = [np.empty(0, np.int64)]
        for run in hits.by_query():
            scores = self.scores(hits.targets[run], hits.similarities[run])
            orders.append(run.start + np.argsort(-scores, kind="stable")[:top])
        return hits.take(np.concatenate(orders))

    def _among(self, melodies: Ints) -> Floats:
        if self._matrix is not None:
            return np.asarray(self._matrix[np.ix_(melodies, melodies)])
        pool = Corpus([self._corpus[index] for index in melodies.tolist()])
        return square(self._method, pool, self._execution)


def diffused(to_query: Floats, among: Floats) -> Floats:
    """The diffusion score of each of two or more melodies, given their similarities.

    >>> chain = np.array([[1, 0.9, 0.4], [0.9, 1, 0.4], [0.4, 0.4, 1]])
    >>> diffused(np.array([0.9, 0.5, 0.6]), chain).argsort()[::-1]
    array([0, 1, 2])
    """
    from scipy.sparse import csr_array

    others = among - np.diag(among.diagonal())
    near = _nearest(others)
    rows, columns = np.nonzero(near | near.T)
    strengths = others[rows, columns] ** SHARPNESS
    strengths[near[rows, columns] != near[columns, rows]] *= ONE_SIDED
    degrees = np.sqrt(np.bincount(rows, strengths, len(among)))
    shares = DAMPING * strengths / (degrees[rows] * degrees[columns])
    links = csr_array((shares, (rows, columns)), among.shape)
    reached = seeds = _nearest(to_query) * to_query**SHARPNESS
    for _ in range(STEPS):
        reached = seeds + links @ reached
    return np.asarray(reached)


def _nearest(similarities: Floats) -> Bools:
    """Which are the `NEIGHBOURS` highest of each row, or tie with them, and are above 0."""
    last = -min(NEIGHBOURS, similarities.shape[-1])
    least = np.partition(similarities, last)[..., last, None]
    return np.asarray((similarities >= least) & (similarities > 0))
