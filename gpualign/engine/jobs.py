"""Scores corpora against each other, tile by tile, and gathers the results."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gpualign.arrays import Floats, Ints
from gpualign.backends import Backend, choose_backend
from gpualign.corpus.collection import Corpus
from gpualign.engine.measure import AnyMeasure
from gpualign.engine.tiles import Block, Runner, Task, Tile, compute, plan, plan_listed
from gpualign.errors import GpualignError
from gpualign.parallel import CELLS_IN_A_MOMENT, thread_count, threaded_map
from gpualign.progress import progress

if TYPE_CHECKING:
    from gpualign.engine.checkpoint import Checkpoint

log = logging.getLogger(__name__)

PAIRS_HELD = 1 << 20
BYTES_TAKEN_FOR_GRANTED = 1 << 26


@dataclass(frozen=True)
class Execution:
    """Where a job runs. No result depends on it."""

    backend: str = "auto"
    threads: int | None = None
    client: Any = None
    """A Dask `Client`, or the address of a scheduler."""


def blocks(
    measure: AnyMeasure,
    queries: Corpus,
    targets: Corpus | None,
    execution: Execution,
    *,
    chosen: Ints | None = None,
    top: int | None = None,
    threshold: float | None = None,
    prefilter: bool = False,
    checkpoint: "Checkpoint | None" = None,
) -> Iterator[Block]:
    """Score all queries, or the `chosen` ones. With no targets, score each pair of them once."""
    triangle, targets = targets is None, queries if targets is None else targets
    notes = float((queries.sizes if chosen is None else queries.sizes[chosen]).sum())
    cells = notes * (notes / 2 if triangle else float(targets.sizes.sum())) * measure.passes
    with _workers(execution, cells) as (backend, run), progress("Comparing", cells) as advance:
        task = Task(measure, backend, triangle, top, threshold, remote=bool(execution.client))
        if prefilter:
            from gpualign.engine.prefilter import candidates

            tiles = plan_listed(task, queries, targets, candidates(task, queries, targets, chosen))
        else:
            tiles = plan(task, queries, targets, chosen)
        if checkpoint:
            run = partial(checkpoint.resume, run, (queries, targets))
        for tile, block in run(task, tiles):
            advance(tile.cells)
            yield block


def _workers(execution: Execution, cells: float) -> AbstractContextManager[tuple[Backend, Runner]]:
    if execution.client:
        from gpualign.engine.remote import remote_workers

        return remote_workers(execution.client, execution.backend, cells)
    backend = choose_backend(execution.backend, cells)
    log.info("Back end: %s.", backend.name)
    return nullcontext((backend, partial(_run_here, threads_for(backend, execution.threads))))


def threads_for(backend: Backend, threads: int | None) -> int:
    """Two keep a GPU stream busy. More would only hold large tiles in memory while they wait."""
    if backend.name != "cuda":
        return thread_count(threads)
    from gpualign.backends.cuda import device, device_count

    enough = 2 * device.STREAMS * device_count()
    return enough if threads is None else min(thread_count(threads), enough)


def _run_here(threads: int, task: Task, tiles: Iterator[Tile]) -> Iterator[tuple[Tile, Block]]:
    head = list(islice(tiles, 2))
    brief = len(head) < 2 and all(tile.cells < CELLS_IN_A_MOMENT for tile in head)
    run = map if brief else partial(threaded_map, threads=threads)
    return run(lambda tile: (tile, compute(task, tile)), chain(head, tiles))


def ranked(found: Iterable[Block], name_ranks: Ints, top: int | None) -> Block:
    """The pairs by query, then similarity, then target name: at most `top` for each query."""

    def order_of(block: Block) -> Ints:
        return np.lexsort((name_ranks[block.targets], -block.similarities, block.queries))

    return first_of_each_query(found, order_of, top)


def first_of_each_query(
    found: Iterable[Block], order_of: Callable[[Block], Ints], count: int | None
) -> Block:
    """Each query's first `count` pairs, or all, in an order that is by query before all else.

    The others are dropped along the way, so that memory stays flat.
    """

    def merged(parts: list[Block]) -> Block:
        block = Block(*map(np.concatenate, zip(*parts, strict=True)))
        order = order_of(block)
        if count:
            queries = block.queries[order]
            order = order[np.arange(len(order)) - queries.searchsorted(queries) < count]
        return block.take(order)

    parts, held = [Block.empty()], 0
    for block in found:
        if len(block.queries):
            parts.append(block)
            held += len(block.queries)
        if count and held > PAIRS_HELD + len(parts[0].queries):
            parts, held = [merged(parts)], 0
    return merged(parts)


def rectangle(found: Iterable[Block], shape: tuple[int, int], similarity: bool) -> Floats:
    """Distances, or similarities, as a matrix of queries by targets."""
    matrix = _allocate(shape[0] * shape[1]).reshape(shape)
    for block in found:
        matrix[block.queries, block.targets] = block.similarities if similarity else block.distances
    return matrix


def condensed(found: Iterable[Block], count: int, similarity: bool) -> Floats:
    """The upper triangle, row by row, as SciPy has it."""
    triangle = _allocate(count * (count - 1) // 2)
    for block in found:
        place = _row_starts(block.queries, count) + block.targets
        triangle[place] = block.similarities if similarity else block.distances
    return triangle


def square_rows(triangle: Floats, count: int, diagonal: float) -> Iterator[Floats]:
    """The rows of the symmetric matrix that `triangle` is the condensed form of."""
    starts = _row_starts(np.arange(count), count)
    for row, start in enumerate(starts.tolist()):
        left, right = triangle[starts[:row] + row], triangle[start + row + 1 : start + count]
        yield np.concatenate([left, [diagonal], right])


def _row_starts(rows: Ints, count: int) -> Ints:
    """In condensed form, pair (i, j) lies j places after the start of row i."""
    rows = rows.astype(np.int64)
    return rows * (2 * count - rows - 3) // 2 - 1


def _allocate(pairs: int) -> Floats:
    """The system would promise any amount, and kill the job hours later."""
    if 8 * pairs > BYTES_TAKEN_FOR_GRANTED and 8 * pairs > (memory := _memory()):
        raise GpualignError(
            f"{pairs:,} pairs need {8 * pairs / 1e9:,.1f} GB, and the memory holds "
            f"{memory / 1e9:,.1f} GB; dedupe and batch need no matrix"
        )
    return np.empty(pairs)


def _memory() -> float:
    limits = [float("inf")]
    with suppress(AttributeError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))  # a container's
    return min(limits)
