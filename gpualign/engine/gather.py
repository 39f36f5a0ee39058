"""Gathers a job's blocks into rankings and matrices."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from gpualign.backends.selection import Block
from gpualign.support.arrays import Floats, Ints
from gpualign.support.errors import GpualignError
from gpualign.support.jit import jit
from gpualign.support.parallel import memory_size, threaded_map

PAIRS_HELD = 1 << 20

SCATTERING_THREADS = 4


class Patch(NamedTuple):
    """The values of a tile, row by row. In a triangle, only those with query < target."""

    queries: Ints
    targets: Ints
    first_target: int
    """What `targets` count from."""
    triangle: bool
    values: Floats


def ranked(found: Iterable[Block], name_ranks: Ints, top: int | None) -> Block:
    """The pairs by query, similarity, mode and target name: at most `top` for each query."""

    def order_of(block: Block) -> Ints:
        return np.lexsort(
            (name_ranks[block.targets], block.modes, -block.similarities, block.queries)
        )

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


def rectangle(found: Iterable[Patch], rows: Ints, columns: int) -> Floats:
    """A matrix of these queries, in rising order, by all targets."""
    starts = np.zeros(rows[-1] + 1, np.int64)
    starts[rows] = columns * np.arange(len(rows))
    return _scattered(found, starts, len(rows) * columns).reshape(len(rows), columns)


def condensed(found: Iterable[Patch], count: int) -> Floats:
    """The upper triangle, row by row, as SciPy has it."""
    return _scattered(found, _row_starts(count), count * (count - 1) // 2)


def square_rows(triangle: Floats, count: int, diagonal: float) -> Iterator[Floats]:
    """The rows of the symmetric matrix that `triangle` is the condensed form of."""
    starts = _row_starts(count)
    for row, start in enumerate(starts.tolist()):
        left, right = triangle[starts[:row] + row], triangle[start + row + 1 : start + count]
        yield np.concatenate([left, [diagonal], right])


def _row_starts(count: int) -> Ints:
    """In condensed form, pair (i, j) lies j places after the start of row i."""
    rows = np.arange(count)
    return rows * (2 * count - rows - 3) // 2 - 1


def _scattered(found: Iterable[Patch], row_starts: Ints, pairs: int) -> Floats:
    # Check up front: with overcommit, a too-large allocation only fails when it is filled.
    if pairs > PAIRS_HELD and 8 * pairs > (memory := memory_size()):
        raise GpualignError(
            f"{pairs:,} pairs need {8 * pairs / 1e9:,.1f} GB, and the memory holds "
            f"{memory / 1e9:,.1f} GB; dedupe and batch need no matrix"
        )
    scatter = partial(_scatter, matrix := np.empty(pairs), row_starts)
    run = map if pairs <= PAIRS_HELD else partial(threaded_map, threads=SCATTERING_THREADS)
    deque(run(scatter, found), maxlen=0)
    return matrix


@jit
def _scatter(matrix: Floats, row_starts: Ints, patch: Patch) -> None:
    at = 0
    for query in patch.queries:
        start, least = row_starts[query] + patch.first_target, query - patch.first_target
        for target in patch.targets:
            if not patch.triangle or target > least:
                matrix[np.uint64(start + target)] = patch.values[np.uint64(at)]
                at += 1
