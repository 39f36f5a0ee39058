"""A known-answer test of each kernel on small seeded problems, against the reference back end."""

from collections.abc import Sequence

import numpy as np

from gpualign.backends import Kernel, Mode, reference
from gpualign.backends.cuda import plan, sequence, tree
from gpualign.backends.cuda.device import Device
from gpualign.backends.problems import EditCosts, LinkCosts, Selection, Sequences, Trees
from gpualign.support.arrays import starts_of
from gpualign.support.errors import GpualignError

SYMBOLS = 5
_EACH = np.arange(3, dtype=np.int32)
_PAIRS = Selection(_EACH, _EACH).pairs()


def verify(gpu: Device, kernels: Sequence[Kernel]) -> None:
    """Raise unless the active GPU gets the answers right. A pass holds for the whole process."""
    for kernel in kernels:
        if kernel not in gpu.verified:
            if not (_trees_agree(gpu) if kernel == "tree" else _sequences_agree(gpu, kernel)):
                raise GpualignError(
                    f"wrong answers in the known-answer test of the {kernel} kernel"
                )
            gpu.verified.add(kernel)


def _sequences_agree(gpu: Device, mode: Mode) -> bool:
    """Each shape of the kernel runs. The long first note sends some pairs to its second pass."""
    rng, starts = np.random.default_rng(0), starts_of([5, 14, 27])
    codes = rng.integers(SYMBOLS, size=starts[-1], dtype=np.int16)
    lengths = np.append(40, rng.integers(1, 5, starts[-1] - 1)).astype(np.int32)
    notes = Sequences(starts, codes, lengths, np.add.reduceat(lengths, starts[:-1], dtype=np.int64))
    weights = rng.integers(6, size=(SYMBOLS, SYMBOLS), dtype=np.int32)
    shifted = np.array([rng.permutation(SYMBOLS) for _ in _EACH], np.int16)
    costs = LinkCosts(weights, shifted, 3, mode, 2 * (mode == "local"))
    problem = notes, notes, _PAIRS, _PAIRS.targets.astype(np.uint8), costs
    known = reference.sequence.scores(*problem)
    found = (sequence.scores(gpu, *problem, shapes=(rows,)) for rows in plan.SHARED_ROWS)
    return all(np.array_equal(scores, known) for scores in found)


def _trees_agree(gpu: Device) -> bool:
    rng = np.random.default_rng(0)
    spans = np.array([1, 1, 1, 3, 5, 1, 1, 3, 1, 1, 3, 7, 1, 1, 1, 1, 3, 5, 1, 8], np.int32)
    trees = Trees(starts_of([5, 7, 8]), rng.integers(SYMBOLS, size=20, dtype=np.int32), spans)
    problem = (
        trees,
        trees,
        _PAIRS,
        EditCosts(rng.integers(5, size=(SYMBOLS,) * 2, dtype=np.int16), 2),
    )
    return np.array_equal(tree.distances(gpu, *problem), reference.tree.distances(*problem))
