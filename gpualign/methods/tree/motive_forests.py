"""Reduces each tree to the forest of its motives (section 4 of the paper)."""

import numpy as np

from gpualign.backends.problems import Trees
from gpualign.backends.subtrees import tree_ids
from gpualign.methods.tree.encoding import Labelled
from gpualign.methods.tree.labels import alphabet_of, without_step
from gpualign.support.arrays import concatenated_ranges, starts_of

MIN_NOTES = 3
"""A bar with fewer notes is not counted as a motive, however often it recurs."""


def motive_forests(trees: Labelled, count: int, intervals: bool) -> Labelled:
    """Keep one copy of the `count` bars that recur most, in the order of their first appearance.

    Among bars that recur equally, or not at all, the earlier are kept.
    """
    forest, symbols = trees
    bars = np.flatnonzero(forest.levels == 1)
    spans = forest.spans[bars]
    nodes, bar_starts = concatenated_ranges(bars + 1 - spans, spans), starts_of(spans)
    owners = np.searchsorted(forest.starts, bars, side="right") - 1

    contents, sounding = symbols[nodes], np.flatnonzero(forest.notes[nodes] >= 0)
    first_notes = np.searchsorted(sounding, bar_starts)
    eligible = np.diff(first_notes) >= MIN_NOTES
    if intervals:
        openings = sounding[first_notes[:-1][eligible]]
        contents[openings] = without_step(contents[openings])
    ids = tree_ids(Trees(bar_starts, alphabet_of(contents)[1], forest.spans[nodes]))

    order = np.lexsort((ids, owners))
    fresh = np.ones(len(bars), np.bool_)
    fresh[1:] = (np.diff(ids[order]) != 0) | (np.diff(owners[order]) != 0)
    distinct = order[fresh]
    recurrences = (np.diff(np.flatnonzero(fresh), append=len(bars)) - 1) * eligible[distinct]
    silent = np.diff(first_notes)[distinct] == 0
    ranked = distinct[np.lexsort((distinct, silent - recurrences, owners[distinct]))]
    ranks = np.arange(len(ranked)) - np.searchsorted(owners[ranked], owners[ranked])

    chosen = np.zeros(len(bars), np.bool_)
    chosen[ranked[ranks < count]] = True
    kept = forest.levels == 0
    kept[nodes] = chosen.repeat(spans)
    return Labelled(forest.keeping(kept), symbols[kept])
