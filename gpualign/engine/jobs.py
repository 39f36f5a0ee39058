"""Runs a method over two collections, tile by tile."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, cast

from gpualign.backends import Workload, choose_backend
from gpualign.backends.base import Backend, TileSize
from gpualign.backends.selection import Block, Keep
from gpualign.engine.floors import Floors
from gpualign.engine.gather import Patch
from gpualign.engine.interface import Collection, Scorer
from gpualign.engine.options import Execution
from gpualign.engine.shards import total_size
from gpualign.engine.tiles import Job, Outcome, Runner, Tile, compute, plan, plan_listed
from gpualign.support.arrays import Floats, Ints
from gpualign.support.parallel import BRIEF_CELLS, thread_count, threaded_map
from gpualign.support.progress import progress

if TYPE_CHECKING:
    from gpualign.engine.checkpoint import Checkpoint

log = logging.getLogger(__name__)

EVERYTHING = Keep()


def blocks(
    method: Scorer,
    queries: Collection,
    targets: Collection | None,
    execution: Execution,
    *,
    chosen: Ints | None = None,
    keep: Keep = EVERYTHING,
    least: Floats | None = None,
    prefilter: bool = False,
    checkpoint: "Checkpoint | None" = None,
) -> Iterator[Block]:
    """Score all queries, or the `chosen` ones. With no targets, score each pair of them once.

    `least` holds, for each query, the lowest similarity to keep.
    """
    job = Job(method, keep, targets is None)
    found = _outcomes(job, queries, targets, execution, chosen, checkpoint, prefilter, least)
    for _, block in found:
        yield cast(Block, block)


def patches(
    method: Scorer,
    queries: Collection,
    targets: Collection | None,
    execution: Execution,
    *,
    similarity: bool,
    chosen: Ints | None = None,
    checkpoint: "Checkpoint | None" = None,
) -> Iterator[Patch]:
    """Like `blocks`, for one value of every pair."""
    job = Job(method, Keep(dense="similarities" if similarity else "distances"), targets is None)
    for tile, values in _outcomes(job, queries, targets, execution, chosen, checkpoint):
        rows, columns = tile.selection.rows + tile.queries.first, tile.selection.targets
        yield Patch(rows, columns, tile.targets.first, job.triangle, cast(Floats, values))


def _outcomes(
    job: Job,
    queries: Collection,
    targets: Collection | None,
    execution: Execution,
    chosen: Ints | None,
    checkpoint: "Checkpoint | None",
    prefilter: bool = False,
    least: Floats | None = None,
) -> Iterator[tuple[Tile, Outcome]]:
    size, count = total_size(queries, chosen), len(queries if chosen is None else chosen)
    faced = (size / 2, count / 2) if targets is None else (total_size(targets), len(targets))
    targets, threads = targets or queries, thread_count(execution.get("threads"))
    work = Workload(
        size * faced[0] * job.method.passes, count * faced[1], size / max(count, 1), threads
    )
    floors = Floors(len(queries), len(targets), job.keep.top, least)
    with (
        workers(job, execution, work) as (limit, run),
        progress("Comparing", work.cells) as advance,
    ):
        if prefilter:
            from gpualign.engine.prefilter import candidates

            listed = candidates(job, queries, targets, chosen)
            tiles = plan_listed(job, limit, queries, targets, listed)
        else:
            tiles = plan(job, limit, queries, targets, chosen)
        tiles = map(floors.given_to, tiles)
        results = (
            checkpoint.resume(run, (queries, targets), job, tiles) if checkpoint else run(tiles)
        )
        for tile, outcome in results:
            floors.learn(outcome)
            advance(tile.cells)
            yield tile, outcome


@contextmanager
def workers(job: Job, execution: Execution, work: Workload) -> Iterator[tuple[TileSize, Runner]]:
    """The size of tile that suits this machine or the cluster, and the means to run tiles."""
    name = execution.get("backend")
    if client := execution.get("client"):
        from gpualign.engine.remote import remote_workers

        with remote_workers(client, job, name, work) as remote:
            yield remote
        return
    backend = choose_backend(name, job.method.kernels, work)
    log.info("Back end: %s.", backend.name)
    threads = backend.threads(execution.get("threads"))
    try:
        yield backend.tile_size, partial(_run_here, job, backend, threads)
    finally:
        backend.release()


def _run_here(
    job: Job, backend: Backend, threads: int, tiles: Iterator[Tile]
) -> Iterator[tuple[Tile, Outcome]]:
    head = list(islice(tiles, 2))
    brief = len(head) < 2 and all(tile.cells < BRIEF_CELLS for tile in head)
    run = map if brief else partial(threaded_map, threads=threads)
    return run(lambda tile: (tile, compute(job, tile, backend)), chain(head, tiles))
