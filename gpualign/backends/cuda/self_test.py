"""A known-answer test of each kernel on small seeded problems, against the reference back end."""

from collections.abc import Sequence

import numpy as np

from gpualign.backends import Kernel, Mode
from gpualign.backends.anchors import CLASSES, Steps, StepScores
from gpualign.backends.base import scores_of
from gpualign.backends.cuda.machine import Gpu
from gpualign.backends.problems import EditCosts, LinkCosts, Pairs, Sequences, Trees
from gpualign.backends.processor import Processor
from gpualign.backends.reference import ReferenceBackend
from gpualign.backends.trials import TRIAL, rows_of
from gpualign.support.arrays import starts_of
from gpualign.support.errors import GpualignError

SYMBOLS = 5
_PAIRS = Pairs(*np.indices((3, 3), np.int32).reshape(2, -1))


def verify(gpu: Gpu, kernels: Sequence[Kernel]) -> None:
    """Raise unless the active GPU gets the answers right. A pass holds for the whole process."""
    for kernel in kernels:
        if kernel not in gpu.verified:
            found, known = (
                _tree_answers(each) if kernel == "tree" else _sequence_answers(each, kernel)
                for each in (gpu, ReferenceBackend())
            )
            if found != known:
                raise GpualignError(
                    f"wrong answers in the known-answer test of the {kernel} kernel"
                )
            gpu.verified.add(kernel)


def _sequence_answers(processor: Processor, mode: Mode) -> list[object]:
    """The pairs are packed, too long for that, or rejected for the long first note."""
    rng, starts = np.random.default_rng(0), starts_of([5, 14, 27])
    codes = rng.integers(SYMBOLS, size=starts[-1], dtype=np.int16)
    lengths = np.append(40, rng.integers(1, 5, starts[-1] - 1)).astype(np.int32)
    notes = Sequences.of(starts, codes, lengths)
    weights = rng.integers(600, size=(SYMBOLS, SYMBOLS), dtype=np.int32)
    shifted = np.array([rng.permutation(SYMBOLS) for _ in range(3)], np.int16)
    costs = LinkCosts(weights, shifted, 300, mode, 200 * (mode == "local"))
    scores = scores_of(processor, processor.align, notes, notes, _PAIRS, _PAIRS.targets, costs)
    if mode == "global":
        return [*scores]
    steps = Steps(
        starts, notes.sizes, *rng.integers(CLASSES // 3, size=(2, starts[-1]), dtype=np.int8)
    )
    trials = np.zeros(len(_PAIRS.targets), TRIAL)
    trials["target"], weighing = _PAIRS.targets, StepScores(-6, 6, 4, 2, 1, 1, -5, same_parity=1)
    anchors = processor.locate(rows_of(_PAIRS.queries), trials, steps, steps, weighing)
    return [*scores, *processor.download(anchors).tolist()]


def _tree_answers(processor: Processor) -> list[object]:
    rng = np.random.default_rng(0)
    spans = np.array([1, 1, 1, 3, 5, 1, 1, 3, 1, 1, 3, 7, 1, 1, 1, 1, 3, 5, 1, 8], np.int32)
    trees = Trees(starts_of([5, 7, 8]), rng.integers(SYMBOLS, size=20, dtype=np.int32), spans)
    costs = EditCosts(rng.integers(5, size=(SYMBOLS,) * 2, dtype=np.int16), 2)
    return [*scores_of(processor, processor.edit, trees, trees, _PAIRS, 0, costs)]
