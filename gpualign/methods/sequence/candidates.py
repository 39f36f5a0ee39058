"""Which pairs are searched for an excerpt: all, or those in which the query looks like one."""

from functools import partial
from typing import NamedTuple

import numpy as np

from gpualign.backends.anchors import Steps, interval_at
from gpualign.backends.board import Board, pair_at
from gpualign.backends.portable import along, bit_count, each_row, portable
from gpualign.backends.processor import Processor
from gpualign.backends.trials import Lists, Records, listed, reserve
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
    targets: Steps,
    selective: bool,
    processor: Processor,
    rows: Records,
    board: Board,
) -> tuple[Records, Records]:
    """A list of trials that have only their cell and their target."""
    starts = starts_of(SLOTS_PER_NOTE * selective * queries.sizes[rows["query"]])
    slots, counts = processor.zeros(starts[-1] + 1, np.uint8), processor.empty(len(rows), np.int64)
    ngrams = _Ngrams(starts, slots, counts)
    if selective:
        processor.run(_index_ngrams, rows, queries, ngrams)
    fill = partial(processor.run, _list, rows, board, queries, targets, selective, ngrams)
    return listed(processor, rows, rows["count"], fill)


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
    targets: Steps,
    selective: bool,
    ngrams: _Ngrams,
    lists: Lists,
) -> None:
    """The target is much longer than the query, or is long enough and seems to quote it."""
    for number in each_row(rows):
        row, slots = rows[number], ngrams.slots[ngrams.starts[number] :]
        m = int(queries.sizes[row["query"]])
        for place in along(row["count"]):
            target, cell, floor = pair_at(board, row, place)
            n = int(targets.sizes[target])
            suited = not selective or n >= (2 if m <= SHORT_QUERY else 3) * m
            if not suited and 10 * n >= 9 * m:
                classes = targets.classes[targets.starts[target] :]
                suited = _seems_to_quote(classes, n, slots, m, ngrams.counts[number])
            if suited and floor <= 1:
                trial = lists.trials[reserve(lists, number, 1)]
                trial["cell"], trial["target"] = cell, target
