"""Zhang & Shasha (1989), "Simple fast algorithms for the editing distance between trees".

Nodes are numbered in postorder, and a node's span is the number of nodes in its subtree. Changing
label `x` of A to label `y` of B costs `relabel[x, y]`; inserting or deleting a node costs `indel`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]


def subtree_distances(
    labels_a: Ints, spans_a: Ints, labels_b: Ints, spans_b: Ints, relabel: Ints, indel: int = 1
) -> Ints:
    """The distance from every subtree of A to every subtree of B; the last is that of the trees.

    B may be many trees end to end, which are then all compared with A at once.
    """
    treedist = np.zeros((len(spans_a), len(spans_b)), np.int32)
    levels_b = [_Columns.of(roots, spans_b) for roots in _keyroots_by_level(spans_b)]
    for root in np.concatenate(_keyroots_by_level(spans_a)).tolist():
        for columns in levels_b:
            _forest_distances(root, columns, labels_a, spans_a, labels_b, relabel, indel, treedist)
    return treedist


def mapping(
    labels_a: Ints, spans_a: Ints, labels_b: Ints, spans_b: Ints, relabel: Ints, indel: int = 1
) -> Ints:
    """A cheapest mapping, as sorted rows of (node of A, node of B).

    Nodes left out are deleted from A or inserted in B. Ties go to a link, then to a deletion, but
    two nodes are never linked at the price of a deletion and an insertion.
    """
    treedist = subtree_distances(labels_a, spans_a, labels_b, spans_b, relabel, indel)
    links, waiting = [], [(len(spans_a) - 1, len(spans_b) - 1)]
    while waiting:
        root_a, root_b = waiting.pop()
        columns = _Columns.of(np.array([root_b]), spans_b)
        d = _forest_distances(
            root_a, columns, labels_a, spans_a, labels_b, relabel, indel, treedist
        )
        i, j = m, n = int(spans_a[root_a]), int(spans_b[root_b])
        while i and j:
            a, b = root_a - m + i, root_b - n + j
            left_i, left_j = i - int(spans_a[a]), j - int(spans_b[b])
            if left_i == left_j == 0:
                cost = relabel[labels_a[a], labels_b[b]]
                if cost < 2 * indel and d[i, j] == d[i - 1, j - 1] + cost:
                    links.append((a, b))
                    i, j = i - 1, j - 1
                    continue
            elif d[i, j] == d[left_i, left_j] + treedist[a, b]:
                waiting.append((a, b))
                i, j = left_i, left_j
                continue
            i, j = (i - 1, j) if d[i, j] == d[i - 1, j] + indel else (i, j - 1)
    return np.array(sorted(links), np.int64).reshape(-1, 2)


def _keyroots_by_level(spans: Ints) -> list[Ints]:
    """The highest node over each leaf, in groups: a keyroot comes after all those below it."""
    nodes = np.arange(len(spans))
    leftmost = nodes - spans + 1
    highest = np.zeros(len(spans), np.int64)
    np.maximum.at(highest, leftmost, nodes)
    is_keyroot = highest[leftmost] == nodes
    # In postorder, a keyroot opens at its leftmost leaf and closes at itself.
    depths = np.cumsum(spans == 1) - np.cumsum(is_keyroot)
    return [nodes[is_keyroot & (depths == depth)] for depth in np.unique(depths[is_keyroot])[::-1]]


class _Columns(NamedTuple):
    """The forest tables of several subtrees of B, side by side."""

    tables: Ints
    """Which table a column belongs to."""
    sizes: Ints
    """The nodes in the column's forest; each table starts with the empty one."""
    nodes: Ints
    """The last of those nodes."""
    left: Ints
    """The column of the forest to the left of that node's subtree."""
    whole: Ints
    """The columns whose forest is one tree."""

    @classmethod
    def of(cls, roots: Ints, spans: Ints) -> "_Columns":
        tables = np.repeat(np.arange(len(roots)), spans[roots] + 1)
        columns = np.arange(len(tables))
        sizes = columns - np.searchsorted(tables, tables)
        nodes = (roots - spans[roots])[tables] + np.maximum(sizes, 1)
        left = np.where(sizes > 0, columns - spans[nodes], columns)
        return cls(tables, sizes, nodes, left, columns[sizes == spans[nodes]])


def _forest_distances(
    root: int,
    b: _Columns,
    labels_a: Ints,
    spans_a: Ints,
    labels_b: Ints,
    relabel: Ints,
    indel: int,
    treedist: Ints,
) -> Ints:
    """Row `i` compares the first `i` nodes below `root` with each column. Fills in `treedist`."""
    m, empty, whole_b = int(spans_a[root]), b.sizes == 0, b.nodes[b.whole]
    d = np.empty((m + 1, len(b.sizes)), np.int32)
    d[0] = indel * b.sizes
    # A run of insertions is a running minimum, which these steps keep from crossing tables.
    insertions = d[0] + b.tables * indel * (m + 2 * b.sizes.max())
    for i, node in enumerate(range(root - m + 1, root + 1), 1):
        left = i - int(spans_a[node])
        linked = d[left].take(b.left) + treedist[node].take(b.nodes)
        if left == 0:
            linked[b.whole] = d[i - 1, b.whole - 1] + relabel[labels_a[node], labels_b[whole_b]]
        deleted = d[i - 1] + indel
        row = np.where(empty, deleted, np.minimum(linked, deleted))
        d[i] = insertions + np.minimum.accumulate(row - insertions)
        if left == 0:
            treedist[node, whole_b] = d[i, b.whole]
    return d
