"""Times jobs through the engine, and checks what was timed against the reference back end."""

import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar, Unpack, cast

import numpy as np

from gpualign.backends import choose_backend
from gpualign.backends.problems import Pairs
from gpualign.backends.selection import Keep, Selection
from gpualign.benchmark.synthetic import synthetic_tunes
from gpualign.core.packed import Packed
from gpualign.corpus.collection import Corpus
from gpualign.engine.options import LocalExecution
from gpualign.methods import method_for
from gpualign.methods.base import AnyMethod
from gpualign.support.arrays import Floats
from gpualign.support.errors import GpualignError
from gpualign.support.options import public
from gpualign.support.parallel import thread_count
from gpualign.support.table_writers import Row
from gpualign.tasks.info import info
from gpualign.tasks.options import Options
from gpualign.tasks.pairwise import cdist

JOBS: dict[str, Options] = {
    "sequence, variants": {},
    "sequence, paper": {"model": "paper"},
    "within, paper": {"model": "paper", "mode": "within"},
    "local, paper": {"model": "paper", "mode": "local"},
    "tree": {"method": "tree"},
    "string": {"method": "string"},
}
QUERIES_AND_TUNES = {"cuda": (16, 200_000), "cpu": (16, 10_000), "reference": (1, 100)}
SECONDS_EACH = 0.3

Result = TypeVar("Result")

PAIRS_CHECKED = 12
CELLS_CHECKED = 3 * 10**6


class Rate(NamedTuple):
    pairs_per_second: float
    gcups: float
    """10⁹ cells a second. A cell is a pair of notes or nodes, in a pass that every pair gets."""


@public
def bench(**options: Unpack[LocalExecution]) -> list[Row]:
    """Time each job on synthetic tunes of about 50 notes, on one back end or on all that work.

    Parameters
    ----------

    Returns
    -------
    list of dict
        With the `job`, `backend`, `threads`, `pairs_per_second` and `gcups`.
    """
    asked, threads = options.get("backend", "auto"), thread_count(options.get("threads"))
    rows: list[Row] = []
    for backend in [r["backend"] for r in info() if r["works"]] if asked == "auto" else [asked]:
        counts = enumerate(QUERIES_AND_TUNES[str(backend)])
        queries, tunes = (Corpus(synthetic_tunes(count, seed=seed)) for seed, count in counts)
        for job, settings in JOBS.items():
            where = cast(Options, {"backend": backend, "threads": threads})
            pairs, gcups = rate_of(queries, tunes, settings | where, SECONDS_EACH)
            rows.append({"job": job, **where, "pairs_per_second": round(pairs), "gcups": gcups})
    return rows


def fastest(work: Callable[[], Result], seconds: float) -> tuple[float, Result]:
    """The best time of as many runs as fit in `seconds`, and at least two, with the result."""
    times: list[float] = []
    while len(times) < 2 or sum(times[1:]) < seconds:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def rate_of(queries: Corpus, targets: Corpus, options: Options, seconds: float) -> Rate:
    """The rate of `cdist`, with the corpus already encoded."""
    best, matrix = fastest(lambda: cdist(queries, targets, **options), seconds)
    method = method_for(options)
    check(method, queries, targets, matrix)
    cells = _size_of(queries, method) * _size_of(targets, method) * method.passes
    return Rate(matrix.size / best, cells / best / 1e9)


def check(method: AnyMethod, queries: Corpus, targets: Corpus, distances: Floats) -> None:
    """Compute a random sample of the matrix again on the reference back end."""
    rng = np.random.default_rng(0)
    rows, columns = (rng.integers(size, size=PAIRS_CHECKED) for size in distances.shape)
    cells = (queries.sizes[rows] * targets.sizes[columns] * method.passes).cumsum()
    each = np.arange(max(1, int((cells < CELLS_CHECKED).sum())), dtype=np.int32)
    sample = (
        method.encode(Packed.of([corpus[index] for index in chosen[each].tolist()]))
        for corpus, chosen in [(queries, rows), (targets, columns)]
    )
    pairs, reference = Selection.of(Pairs(each, each)), choose_backend("reference")
    expected = method.search(next(sample), next(sample), pairs, Keep(dense="distances"), reference)
    if not np.array_equal(distances[rows[each], columns[each]], expected):
        raise GpualignError("a result differs from that of the reference back end")


def _size_of(corpus: Corpus, method: AnyMethod) -> int:
    return sum(int(method.encode(segment).sizes.sum()) for segment in corpus.segments())
