"""The portable loops that list an excerpt's trials: as written, or in a window at each anchor."""

from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from gpualign.backends.anchors import ANCHORS, BEST_STEP
from gpualign.backends.board import run_at
from gpualign.backends.portable import along, bit_count, each_row, fetch_add, lowest_bit, portable
from gpualign.backends.problems import Sequences
from gpualign.backends.trials import Lists, Records, describe, reserve
from gpualign.core.line import MAX_NOTES
from gpualign.methods.sequence.candidates import SHORT_QUERY
from gpualign.methods.sequence.lines import Lines
from gpualign.methods.sequence.placement import nearest_octaves
from gpualign.methods.sequence.tempos import Queries, forgive, rescale, steadied, tempo_at
from gpualign.methods.sequence.views import SIXTEENTH
from gpualign.support.arrays import Ints

REACH, MARGIN = 3, 8
"""A window has `REACH` notes for each of the query's, and `MARGIN` more."""
EVERYWHERE = MAX_NOTES
RUNNER_UP = 0.5
"""The share of the best anchor's score that another needs."""
SCORE_FOR_A_LONG_QUERY = 60
"""A long query is taken for an excerpt only at an anchor that scores this, or half its size."""
SCORE_OF_A_RUN = 24
"""An anchor that scores less follows no run long enough to tell a tempo by."""
PICKUP = 3
"""The notes that may come before a query that opens its target."""
EVERY_SEMITONE = 2**12 - 1

PLACE = np.dtype([("tempo_ratio", np.float64), ("first_note", np.int32), ("line", np.int32)])


class Rules(NamedTuple):
    local: bool
    relative: bool
    """Whether distances count in the query's mean note."""
    retimed: bool
    """Whether an anchor gives a tempo."""
    opening: bool
    tonal: bool
    pitched: bool
    slack: int
    """By how many semitones a note may differ, and still tell the tempo."""
    selective: bool
    by_chance: float
    """With 1/√notes added, a similarity that few unrelated lines reach."""
    reach: int
    codes: int
    k1: int
    reward: int
    """The `k2` of the costs, which is at most `k1`."""
    k2: float
    scale: float


class Windows(NamedTuple):
    """For each trial, a stretch of its target, transposed and on the scale of its query."""

    notes: Sequences
    places: Records
    used: Ints
    """How many notes are taken."""


class Search(NamedTuple):
    queries: Lines
    targets: Lines
    rules: Rules


@portable
def list_as_written(rows: Records, pairs: Records, search: Search, lists: Lists) -> None:
    for number in each_row(rows):
        row = rows[number]
        a = search.queries.written.totals[row["query"]]
        for place in along(row["count"]):
            (first, stop), count = run_at(pairs, row, place), 0
            for at in range(first, stop):
                count += bit_count(
                    _shifts(search, row["query"], pairs[at]["target"], EVERY_SEMITONE)
                )
            slot = reserve(lists, number, count) if count else -1
            for at in range(first, stop if slot >= 0 else first):
                line, cell = pairs[at]["target"], pairs[at]["cell"]
                b, shifts = (
                    search.targets.written.totals[line],
                    _shifts(search, row["query"], line, EVERY_SEMITONE),
                )
                while shifts:
                    trial = lists.trials[slot]
                    _describe(trial, search.rules, cell, line, lowest_bit(shifts), a, b, SIXTEENTH)
                    slot, shifts = slot + 1, shifts & shifts - 1


@portable
def list_at_anchors(
    rows: Records,
    pairs: Records,
    anchors: Records,
    search: Search,
    scaled: Queries,
    shifted: Ints,
    windows: Windows,
    lists: Lists,
) -> None:
    """At a weak anchor, a short query is held to the similarity that chance often gives.

    So a search that has found better needs no window there, and most anchors are weak.
    """
    for number in each_row(rows):
        row, query, needed = rows[number], rows[number]["query"], 0
        a, m = scaled.notes.totals[query], int(scaled.notes.sizes[query])
        unit = a / m if search.rules.relative else float(SIXTEENTH)
        if search.rules.selective and m > SHORT_QUERY:
            needed = min(m // 2, SCORE_FOR_A_LONG_QUERY)
        strong = min(m // 2 + 2, BEST_STEP * (m - 1)) if m <= SHORT_QUERY else 0
        by_chance = min(search.rules.by_chance + 1 / sqrt(float(m)), 1.0)
        if row["floor"] > by_chance:
            needed = max(needed, strong)
        for place in along(row["count"]):
            (first, stop), count = run_at(pairs, row, place), 0
            for at in range(first, stop):
                shifts = _shifts(search, query, pairs[at]["target"], 1)
                count += bit_count(shifts) * _worth_trying(
                    anchors[ANCHORS * (at - rows[0]["first"]) :], needed
                )
            slot = reserve(lists, number, count) if count else -1
            for at in range(first, stop):
                line, found = pairs[at]["target"], anchors[ANCHORS * (at - rows[0]["first"]) :]
                own = search.queries.steps.classes[search.queries.steps.starts[query] :]
                other = search.targets.steps.classes[search.targets.steps.starts[line] :]
                for each in range(_worth_trying(found, needed)):
                    i, j = int(found[each]["query_note"]), int(found[each]["target_note"])
                    if search.rules.retimed and found[each]["score"] >= SCORE_OF_A_RUN:
                        i, j = steadied(own, other, i, j, search.rules.slack)
                    shifts = _shifts(search, query, line, 1 << (int(own[i]) - int(other[j])) % 12)
                    while shifts:
                        recoding = shifted[lowest_bit(shifts) * search.rules.codes :]
                        b = _fill_window(
                            search, scaled, (query, line, i, j), recoding, windows, slot
                        )
                        _describe(
                            lists.trials[slot],
                            search.rules,
                            pairs[at]["cell"],
                            slot,
                            0,
                            a,
                            b,
                            unit,
                        )
                        if found[each]["score"] < strong:
                            lists.trials[slot]["most"] = by_chance
                        slot, shifts = slot + 1, shifts & shifts - 1


@portable
def _shifts(search: Search, query: int, line: int, overlaid: int) -> int:
    """The mask of the shifts to try, which is `overlaid` where any transposition may be right."""
    if search.rules.tonal:
        return nearest_octaves(
            search.queries.mean_pitches[query], search.targets.mean_pitches[line]
        )
    return overlaid if search.rules.pitched else 1


@portable
def _worth_trying(anchors: Records, needed: int) -> int:
    best = anchors[0]["score"]
    count, least = int(best >= needed), max(RUNNER_UP * best, needed, 1)
    for each in range(1, ANCHORS):
        count += int(anchors[each]["score"] >= least)
    return count


@portable
def _fill_window(
    search: Search,
    scaled: Queries,
    anchor: tuple[int, int, int, int],
    recoding: Ints,
    windows: Windows,
    slot: int,
) -> int:
    """The anchor is a query, a line and a note of each. Return the line's length at its tempo."""
    (query, line, i, j), queries, targets, rules = (
        anchor,
        search.queries,
        search.targets,
        search.rules,
    )
    start, m = queries.written.starts[query], int(queries.written.sizes[query])
    first, n = targets.written.starts[line], int(targets.written.sizes[line])
    own_classes, own_ticks = queries.steps.classes[start:], queries.written.lengths[start:]
    classes, ticks = targets.steps.classes[first:], targets.written.lengths[first:]
    ratio, exact = 1.0, 0
    if rules.retimed:
        ratio, exact = tempo_at(own_classes, own_ticks, classes, ticks, i, j, rules.slack)

    size, scale = min(n, rules.reach * m + MARGIN), scaled.scales[query] / ratio
    skipped, at = (
        max(min(j - rules.reach * i - MARGIN // 2, n - size), 0),
        fetch_add(windows.used, 0, size),
    )
    skipped *= not rules.opening
    notes, place = windows.notes, windows.places[slot]
    _recode(targets.written.codes[first + skipped :], size, recoding, notes.codes[at:])
    total = rescale(ticks[skipped:], size, scale, scaled.caps[query], notes.lengths[at:])
    own = own_classes, scaled.notes.lengths[start:], m, i
    total += forgive(
        own, (classes[skipped:], notes.lengths[at:], size, j - skipped), exact, rules.slack
    )
    if rules.opening:
        size = _opening_size(notes.lengths[at:], size, scaled.notes.totals[query])
        total = _sum(notes.lengths[at:], size)
    notes.starts[slot], notes.sizes[slot], notes.totals[slot] = at, size, total
    place["tempo_ratio"], place["first_note"], place["line"] = ratio, skipped, line
    if rules.local and size < n:
        total += int((targets.written.totals[line] - _sum(ticks[skipped:], size)) * scale)
    return total


@portable
def _opening_size(lengths: Ints, size: int, total: int) -> int:
    """A pickup, and then as many notes as last the query's `total`."""
    count = min(PICKUP, size)
    while count < size and total > 0:
        count, total = count + 1, total - int(lengths[count])
    return count


@portable
def _recode(codes: Ints, count: int, table: Ints, recoded: Ints) -> None:
    for note in range(count):
        recoded[note] = table[np.uint64(codes[note])]


@portable
def _sum(values: Ints, count: int) -> int:
    total = 0
    for each in range(count):
        total += int(values[each])
    return total


@portable
def _describe(
    trial: Any, rules: Rules, cell: int, target: int, shift: int, a: int, b: int, unit: float
) -> None:
    """Quality counts against the query's length, so that the longest passage ranks first.

    In local mode, the shortfall from a perfect match's quality serves as a distance.
    """
    if rules.local:
        span = 2 * rules.k2 * (a if rules.relative else min(a, b))
        describe(trial, cell, target, shift, (rules.reward - rules.k2) * (a + b), span)
        trial["ideal"] = rules.reward * (a + b)
    else:
        describe(trial, cell, target, shift, rules.k1 * a, -rules.k1 * a)
    trial["unit"] = rules.scale * unit
