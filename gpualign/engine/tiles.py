"""Cuts a job into tiles of about equal work, and computes one tile."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from gpualign.backends.base import Backend, TileSize
from gpualign.backends.problems import Pairs
from gpualign.backends.selection import Block, Keep, Selection
from gpualign.engine.interface import Collection, Scorer
from gpualign.engine.shards import Shard, shard_of, total_size
from gpualign.support.arrays import Floats, Ints, remaining_from, runs_within

TILES_WANTED = 32  # So that a modest job still reaches many cores.
SMALLEST_TILE = 1 / 5  # Of the largest. In less, the later passes leave most lanes empty.


class Job(NamedTuple):
    """What is asked of every tile."""

    method: Scorer
    keep: Keep
    triangle: bool
    """The two collections are one, and only pairs with query < target are scored."""


class Tile(NamedTuple):
    queries: Shard
    targets: Shard
    selection: Selection
    cells: float
    """Its share of the whole job, for showing progress."""
    floors: Floats | None = None
    """For each query of the shard. They rise as other tiles finish."""


Outcome = Block | Floats
Runner = Callable[[Iterator[Tile]], Iterator[tuple[Tile, Outcome]]]
"""Computes tiles somewhere, and yields each with its outcome, in order."""


def plan(
    job: Job, limit: TileSize, queries: Collection, targets: Collection, chosen: Ints | None = None
) -> Iterator[Tile]:
    """Tiles for all queries, or for the `chosen` ones, which are in rising order.

    In a triangle, the choice holds for the targets too.
    """
    passes, some_targets = job.method.passes, job.triangle and chosen is not None
    total = total_size(queries, chosen) * total_size(targets) * passes
    chosen = np.arange(len(queries)) if chosen is None else chosen
    cells = int(min(max(total / TILES_WANTED, limit.cells * SMALLEST_TILE), limit.cells)) // passes
    for target_shard in _shards(targets, limit, job.method, scanned=not some_targets):
        widths, by_size, remaining = (
            target_shard.sizes,
            target_shard.by_size,
            target_shard.remaining,
        )
        if some_targets:
            widths = widths * np.isin(np.arange(target_shard.first, target_shard.stop), chosen)
            by_size, remaining = by_size[widths[by_size] > 0], remaining_from(widths)
        for query_shard in _shards(queries, limit, job.method):
            stop = min(query_shard.stop, target_shard.stop - 1 if job.triangle else len(queries))
            rows = chosen[slice(*chosen.searchsorted([query_shard.first, stop]))]
            if not len(rows) or not len(by_size):
                continue
            faced = remaining[(rows + 1 - target_shard.first).clip(0) if job.triangle else 0]
            row_cells = queries.sizes[rows] * faced
            least = max(cells * len(by_size) * passes // limit.pairs, cells // limit.rows)
            for start, end in runs_within(np.minimum(np.maximum(row_cells, least), cells), cells):
                strip = float(row_cells[start:end].sum())
                local_rows = (rows[start:end] - query_shard.first).astype(np.int32)
                pieces = strip / cells if end - start == 1 or strip > 2 * cells else 1
                for span, share in _column_runs(by_size, widths, pieces, limit.lanes):
                    selection = Selection(
                        local_rows, by_size, span, in_order=target_shard.is_sorted
                    )
                    yield Tile(query_shard, target_shard, selection, strip * share * passes)


def plan_listed(
    job: Job,
    limit: TileSize,
    queries: Collection,
    targets: Collection,
    lists: Iterable[tuple[Pairs, float]],
) -> Iterator[Tile]:
    """Tiles for just these pairs. Each list comes with the share of the job that it stands for."""
    passes = job.method.passes
    for pairs, share in lists:
        widths = targets.sizes[pairs.targets]
        order = np.lexsort((widths, pairs.queries))
        rows, columns = pairs.queries[order], pairs.targets[order]
        # A query's few targets take as long as a full vector of them.
        cells = queries.sizes[rows] * widths[order] * max(passes, limit.lanes // 4)
        least = np.where(np.diff(rows, prepend=-1), limit.cells // limit.rows, 0)
        cells = cells.clip(least + limit.cells * passes // limit.pairs, limit.cells)
        for query_shard in _shards(queries, limit, job.method):
            here = np.arange(*rows.searchsorted([query_shard.first, query_shard.stop]))
            for target_shard in _shards(targets, limit, job.method) if len(here) else ():
                faced = columns[here]
                held = here[(target_shard.first <= faced) & (faced < target_shard.stop)]
                for start, stop in runs_within(cells[held], limit.cells):
                    run = held[start:stop]
                    local = rows[run] - query_shard.first, columns[run] - target_shard.first
                    selection = Selection.of(Pairs(*local))
                    yield Tile(query_shard, target_shard, selection, share * len(run) / len(rows))


def compute(job: Job, tile: Tile, backend: Backend) -> Outcome:
    """A block's indices are in the whole collections."""
    queries, targets, selection, _, floors = tile
    if job.triangle:
        selection = selection._replace(diagonal=targets.first - queries.first)
    sides = queries.encoded(), targets.encoded()
    found = job.method.search(*sides, selection, job.keep, backend, floors)
    if not isinstance(found, Block):
        return found
    return Block(found.queries + queries.first, found.targets + targets.first, *found[2:])


def _shards(
    corpus: Collection, limit: TileSize, method: Scorer, *, scanned: bool = False
) -> Iterator[Shard]:
    segments = range(len(corpus.segment_starts) - 1)
    for first in segments[:: limit.segments]:
        yield shard_of(corpus, segments[first : first + limit.segments], method, scanned=scanned)


def _column_runs(
    by_size: Ints, widths: Ints, pieces: float, lanes: int
) -> Iterator[tuple[slice, float]]:
    """Split the targets into about so many runs of equal work, each with its share of the work."""
    if pieces <= 1:
        yield slice(None), 1.0
        return
    sizes = np.add.reduceat(widths[by_size], np.arange(0, len(by_size), lanes))
    total = int(sizes.sum())
    for start, stop in runs_within(sizes, int(total / np.ceil(pieces)) + 1):
        yield slice(start * lanes, stop * lanes), int(sizes[start:stop].sum()) / total
