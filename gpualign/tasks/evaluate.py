"""Leave-one-out retrieval: each labelled melody is a query, and should find those with its label.

Where scores tie, the wrong melodies count as coming first.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Unpack

import numpy as np

from gpualign.corpus.collection import Corpus, CorpusLike
from gpualign.engine.gather import PAIRS_HELD, rectangle
from gpualign.engine.jobs import patches
from gpualign.engine.options import Execution
from gpualign.methods import method_for
from gpualign.methods.base import AnyMethod
from gpualign.support.arrays import Bools, Floats, Ints
from gpualign.support.options import public
from gpualign.support.table_writers import Row
from gpualign.tasks.expansion import MOST_HELD, Expander, square
from gpualign.tasks.labels import Labels, LabelsLike, labels_of
from gpualign.tasks.options import Expand, Options

EVALUATION_COLUMNS = ("label", "queries", "map", "nearest_neighbour")


@dataclass(frozen=True)
class Evaluation:
    """Retrieval quality. It iterates as rows: one for all labels, then one for each."""

    queries: int
    """The melodies that share their label with another."""
    map: float
    """Mean average precision: 1 if each query ranks all of its label above everything else."""
    nearest_neighbour: float
    """The share of queries whose best match has their label."""
    by_label: dict[str, "Evaluation"] = field(default_factory=dict, repr=False)

    def __iter__(self) -> Iterator[Row]:
        for label, each in [("(all)", self), *self.by_label.items()]:
            yield {name: getattr(each, name, label) for name in EVALUATION_COLUMNS}


@public
def evaluate(
    corpus: CorpusLike, truth: LabelsLike, /, *, expand: Expand = False, **options: Unpack[Options]
) -> Evaluation:
    """Rank the rest of the corpus for each labelled melody. The mode is `global` unless given.

    Parameters
    ----------
    corpus : Corpus, or whatever it takes
    truth : path, mapping, pandas Series or DataFrame, or iterable
        Labels by melody name, or one for each melody in order. Unlabelled ones are distractors.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> evaluate(["C4 E:2", "C4 B:2", "D4 F#:2"], ["up", None, "up"])
    Evaluation(queries=2, map=1.0, nearest_neighbour=1.0)
    """
    method, corpus = method_for(options), Corpus.of(corpus, options)
    labels, graph = labels_of(truth, corpus.names), method.in_mode("global") if expand else None
    precisions, firsts = outcomes(method, corpus, labels, options, graph)
    codes = labels.codes[labels.queries]

    def summary(which: Bools) -> Evaluation:
        means = (float(values[which].mean()) for values in (precisions, firsts))
        return Evaluation(int(which.sum()), next(means), next(means))

    by_label = {labels.texts[code]: summary(codes == code) for code in np.unique(codes).tolist()}
    return replace(summary(codes >= 0), by_label=by_label)


class Outcomes(NamedTuple):
    """One value for each of `Labels.queries`."""

    average_precisions: Floats
    first_is_right: Bools


def outcomes(
    method: AnyMethod,
    corpus: Corpus,
    labels: Labels,
    execution: Execution,
    graph: AnyMethod | None = None,
) -> Outcomes:
    """Rank by `method` and then, if there is one, through the neighbours that `graph` finds."""
    queries, everything = labels.queries, np.arange(len(corpus))
    matrix = None
    if method.symmetric and len(corpus) <= min(MOST_HELD, 2 * len(queries)):
        matrix = square(method, corpus, execution)
        rows: Iterator[Floats] = (matrix[query] for query in queries)
    else:
        rows = _rows(method, corpus, queries, execution)
    if graph:
        known = matrix if graph == method else None
        expander = Expander(graph, corpus, execution, len(queries), known)
        rows = (expander.scores(everything, row) for row in rows)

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
    method: AnyMethod, corpus: Corpus, queries: Ints, execution: Execution
) -> Iterator[Floats]:
    """Each query's similarities to the whole corpus, a few queries at a time."""
    step = max(8 * PAIRS_HELD // len(corpus), 1)
    for start in range(0, len(queries), step):
        chosen = queries[start : start + step]
        found = patches(method, corpus, corpus, execution, similarity=True, chosen=chosen)
        yield from rectangle(found, chosen, len(corpus))
