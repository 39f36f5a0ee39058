"""Which lines are searched for an excerpt: all, or those of pieces that may well quote it."""

from functools import partial
from typing import NamedTuple

import numpy as np

from gpualign.backends.anchors import Steps, interval_at
from gpualign.backends.board import Board, pair_at
from gpualign.backends.portable import along, bit_count, each_row, portable
from gpualign.backends.processor import Processor
from gpualign.backends.trials import Lists, Records, listed, reserve
from gpualign.methods.sequence.lines import Lines
from gpualign.support.arrays import Ints, starts_of

SHORT_QUERY = 32
NGRAM = 5
ONE_NGRAM_IN = 3
"""A target seems to quote a query if it holds one of its interval n-grams in so many."""
SLOTS_PER_NOTE = 64
TAGS = 62
"""The n-grams of a query are told apart by so many bits."""


class _Ngrams(NamedTuple):
    """For each row, a hash table of its query's n-grams. A slot holds 0, or a tag from 1."""

    starts: Ints
    slots: Ints
    counts: Ints


def candidates(
    queries: Steps,
    targets: Lines,
    selective: bool,
    processor: Processor,
    rows: Records,
    board: Board,
) -> tuple[Records, Records]:
    """A list of trials that have only their cell and, as their target, a line."""
    starts = starts_of(SLOTS_PER_NOTE * selective * queries.sizes[rows["query"]])
    slots, counts = processor.zeros(starts[-1] + 1, np.uint8), processor.empty(len(rows), np.int64)
    ngrams = _Ngrams(starts, slots, counts)
    if selective:
        processor.run(_index_ngrams, rows, queries, ngrams)
    fill = partial(processor.run, _list, rows, board, queries, targets, selective, ngrams)
    pieces = len(targets.others) - 1
    lines_each = 1 + (targets.others[-1] - targets.others[0]) / pieces
    return listed(processor, rows, rows["count"] * lines_each, fill)


@portable
def is_fragment_of(m: int, n: int) -> bool:
    """Whether a query of `m` notes is an excerpt of a line of `n`, by their sizes alone."""
    return m <= SHORT_QUERY and n >= 2 * m


@portable
def _slot_of(ngram: int, slots: int) -> int:
    return (ngram * 0x9E3779B1 & 0xFFFFFFFF) * slots >> 32


@portable
def _extended(ngram: int, classes: Ints, note: int) -> int:
    return (ngram << 4 | interval_at(classes, note)) & (1 << 4 * NGRAM) - 1


@portable
def _index_ngrams(rows: Records, queries: Steps, ngrams: _Ngrams) -> None:
    for number in each_row(rows):
        for _ in along(1):
            query, slots = rows[number]["query"], ngrams.slots[ngrams.starts[number] :]
            classes, m = queries.classes[queries.starts[query] :], int(queries.sizes[query])
            ngram, distinct = 0, 0
            for note in range(1, m):
                ngram = _extended(ngram, classes, note)
                slot = _slot_of(ngram, SLOTS_PER_NOTE * m)
                if note >= NGRAM and not slots[slot]:
                    slots[slot] = 1 + distinct % TAGS
                    distinct += 1
            ngrams.counts[number] = distinct


@portable
def _seems_to_quote(classes: Ints, n: int, slots: Ints, m: int, distinct: int) -> bool:
    ngram, hits, tags = 0, 0, 0
    for note in range(1, n):
        ngram = _extended(ngram, classes, note)
        tag = int(slots[_slot_of(ngram, SLOTS_PER_NOTE * m)]) * (note >= NGRAM)
        hits, tags = hits + (tag > 0), tags | 1 << tag
    kinds = bit_count(tags >> 1)
    return ONE_NGRAM_IN * hits >= distinct and ONE_NGRAM_IN * kinds >= min(distinct, TAGS)


@portable
def _list(
    rows: Records,
    board: Board,
    queries: Steps,
    targets: Lines,
    selective: bool,
    ngrams: _Ngrams,
    lists: Lists,
) -> None:
    """A piece suits if its main line is much longer than the query, or any line seems to quote it.

    For a short query, any line that is much longer will do.
    """
    for number in each_row(rows):
        row, slots = rows[number], ngrams.slots[ngrams.starts[number] :]
        m = int(queries.sizes[row["query"]])
        for place in along(row["count"]):
            target, cell, floor = pair_at(board, row, place)
            others = int(targets.others[target])
            count, tried = 1 + int(targets.others[target + 1]) - others, 0
            suited = not selective or targets.steps.sizes[target] >= 3 * m
            while not suited and tried < count:
                line = others + tried - 1 if tried else target
                n, classes = (
                    int(targets.steps.sizes[line]),
                    targets.steps.classes[targets.steps.starts[line] :],
                )
                suited, tried = is_fragment_of(m, n), tried + 1
                if not suited and 10 * n >= 9 * m:
                    suited = _seems_to_quote(classes, n, slots, m, ngrams.counts[number])
            slot = reserve(lists, number, count) if suited and floor <= 1 else -1
            for each in range(count if slot >= 0 else 0):
                trial = lists.trials[slot + each]
                trial["cell"], trial["target"] = cell, others + each - 1 if each else target
