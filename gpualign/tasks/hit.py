"""One row of a ranking."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from gpualign.backends import choose_backend
from gpualign.melody import Melody
from gpualign.methods import FoundMode
from gpualign.methods.base import AnyMethod
from gpualign.methods.trace import Trace
from gpualign.model.figuration import figuration_share
from gpualign.support.errors import GpualignError

log = logging.getLogger(__name__)

_traced = partial(field, init=False, repr=False, compare=False)


class Origin(NamedTuple):
    """Where a hit finds its two melodies, and how they were compared."""

    query: Melody
    corpus: Sequence[Melody] | Mapping[int, Melody]
    method: AnyMethod
    evalue: Callable[[float], float] | None
    """From a similarity."""


@dataclass(unsafe_hash=True)
class Hit:
    """One melody of the corpus, as it compares with a query.

    The fields are the columns that `gpualign batch` writes, so a list of hits makes a DataFrame.
    Those from `first_note` on are computed on first use. In `global` mode they are None, but for
    `part` and `evalue`, which is how many hits this good an unrelated query would get.
    """

    query: str
    rank: int
    match: str
    similarity: float
    distance: float
    mode: FoundMode
    title: str
    first_note: int | None = _traced()
    last_note: int | None = _traced()
    first_bar: int | None = _traced()
    last_bar: int | None = _traced()
    start_seconds: float | None = _traced()
    end_seconds: float | None = _traced()
    transposition: int | None = _traced()
    tempo_ratio: float | None = _traced()
    query_first_note: int | None = _traced()
    query_last_note: int | None = _traced()
    query_first_bar: int | None = _traced()
    query_last_bar: int | None = _traced()
    query_start_seconds: float | None = _traced()
    query_end_seconds: float | None = _traced()
    part: str | None = _traced()
    matched_notes: int | None = _traced()
    evalue: float = _traced()
    query_part: str | None = _traced()

    def located(self, origin: Origin, index: int, main_part: str) -> "Hit":
        self._origin, self._main_part, self.index = origin, main_part, index
        """The match's position in the corpus."""
        return self

    @property
    def melody(self) -> Melody:
        """The piece that matched."""
        return self._origin.corpus[self.index]

    @cached_property
    def alignment(self) -> Trace:
        """The trace, computed on first use."""
        return self.trace()

    def trace(self) -> Trace:
        """The trace, which the hit does not keep, so that a long ranking stays small."""
        query, _, method, _ = self._origin
        trace = method.align(query, self.melody, choose_backend("auto", method.kernels))
        self._place(trace.row())
        return trace

    def _evidence(self) -> float:
        """Its similarity, less the share of a passage that is mere figuration."""
        if self.mode != "local" or not self.query_first_note:
            return self.similarity
        passage = self._origin.query.pitches[self.query_first_note - 1 : self.query_last_note]
        return self.similarity * (1 - figuration_share(passage))

    def _place(self, row: Mapping[str, object]) -> None:
        row = {} if self.mode == "global" else row
        vars(self).update({name: row.get(name) for name in PLACE_COLUMNS})
        if self.mode == "global":
            self.part = self._main_part

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name == "evalue":
                return vars(self).setdefault(name, self._origin.evalue(self._evidence()))
            if name not in PLACE_COLUMNS:
                raise AttributeError(f"a Hit has no attribute {name!r}")
            self._place({})
            try:
                if self.mode != "global":
                    self.trace()
            except GpualignError as error:
                log.warning("%s is listed without its place: %s", self.match, error)
            return vars(self)[name]

    def __getstate__(self) -> dict[str, object]:
        """A pickle or a copy holds the hit's own melody, not the corpus."""
        origin = self._origin._replace(corpus={self.index: self.melody}, evalue=None)
        return vars(self) | {"_origin": origin, "evalue": self.evalue}


HIT_COLUMNS = tuple(each.name for each in fields(Hit))
PLACE_COLUMNS = tuple(each.name for each in fields(Hit) if not each.init and each.name != "evalue")
