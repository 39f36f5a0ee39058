"""Ranks through a corpus's own neighbour graph, so that variants of variants are found.

The query's similarity to its nearest melodies spreads along links between near neighbours.
The graph covers only the query's `POOL` best hits, so its cost does not grow with the corpus.
"""

import numpy as np

from gpualign.arrays import Bools, Floats, Ints
from gpualign.corpus.collection import Corpus
from gpualign.engine.jobs import Execution, blocks
from gpualign.engine.measure import AnyMeasure
from gpualign.engine.tiles import Block

POOL = 400
NEIGHBOURS = 10
ONE_SIDED = 0.2  # the strength of a link that is not mutual
SHARPNESS = 8  # a link's strength is this power of the similarity
PASSED_ON = 0.85
STEPS = 40
MOST_HELD = 6000  # melodies whose whole matrix is worth its memory


def square(measure: AnyMeasure, corpus: Corpus, execution: Execution) -> Floats:
    """All similarities under a symmetric measure, computing each pair once."""
    matrix = np.eye(len(corpus))
    for rows, columns, _, similarities in blocks(measure, corpus, None, execution):
        matrix[rows, columns] = matrix[columns, rows] = similarities
    return matrix


class Expander:
    """`measure` links whole melodies. No result depends on how many `queries` are to come."""

    def __init__(
        self,
        measure: AnyMeasure,
        corpus: Corpus,
        execution: Execution,
        queries: int,
        matrix: Floats | None = None,
    ) -> None:
        self._measure, self._corpus, self._execution = measure, corpus, execution
        if matrix is None and len(corpus) <= min(MOST_HELD, POOL * queries**0.5):
            matrix = square(measure, corpus, execution)
        self._matrix = matrix

    def standings(self, targets: Ints, similarities: Floats) -> Floats:
        """What to rank one query's hits by, highest first. Those not reached keep their order."""
        pool = np.lexsort((self._corpus.name_ranks[targets], -similarities))[:POOL]
        standings = similarities * 1e-10
        if len(pool) > 1 and similarities.any():
            reached = diffused(similarities[pool], self._among(targets[pool]))
            standings[pool] += np.round(reached / reached.max(), 9)
        standings[similarities >= 1] = 2
        return standings

    def reranked(self, hits: Block, top: int | None) -> Block:
        """Reorder each query's hits, as `ranked` gives them, and keep the `top`."""
        orders = [np.empty(0, np.int64)]
        for run in hits.by_query():
            standings = self.standings(hits.targets[run], hits.similarities[run])
            orders.append(run.start + np.argsort(-standings, kind="stable")[:top])
        return hits.take(np.concatenate(orders))

    def _among(self, melodies: Ints) -> Floats:
        if self._matrix is not None:
            return np.asarray(self._matrix[np.ix_(melodies, melodies)])
        pool = Corpus([self._corpus[index] for index in melodies.tolist()])
        return square(self._measure, pool, self._execution)


def diffused(to_query: Floats, among: Floats) -> Floats:
    """How much reaches each of two or more melodies, given their similarities.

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
    shares = PASSED_ON * strengths / (degrees[rows] * degrees[columns])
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
