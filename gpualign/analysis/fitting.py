"""Tunes a model's weights for mean average precision, and tests the tuning on unseen labels."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from gpualign.analysis.evaluation import outcomes
from gpualign.analysis.labels import UNLABELLED, Labels
from gpualign.arrays import Bools, Floats
from gpualign.corpus.collection import Corpus
from gpualign.engine.jobs import Execution
from gpualign.engine.sequences import SequenceMeasure
from gpualign.errors import GpualignError
from gpualign.model.weights import DECIMALS, MARKS, MAX_WEIGHT, Model
from gpualign.progress import progress

log = logging.getLogger(__name__)

FOLDS = 5
STEP = 0.1  # coarse weights generalise, and keep scores within 16 bits
LEAST_GAIN = 0.002
SWEEPS = 2

# A larger job is tuned on a sample of its labels.
MOST_CELLS = 10**9
MOST_MELODIES = 1000
MOST_OF_A_LABEL = 30

Move = Callable[[Model], Model]


@dataclass(frozen=True)
class Fit:
    """A tuned model, or the starting one if tuning did not help on labels that it had not seen."""

    model: Model
    before: float
    """The starting model's mean average precision."""
    after: float
    """The same, with each query ranked by a model that was tuned without its label."""


def fitted(measure: SequenceMeasure, corpus: Corpus, labels: Labels, execution: Execution) -> Fit:
    def precisions_in(corpus: Corpus, labels: Labels, model: Model) -> Floats:
        return outcomes(replace(measure, model=model), corpus, labels, execution).average_precisions

    start = measure.model
    sample, sampled = _sample(corpus, labels, measure.passes)
    precisions = cache(partial(precisions_in, sample, sampled))
    folds = np.unique(sampled.codes[sampled.queries], return_inverse=True)[1] % FOLDS
    if not folds.any():
        raise GpualignError("fitting needs at least two labels with two melodies each")

    held_out = np.empty(len(folds))
    with progress("Tuning", folds.max() + 1) as advance:
        for fold in range(folds.max() + 1):
            tested = folds == fold
            held_out[tested] = precisions(_climb(start, precisions, ~tested))[tested]
            advance(1)
    before, after = float(precisions(start).mean()), float(held_out.mean())
    model = _climb(start, precisions, folds >= 0) if after > before else start
    if model != start and sample is not corpus:
        on_all = partial(precisions_in, corpus, labels)
        model = model if on_all(model).mean() >= on_all(start).mean() else start
    if model == start:
        log.info("Tuning found nothing better (%.3f on unseen labels); the start is kept.", after)
    return Fit(model, before, before if model == start else after)


def _climb(model: Model, precisions: Callable[[Model], Floats], queries: Bools) -> Model:
    """Make the best move for these queries, and go on with those that helped until none does."""
    for _ in range(SWEEPS):
        moves = list(_moves(model))
        while True:
            now = precisions(model)
            gains = [(precisions(move(model)) - now)[queries].mean() for move in moves]
            if max(gains) < LEAST_GAIN:
                break
            model = moves[int(np.argmax(gains))](model)
            moves = [move for move, gain in zip(moves, gains, strict=True) if gain > 0]
    return model


def _moves(model: Model) -> Iterator[Move]:
    overlay = model.pitch == "overlay"
    table = "semitones" if overlay else "deg"
    for step in (STEP, -STEP):
        # A unison stays as it is, so that a melody still matches itself.
        for intervals in (range(1, 7), *(range(each, each + 1) for each in range(1, 7))):
            yield partial(_with_intervals_moved, table, intervals, step)
        yield partial(_with_intervals_moved, table, range(1, 7), 2 * step)
        for name in MARKS if overlay else ("k1",):
            yield partial(_with_weight_moved, name, step)
    for longest in (2, 4, math.inf):
        yield partial(replace, longest=longest)
    for mean in ("arithmetic", "geometric"):
        yield partial(replace, mean=mean)


def _with_intervals_moved(name: str, intervals: range, step: float, model: Model) -> Model:
    weights = enumerate(getattr(model, name))
    moved = tuple(_moved(w, step) if interval in intervals else w for interval, w in weights)
    return replace(model, **{name: moved})  # type: ignore[arg-type]


def _with_weight_moved(name: str, step: float, model: Model) -> Model:
    weight = _moved(getattr(model, name), step)
    return replace(model, **{name: weight}) if weight or name != "k1" else model  # type: ignore[arg-type]


def _moved(weight: float, step: float) -> float:
    return min(max(round(weight + step, DECIMALS), 0), MAX_WEIGHT)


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
