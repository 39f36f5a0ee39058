"""The board holds each pair's best score on a processor, until the wanted ones are collected."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpualign.backends.portable import along, each_row, fetch_add, portable
from gpualign.backends.selection import Block, Selection
from gpualign.backends.trials import Records, similarity_in
from gpualign.support.arrays import Floats, Ints

if TYPE_CHECKING:
    from gpualign.backends.processor import Processor

UNSCORED, EXCLUDED = -1.0, 2.0
"""Similarities that any trial beats, and that none can reach."""
BINS = 1024
SPARE_SURVIVORS = 1024

_SURVIVOR = np.dtype(list(zip(Block._fields, Block.types(), strict=True)), align=True)


class Board(NamedTuple):
    """A cell for each pair. Place `p` of a row is the target `columns[first + p * step]`."""

    columns: Ints
    step: int
    in_order: bool
    similarities: Floats
    distances: Floats
    modes: Ints


def cleared(processor: "Processor", selection: Selection, rows: Records) -> Board:
    cells = int(rows["cell"][-1] + rows["count"][-1])
    scores = (processor.empty(cells, kind) for kind in (np.float64, np.float64, np.int8))
    board = Board(selection.columns, selection.span.step or 1, selection.in_order, *scores)
    processor.run(_clear, rows, board, 2**40 if selection.diagonal is None else selection.diagonal)
    return board


def best_floors(processor: "Processor", rows: Records, board: Board, top: int) -> Floats:
    """For each row, a similarity just under that of its `top`-th best pair, or else its floor."""
    counts, floors = processor.zeros(len(rows) * BINS, np.int32), processor.empty(len(rows), float)
    processor.run(_count_similarities, rows, board, counts)
    processor.run(_find_floors, rows, counts, top, floors)
    return floors


def survivors(
    processor: "Processor", rows: Records, board: Board, floors: Floats, expected: int
) -> Block:
    """The pairs that reach their row's floor, in no fixed order."""
    room, count = 0, expected + SPARE_SURVIVORS
    while count > room:
        room, counter = count, processor.zeros(1, np.int32)
        found = processor.empty(room, _SURVIVOR)
        processor.run(_collect, rows, board, floors, found, room, counter)
        count = int(processor.download(counter)[0])
    found = processor.download(found, count)
    return Block._make(found[name].copy() for name in Block._fields)


@portable
def pair_at(board: Board, row: Any, place: int) -> tuple[int, int, float]:
    """A pair's target in its batch, its cell, and the least similarity that could matter to it."""
    cell, column = int(row["cell"]) + place, int(row["first"]) + place * board.step
    target = column if board.in_order else int(board.columns[column])
    return target, cell, max(row["floor"], board.similarities[cell])


@portable
def run_at(trials: Records, row: Any, place: int) -> tuple[int, int]:
    """The first slot and the end of a pair's trials, for the thread at the first; else no slots.

    One thread sees to all the trials of a pair, so that no two race for its cell.
    """
    first, end = int(row["first"]) + place, int(row["first"]) + int(row["count"])
    cell, stop = trials[first]["cell"], first
    if not place or trials[first - 1]["cell"] != cell:
        while stop < end and trials[stop]["cell"] == cell:
            stop += 1
    return first, stop


@portable
def keep_best(rows: Records, trials: Records, mode: int, board: Board) -> None:
    """Of equally similar trials, that of the earlier mode wins, and then the nearer."""
    for number in each_row(rows):
        row = rows[number]
        for place in along(row["count"]):
            first, stop = run_at(trials, row, place)
            for slot in range(first, stop):
                trial, cell = trials[slot], trials[slot]["cell"]
                similarity = similarity_in(trial)
                distance = abs(trial["score"] - trial["ideal"]) / trial["unit"]
                better = similarity > board.similarities[cell]
                if similarity == board.similarities[cell]:
                    nearer = mode == board.modes[cell] and distance < board.distances[cell]
                    better = nearer or mode < board.modes[cell]
                if better:
                    board.similarities[cell], board.distances[cell] = similarity, distance
                    board.modes[cell] = mode


@portable
def _clear(rows: Records, board: Board, diagonal: int) -> None:
    for number in each_row(rows):
        row = rows[number]
        for place in along(row["count"]):
            target = int(board.columns[row["first"] + place * board.step])
            cell = row["cell"] + place
            wanted = int(row["query"]) < target + diagonal
            board.similarities[cell] = UNSCORED if wanted else EXCLUDED
            board.distances[cell] = UNSCORED


@portable
def _count_similarities(rows: Records, board: Board, counts: Ints) -> None:
    for number in each_row(rows):
        row = rows[number]
        for place in along(row["count"]):
            similarity = board.similarities[row["cell"] + place]
            if row["floor"] <= similarity < EXCLUDED:
                fetch_add(counts, number * BINS + min(int(similarity * BINS), BINS - 1), 1)


@portable
def _find_floors(rows: Records, counts: Ints, top: int, floors: Floats) -> None:
    for number in each_row(rows):
        for _ in along(1):
            level, above = BINS, 0
            while level and above < top:
                level -= 1
                above += int(counts[number * BINS + level])
            floors[number] = max(level / BINS, rows[number]["floor"])


@portable
def _collect(
    rows: Records, board: Board, floors: Floats, found: Records, room: int, counter: Ints
) -> None:
    for number in each_row(rows):
        row = rows[number]
        for place in along(row["count"]):
            cell = row["cell"] + place
            if floors[number] <= board.similarities[cell] < EXCLUDED:
                slot = fetch_add(counter, 0, 1)
                if slot < room:
                    pair = found[slot]
                    pair["queries"], pair["modes"] = row["query"], board.modes[cell]
                    pair["targets"] = board.columns[row["first"] + place * board.step]
                    pair["distances"] = board.distances[cell]
                    pair["similarities"] = board.similarities[cell]
