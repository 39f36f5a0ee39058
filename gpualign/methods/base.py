"""A method: one object that holds its settings, and encodes, bounds, scores and traces."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from gpualign.backends import Kernel, Mode
from gpualign.backends.base import Backend
from gpualign.backends.problems import Block, Keep, Pairs, Selection
from gpualign.core.packed import Packed
from gpualign.melody import Melody
from gpualign.methods.trace import Trace
from gpualign.model.weights import Model
from gpualign.support.arrays import Floats, Ints
from gpualign.support.errors import GpualignError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Move = Callable[[Model], Model]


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


@dataclass(frozen=True)
class Method(ABC, Generic[E]):
    """Its fields are the options that it takes. A score depends on its two melodies alone."""

    mode: Mode

    def __getstate__(self) -> dict[str, object]:
        """Cached tables are rebuilt rather than pickled."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    @abstractmethod
    def kernel(self) -> Kernel:
        """The recurrence that it asks of a back end."""

    @property
    def passes(self) -> int:
        """How many times that recurrence runs for each pair."""
        return 1

    @property
    def symmetric(self) -> bool:
        """Whether a pair scores the same either way round."""
        return True

    def in_mode(self, mode: Mode) -> Self:
        return replace(self, mode=mode)

    def modes_for(self, query_sizes: Ints, target_sizes: Ints) -> dict[Mode, Ints]:
        """Where the user names no mode, the queries that each mode should serve."""
        return {"global": np.arange(len(query_sizes))}

    @abstractmethod
    def encode(self, melodies: Packed) -> E: ...

    @abstractmethod
    def score(self, queries: E, targets: E, pairs: Pairs, backend: Backend) -> Scores: ...

    @abstractmethod
    def upper_bounds(self, queries: E, targets: E, pairs: Pairs) -> Floats:
        """For each pair, a value that is cheap to find and that its similarity cannot exceed."""

    @abstractmethod
    def align(self, a: Melody, b: Melody, backend: Backend) -> Trace: ...

    def search(
        self, queries: E, targets: E, selection: Selection, keep: Keep, backend: Backend
    ) -> Block:
        """Score a block of pairs, and return those that `keep` asks for."""
        pairs = selection.pairs()
        if keep.threshold:
            pairs = pairs.take(self.upper_bounds(queries, targets, pairs) >= keep.threshold)
        if not len(pairs.queries):
            return Block.empty()
        block = Block(*pairs, *self.score(queries, targets, pairs, backend))
        if not any(keep):
            return block
        kept = block.similarities >= (keep.threshold or -np.inf)
        for run in block.by_query() if keep.top else ():
            if len(row := block.similarities[run]) > (top := keep.top or 0):
                kept[run] &= row >= np.partition(row, -top)[-top]
        return block.take(np.flatnonzero(kept))

    def features(self, melodies: Packed) -> "csr_array":
        """For the prefilter, a sparse table of melodies by features that similar ones share."""
        from gpualign.methods.ngrams import interval_ngrams

        return interval_ngrams(melodies, for_passages=self.mode != "global")

    def motifs(self, a: Melody, b: Melody, backend: Backend) -> Iterator[Any]:
        """What two melodies share, best first; or, if `b` is `a`, what recurs in it."""
        raise GpualignError("this method finds no motifs; use sequence or tree")

    def tuning(self) -> tuple[Model, list[Move]]:
        """The model that `fit` starts from, and the changes to it that are worth trying."""
        raise GpualignError("only the sequence method has a model to fit")


AnyMethod = Method[Any]
