"""An exact bound on what a global alignment can gain, from the time spent on each pitch class.

In gain form a link earns 2·k1 − w for each tick that its two sides have in common, and no tick is
linked twice. So only the time that two melodies can spend on one pitch class earns the most, and
the rest earns no more than the cheapest difference allows.
"""

from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from gpualign.backends.problems import LinkCosts, Pairs, Sequences
from gpualign.core.loops import histograms
from gpualign.core.notation import REST
from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit

CLASSES = 12
"""Codes this far apart are one pitch class. The last code is the rest."""

_times: WeakKeyDictionary[Sequences, Ints] = WeakKeyDictionary()


def gain_bounds(queries: Sequences, targets: Sequences, pairs: Pairs, costs: LinkCosts) -> Floats:
    """No pair's k1·(A + B) − distance is more than this, under any shift."""
    a, b = queries.totals[pairs.queries], targets.totals[pairs.targets]
    shorter, (cheapest, cheapest_unlike, rotations) = np.minimum(a, b), _prices(costs)
    alike, unlike = (float(max(2 * costs.k1 - w, 0)) for w in (cheapest, cheapest_unlike))
    if alike == unlike or max(a.max(initial=0), b.max(initial=0)) >= 2**31:
        return np.asarray(alike * shorter)
    shared = np.empty(len(shorter), np.int64)
    _intersect(_times_of(queries, costs), _times_of(targets, costs), *pairs, rotations, shared)
    return np.asarray(unlike * shorter + (alike - unlike) * np.minimum(shared, shorter))


@lru_cache(maxsize=64)
def _prices(costs: LinkCosts) -> tuple[int, int, Ints]:
    """The least weight, the least between pitch classes, and the rotation that each shift makes."""
    codes = np.arange(len(costs.weights) - 1)
    unlike = costs.weights[:-1, :-1][(codes[:, None] - codes) % CLASSES != 0]
    rotations = np.unique((costs.shifted[:, :-1] - codes) % CLASSES).astype(np.int64)
    return int(costs.weights.min()), int(unlike.min()), rotations


def _times_of(notes: Sequences, costs: LinkCosts) -> Ints:
    """Each histogram twice over, so that any rotation is a slice, followed by the time in rests."""
    if (times := _times.get(notes)) is None:
        classes = np.where(notes.codes == len(costs.weights) - 1, REST, notes.codes % CLASSES)
        once = histograms(notes.starts, classes, notes.lengths)
        times = _times[notes] = np.hstack([once[:, :-1], once]).clip(max=2**31 - 1).astype(np.int32)
    return times


@jit
def _intersect(
    query_times: Ints,
    target_times: Ints,
    queries: Ints,
    targets: Ints,
    rotations: Ints,
    shared: Ints,
) -> None:
    """A rest may be cheap against anything, so all its time counts as shared."""
    for pair in range(len(shared)):
        query, target, most = np.uint64(queries[pair]), np.uint64(targets[pair]), 0
        for rotation in rotations:
            time = 0
            for each in range(CLASSES):
                rotated = np.uint64(rotation + each)
                time += int(min(query_times[query, rotated], target_times[target, each]))
            most = max(most, time)
        rests = int(query_times[query, 2 * CLASSES]) + int(target_times[target, 2 * CLASSES])
        shared[pair] = most + rests
