"""The portable loops that list an excerpt's trials: as written, or in a window at each anchor."""

from typing import Any, NamedTuple

import numpy as np

from gpualign.backends.anchors import ANCHORS
from gpualign.backends.portable import along, bit_count, each_row, fetch_add, lowest_bit, portable
from gpualign.backends.problems import Sequences
from gpualign.backends.trials import Lists, Records, describe, reserve
from gpualign.core.line import MAX_NOTES
from gpualign.methods.sequence.candidates import SHORT_QUERY
from gpualign.methods.sequence.placement import nearest_octaves
from gpualign.methods.sequence.tempos import Queries, forgive, rescale, tempo_at
from gpualign.methods.sequence.views import SIXTEENTH
from gpualign.support.arrays import Floats, Ints

REACH, MARGIN = 3, 8
"""A window has `REACH` notes for each of the query's, and `MARGIN` more."""
EVERYWHERE = MAX_NOTES
RUNNER_UP = 0.5
"""The share of the best anchor's score that another needs."""
SCORE_FOR_A_LONG_QUERY = 60
"""A long query is taken for an excerpt only at an anchor that scores this, or half its size."""
EVERY_SEMITONE = 2**12 - 1

PLACE = np.dtype([("tempo_ratio", np.float64), ("first_note", np.int64)])


class Rules(NamedTuple):
    local: bool
    relative: bool
    tonal: bool
    pitched: bool
    selective: bool
    reach: int
    codes: int
    k1: int
    reward: int
    """The `k2` of the costs, which is at most `k1`."""
    k2: float
    scale: float


class Side(NamedTuple):
    written: Sequences
    classes: Ints
    mean_pitches: Floats


class Windows(NamedTuple):
    """For each trial, a stretch of its target, transposed and on the scale of its query."""

    notes: Sequences
    places: Records
    used: Ints
    """How many notes are taken."""


@portable
def list_as_written(
    rows: Records, pairs: Records, queries: Side, targets: Side, rules: Rules, lists: Lists
) -> None:
    for number in each_row(rows):
        row = rows[number]
        query = row["query"]
        for place in along(row["count"]):
            pair, shifts = pairs[row["first"] + place], EVERY_SEMITONE if rules.pitched else 1
            target = pair["target"]
            if rules.tonal:
                shifts = nearest_octaves(queries.mean_pitches[query], targets.mean_pitches[target])
            slot = reserve(lists, number, bit_count(shifts))
            a, b = queries.written.totals[query], targets.written.totals[target]
            while shifts and slot >= 0:
                trial = lists.trials[slot]
                _describe(trial, rules, pair["cell"], target, lowest_bit(shifts), a, b, SIXTEENTH)
                slot, shifts = slot + 1, shifts & shifts - 1


@portable
def list_at_anchors(
    rows: Records,
    pairs: Records,
    anchors: Records,
    queries: Side,
    targets: Side,
    scaled: Queries,
    shifted: Ints,
    rules: Rules,
    windows: Windows,
    lists: Lists,
) -> None:
    for number in each_row(rows):
        row = rows[number]
        query = row["query"]
        start, m = queries.written.starts[query], int(queries.written.sizes[query])
        own_classes, own_ticks = queries.classes[start:], queries.written.lengths[start:]
        own_lengths, a = scaled.notes.lengths[start:], int(scaled.notes.totals[query])
        needed = min(m // 2, SCORE_FOR_A_LONG_QUERY) if rules.selective and m > SHORT_QUERY else 0
        for place in along(row["count"]):
            pair = pairs[row["first"] + place]
            target, found = (
                pair["target"],
                anchors[ANCHORS * (row["first"] + place - rows[0]["first"]) :],
            )
            first, n = targets.written.starts[target], int(targets.written.sizes[target])
            classes, ticks = targets.classes[first:], targets.written.lengths[first:]
            count, size = _worth_trying(found, needed), min(n, rules.reach * m + MARGIN)
            octaves = 1
            if rules.tonal:
                octaves = nearest_octaves(queries.mean_pitches[query], targets.mean_pitches[target])
            slot = reserve(lists, number, count * bit_count(octaves))
            for each in range(count):
                i, j = int(found[each]["query_note"]), int(found[each]["target_note"])
                ratio, exact = tempo_at(own_classes, own_ticks, classes, ticks, i, j, rules.pitched)
                scale = scaled.scales[query] / ratio
                skipped = max(min(j - rules.reach * i - MARGIN // 2, n - size), 0)
                shifts = (
                    octaves if rules.tonal else 1 << (int(own_classes[i]) - int(classes[j])) % 12
                )
                while shifts:
                    at = fetch_add(windows.used, 0, size)
                    recoded = shifted[lowest_bit(shifts) * rules.codes :]
                    _recode(
                        targets.written.codes[first + skipped :],
                        size,
                        recoded,
                        windows.notes.codes[at:],
                    )
                    lengths = windows.notes.lengths[at:]
                    b = rescale(ticks[skipped:], size, scale, scaled.caps[query], lengths)
                    own, other = (
                        (own_classes, own_lengths, m, i),
                        (classes[skipped:], lengths, size, j - skipped),
                    )
                    b += forgive(own, other, exact, rules.pitched)
                    windows.notes.starts[slot], windows.notes.sizes[slot] = at, size
                    windows.notes.totals[slot] = b
                    windows.places[slot]["tempo_ratio"] = ratio
                    windows.places[slot]["first_note"] = skipped
                    if rules.local and size < n:
                        outside = targets.written.totals[target] - _sum(ticks[skipped:], size)
                        b += int(outside * scale)
                    _describe(lists.trials[slot], rules, pair["cell"], slot, 0, a, b, a / m)
                    slot, shifts = slot + 1, shifts & shifts - 1


@portable
def _worth_trying(anchors: Records, needed: int) -> int:
    count, least = (
        int(anchors[0]["score"] >= needed),
        max(RUNNER_UP * anchors[0]["score"], needed, 1),
    )
    for each in range(1, ANCHORS):
        count += int(anchors[each]["score"] >= least)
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
