"""An exact bound on what a global alignment can gain, from the time spent on each pitch class.

In gain form a link earns 2·k1 − w for each tick that its two sides have in common, and no tick is
linked twice. So only the time that two melodies can spend on one pitch class earns the most, and
the rest earns no more than the cheapest difference allows.
"""

from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from gpualign.arrays import Floats, Ints
from gpualign.backends.problems import LinkCosts, Pairs, Sequences
from gpualign.jit import jit

CLASSES = 12
"""Codes this far apart are one pitch class. The last code is the rest."""

_times: WeakKeyDictionary[Sequences, Ints] = WeakKeyDictionary()


def most_gain(queries: Sequences, targets: Sequences, pairs: Pairs, costs: LinkCosts) -> Floats:
    """No pair's k1·(A + B) − distance is more than this, under any shift."""
    a, b = queries.totals[pairs.queries], targets.totals[pairs.targets]
    shorter, (cheapest, cheapest_unlike, turns) = np.minimum(a, b), _prices(costs)
    alike, unlike = (float(max(2 * costs.k1 - w, 0)) for w in (cheapest, cheapest_unlike))
    if alike == unlike or max(a.max(initial=0), b.max(initial=0)) >= 2**31:
        return np.asarray(alike * shorter)
    shared = np.empty(len(shorter), np.int64)
    _share(_times_of(queries, costs), _times_of(targets, costs), *pairs, turns, shared)
    return np.asarray(unlike * shorter + (alike - unlike) * np.minimum(shared, shorter))


@lru_cache(maxsize=64)
def _prices(costs: LinkCosts) -> tuple[int, int, Ints]:
    """The least weight, the least between pitch classes, and how the shifts turn the classes."""
    codes = np.arange(len(costs.weights) - 1)
    unlike = costs.weights[:-1, :-1][(codes[:, None] - codes) % CLASSES != 0]
    turns = np.unique((costs.shifted[:, :-1] - codes) % CLASSES).astype(np.int64)
    return int(costs.weights.min()), int(unlike.min()), turns


def _times_of(notes: Sequences, costs: LinkCosts) -> Ints:
    """Rows of the time on each class, twice over so that any turn is a slice, then on rests."""
    if (times := _times.get(notes)) is None:
        count, rest = len(notes), len(costs.weights) - 1
        classes = np.where(notes.codes == rest, CLASSES, notes.codes % CLASSES)
        places = (CLASSES + 1) * np.arange(count).repeat(notes.sizes) + classes
        once = np.bincount(places, notes.lengths, (CLASSES + 1) * count).reshape(count, -1)
        times = _times[notes] = np.hstack([once[:, :-1], once]).clip(max=2**31 - 1).astype(np.int32)
    return times


@jit
def _share(
    query_times: Ints, target_times: Ints, queries: Ints, targets: Ints, turns: Ints, shared: Ints
) -> None:
    """A rest may be cheap against anything, so all its time counts as shared."""
    for pair in range(len(shared)):
        query, target, most = np.uint64(queries[pair]), np.uint64(targets[pair]), 0
        for turn in turns:
            time = 0
            for each in range(CLASSES):
                turned = np.uint64(turn + each)
                time += int(min(query_times[query, turned], target_times[target, each]))
            most = max(most, time)
        rests = int(query_times[query, 2 * CLASSES]) + int(target_times[target, 2 * CLASSES])
        shared[pair] = most + rests
