"""A method: one object that holds its settings, and encodes, bounds, scores and traces."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from gpualign.backends import Kernel, Mode
from gpualign.backends.base import Backend
from gpualign.backends.board import Board
from gpualign.backends.processor import Processor
from gpualign.backends.selection import Keep, Selection
from gpualign.backends.trials import Records
from gpualign.core.packed import Packed
from gpualign.melody import Melody
from gpualign.methods import AskedMode, FoundMode
from gpualign.methods.trace import Trace
from gpualign.model.weights import Model
from gpualign.support.arrays import Floats, Ints
from gpualign.support.errors import GpualignError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Move = Callable[[Model], Model]


class Encoded(Protocol):
    """Melodies as one method's integers. It pickles, so that it can be kept on disk."""

    @property
    def sizes(self) -> Ints:
        """For each melody, its notes or nodes. A pair costs about the product of its sizes."""


class Tail(NamedTuple):
    """What is known of the similarities of unrelated melodies, before a corpus is sampled."""

    shape: float
    """That of a Weibull distribution."""
    usual_slopes: Floats
    """For each query, the reciprocal of the scale that it has in most music."""
    trust: float
    """The weight of a usual slope against one from a few high scores, from 0 to 1."""
    lowest: float = 0
    """One unrelated melody in twenty is taken to reach this, whatever the sample says."""


E = TypeVar("E", bound=Encoded)


@dataclass(frozen=True)
class Method(ABC, Generic[E]):
    """Its fields are the options that it takes. A score depends on its two melodies alone."""

    mode: AskedMode

    def __getstate__(self) -> dict[str, object]:
        """Cached tables are rebuilt rather than pickled."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    @abstractmethod
    def kernels(self) -> tuple[Kernel, ...]:
        """The recurrences that it asks of a back end."""

    @property
    def passes(self) -> int:
        """About how many times a recurrence runs for each pair."""
        return 1

    @property
    def symmetric(self) -> bool:
        """Whether a pair scores the same either way round."""
        return True

    @property
    def searches_lines(self) -> bool:
        """Whether a target's other lines count, and not only its main one."""
        return False

    def tail(self, sizes: Ints) -> Tail:
        """For queries of so many notes. A method that knows nothing leaves all to the sample."""
        return Tail(1, np.ones(len(sizes)), trust=0)

    @property
    def ignores(self) -> set[str]:
        """Which of pitch, key, tempo, rests, meter and chords can never change a score."""
        return set()

    def found_mode(self, mode: Mode) -> FoundMode:
        """What a result is said to be, that came from the recurrence of this `mode`."""
        return "start" if self.mode == "start" else mode

    def in_mode(self, mode: AskedMode) -> Self:
        return replace(self, mode=mode)

    @property
    def encoding(self) -> Hashable:
        """The settings that `encode` depends on, with a `repr` that holds them all."""
        return self

    @abstractmethod
    def encode(self, melodies: Packed) -> E: ...

    @abstractmethod
    def score(
        self, queries: E, targets: E, processor: Processor, rows: Records, board: Board
    ) -> None:
        """Put each pair's score on the board, unless a bound keeps it under its floor.

        All that is done for each pair is a portable loop or a recurrence of the processor.
        """

    @abstractmethod
    def align(self, a: Melody, b: Melody, backend: Backend) -> Trace: ...

    def search(
        self,
        queries: E,
        targets: E,
        selection: Selection,
        keep: Keep,
        backend: Backend,
        floors: Floats | None = None,
    ) -> Any:
        """Have the back end score a block of pairs. See `Backend.search`."""
        return backend.search(partial(self.score, queries, targets), selection, keep, floors)

    def features(self, melodies: Packed) -> "csr_array":
        """For the prefilter, a sparse table of melodies by features that similar ones share."""
        from gpualign.methods.ngrams import interval_ngrams

        return interval_ngrams(melodies, for_passages=self.searches_lines)

    def motifs(self, a: Melody, b: Melody, backend: Backend) -> Iterator[Any]:
        """What two melodies share, best first; or, if `b` is `a`, what recurs in it."""
        raise GpualignError("this method finds no motifs; use sequence or tree")

    def tuning(self) -> tuple[Model, list[Move]]:
        """The model that `fit` starts from, and the changes to it that are worth trying."""
        raise GpualignError("only the sequence method has a model to fit")


AnyMethod = Method[Any]
