"""What every back end offers. Each is a package whose `open_backend` returns one, or raises."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from gpualign.backends import BackendName
from gpualign.backends.board import EXCLUDED, UNSCORED, Board, best_floors, cleared, survivors
from gpualign.backends.problems import EditCosts, LinkCosts, Pairs, Sequences, Trees
from gpualign.backends.processor import Processor
from gpualign.backends.selection import Block, Keep, Selection
from gpualign.backends.trials import TRIAL, Records, rows_of
from gpualign.support.arrays import Floats, Ints
from gpualign.support.parallel import thread_count

Result = TypeVar("Result")
Scoring = Callable[[Processor, Records, Board], None]
"""A method's part of a search: it lists each pair's trials, runs them and keeps the best."""

SCOUTED = 16
"""A sample holds one target in so many."""


class TileSize(NamedTuple):
    """The most work for one call: enough to be efficient, and soon done after Ctrl-C."""

    segments: int
    cells: int
    pairs: int
    rows: int = 1 << 12
    lanes: int = 32
    """A run of targets that is a multiple of this fills every vector."""


class Backend(ABC):
    """Several threads may call it at once."""

    name: BackendName
    tile_size: TileSize
    remote_tile_size: TileSize | None = None
    """Larger tiles, where the usual ones would swamp a Dask scheduler."""

    def threads(self, asked: int | None) -> int:
        """How many threads should call it."""
        return thread_count(asked)

    def release(self) -> None:  # noqa: B027
        """Give back spare memory, at the end of a job."""

    @abstractmethod
    def describe(self) -> str:
        """The hardware and libraries in use."""

    @abstractmethod
    def with_processor(self, work: Callable[[Processor], Result]) -> Result:
        """Should the processor fail, `work` may start again on another."""

    def search(
        self, scoring: Scoring, selection: Selection, keep: Keep, floors: Floats | None = None
    ) -> Block | Floats:
        """Score a block of pairs, and return only what `keep` asks for.

        `floors` holds, for each query of the batch, the lowest similarity that is wanted.
        """
        if not selection.size:
            return np.empty(0) if keep.dense else Block.empty()
        return self.with_processor(lambda it: _search(it, scoring, selection, keep, floors))

    def sequence_scores(
        self, queries: Sequences, targets: Sequences, pairs: Pairs, shifts: Ints, costs: LinkCosts
    ) -> Ints:
        """The bare recurrence, for pairs and shifts that the caller has chosen."""
        return self.with_processor(
            lambda it: scores_of(it, it.align, queries, targets, pairs, shifts, costs)
        )

    def tree_distances(
        self, queries: Trees, targets: Trees, pairs: Pairs, costs: EditCosts
    ) -> Ints:
        return self.with_processor(
            lambda it: scores_of(it, it.edit, queries, targets, pairs, 0, costs)
        )


class HostBackend(Backend, Processor):
    def with_processor(self, work: Callable[[Processor], Result]) -> Result:
        return work(self)


def scores_of(
    processor: Processor,
    recurrence: Callable[..., None],
    queries: object,
    targets: object,
    pairs: Pairs,
    shifts: Ints | int,
    costs: object,
) -> Ints:
    trials = np.zeros(len(pairs.queries), TRIAL)
    if len(trials):
        trials["target"], trials["shift"] = pairs.targets, shifts
        recurrence(
            rows_of(pairs.queries), trials := processor.copy(trials), queries, targets, costs
        )
        trials = processor.download(trials)
    return np.array(trials["score"])


def _search(
    processor: Processor, scoring: Scoring, selection: Selection, keep: Keep, floors: Floats | None
) -> Block | Floats:
    rows = selection.layout()
    if floors is not None:
        rows["floor"] = floors[rows["query"]]
    if keep.threshold:
        rows["floor"] = rows["floor"].clip(keep.threshold)
    rows, board = _scored(processor, scoring, selection, rows, keep.top)
    if keep.dense:
        values = processor.download(getattr(board, keep.dense))
        void = UNSCORED if keep.dense == "distances" else EXCLUDED
        return values if selection.diagonal is None else values[values != void]
    if keep.top and keep.top < rows["count"].max():
        floors, expected = best_floors(processor, rows, board, keep.top), 2 * keep.top * len(rows)
    else:
        floors, expected = (
            rows["floor"].copy(),
            selection.size // (64 if rows["floor"].all() else 1),
        )
    return survivors(processor, rows, board, floors, expected)


def _scored(
    processor: Processor, scoring: Scoring, selection: Selection, rows: Records, top: int | None
) -> tuple[Records, Board]:
    width = 0 if selection.listed else len(selection.targets)
    worth_it = top and width >= 4 * SCOUTED * top and selection.size >= processor.worth_scouting
    if top and worth_it and not rows["floor"].all():
        start, stop, step = selection.span.indices(len(selection.columns))
        sample = selection._replace(span=slice(start, stop, step * SCOUTED))
        scouted = sample.layout()
        scouted["floor"] = rows["floor"]
        floors = best_floors(processor, *_scored(processor, scoring, sample, scouted, top), top)
        rows["floor"] = processor.download(floors)
    scoring(processor, rows, board := cleared(processor, selection, rows))
    return rows, board
