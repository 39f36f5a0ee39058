"""Mongeau & Sankoff (1990), "Comparison of musical sequences", sections 6 and 9.

All values are integers. The first axis of every array runs over pairs of sequences, which are
padded at the end with notes of length 0.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]


def align(
    codes_a: Ints,
    lengths_a: Ints,
    codes_b: Ints,
    lengths_b: Ints,
    weights: Ints,
    k1: int,
    *,
    mode: str = "global",
    k2: int = 0,
    max_group: int | None = None,
) -> Ints:
    """Score each pair, where `weights[x, y]` is the interval weight of two codes.

    `global` is the dissimilarity d of section 6. `within` is the least d between all of A and any
    stretch of B. `local` is the greatest quality q of section 9; the table then holds -q, so that
    one minimisation serves all three.
    """
    a, b = lengths_a.astype(np.int64), lengths_b.astype(np.int64)
    (pairs, m), n = a.shape, b.shape[1]
    longest_group = max_group or max(m, n)
    reward = k2 if mode == "local" else 0
    insertions = np.zeros((pairs, n + 1), np.int64)
    np.cumsum((k1 - reward) * b, axis=1, out=insertions[:, 1:])

    def with_insertions(row: Ints) -> Ints:
        if mode == "local":
            row = np.minimum(row, 0)
        return np.asarray(insertions + np.minimum.accumulate(row - insertions, axis=1))

    def w_interval(i: int) -> Ints:
        return np.asarray(weights[codes_a[:, i, None], codes_b] * np.minimum(a[:, i, None], b))

    def w_length(note: Ints, group: Ints) -> Ints:
        return np.asarray(k1 * np.abs(note - group) - reward * (note + group))

    d = {0: with_insertions(np.zeros_like(insertions) if mode == "within" else insertions)}
    best_anywhere = d[0].min(axis=1)
    for i in range(m):
        note = a[:, i, None]
        row = d[i] + (k1 - reward) * note  # deletion

        # Replacement (k = 1) and fragmentation. A group may stop once it is as long as the note.
        each = w_interval(i)
        interval, group = np.zeros_like(insertions), np.zeros_like(insertions)
        for k in range(1, min(n, longest_group) + 1):
            interval = interval[:, 1:] + each[:, : n + 1 - k]
            group = group[:, 1:] + b[:, : n + 1 - k]
            linked = d[i][:, : n + 1 - k] + interval + w_length(note, group)
            row[:, k:] = np.minimum(row[:, k:], linked)
            if ((group >= note) | (b[:, k - 1 :] == 0)).all():
                break

        # Consolidation, likewise.
        interval, group = each, note
        for first in range(i - 1, max(i - longest_group, -1), -1):
            if ((group >= b) | (note == 0)).all():
                break
            interval = interval + w_interval(first)
            group = group + a[:, first, None]
            linked = d[first][:, :-1] + interval + w_length(b, group)
            row[:, 1:] = np.minimum(row[:, 1:], linked)

        d[i + 1] = with_insertions(row)
        best_anywhere = np.minimum(best_anywhere, d[i + 1].min(axis=1))
        _forget_rows_out_of_reach(d, a, b.max(axis=1), i)

    if mode == "local":
        return np.asarray(-best_anywhere)
    return np.asarray(d[m].min(axis=1) if mode == "within" else d[m][:, n])


def _forget_rows_out_of_reach(d: dict[int, Ints], a: Ints, longest_b: Ints, i: int) -> None:
    """Drop the rows that no later consolidation starts from, so that long pairs fit in memory."""
    for first in list(d)[:-1]:
        if not ((a[:, first + 1 : i + 1].sum(axis=1) >= longest_b) | (a[:, i] == 0)).all():
            return
        del d[first]
