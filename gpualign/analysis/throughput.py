"""Times jobs through the engine, and checks what was timed against the reference back end."""

import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from gpualign.arrays import Floats
from gpualign.backends import Backend
from gpualign.backends.problems import Pairs
from gpualign.corpus.collection import Corpus
from gpualign.engine.jobs import Execution, blocks, rectangle
from gpualign.engine.measure import AnyMeasure
from gpualign.errors import GpualignError
from gpualign.packed import Packed

Result = TypeVar("Result")

PAIRS_CHECKED = 12
CELLS_CHECKED = 3 * 10**6


class Rate(NamedTuple):
    pairs_per_second: float
    gcups: float
    """10⁹ cells a second. A cell is one pair of notes, or of nodes, in one pass."""


def fastest(work: Callable[[], Result], seconds: float) -> tuple[float, Result]:
    """The best time of as many runs as fit in `seconds`, and at least two, with the result."""
    times: list[float] = []
    while len(times) < 2 or sum(times[1:]) < seconds:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def rate_of(
    measure: AnyMeasure, queries: Corpus, targets: Corpus, execution: Execution, seconds: float
) -> Rate:
    """All queries against all targets, as `cdist` does it, with the corpus already encoded."""
    shape = len(queries), len(targets)
    best, matrix = fastest(
        lambda: rectangle(blocks(measure, queries, targets, execution), shape, False), seconds
    )
    check(measure, queries, targets, matrix)
    cells = _size_of(queries, measure) * _size_of(targets, measure) * measure.passes
    return Rate(matrix.size / best, cells / best / 1e9)


def check(measure: AnyMeasure, queries: Corpus, targets: Corpus, distances: Floats) -> None:
    """Compute a random sample of the matrix again on the reference back end."""
    rng = np.random.default_rng(0)
    rows, columns = (rng.integers(size, size=PAIRS_CHECKED) for size in distances.shape)
    cells = (queries.sizes[rows] * targets.sizes[columns] * measure.passes).cumsum()
    each = np.arange(max(1, int((cells < CELLS_CHECKED).sum())), dtype=np.int32)
    sample = (
        measure.encode(Packed.of([corpus[index] for index in chosen[each].tolist()]))
        for corpus, chosen in [(queries, rows), (targets, columns)]
    )
    expected = measure.score(next(sample), next(sample), Pairs(each, each), Backend("reference"))
    if not np.array_equal(distances[rows[each], columns[each]], expected.distances):
        raise GpualignError("a result differs from that of the reference back end")


def _size_of(corpus: Corpus, measure: AnyMeasure) -> int:
    return sum(int(measure.encode(segment).sizes.sum()) for segment in corpus.segments())
