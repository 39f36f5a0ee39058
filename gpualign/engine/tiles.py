"""Cuts a job into tiles of about equal work, and computes one tile."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from gpualign.arrays import Floats, Ints, remaining_from, runs_within
from gpualign.backends import Backend
from gpualign.backends.problems import Pairs
from gpualign.corpus.collection import Corpus
from gpualign.engine.measure import AnyMeasure
from gpualign.engine.shards import Shard, shard_of


class Grain(NamedTuple):
    """The most that a back end is given at once: enough to be fast, and soon done after Ctrl-C."""

    segments: int
    cells: int
    pairs: int


GRAINS = {
    "cuda": Grain(segments=16, cells=10**10, pairs=1 << 20),
    "cpu": Grain(segments=1, cells=2 * 10**8, pairs=1 << 16),
    "reference": Grain(segments=1, cells=10**7, pairs=1 << 16),
}
REMOTE_CPU_GRAIN = Grain(segments=1, cells=4 * 10**9, pairs=1 << 18)  # spares Dask's scheduler
TILES_WANTED = 32  # so that a modest job still reaches many cores
LANES = 32  # a run of targets that is a multiple of this fills every vector


class Block(NamedTuple):
    """Scored pairs. The indices are positions in the two corpora."""

    queries: Ints
    targets: Ints
    distances: Floats
    similarities: Floats

    @classmethod
    def empty(cls) -> "Block":
        return cls(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0), np.empty(0))

    def take(self, which: Ints) -> "Block":
        return Block(*(column[which] for column in self))  # type: ignore[arg-type]

    def by_query(self) -> Iterator[slice]:
        """Each run of pairs that have one query."""
        edges = np.flatnonzero(np.diff(self.queries, prepend=-1, append=-1))
        return starmap(slice, pairwise(edges.tolist()))


@dataclass(frozen=True)
class Task:
    """What is asked of every tile."""

    measure: AnyMeasure
    backend: Backend
    triangle: bool = False
    """The two corpora are one, and only pairs with query < target are scored."""
    top: int | None = None
    threshold: float | None = None
    remote: bool = False

    @property
    def grain(self) -> Grain:
        name = self.backend.name
        return REMOTE_CPU_GRAIN if self.remote and name == "cpu" else GRAINS[name]


class Tile(NamedTuple):
    """Each of `rows` against each of `columns`, which index the two shards."""

    queries: Shard
    targets: Shard
    rows: Ints
    columns: Ints
    cells: float
    """Its share of the whole job, for showing progress."""
    listed: bool = False
    """Only `rows[i]` against `columns[i]`."""


Runner = Callable[[Task, Iterator[Tile]], Iterator[tuple[Tile, Block]]]
"""Computes tiles somewhere, and gives each back with its block, in order."""


def plan(
    task: Task, queries: Corpus, targets: Corpus, chosen: Ints | None = None
) -> Iterator[Tile]:
    """Tiles for all queries, or for the `chosen` ones, which are in rising order.

    In a triangle, the choice holds for the targets too.
    """
    grain, passes = task.grain, task.measure.passes
    some_targets = task.triangle and chosen is not None
    chosen = np.arange(len(queries)) if chosen is None else chosen
    total = float(queries.sizes[chosen].sum()) * float(targets.sizes.sum()) * passes
    cells = int(np.clip(total / TILES_WANTED, grain.cells / 32, grain.cells)) // passes
    for target_shard in _shards(targets, grain, task.measure):
        widths = targets.sizes[target_shard.first : target_shard.stop]
        by_size = np.argsort(widths.clip(max=2**16 - 1).astype(np.uint16), kind="stable")
        by_size = by_size[::-1].astype(np.int32)  # so that the last, part-filled vector is short
        if some_targets:
            widths = widths * np.isin(np.arange(target_shard.first, target_shard.stop), chosen)
            by_size = by_size[widths[by_size] > 0]
        for query_shard in _shards(queries, grain, task.measure):
            stop = min(query_shard.stop, target_shard.stop - 1 if task.triangle else len(queries))
            rows = chosen[slice(*chosen.searchsorted([query_shard.first, stop]))]
            if not len(rows) or not len(by_size):
                continue
            row_cells = queries.sizes[rows] * _notes_faced(task, rows, target_shard.first, widths)
            least = cells * len(by_size) * passes // grain.pairs
            for start, end in runs_within(np.maximum(row_cells, least).clip(max=cells), cells):
                strip = float(row_cells[start:end].sum())
                local_rows = (rows[start:end] - query_shard.first).astype(np.int32)
                pieces = strip / cells if end - start == 1 or strip > 2 * cells else 1
                for columns, share in _column_runs(by_size, widths, pieces):
                    yield Tile(
                        query_shard, target_shard, local_rows, columns, strip * share * passes
                    )


def plan_listed(
    task: Task, queries: Corpus, targets: Corpus, lists: Iterable[tuple[Pairs, float]]
) -> Iterator[Tile]:
    """Tiles for just these pairs. Each list comes with the share of the job that it stands for."""
    grain, passes = task.grain, task.measure.passes
    for pairs, share in lists:
        widths = targets.sizes[pairs.targets]
        order = np.lexsort((widths, pairs.queries))
        rows, columns = pairs.queries[order], pairs.targets[order]
        # A query's few targets take as long as a full vector of them.
        cells = queries.sizes[rows] * widths[order] * max(passes, LANES // 4)
        cells = cells.clip(grain.cells * passes // grain.pairs, grain.cells)
        for query_shard in _shards(queries, grain, task.measure):
            here = np.arange(*rows.searchsorted([query_shard.first, query_shard.stop]))
            for target_shard in _shards(targets, grain, task.measure) if len(here) else ():
                faced = columns[here]
                held = here[(target_shard.first <= faced) & (faced < target_shard.stop)]
                for start, stop in runs_within(cells[held], grain.cells):
                    yield Tile(
                        query_shard,
                        target_shard,
                        rows[held[start:stop]] - query_shard.first,
                        columns[held[start:stop]] - target_shard.first,
                        share * (stop - start) / len(rows),
                        listed=True,
                    )


def compute(task: Task, tile: Tile) -> Block:
    """A pure function of its arguments, wherever it runs."""
    measure, queries, targets = task.measure, tile.queries.encoded(), tile.targets.encoded()
    pairs = Pairs(tile.rows, tile.columns)
    if not tile.listed:
        pairs = Pairs(tile.rows.repeat(len(tile.columns)), np.tile(tile.columns, len(tile.rows)))
    if task.triangle:
        pairs = pairs.take(pairs.queries + tile.queries.first < pairs.targets + tile.targets.first)
    if task.threshold:
        pairs = pairs.take(measure.best_possible(queries, targets, pairs) >= task.threshold)
    if not len(pairs.queries):
        return Block.empty()
    scores = measure.score(queries, targets, pairs, task.backend)
    block = Block(pairs.queries + tile.queries.first, pairs.targets + tile.targets.first, *scores)
    if task.threshold:
        block = block.take(np.flatnonzero(block.similarities >= task.threshold))
    return _contenders(block, task.top) if task.top else block


def _shards(corpus: Corpus, grain: Grain, measure: AnyMeasure) -> Iterator[Shard]:
    segments = range(len(corpus.segment_starts) - 1)
    for first in segments[:: grain.segments]:
        yield shard_of(corpus, segments[first : first + grain.segments], measure)


def _notes_faced(task: Task, rows: Ints, first_target: int, widths: Ints) -> Ints:
    if not task.triangle:
        return np.full(len(rows), widths.sum())
    return np.asarray(remaining_from(widths)[(rows + 1 - first_target).clip(0)])


def _column_runs(by_size: Ints, widths: Ints, pieces: float) -> Iterator[tuple[Ints, float]]:
    """Split the targets into about so many runs of equal work, each with its share of the work."""
    if pieces <= 1:
        yield by_size, 1.0
        return
    notes = np.add.reduceat(widths[by_size], np.arange(0, len(by_size), LANES))
    total = int(notes.sum())
    for start, stop in runs_within(notes, int(total / np.ceil(pieces)) + 1):
        yield by_size[start * LANES : stop * LANES], int(notes[start:stop].sum()) / total


def _contenders(block: Block, top: int) -> Block:
    """Each query's `top` best, with all that tie for last place, which names will settle."""
    wanted = np.ones(len(block.queries), bool)
    for run in block.by_query():
        if len(row := block.similarities[run]) > top:
            wanted[run] = row >= np.partition(row, -top)[-top]
    return block.take(np.flatnonzero(wanted))
