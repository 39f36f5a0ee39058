"""What a search runs on: the memory, portable loops and recurrences of the host or of one GPU."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpualign.backends import anchors
from gpualign.backends.anchors import Steps, StepScores
from gpualign.backends.problems import EditCosts, LinkCosts, Sequences, Trees
from gpualign.backends.trials import Records


class Processor(ABC):
    """The methods here are the host's. The host reads a processor's arrays only by `download`.

    Any argument may also be an array of the host, which the processor does not write to. The
    recurrences fill in the `score` of each trial. A trial that cannot reach its row's floor may
    get any score that does not.
    """

    worth_scouting = 1 << 10
    """From this many pairs, a search for the best few starts with a sample, which sets floors."""

    def notes_at_once(self) -> int:
        """How many notes a method may derive at a time. On the host, so many stay in the cache."""
        return 1 << 21

    def empty(self, count: int, dtype: DTypeLike) -> NDArray[Any]:
        return np.empty(count, dtype)

    def zeros(self, count: int, dtype: DTypeLike) -> NDArray[Any]:
        return np.zeros(count, dtype)

    def copy(self, array: NDArray[Any]) -> NDArray[Any]:
        """An array of the processor with the values of one of the host."""
        return array.copy()

    def download(self, array: NDArray[Any], count: int | None = None) -> NDArray[Any]:
        """All its values, or the first so many, once the work so far is done."""
        return array[:count]

    def run(self, loop: Callable[..., None], rows: Records, *arguments: object) -> None:
        """Run a portable loop. The `rows` are an array of the host."""
        loop(rows, *arguments)

    @abstractmethod
    def align(
        self,
        rows: Records,
        trials: Records,
        queries: Sequences,
        targets: Sequences,
        costs: LinkCosts,
    ) -> None:
        """Mongeau–Sankoff. The queries are arrays of the host."""

    @abstractmethod
    def edit(
        self, rows: Records, trials: Records, queries: Trees, targets: Trees, costs: EditCosts
    ) -> None:
        """Tree edit distance."""

    def locate(
        self, rows: Records, trials: Records, queries: Steps, targets: Steps, scores: StepScores
    ) -> Records:
        """The anchors of each trial, `ANCHORS` to a slot, from the rows' first slot on."""
        return anchors.located(self, rows, trials, queries, targets, scores)
