"""Gathers a job's blocks into rankings and matrices."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from gpualign.backends.problems import Block
from gpualign.support.arrays import Floats, Ints
from gpualign.support.errors import GpualignError

PAIRS_HELD = 1 << 20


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


def rectangle(found: Iterable[Block], rows: Ints, columns: int, similarity: bool) -> Floats:
    """Distances, or similarities, as a matrix of these queries, in rising order, by all targets."""
    starts = np.zeros(rows[-1] + 1, np.int64)
    starts[rows] = columns * np.arange(len(rows))
    return _scattered(found, starts, len(rows) * columns, similarity).reshape(len(rows), columns)


def condensed(found: Iterable[Block], count: int, similarity: bool) -> Floats:
    """The upper triangle, row by row, as SciPy has it."""
    return _scattered(found, _row_starts(count), count * (count - 1) // 2, similarity)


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


def _scattered(found: Iterable[Block], row_starts: Ints, pairs: int, similarity: bool) -> Floats:
    # Check up front: with overcommit, a too-large allocation only fails when it is filled.
    if pairs > PAIRS_HELD and 8 * pairs > (memory := _memory()):
        raise GpualignError(
            f"{pairs:,} pairs need {8 * pairs / 1e9:,.1f} GB, and the memory holds "
            f"{memory / 1e9:,.1f} GB; dedupe and batch need no matrix"
        )
    values = np.empty(pairs)
    for queries, targets, distances, similarities, _ in found:
        values[row_starts[queries] + targets] = similarities if similarity else distances
    return values


def _memory() -> int:
    total: int = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # psutil does not see a container's limit.
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total
