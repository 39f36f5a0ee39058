"""Scores a list of pairs that are scattered over a collection.

Each tile gathers and encodes just its own items, so its cost does not depend on the collection.
"""

from collections.abc import Iterator
from threading import Lock
from typing import Protocol, cast

import numpy as np
from xxhash import xxh3_128_digest

from gpualign.backends import Workload
from gpualign.backends.base import TileSize
from gpualign.backends.problems import Pairs
from gpualign.backends.selection import Block, Keep, Selection
from gpualign.engine.checkpoint import Checkpoint
from gpualign.engine.interface import Opaque, Scorer
from gpualign.engine.jobs import workers
from gpualign.engine.options import Execution
from gpualign.engine.shards import Shard
from gpualign.engine.tiles import Job, Tile
from gpualign.support.arrays import Floats, Ints, runs_within, starts_of
from gpualign.support.parallel import thread_count
from gpualign.support.progress import progress

SIZE_OF_A_TILE = 1 << 21
"""The most that the items of one tile add up to."""
TILES_FETCHED = 12
"""Fetching visits each segment of the collection, so it is done for this many tiles at once."""


class Items(Protocol):
    """Items of known sizes, of which any can be fetched."""

    @property
    def sizes(self) -> Ints: ...

    def take(self, indices: Ints) -> Opaque:
        """These items, whose indices rise. The result has a `take` too."""

    def digest(self) -> bytes: ...


def similarities_of(
    method: Scorer,
    queries: Items,
    targets: Items,
    pairs: Pairs,
    execution: Execution,
    checkpoint: Checkpoint,
    threshold: float | None = None,
) -> Floats:
    """One for each pair, or 0 where it is under the threshold."""
    count = len(targets.sizes)
    codes, back = np.unique(pairs.queries * np.int64(count) + pairs.targets, return_inverse=True)
    found, (rows, columns) = np.zeros(len(codes)), np.divmod(codes, count)
    if not len(codes):
        return found
    heights, widths = queries.sizes[rows], targets.sizes[columns]
    cells, threads = heights * widths * method.passes, thread_count(execution.get("threads"))
    work = Workload(float(cells.sum()), len(codes), float(heights.mean()), threads)
    job = Job(method, Keep(threshold=threshold), triangle=False)
    with (
        workers(job, execution, work) as (limit, run),
        progress("Comparing", work.cells) as advance,
    ):
        runs = _runs(rows, cells, heights + widths, limit)
        own, other = _Gathered(queries, rows, runs), _Gathered(targets, columns, runs)
        tiles = (
            Tile(
                own.shard(number, method),
                other.shard(number, method),
                _selection(own.places(number), other.places(number), widths[start:stop]),
                float(cells[start:stop].sum()),
            )
            for number, (start, stop) in enumerate(runs)
        )
        for tile, outcome in checkpoint.resume(run, (own, other), job, tiles):
            block = cast(Block, outcome)
            scored = own.indices[block.queries] * count + other.indices[block.targets]
            found[codes.searchsorted(scored)] = block.similarities
            advance(tile.cells)
    return found[back]


def _runs(rows: Ints, cells: Ints, sizes: Ints, limit: TileSize) -> list[tuple[int, int]]:
    """Each pair takes the largest of its shares of a tile's limits."""
    shares = np.maximum(cells / limit.cells, sizes / SIZE_OF_A_TILE / limit.segments)
    least = np.where(np.diff(rows, prepend=-1), 1 / limit.rows, 1 / limit.pairs)
    return runs_within(np.ceil(shares.clip(least, 1) * 2**30).astype(np.int64), 2**30)


def _selection(rows: Ints, columns: Ints, widths: Ints) -> Selection:
    order = np.lexsort((widths, rows))
    return Selection.of(Pairs(rows[order], columns[order]))


class _Gathered:
    """One side of the pairs as a `Collection`, with a segment for the items of each run."""

    def __init__(self, items: Items, listed: Ints, runs: list[tuple[int, int]]) -> None:
        self._items, self._listed, self._runs = items, listed, runs
        distinct = [np.unique(listed[start:stop]) for start, stop in runs]
        self.indices = np.concatenate(distinct)
        self.segment_starts = starts_of([len(each) for each in distinct])
        self._fetched: dict[int, tuple[Ints, Opaque]] = {}
        self._lock = Lock()

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def sizes(self) -> Ints:
        return np.asarray(self._items.sizes[self.indices])

    def places(self, number: int) -> Ints:
        """Where in its segment each pair of a run has its item."""
        listed = self._listed[slice(*self._runs[number])]
        return np.asarray(self._held(number).searchsorted(listed), np.int32)

    def shard(self, number: int, method: Scorer) -> Shard:
        return Shard(self, range(number, number + 1), method, shared=False)

    def segments(self, numbers: range | None = None, *, joined: bool = False) -> Iterator[Opaque]:
        for number in numbers or range(len(self._runs)):
            with self._lock:
                indices, items = self._fetch(number - number % TILES_FETCHED)
            yield items.take(indices.searchsorted(self._held(number)))

    def fingerprint(self, numbers: range) -> None:
        return None

    def digest(self) -> bytes:
        listed = self._listed.tobytes() + self.segment_starts.tobytes()
        return self._items.digest() + xxh3_128_digest(listed)

    def _fetch(self, first: int) -> tuple[Ints, Opaque]:
        """Tiles start in about their order, so the latest two fetches are enough to keep."""
        if first not in self._fetched:
            edges = self.segment_starts[first : first + TILES_FETCHED + 1]
            indices = np.unique(self.indices[edges[0] : edges[-1]])
            self._fetched = dict(list(self._fetched.items())[-1:])
            self._fetched[first] = indices, self._items.take(indices)
        return self._fetched[first]

    def _held(self, number: int) -> Ints:
        return self.indices[self.segment_starts[number] : self.segment_starts[number + 1]]
