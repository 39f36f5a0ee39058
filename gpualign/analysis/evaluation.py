"""Leave-one-out retrieval: each labelled melody is a query, and should find those with its label.

Where scores tie, the wrong melodies count as coming first.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpualign.analysis.expansion import MOST_HELD, Expander, square
from gpualign.analysis.labels import Labels
from gpualign.arrays import Bools, Floats, Ints
from gpualign.corpus.collection import Corpus
from gpualign.engine.jobs import PAIRS_HELD, Execution, blocks
from gpualign.engine.measure import AnyMeasure


class Outcomes(NamedTuple):
    """One value for each of `Labels.queries`."""

    average_precisions: Floats
    first_is_right: Bools


def outcomes(
    measure: AnyMeasure,
    corpus: Corpus,
    labels: Labels,
    execution: Execution,
    graph: AnyMeasure | None = None,
) -> Outcomes:
    """Rank by `measure` and then, if there is one, through the neighbours that `graph` finds."""
    queries, everything = labels.queries, np.arange(len(corpus))
    matrix = None
    if measure.symmetric and len(corpus) <= min(MOST_HELD, 2 * len(queries)):
        matrix = square(measure, corpus, execution)
        rows: Iterator[Floats] = (matrix[query] for query in queries)
    else:
        rows = _rows(measure, corpus, queries, execution)
    if graph:
        known = matrix if graph == measure else None
        expander = Expander(graph, corpus, execution, len(queries), known)
        rows = (expander.standings(everything, row) for row in rows)

    result = Outcomes(np.empty(len(queries)), np.empty(len(queries), bool))
    for place, (query, row) in enumerate(zip(queries, rows, strict=True)):
        same = labels.codes == labels.codes[query]
        ranks = ranks_among(row[same & (everything != query)], row[~same])
        result.average_precisions[place] = np.mean(np.arange(1, len(ranks) + 1) / ranks)
        result.first_is_right[place] = ranks[0] == 1
    return result


def ranks_among(right: Floats, wrong: Floats) -> Ints:
    """The ranks of the right scores, from 1 and in rising order.

    >>> ranks_among(np.array([0.5, 0.9]), np.array([0.5, 0.2]))
    array([1, 3])
    """
    ahead = np.sort(-wrong).searchsorted(np.sort(-right), side="right")
    return ahead + np.arange(1, len(right) + 1)


def _rows(
    measure: AnyMeasure, corpus: Corpus, queries: Ints, execution: Execution
) -> Iterator[Floats]:
    """Each query's similarities to the whole corpus, a few queries at a time."""
    step = max(8 * PAIRS_HELD // len(corpus), 1)
    for start in range(0, len(queries), step):
        chosen = queries[start : start + step]
        rows = np.empty((len(chosen), len(corpus)))
        for block in blocks(measure, corpus, corpus, execution, chosen=chosen):
            rows[chosen.searchsorted(block.queries), block.targets] = block.similarities
        yield from rows
