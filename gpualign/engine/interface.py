"""All that the engine knows of a corpus and of a method."""

from collections.abc import Hashable, Iterator
from typing import Any, Protocol

from gpualign.backends import Kernel
from gpualign.backends.base import Backend
from gpualign.backends.selection import Block, Keep, Selection
from gpualign.support.arrays import Floats, Ints

Opaque = Any
"""Items, or their encoding, which the engine caches and passes on. Items have `take`."""


class Collection(Protocol):
    """Items of known sizes, stored in consecutive segments."""

    segment_starts: Ints

    def __len__(self) -> int: ...

    @property
    def sizes(self) -> Ints: ...

    def segments(
        self, numbers: range | None = None, *, joined: bool = False
    ) -> Iterator[Opaque]: ...

    def fingerprint(self, numbers: range) -> str | None:
        """What tells these segments from any others without reading them, if they are stored."""

    def digest(self) -> bytes:
        """A hash of all that scores depend on."""


class Scorer(Protocol):
    """Hashable and picklable, with a `repr` that holds all of its settings. See `Method`."""

    @property
    def kernels(self) -> tuple[Kernel, ...]: ...

    @property
    def passes(self) -> int: ...

    @property
    def encoding(self) -> Hashable: ...

    def encode(self, items: Opaque, /) -> Opaque: ...

    def features(self, items: Opaque, /) -> Opaque: ...

    def search(
        self,
        queries: Opaque,
        targets: Opaque,
        selection: Selection,
        keep: Keep,
        backend: Backend,
        floors: Floats | None,
    ) -> Block | Floats: ...
