"""Pads pairs of sequences into the rectangles that `cpu_reference` takes."""

import numpy as np

from cpu_reference.sequence import align
from gpualign.backends.problems import LinkCosts, Pairs, Sequences
from gpualign.support.arrays import Ints

ROW_CELLS = 1 << 15  # one row of all pairs stays in the cache


def scores(
    queries: Sequences, targets: Sequences, pairs: Pairs, shifts: Ints, costs: LinkCosts
) -> Ints:
    result = np.empty(len(shifts), np.int32)
    widths = targets.sizes[pairs.targets]
    waiting = np.lexsort((widths, queries.sizes[pairs.queries]))
    while len(waiting):
        head = widths[waiting[:ROW_CELLS]]
        cells = np.maximum.accumulate(head) * np.arange(1, len(head) + 1)
        batch, waiting = np.split(waiting, [max(1, int((cells <= ROW_CELLS).sum()))])
        codes, lengths = _padded(targets, pairs.targets[batch])
        result[batch] = align(
            *_padded(queries, pairs.queries[batch]),
            costs.shifted[shifts[batch, None], codes],
            lengths,
            costs.weights,
            costs.k1,
            mode=costs.mode,
            k2=costs.k2,
            max_group=costs.max_group,
        )
    return result


def _padded(sequences: Sequences, chosen: Ints) -> tuple[Ints, Ints]:
    sizes = sequences.sizes[chosen, None]
    positions = np.arange(sizes.max())
    notes = sequences.starts[chosen, None] + np.minimum(positions, sizes - 1)
    return sequences.codes[notes], sequences.lengths[notes] * (positions < sizes)
