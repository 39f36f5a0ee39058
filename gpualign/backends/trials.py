"""Lists of trials, which live on a processor and are filled by portable loops.

A trial is one run of a recurrence: a query against a target, in one placement. Each query has a
list of its own, which a row describes, so the host's work grows with the queries and not the pairs.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpualign.backends.portable import fetch_add, portable
from gpualign.backends.problems import Pairs
from gpualign.support.arrays import Floats, Ints, concatenated_ranges, runs_within, starts_of

if TYPE_CHECKING:
    from gpualign.backends.processor import Processor

Records = NDArray[np.void]

ROW = np.dtype(
    [
        ("query", np.int32),
        ("count", np.int32),
        ("first", np.int64),  # The first of its `count` slots.
        ("cell", np.int64),  # The first of the query's cells on the board.
        ("floor", np.float64),  # No pair that is less similar is wanted.
    ],
    align=True,
)
TRIAL = np.dtype(
    [
        ("cell", np.int32),  # The pair that it serves.
        ("target", np.int32),
        ("shift", np.int32),
        ("score", np.int32),
        ("zero", np.float64),  # The score that makes a similarity of 0.
        ("span", np.float64),  # What a similarity of 1 adds to that.
        ("ideal", np.float64),  # The score that makes a distance of 0.
        ("unit", np.float64),  # The difference in score that makes a distance of 1.
        ("most", np.float64),  # The highest similarity that it may have.
    ],
    align=True,
)


class Lists(NamedTuple):
    """Lists that are being filled. One that outgrows its room is still counted."""

    trials: Records
    starts: Ints
    counts: Ints


@portable
def similarity_of(score: float, zero: float, span: float) -> float:
    return min(max((score - zero) / span, 0.0), 1.0) + 0.0  # Adding 0 turns -0 into 0.


@portable
def similarity_in(trial: Any) -> float:
    return float(min(similarity_of(trial["score"], trial["zero"], trial["span"]), trial["most"]))


@portable
def reserve(lists: Lists, number: int, count: int) -> int:
    """The first of `count` consecutive slots in one list, or -1. A pair's trials lie together."""
    first = int(lists.starts[number]) + fetch_add(lists.counts, number, count)
    return first if first + count <= lists.starts[number + 1] else -1


@portable
def describe(trial: Any, cell: int, target: int, shift: int, zero: float, span: float) -> None:
    trial["cell"], trial["target"], trial["shift"] = cell, target, shift
    trial["zero"], trial["span"], trial["ideal"], trial["most"] = zero, span, 0.0, 1.0


def listed(
    processor: "Processor", rows: Records, room: Ints | Floats, fill: Callable[[Lists], None]
) -> tuple[Records, Records]:
    """Have `fill` list trials, and return their rows and themselves.

    `room` guesses the size of each list, for one or more lists to a row: first one for each row,
    then the next for each. If a guess is too low, the lists are filled again.
    """
    while True:
        starts = starts_of(room)
        trials, counts = processor.empty(starts[-1], TRIAL), processor.zeros(len(room), np.int32)
        fill(Lists(trials, starts, counts))
        counts = processor.download(counts)
        if not np.count_nonzero(counts > room):
            break
        room = counts
    found = rows.take(np.arange(len(room)), mode="wrap")
    found["first"], found["count"] = starts[:-1], counts
    return found, trials


def parts_of(rows: Records, cost: Ints, budget: int) -> Iterator[tuple[Records, int]]:
    """Split rows, whose slots each take `cost` of some memory, into parts of about `budget`.

    Each part comes with its own cost. No part holds two pieces of one row.
    """
    costs = rows["count"] * cost
    for start, stop in runs_within(costs, budget):
        last = stop - 1
        whole = stop - int(costs[last] > budget)
        if total := int(costs[start:whole].sum()):
            yield rows[start:whole], total
        count, step = int(rows["count"][last]), max(budget // int(cost[last]), 1)
        for skipped in range(0, count if whole < stop else 0, step):
            piece = rows[last:stop].copy()
            piece["first"] += skipped
            piece["count"] = size = min(step, count - skipped)
            yield piece, size * int(cost[last])


def rows_of(queries: Ints) -> Records:
    """A row for each run of equal queries, in a list of pairs."""
    firsts = np.flatnonzero(np.diff(queries, prepend=-1))
    rows = np.zeros(len(firsts), ROW)
    rows["query"], rows["count"] = queries[firsts], np.diff(firsts, append=len(queries))
    rows["first"] = rows["cell"] = firsts
    return rows


def pairs_of(rows: Records, trials: Records) -> tuple[Pairs, Ints]:
    """The pair and the slot of each trial that is on the host."""
    slots = concatenated_ranges(rows["first"], rows["count"])
    return Pairs(rows["query"].repeat(rows["count"]), trials["target"][slots]), slots
