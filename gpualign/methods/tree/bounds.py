"""Lists the pairs of trees that may reach their floors, by two lower bounds on their distance.

Each surplus leaf and each surplus inner node costs an edit. And a mapping keeps the postorder, so
no distance is less than that between the two strings of labels (Guha et al., 2002), which Myers's
bit-parallel algorithm (1999) gives in a few operations a node.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from gpualign.backends.board import Board, pair_at
from gpualign.backends.portable import along, bit_count, each_row, local_ints, portable
from gpualign.backends.problems import EditCosts
from gpualign.backends.processor import Processor
from gpualign.backends.trials import Lists, Records, describe, listed, reserve, similarity_of
from gpualign.methods.tree.encoding import EncodedTrees
from gpualign.support.arrays import Ints, starts_of

BITS = 62
"""Of each word, so that no sum overflows."""
MOST_WORDS = 32
ALL = (1 << BITS) - 1
MASKS_FOR_EACH_PAIR = 4
"""Where the table of masks would be larger than this, the string bound is not worth it."""


class _Side(NamedTuple):
    starts: Ints
    labels: Ints
    leaves: Ints
    notes: Ints


class _Masks(NamedTuple):
    """For each row and target label, the nodes of the query that match it for less than an edit."""

    starts: Ints
    words: Ints
    labels: int


def trials_within_reach(
    queries: EncodedTrees,
    targets: EncodedTrees,
    costs: EditCosts,
    processor: Processor,
    rows: Records,
    board: Board,
) -> tuple[Records, Records]:
    own, other = (
        _Side(x.trees.starts, x.trees.labels, x.leaves, x.notes) for x in (queries, targets)
    )
    words, labels = -(-queries.sizes[rows["query"]] // BITS), costs.relabel.shape[1]
    words *= (
        (rows["floor"] > 0)
        & (words <= MOST_WORDS)
        & (labels <= MASKS_FOR_EACH_PAIR * rows["count"])
    )
    starts = starts_of(words * labels)
    masks = _Masks(starts, processor.zeros(starts[-1] + 1, np.int64), labels)
    if starts[-1]:
        processor.run(_fill_masks, rows, own, costs.relabel.ravel(), costs.indel, masks)
    fill = partial(processor.run, _list, rows, board, own, other, costs.indel, masks)
    return listed(processor, rows, rows["count"], fill)


@portable
def _fill_masks(rows: Records, queries: _Side, relabel: Ints, indel: int, masks: _Masks) -> None:
    for number in each_row(rows):
        query, words = (
            rows[number]["query"],
            (masks.starts[number + 1] - masks.starts[number]) // masks.labels,
        )
        labels, m = (
            queries.labels[queries.starts[query] :],
            queries.starts[query + 1] - queries.starts[query],
        )
        for label in along(masks.labels if words else 0):
            own = masks.words[masks.starts[number] + label * words :]
            for node in range(m):
                matches = relabel[int(labels[node]) * masks.labels + label] < indel
                own[node // BITS] |= int(matches) << node % BITS


@portable
def _string_distance(masks: Ints, words: int, m: int, labels: Ints, n: int) -> int:
    """A column is held as the rows in which it rises, and those in which it falls."""
    rises = local_ints(MOST_WORDS)
    falls = local_ints(MOST_WORDS)
    for word in range(words):
        rises[word], falls[word] = ALL, 0
    for node in range(n):
        own, carried_rise, carried_fall = masks[int(labels[node]) * words :], 1, 0
        for word in range(words):
            rise, fall = int(rises[word]), int(falls[word])
            matching = int(own[word]) | carried_fall
            level = ((matching & rise) + rise ^ rise | matching) & ALL
            up, down = fall | ~(level | rise) & ALL, rise & level
            up, carried_rise = up << 1 & ALL | carried_rise, up >> BITS - 1
            down, carried_fall = down << 1 & ALL | carried_fall, down >> BITS - 1
            steady = int(own[word]) | fall
            rises[word], falls[word] = down | ~(steady | up) & ALL, up & steady
    distance = n
    for word in range(words):
        used = (1 << min(m - word * BITS, BITS)) - 1
        distance += bit_count(int(rises[word]) & used) - bit_count(int(falls[word]) & used)
    return distance


@portable
def _list(
    rows: Records,
    board: Board,
    queries: _Side,
    targets: _Side,
    indel: int,
    masks: _Masks,
    lists: Lists,
) -> None:
    for number in each_row(rows):
        row, own = rows[number], masks.words[masks.starts[number] :]
        query, words = (
            row["query"],
            (masks.starts[number + 1] - masks.starts[number]) // masks.labels,
        )
        m = int(queries.starts[query + 1] - queries.starts[query])
        for place in along(row["count"]):
            target, cell, floor = pair_at(board, row, place)
            first, leaves = (
                targets.starts[target],
                int(queries.leaves[query]) - int(targets.leaves[target]),
            )
            n = int(targets.starts[target + 1] - first)
            zero = float(indel * (int(queries.notes[query]) + int(targets.notes[target])))
            edits = abs(leaves) + abs(m - n - leaves)
            if words and similarity_of(indel * edits, zero, -zero) >= floor:
                edits = _string_distance(own, words, m, targets.labels[first:], n)
            if similarity_of(indel * edits, zero, -zero) >= floor:
                trial = lists.trials[reserve(lists, number, 1)]
                describe(trial, cell, target, 0, zero, -zero)
                trial["unit"] = indel
