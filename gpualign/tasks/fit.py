"""Tunes a model's weights for mean average precision, and tests the tuning on unseen labels."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Unpack

import numpy as np

from gpualign.corpus.collection import Corpus, CorpusLike
from gpualign.methods import method_for
from gpualign.methods.base import Move
from gpualign.model.weights import Model
from gpualign.support.arrays import Bools, Floats
from gpualign.support.errors import GpualignError
from gpualign.support.options import public
from gpualign.support.progress import progress, showing_progress
from gpualign.tasks.evaluate import outcomes
from gpualign.tasks.labels import UNLABELLED, Labels, LabelsLike, labels_of
from gpualign.tasks.options import Options

log = logging.getLogger(__name__)

FOLDS = 5
LEAST_GAIN = 0.002
SWEEPS = 2

# A larger job is tuned on a sample of its labels.
MOST_CELLS = 10**9
MOST_MELODIES = 1000
MOST_OF_A_LABEL = 30


@dataclass(frozen=True)
class Fit:
    """A tuned model, or the starting one if tuning did not help on labels that it had not seen."""

    model: Model
    before: float
    """The starting model's mean average precision."""
    after: float
    """The same, with each query ranked by a model that was tuned without its label."""


@public
def fit(corpus: CorpusLike, truth: LabelsLike, /, **options: Unpack[Options]) -> Fit:
    """Tune a model for mean average precision, with cross-validation across labels.

    Parameters
    ----------
    corpus, truth
        As for `evaluate`.

    Returns
    -------
    Fit
        Its `model` serves wherever a model does.
    """

    def precisions_in(corpus: Corpus, labels: Labels, model: Model) -> Floats:
        with showing_progress(None):
            return outcomes(method_for(options | {"model": model}), corpus, labels, options)[0]

    method = method_for(options)
    (start, moves), corpus = method.tuning(), Corpus.of(corpus, options)
    labels = labels_of(truth, corpus.names)
    sample, sampled = _sample(corpus, labels, method.passes)
    precisions = cache(partial(precisions_in, sample, sampled))
    folds = np.unique(sampled.codes[sampled.queries], return_inverse=True)[1] % FOLDS
    if not folds.any():
        raise GpualignError("fitting needs at least two labels with two melodies each")

    held_out = np.empty(len(folds))
    with progress("Tuning", folds.max() + 1) as advance:
        for fold in range(folds.max() + 1):
            tested = folds == fold
            held_out[tested] = precisions(_climb(start, moves, precisions, ~tested))[tested]
            advance(1)
    before, after = float(precisions(start).mean()), float(held_out.mean())
    model = _climb(start, moves, precisions, folds >= 0) if after > before else start
    if model != start and sample is not corpus:
        on_all = partial(precisions_in, corpus, labels)
        model = model if on_all(model).mean() >= on_all(start).mean() else start
    if model == start:
        log.info("Tuning found nothing better (%.3f on unseen labels); the start is kept.", after)
    return Fit(model, before, before if model == start else after)


def _climb(
    model: Model, all_moves: list[Move], precisions: Callable[[Model], Floats], queries: Bools
) -> Model:
    """Greedy hill climbing on these queries. Each round keeps only the moves that gained."""
    for _ in range(SWEEPS):
        moves = all_moves
        while True:
            now = precisions(model)
            gains = [(precisions(move(model)) - now)[queries].mean() for move in moves]
            if max(gains) < LEAST_GAIN:
                break
            model = moves[int(np.argmax(gains))](model)
            moves = [move for move, gain in zip(moves, gains, strict=True) if gain > 0]
    return model


def _sample(corpus: Corpus, labels: Labels, passes: int) -> tuple[Corpus, Labels]:
    """As many labels as the limits allow, and then other melodies. The choice is seeded."""
    notes = math.sqrt(2 * MOST_CELLS / passes)
    if len(corpus) <= MOST_MELODIES and corpus.sizes.sum() <= notes:
        return corpus, labels
    rng = np.random.default_rng(0)
    codes = np.full(len(corpus), UNLABELLED)
    codes[labels.queries] = labels.codes[labels.queries]
    wanted = rng.permutation(np.unique(labels.codes[labels.queries]))[:MOST_MELODIES]
    groups = [rng.permutation(np.flatnonzero(codes == code))[:MOST_OF_A_LABEL] for code in wanted]
    order = np.concatenate([*groups, rng.permutation(np.flatnonzero(codes == UNLABELLED))])
    count = min(int(corpus.sizes[order].cumsum().searchsorted(notes)), MOST_MELODIES)
    kept = order[: max(count, sum(map(len, groups[:2])))]
    log.info("Tuning on %d of the %d melodies.", len(kept), len(corpus))
    return Corpus([corpus[index] for index in kept.tolist()]), labels._replace(codes=codes[kept])
