"""Runs a method over two collections, tile by tile."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING

from gpualign.backends import choose_backend
from gpualign.backends.base import Backend, TileSize
from gpualign.backends.problems import Block, Keep
from gpualign.engine.interface import Collection, Scorer
from gpualign.engine.options import Execution
from gpualign.engine.tiles import Job, Runner, Tile, compute, plan, plan_listed
from gpualign.support.arrays import Ints
from gpualign.support.parallel import BRIEF_CELLS, threaded_map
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
    prefilter: bool = False,
    checkpoint: "Checkpoint | None" = None,
) -> Iterator[Block]:
    """Score all queries, or the `chosen` ones. With no targets, score each pair of them once."""
    job, targets = Job(method, keep, targets is None), queries if targets is None else targets
    size = float((queries.sizes if chosen is None else queries.sizes[chosen]).sum())
    cells = size * (size / 2 if job.triangle else float(targets.sizes.sum())) * method.passes
    with _workers(job, execution, cells) as (limit, run), progress("Comparing", cells) as advance:
        if prefilter:
            from gpualign.engine.prefilter import candidates

            listed = candidates(job, queries, targets, chosen)
            tiles = plan_listed(job, limit, queries, targets, listed)
        else:
            tiles = plan(job, limit, queries, targets, chosen)
        results = (
            checkpoint.resume(run, (queries, targets), job, tiles) if checkpoint else run(tiles)
        )
        for tile, block in results:
            advance(tile.cells)
            yield block


def _workers(
    job: Job, execution: Execution, cells: float
) -> AbstractContextManager[tuple[TileSize, Runner]]:
    name = execution.get("backend")
    if client := execution.get("client"):
        from gpualign.engine.remote import remote_workers

        return remote_workers(client, job, name, cells)
    backend = choose_backend(name, job.method.kernels, cells)
    log.info("Back end: %s.", backend.name)
    threads = backend.threads(execution.get("threads"))
    return nullcontext((backend.tile_size, partial(_run_here, job, backend, threads)))


def _run_here(
    job: Job, backend: Backend, threads: int, tiles: Iterator[Tile]
) -> Iterator[tuple[Tile, Block]]:
    head = list(islice(tiles, 2))
    brief = len(head) < 2 and all(tile.cells < BRIEF_CELLS for tile in head)
    run = map if brief else partial(threaded_map, threads=threads)
    return run(lambda tile: (tile, compute(job, tile, backend)), chain(head, tiles))
