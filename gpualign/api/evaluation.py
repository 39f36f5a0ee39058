"""Measures how well melodies with one label find each other, and tunes a model to do it better."""

from dataclasses import dataclass, field, replace
from typing import Unpack

import numpy as np

from gpualign.analysis.evaluation import outcomes
from gpualign.analysis.fitting import Fit, fitted
from gpualign.analysis.labels import LabelsLike, labels_of
from gpualign.api.options import Options, split
from gpualign.arrays import Bools
from gpualign.corpus.collection import Corpus, CorpusLike
from gpualign.engine.sequences import SequenceMeasure
from gpualign.errors import GpualignError


@dataclass(frozen=True)
class Evaluation:
    queries: int
    """The melodies that share their label with another."""
    map: float
    """Mean average precision: 1 if each query ranks all of its label above everything else."""
    nearest_neighbour: float
    """The share of queries whose best match has their label."""
    by_label: dict[str, "Evaluation"] = field(default_factory=dict, repr=False)


def evaluate(
    corpus: CorpusLike, labels: LabelsLike, /, *, expand: bool = False, **options: Unpack[Options]
) -> Evaluation:
    """Rank the rest of the corpus for each labelled melody. The mode is `global` unless given.

    `labels` is a CSV file of names and labels, a mapping of the same, or a label for each melody
    in order. Melodies with none are distractors.

    >>> from gpualign import Melody
    >>> up, down = (Melody.from_notes([(60, 1), (pitch, 2)]) for pitch in (64, 59))
    >>> evaluate([up, down, up.transposed(3)], ["up", None, "up"])
    Evaluation(queries=2, map=1.0, nearest_neighbour=1.0)
    """
    settings, execution = split(options)
    corpus = Corpus.of(corpus, execution.threads)
    truth = labels_of(labels, corpus.names)
    graph = replace(settings, mode="global").measure() if expand else None
    precisions, firsts = outcomes(settings.measure(), corpus, truth, execution, graph)
    codes = truth.codes[truth.queries]

    def summary(which: Bools) -> Evaluation:
        means = (float(values[which].mean()) for values in (precisions, firsts))
        return Evaluation(int(which.sum()), next(means), next(means))

    by_label = {truth.texts[code]: summary(codes == code) for code in np.unique(codes).tolist()}
    return replace(summary(codes >= 0), by_label=by_label)


def fit(corpus: CorpusLike, labels: LabelsLike, /, **options: Unpack[Options]) -> Fit:
    """Tune the `model` for `evaluate`. `.model` of the result serves wherever a model does."""
    settings, execution = split(options)
    measure = settings.measure()
    if not isinstance(measure, SequenceMeasure):
        raise GpualignError("only the sequence method has a model to fit")
    corpus = Corpus.of(corpus, execution.threads)
    return fitted(measure, corpus, labels_of(labels, corpus.names), execution)
