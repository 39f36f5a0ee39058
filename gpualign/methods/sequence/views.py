"""A view proposes ways to set two melodies side by side. A pair scores the best of them all."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from gpualign.backends.board import Board
from gpualign.backends.problems import Sequences
from gpualign.backends.processor import Processor
from gpualign.backends.trials import Records, pairs_of, similarity_in
from gpualign.core.notation import TICKS
from gpualign.methods.sequence.costs import Pricing
from gpualign.methods.sequence.encoding import EncodedMelodies
from gpualign.methods.sequence.traceback import Notes
from gpualign.support.arrays import Ints

SIXTEENTH = TICKS // 4
OVERFLOW = 2**31


class Place(NamedTuple):
    tempo_ratio: float
    """The target's note values over the query's."""
    first_note: int = 0
    """Where the trial's target starts in its line."""
    line: int = 0
    """For a batch of one piece, which of its lines."""


class Placement(NamedTuple):
    """One trial, brought to the host to be traced."""

    query: Notes
    target: Notes
    """As shifted."""
    pricing: Pricing
    score: int
    unit: float
    """The integer score that makes one unit of distance."""
    place: Place
    folded: bool = False
    similarity: float = 0
    distance: float = 0


class Pass(NamedTuple):
    """Trials for a processor. Each is one placement, a transposition and a tempo, of a pair."""

    rows: Records
    trials: Records
    queries: Sequences
    targets: Sequences
    pricing: Pricing
    place_of: Callable[[int, int], Place]
    """From a trial's query and its target."""
    folded: bool = False

    def placements(self, processor: Processor) -> Iterator[Placement]:
        trials, targets = processor.download(self.trials), map(processor.download, self.targets)
        (pairs, slots), sides = pairs_of(self.rows, trials), (self.queries, Sequences(*targets))
        for *pair, trial in zip(*pairs, trials[slots], strict=True):
            query, target = map(notes_of, sides, pair)
            score, unit = int(trial["score"]), float(trial["unit"])
            yield Placement(
                query,
                Notes(self.pricing.costs.shifted[trial["shift"], target.codes], target.lengths),
                self.pricing,
                score,
                unit,
                self.place_of(*pair),
                self.folded,
                similarity_in(trial),
                abs(score - trial["ideal"]) / unit,
            )


class View(Protocol):
    @property
    def pricing(self) -> Pricing: ...

    def totals(self, melodies: EncodedMelodies) -> Ints:
        """The total lengths that `pricing` will meet, unless the view itself caps them."""

    def passes(
        self,
        queries: EncodedMelodies,
        targets: EncodedMelodies,
        processor: Processor,
        rows: Records,
        board: Board,
    ) -> Iterator[Pass]:
        """It may leave out a pair that it does not suit, or that cannot reach its floor."""


def notes_of(batch: Sequences, item: int) -> Notes:
    span = slice(batch.starts[item], batch.starts[item] + batch.sizes[item])
    return Notes(batch.codes[span], batch.lengths[span])
