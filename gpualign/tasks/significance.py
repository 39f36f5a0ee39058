"""E-values: how many hits this good an unrelated query of the same kind would get in a corpus.

Each query is scored against a fixed sample of the corpus, nearly all of which is unrelated to it.
A Weibull tail through two quantiles of those scores gives the chance of any higher one.
"""

from functools import cached_property
from typing import cast
from weakref import WeakKeyDictionary

import numpy as np

from gpualign.core.line import Line
from gpualign.core.notation import REST
from gpualign.core.packed import Packed
from gpualign.corpus.collection import Corpus
from gpualign.engine.gather import rectangle
from gpualign.engine.jobs import patches
from gpualign.engine.options import Execution, LocalExecution
from gpualign.methods.base import AnyMethod, Tail
from gpualign.support.arrays import Floats, Ints, concatenated_ranges, starts_of
from gpualign.support.options import picked

FEWEST, MOST, ONE_IN = 96, 256, 8
"""The sample is one piece in so many, within these limits. Decoys fill up a smaller corpus."""
FEWEST_DECOYS, DECOY_NOTES, RUN = 16, 200_000, 3
QUANTILES, ROBUST_QUANTILES = (0.5, 0.95), (0.35, 0.7)
OPENING = 24
"""Pieces that open with so many equal intervals are copies, and are sampled once."""
RELATED = 1e-4
"""A piece whose score is less likely than this, by a first fit, is left out of the second."""
LEAST_SPREAD = 0.4
"""In notes of the query. Scores come in steps, so two quantiles may coincide."""
QUERIES_AT_ONCE = 1 << 14

_samples: WeakKeyDictionary[Corpus, Corpus] = WeakKeyDictionary()


class Significance:
    """The null model of each of the `chosen` queries. All are fitted together, on first use."""

    def __init__(
        self,
        method: AnyMethod,
        queries: Corpus,
        chosen: Ints,
        corpus: Corpus,
        execution: LocalExecution,
        tries: Floats | float = 1,
    ) -> None:
        """A query that is one of several `tries` has as many times the chances."""
        self._method, self._queries, self._chosen, self._corpus = method, queries, chosen, corpus
        self._chances = np.full(len(queries), len(corpus) * tries, float)
        self._shape = method.tail(chosen[:0]).shape
        # A Dask client may have closed by the time an E-value is asked for.
        self._execution = cast(Execution, picked(LocalExecution, execution))

    def evalue(self, query: int, similarity: float) -> float:
        origin, slope = self._tails[:, query]
        return float(self._chances[query] * _chance(similarity, origin, slope, self._shape))

    def least_similarities(self, evalue: float) -> Floats:
        """For each query, the similarity that has this E-value."""
        (origin, slope), surprise = self._tails, np.log(np.maximum(self._chances / evalue, 1))
        return np.where(surprise > 0, origin + surprise ** (1 / self._shape) / slope, 0)

    @cached_property
    def _tails(self) -> Floats:
        if (sample := _samples.get(self._corpus)) is None:
            sample = _samples[self._corpus] = _sample_of(self._corpus)
        tails, notes = np.ones((2, len(self._queries))), _sounding_notes(self._queries)
        for start in range(0, len(self._chosen), QUERIES_AT_ONCE):
            chosen = self._chosen[start : start + QUERIES_AT_ONCE]
            job = self._method, self._queries, sample, self._execution
            scores = rectangle(patches(*job, similarity=True, chosen=chosen), chosen, len(sample))
            sizes = notes[chosen]
            tails[:, chosen] = fitted(scores, self._method.tail(sizes), LEAST_SPREAD / sizes)
        return tails


def fitted(scores: Floats, tail: Tail, least_spread: Floats) -> Floats:
    """The origin and the slope of each row's tail."""
    scores = np.sort(scores)
    counts = np.full(len(scores), scores.shape[1])
    origin, slope = _through_quantiles(scores, counts, ROBUST_QUANTILES, tail, least_spread)
    is_unrelated = _chance(scores, origin[:, None], slope[:, None], tail.shape) >= RELATED
    return _through_quantiles(scores, is_unrelated.sum(axis=1), QUANTILES, tail, least_spread)


def _through_quantiles(
    scores: Floats, counts: Ints, quantiles: tuple[float, float], tail: Tail, least_spread: Floats
) -> Floats:
    """Of each sorted row's first so many. Where many score 0, the quantiles move up past those."""
    lower, upper = quantiles
    beyond = np.clip(1 - (scores == 0).sum(axis=1) / counts, 1 / counts, 1 - lower)
    shares = np.array([beyond, beyond * (1 - upper) / (1 - lower)])
    places, rows = (1 - shares) * (counts - 1), np.arange(len(scores))
    below, above = (scores[rows, rounded(places).astype(int)] for rounded in (np.floor, np.ceil))
    low, high = below + (above - below) * (places % 1)
    heights = (-np.log(shares)) ** (1 / tail.shape)
    slope = (heights[1] - heights[0]) / np.maximum(high - low, least_spread)
    slope *= (tail.usual_slopes / slope) ** tail.trust
    # No score exceeds 1, so a common figure ties there with more pieces than its quantile says.
    perfect = (counts - (scores < 1).sum(axis=1)) / counts
    height = (-np.log(np.maximum(shares[1], perfect))) ** (1 / tail.shape)
    return np.array([high.clip(tail.lowest) - height / slope, slope])


def _chance(similarity: Floats | float, origin: Floats, slope: Floats, shape: float) -> Floats:
    return np.asarray(np.exp(-(np.maximum((similarity - origin) * slope, 0) ** shape)))


def _sounding_notes(corpus: Corpus) -> Ints:
    """A rest adds no evidence."""
    columns = (segment["pitches"] for segment in corpus.segments())
    return np.concatenate(
        [np.diff(starts_of(each.used != REST)[starts_of(each.sizes)]) for each in columns]
    )


def _sample_of(corpus: Corpus) -> Corpus:
    size = min(max(len(corpus) // ONE_IN, FEWEST), MOST, len(corpus))
    chosen = (2 * np.arange(size) + 1) * len(corpus) // (2 * size)
    parts = [segment.take(places) for segment, places in corpus.segments_with(chosen)]
    real, rng = Packed.concatenate(parts), np.random.default_rng(0)
    openings = {_opening(real["pitches"][piece]): piece for piece in range(size)}
    real = real.take(np.sort(list(openings.values())))
    if (size := len(real)) < FEWEST:
        count = min(max(DECOY_NOTES * size // real.note_count, FEWEST_DECOYS), FEWEST - size)
        pieces = list(real)
        decoys = Packed.of([_shuffled(pieces[number % size], rng) for number in range(count)])
        real = Packed.concatenate([real, decoys])
    return Corpus(real)


def _opening(pitches: Ints) -> bytes:
    return bytes(np.diff(pitches[pitches != REST][: OPENING + 1]).data)


def _shuffled(line: Line, rng: np.random.Generator) -> Line:
    """A decoy: short runs of its notes in another order, which keeps its key and its figures."""
    firsts = rng.permutation(np.arange(0, len(line), RUN))
    order = concatenated_ranges(firsts, np.minimum(RUN, len(line) - firsts))
    others = tuple(_shuffled(other, rng) for other in line.others)
    return Line(line.pitches[order], line.lengths[order], meters=line.meters, others=others)
