"""What the engine needs from a method of comparison."""

from typing import Any, NamedTuple, Protocol, TypeVar

from gpualign.arrays import Floats, Ints
from gpualign.backends import Backend
from gpualign.backends.problems import Pairs
from gpualign.packed import Packed


class Scores(NamedTuple):
    """float64, one value for each pair."""

    distances: Floats
    similarities: Floats


class Encoded(Protocol):
    """Melodies as one method's integers."""

    @property
    def sizes(self) -> Ints:
        """For each melody, its notes or nodes. A pair costs about the product of its sizes."""


E = TypeVar("E", bound=Encoded)


class Measure(Protocol[E]):
    """A method with its settings: hashable, picklable and free of state.

    The score of a pair depends on its two melodies alone, never on the rest of their batches.
    """

    @property
    def passes(self) -> int:
        """How many times the recurrence runs for each pair."""

    @property
    def symmetric(self) -> bool:
        """Whether a pair scores the same either way round."""

    def encode(self, melodies: Packed) -> E: ...

    def score(self, queries: E, targets: E, pairs: Pairs, backend: Backend) -> Scores: ...

    def best_possible(self, queries: E, targets: E, pairs: Pairs) -> Floats:
        """A cheap bound that no pair's similarity exceeds."""


AnyMeasure = Measure[Any]
