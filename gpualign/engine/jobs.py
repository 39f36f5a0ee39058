"""Scores corpora against each other, tile by tile, and gathers the results."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import numpy as np

from gpualign.arrays import Floats, Ints
from gpualign.backends import choose_backend
from gpualign.corpus.collection import Corpus
from gpualign.engine.measure import AnyMeasure
from gpualign.engine.tiles import Block, Task, compute, plan
from gpualign.parallel import thread_count, threaded_map
from gpualign.progress import progress

log = logging.getLogger(__name__)

PAIRS_HELD = 1 << 20


@dataclass(frozen=True)
class Execution:
    """Where a job runs. No result depends on it."""

    backend: str = "auto"
    threads: int | None = None


def blocks(
    measure: AnyMeasure,
    queries: Corpus,
    targets: Corpus | None,
    execution: Execution,
    *,
    chosen: Ints | None = None,
    top: int | None = None,
    threshold: float | None = None,
) -> Iterator[Block]:
    """Score all queries, or the `chosen` ones. With no targets, score each pair of queries once."""
    triangle, targets = targets is None, queries if targets is None else targets
    rows = queries.sizes if chosen is None else queries.sizes[chosen]
    cells = float(rows.sum()) * float(targets.sizes.sum()) * measure.passes / (1 + triangle)
    task = Task(measure, choose_backend(execution.backend, cells), triangle, top, threshold)
    log.info("Back end: %s.", task.backend.name)

    tiles = plan(task, queries, targets, chosen)
    head = list(islice(tiles, 2))
    threads = thread_count(execution.threads)
    run = map if len(head) < 2 else partial(threaded_map, threads=threads)
    with progress("Comparing", cells) as advance:
        for block, done in run(lambda tile: (compute(task, tile), tile.cells), chain(head, tiles)):
            advance(done)
            yield block


def ranked(found: Iterable[Block], name_ranks: Ints, top: int | None) -> Block:
    """The pairs by query, then similarity, then target name: at most `top` for each query."""

    def merged(parts: list[Block]) -> Block:
        block = Block(*map(np.concatenate, zip(*parts, strict=True)))
        order = np.lexsort((name_ranks[block.targets], -block.similarities, block.queries))
        if top:
            queries = block.queries[order]
            order = order[np.arange(len(order)) - queries.searchsorted(queries) < top]
        return block.take(order)

    parts = [Block(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0), np.empty(0))]
    held = 0
    for block in found:
        parts.append(block)
        held += len(block.queries)
        if top and held > PAIRS_HELD + len(parts[0].queries):
            parts, held = [merged(parts)], 0
    return merged(parts)


def rectangle(found: Iterable[Block], shape: tuple[int, int], similarity: bool) -> Floats:
    """Distances, or similarities, as a matrix of queries by targets."""
    matrix = np.empty(shape)
    for block in found:
        matrix[block.queries, block.targets] = block.similarities if similarity else block.distances
    return matrix


def condensed(found: Iterable[Block], count: int, similarity: bool) -> Floats:
    """The upper triangle, row by row, as SciPy has it."""
    triangle = np.empty(count * (count - 1) // 2)
    for block in found:
        row = block.queries.astype(np.int64)
        place = row * (2 * count - row - 3) // 2 + block.targets - 1
        triangle[place] = block.similarities if similarity else block.distances
    return triangle
