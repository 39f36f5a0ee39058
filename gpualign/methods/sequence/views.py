"""A view proposes ways to set two melodies side by side. A pair scores the best of them all."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from gpualign.backends.base import Backend
from gpualign.backends.problems import Pairs, Sequences
from gpualign.core.notation import TICKS
from gpualign.core.packed import Packed
from gpualign.methods.sequence.costs import Pricing
from gpualign.methods.sequence.encoding import EncodedMelodies
from gpualign.support.arrays import Floats, Ints
from gpualign.support.errors import GpualignError

SIXTEENTH = TICKS // 4
OVERFLOW = 2**31


class Outcome(NamedTuple):
    scores: Ints
    distances: Floats
    similarities: Floats


class Trials(NamedTuple):
    """Alignments for a back end. Each is one placement, a transposition and a tempo, of a pair."""

    queries: Sequences
    targets: Sequences
    pairs: Pairs
    shifts: Ints
    owners: Ints
    """Which of the pairs asked for each trial serves."""
    pricing: Pricing
    similarities: Callable[[Ints, Ints, Ints], Floats]
    """From the back end's integers, and the total encoded lengths of the two sides."""
    units: Floats | float
    """The encoded length in which distances count: a sixteenth, or a mean note."""
    tempo_ratios: Floats | float
    """The target's note values over the query's."""
    folded: bool = False

    def run(self, backend: Backend, melodies: tuple[Packed, Packed], asked: Pairs) -> Outcome:
        """The `melodies` and the pairs `asked` for serve to name a melody that is too long."""
        (queries, targets, pairs, shifts), (costs, scale, _) = self[:4], self.pricing
        totals = a, b = queries.totals.take(pairs.queries), targets.totals.take(pairs.targets)
        if costs.ceiling(int(a.max()), int(b.max())) >= OVERFLOW:
            side = int(b.max() > a.max())
            name = melodies[side].text("name", asked[side][self.owners[totals[side].argmax()]])
            raise GpualignError(
                f"{name or 'a melody'} is too long for this model: its score would overflow"
            )
        scores = backend.sequence_scores(queries, targets, pairs, shifts, costs)
        # In local mode, the shortfall from a perfect match's quality serves as a distance.
        distances = costs.k2 * (a + b) - scores if costs.mode == "local" else scores
        return Outcome(scores, distances / (scale * self.units), self.similarities(scores, a, b))


class View(Protocol):
    def trials(
        self, queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs, floors: Floats
    ) -> Iterator[Trials]:
        """It may leave out a pair that it does not suit, or that cannot reach its floor."""
