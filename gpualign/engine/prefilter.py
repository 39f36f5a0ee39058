"""Picks the pairs that are worth aligning: those that share rare figures. It can miss a match.

A figure is a run of intervals, modulo the octave, with rests and repeated notes left out, so it
is the same in any key and rhythm. A query looks up its figures, rarest first, until it has
met `VISITS` melodies, which keeps its cost the same however large the corpus is.
"""

from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from gpualign.arrays import Ints, remaining_from, starts_of
from gpualign.backends.problems import Pairs
from gpualign.corpus.collection import Corpus
from gpualign.engine.sequences import SequenceMeasure
from gpualign.engine.tiles import Task
from gpualign.errors import GpualignError
from gpualign.jit import jit
from gpualign.notation import REST
from gpualign.packed import Packed

STEPS_FOR_TUNES: tuple[int, ...] = (5,)
STEPS_FOR_PASSAGES = (5, 9)  # a passage has too few short figures to stand out from chance
FIGURES = 4_194_301  # a prime; long figures share these numbers
VISITS = 30_000
FEWEST_FIGURES = 6  # a query with fewer says too little, and is aligned with everything
KEPT_FOR_DUPLICATES = 16
KEPT_FOR_A_QUERY = 200
KEPT_FOR_EACH_HIT = 10
PAIRS_AT_ONCE = 1 << 19


def candidates(
    task: Task, queries: Corpus, targets: Corpus, chosen: Ints | None
) -> Iterator[tuple[Pairs, float]]:
    """Lists of pairs, by query, each with the cells of the full job that it stands for."""
    measure, steps = task.measure, STEPS_FOR_TUNES
    if isinstance(measure, SequenceMeasure):
        if not measure.pricing.costs.heaviest:
            raise GpualignError("the prefilter looks at pitch, which this model ignores")
        steps = steps if measure.mode == "global" else STEPS_FOR_PASSAGES
    chosen = np.arange(len(queries)) if chosen is None else chosen
    allowed = chosen if task.triangle else np.arange(len(targets))
    kept = max(KEPT_FOR_A_QUERY, KEPT_FOR_EACH_HIT * (task.top or 0))
    kept = KEPT_FOR_DUPLICATES if task.triangle else kept
    figures = _figures(queries, steps)[chosen]
    index = _Index(figures if task.triangle else _figures(targets, steps))
    notes = remaining_from(targets.sizes[allowed])

    found: list[Ints] = []
    held, cells = 0, 0.0
    for row, query in enumerate(chosen.tolist()):
        first = row + 1 if task.triangle else 0
        own = figures.indices[figures.indptr[row] : figures.indptr[row + 1]]
        if len(own) < FEWEST_FIGURES or len(allowed) - first <= kept:
            found.append(allowed[first:])
        else:
            found.append(allowed[index.best(own, first, kept, indexed=task.triangle)])
        held += len(found[-1])
        cells += float(queries.sizes[query]) * float(notes[first]) * measure.passes
        if held >= PAIRS_AT_ONCE or row + 1 == len(chosen):
            rows = chosen[row + 1 - len(found) : row + 1].repeat([len(each) for each in found])
            yield Pairs(rows.astype(np.int32), np.concatenate(found).astype(np.int32)), cells
            found, held, cells = [], 0, 0.0


class _Index:
    """For each figure, the melodies that have it, in rising order."""

    def __init__(self, figures: Any) -> None:
        count, by_figure = figures.shape[0], figures.tocsc()
        self._starts, self._melodies = by_figure.indptr, by_figure.indices
        self._counts = np.diff(self._starts)
        self._scores, self._met = np.zeros(count, np.int64), np.empty(count, np.int64)

    def best(self, figures: Ints, first: int, kept: int, *, indexed: bool) -> Ints:
        """From `first` on, the `kept` melodies that share the most, and all that share half."""
        figures = figures[self._counts[figures] > indexed]
        figures = figures[np.argsort(self._counts[figures], kind="stable")].astype(np.int64)
        figures = figures[
            : max(self._counts[figures].cumsum().searchsorted(VISITS), FEWEST_FIGURES)
        ]
        weights = (1 + 16 * np.log2(len(self._scores) / self._counts[figures])).astype(np.int64)
        count = _tally(
            figures, weights, self._starts, self._melodies, first, self._scores, self._met
        )
        met = self._met[:count]
        scores = self._scores[met]
        self._scores[met] = 0
        if count <= kept:
            return met
        # Ties go to the earlier melody.
        standing = scores * len(self._scores) - met
        wanted = standing >= np.partition(standing, -kept)[-kept]
        return met.compress(wanted | (2 * scores >= weights.sum()))


@jit
def _tally(
    figures: Ints, weights: Ints, starts: Ints, melodies: Ints, first: int, scores: Ints, met: Ints
) -> int:
    """Add each figure's weight to the melodies that have it. List those met, and count them."""
    count = 0
    for number in range(len(figures)):
        figure, weight = figures[number], weights[number]
        for place in range(starts[figure + 1] - 1, starts[figure] - 1, -1):
            melody = melodies[place]
            if melody < first:
                break
            if not scores[melody]:
                met[count] = melody
                count += 1
            scores[melody] += weight
    return count


def _figures(corpus: Corpus, steps: tuple[int, ...]) -> Any:
    """A sparse table of melodies by the figures that they have."""
    parts = [reduce(add, (_segment_figures(each, n) for n in steps)) for each in corpus.segments()]
    return vstack(parts, format="csr")


def _segment_figures(melodies: Packed, steps: int) -> Any:
    pitches = melodies["pitches"]
    sounding = pitches.used != REST
    owners = np.arange(len(melodies)).repeat(pitches.sizes)[sounding]
    classes = pitches.used[sounding].astype(np.int64) % 12
    moves = (np.diff(classes, prepend=-1) != 0) | (np.diff(owners, prepend=-1) != 0)
    owners, intervals = owners[moves], np.diff(classes[moves]) % 12
    starts = np.flatnonzero(owners[:-steps] == owners[steps:])
    numbers = np.asarray(sum(intervals[starts + step] * 12**step for step in range(steps)))
    figures = (numbers % FIGURES).astype(np.int32)
    rows = starts_of(np.bincount(owners[starts], minlength=len(melodies))).astype(np.int32)
    table = csr_array((np.ones(len(starts), bool), figures, rows), (len(melodies), FIGURES))
    table.sum_duplicates()
    return table
