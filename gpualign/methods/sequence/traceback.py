"""The whole table of one pair, and the optimal path through it.

Back ends only score. Every trace comes from here, so it is the same whichever one chose the pair's
placement. The table holds distances or, for `local`, minus the quality.
"""

from typing import Any, NamedTuple

import numpy as np

from gpualign.backends.problems import LinkCosts
from gpualign.support.arrays import Bools, Ints
from gpualign.support.errors import GpualignError
from gpualign.support.jit import jit

MAX_TRACED_CELLS = 4 * 10**8


class Notes(NamedTuple):
    codes: Ints
    lengths: Ints


class Path(NamedTuple):
    corners: Ints
    """Rows of (notes of a, notes of b) that are behind, at the start and after each step."""
    costs: Ints
    """For each step, with no reward taken off."""
    score: int


def check_traceable(rows: int, columns: int) -> None:
    if rows * columns > MAX_TRACED_CELLS:
        raise GpualignError(
            f"{rows:,} notes against {columns:,} is too long to trace; "
            f"the limit is {MAX_TRACED_CELLS:,} pairs of notes"
        )


def optimal_path(a: Notes, b: Notes, costs: LinkCosts, used: Bools | None = None) -> Path:
    """`b` is already shifted.

    In `local` mode, a cell marked in `used` has quality 0, and no group links its pair of notes.
    """
    m, n = len(a.codes), len(b.codes)
    check_traceable(m, n)
    local, within = costs.mode == "local", costs.mode == "within"
    max_group = min(costs.max_group or m + n, m + n)
    used = np.empty((0, 0), bool) if used is None else used
    problem = (*a, *b, costs.weights, costs.k1, costs.k2, max_group, used)
    table = np.empty((m + 1, n + 1), np.int32)
    _fill(table, problem, local, within)

    if local:
        i, j = divmod(int(table.argmin()), n + 1)
    else:
        i, j = m, int(table[m].argmin()) if within else n
    steps = np.empty((m + n + 1, 3), np.int64)
    steps = steps[: _walk_back(table, problem, local, within, i, j, steps)][::-1]
    return Path(steps[:, :2], steps[1:, 2], abs(int(table[i, j])))


@jit
def _fill(table: Ints, problem: Any, local: bool, within: bool) -> None:
    """A group stops once it is as long as its note without its own last note, which is then no
    dearer to leave out. The kernels leave out the first one, but a used cell may be in that way."""
    codes_a, lengths_a, codes_b, lengths_b, weights, k1, k2, max_group, used = problem
    m, n, gap, masked = len(codes_a), len(codes_b), k1 - k2, len(used) > 0
    table[0, 0] = 0
    for j in range(n):
        table[0, j + 1] = 0 if local or within else int(table[0, j]) + gap * int(lengths_b[j])
    for i in range(m):
        a, row = int(lengths_a[i]), weights[codes_a[i]]
        table[i + 1, 0] = 0 if local else int(table[i, 0]) + gap * a
        for j in range(n):
            b = int(lengths_b[j])
            best = min(int(table[i, j + 1]) + gap * a, int(table[i + 1, j]) + gap * b)

            span = interval = 0
            for first in range(j, max(j - max_group, -1), -1):
                span += int(lengths_b[first])
                if span - b >= a or (masked and used[i + 1, first + 1]):
                    break
                interval += int(row[codes_b[first]]) * min(a, int(lengths_b[first]))
                linked = int(table[i, first]) + interval + k1 * abs(a - span) - k2 * (a + span)
                best = min(best, linked)
            span = interval = 0
            for first in range(i, max(i - max_group, -1), -1):
                span += int(lengths_a[first])
                if span - a >= b or (masked and used[first + 1, j + 1]):
                    break
                interval += int(weights[codes_a[first], codes_b[j]]) * min(b, int(lengths_a[first]))
                linked = int(table[first, j]) + interval + k1 * abs(b - span) - k2 * (b + span)
                best = min(best, linked)

            if local and (best > 0 or (masked and used[i + 1, j + 1])):
                best = 0
            table[i + 1, j + 1] = best


@jit
def _walk_back(
    table: Ints, problem: Any, local: bool, within: bool, i: int, j: int, steps: Ints
) -> int:
    """Fill `steps` with (i, j, cost of the step that ends there), from the end. Return how many.

    Among equal steps a replacement wins, then a gap, and then the smallest group.
    """
    codes_a, lengths_a, codes_b, lengths_b, weights, k1, k2, max_group, used = problem
    count = 0
    while (table[i, j] < 0) if local else (i > 0 or (j > 0 and not within)):
        up = back = cost = size = 0
        span_a = span_b = interval_a = interval_b = 0
        widest, tallest = min(j, max_group) if i else 0, min(i, max_group) if j else 0
        while not up + back:
            size += 1
            if size <= widest and len(used) and used[i, j + 1 - size]:
                widest = 0
            if size <= tallest and len(used) and used[i + 1 - size, j]:
                tallest = 0
            if size <= widest:
                a, b = int(lengths_a[i - 1]), int(lengths_b[j - size])
                span_b += b
                interval_b += int(weights[codes_a[i - 1], codes_b[j - size]]) * min(a, b)
                cost = interval_b + k1 * abs(a - span_b)
                if int(table[i - 1, j - size]) + cost - k2 * (a + span_b) == table[i, j]:
                    up, back = 1, size
                    break
            if size <= tallest:
                a, b = int(lengths_a[i - size]), int(lengths_b[j - 1])
                span_a += a
                interval_a += int(weights[codes_a[i - size], codes_b[j - 1]]) * min(a, b)
                cost = interval_a + k1 * abs(b - span_a)
                if int(table[i - size, j - 1]) + cost - k2 * (b + span_a) == table[i, j]:
                    up, back = size, 1
                    break
            if i and int(table[i - 1, j]) + (k1 - k2) * int(lengths_a[i - 1]) == table[i, j]:
                up, cost = 1, k1 * int(lengths_a[i - 1])
            elif j and int(table[i, j - 1]) + (k1 - k2) * int(lengths_b[j - 1]) == table[i, j]:
                back, cost = 1, k1 * int(lengths_b[j - 1])
        steps[count, 0], steps[count, 1], steps[count, 2] = i, j, cost
        count, i, j = count + 1, i - up, j - back
    steps[count, 0], steps[count, 1] = i, j
    return count + 1
