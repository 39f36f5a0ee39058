"""The view that seeks a query inside a target (`within`), or a passage of it there (`local`)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from gpualign.backends import Mode
from gpualign.backends.problems import Pairs, Sequences
from gpualign.methods.sequence import placement
from gpualign.methods.sequence.anchors import anchors_of, share_ngrams
from gpualign.methods.sequence.costs import Pricing, pricing_of, unmarked_codes
from gpualign.methods.sequence.encoding import EncodedMelodies
from gpualign.methods.sequence.tempos import Queries, at_tempos, forgive, scaled_queries, tempos_at
from gpualign.methods.sequence.views import SIXTEENTH, Trials
from gpualign.model.weights import Model
from gpualign.support.arrays import Floats, Ints, runs_within

SHORT_QUERY = 32
SCORE_FOR_A_LONG_QUERY = 60
"""A longer query is taken for an excerpt only at an anchor that scores this, or half its size."""
NOTES_AT_ONCE = 1 << 19
LONGER_IN_AN_EXCERPT = 2
"""Times the model's `longest`: a few notes say less about what is long than a whole tune does."""
MOTIF_TEMPOS = (1, 2, 1 / 2)

_written: WeakKeyDictionary[EncodedMelodies, Sequences] = WeakKeyDictionary()
_scaled: WeakKeyDictionary[EncodedMelodies, Queries] = WeakKeyDictionary()


@dataclass(frozen=True)
class ExcerptView:
    model: Model
    """The one that the melodies were encoded with."""
    mode: Mode
    k2: float
    selective: bool
    """Whether it takes only the pairs in which the query looks like an excerpt of the target."""

    @cached_property
    def pricing(self) -> Pricing:
        return pricing_of(self.model.for_passages(), self.mode, self.k2)

    @cached_property
    def _pitched(self) -> bool:
        return bool(self.pricing.costs.weights[:-1, :-1].any())

    @cached_property
    def shifts_tried(self) -> int:
        """Where no anchor chooses: a passage's key may differ from that of its whole melody."""
        return 12 if self.model.pitch == "overlay" and self._pitched else 1

    def trials(
        self, queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs, floors: Floats
    ) -> Iterator[Trials]:
        owners = self._suited(queries, targets, pairs) if self.selective else np.arange(len(floors))
        if len(owners) and self.model.tempo == "written":
            sides = self._as_written(queries), self._as_written(targets)
            which, shifts = self._shifts(queries, targets, pairs.take(owners))
            yield self._made(*sides, pairs.take(owners[which]), shifts, owners[which], 1.0)
        elif len(owners):
            if (scaled := _scaled.get(queries)) is None:
                longest = LONGER_IN_AN_EXCERPT * self.model.longest
                scaled = _scaled[queries] = scaled_queries(self._as_written(queries), longest)
            for start, stop in runs_within(targets.sizes[pairs.targets[owners]], NOTES_AT_ONCE):
                trials = self._anchored(queries, targets, scaled, pairs, owners[start:stop])
                if len(trials.shifts):
                    yield trials

    def motif_trials(self, query: EncodedMelodies, target: EncodedMelodies, pair: Pairs) -> Trials:
        """For all the passages of one pair: every transposition, at each likely tempo."""
        if self.model.tempo == "written":
            return next(self.trials(query, target, pair, np.zeros(1)))
        anchors = anchors_of(query, target, pair, self._pitched, np.zeros(1, np.int64))
        anchored, _ = tempos_at(query, target, pair.take(anchors.owners), anchors, self._pitched)
        ratios = np.array(list(dict.fromkeys([*MOTIF_TEMPOS, *anchored.tolist()])))
        scaled = scaled_queries(self._as_written(query), self.model.longest)
        each = pair.take(np.zeros(len(ratios), np.int32))
        which, shifts = self._shifts(query, target, each)
        placed = Pairs(each.queries[which], which.astype(np.int32))
        sides = scaled.notes, at_tempos(scaled, target, each, ratios, unmarked_codes(self.model))
        return self._made(*sides, placed, shifts, 0 * which, ratios[which])

    def _suited(self, queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs) -> Ints:
        """The target is much longer than the query, or is long enough and seems to quote it."""
        m, n = queries.sizes[pairs.queries], targets.sizes[pairs.targets]
        suited = n >= np.where(m <= SHORT_QUERY, 2, 3) * m
        unsure = np.flatnonzero(~suited & (10 * n >= 9 * m))
        suited[unsure] = share_ngrams(queries, targets, pairs.take(unsure))
        return np.flatnonzero(suited)

    def _anchored(
        self,
        queries: EncodedMelodies,
        targets: EncodedMelodies,
        scaled: Queries,
        pairs: Pairs,
        owners: Ints,
    ) -> Trials:
        sizes = queries.sizes[pairs.queries[owners]]
        needed = (
            np.minimum(sizes // 2, SCORE_FOR_A_LONG_QUERY) * (sizes > SHORT_QUERY) * self.selective
        )
        anchors = anchors_of(queries, targets, pairs.take(owners), self._pitched, needed)
        rows, columns = pairs = pairs.take(owners := owners[anchors.owners])
        ratios, exact = tempos_at(queries, targets, pairs, anchors, self._pitched)
        retimed = at_tempos(scaled, targets, pairs, ratios, unmarked_codes(self.model))
        forgive(
            (queries, targets),
            (scaled.notes, retimed),
            (*pairs, *anchors[1:], exact),
            self._pitched,
        )
        if self.model.pitch == "tonic":
            which, shifts = self._shifts(queries, targets, pairs)
        else:
            own = queries.classes[queries.notes.starts[rows] + anchors.query_notes]
            other = targets.classes[targets.notes.starts[columns] + anchors.target_notes]
            which, shifts = np.arange(len(rows)), ((own - other) % 12).astype(np.uint8)
        placed = Pairs(rows[which], which.astype(np.int32))
        return self._made(scaled.notes, retimed, placed, shifts, owners[which], ratios[which])

    def _shifts(
        self, queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs
    ) -> tuple[Ints, Ints]:
        if self.model.pitch == "tonic":
            return placement.set_bits(placement.nearest_octaves(queries, targets, pairs))
        return placement.set_bits(np.full(len(pairs.queries), 2**self.shifts_tried - 1, np.int32))

    def _as_written(self, melodies: EncodedMelodies) -> Sequences:
        """In ticks, with no marks."""
        if (notes := _written.get(melodies)) is None:
            starts = melodies.notes.starts[: len(melodies.folded) + 1]
            codes, ticks = melodies.notes.codes[: starts[-1]], melodies.ticks[: starts[-1]]
            totals = melodies.total_ticks[: len(melodies.folded)]
            codes = unmarked_codes(self.model).take(codes) if self.model.marks else codes
            notes = _written[melodies] = Sequences(starts, codes, ticks, totals)
        return notes

    def _made(
        self,
        queries: Sequences,
        targets: Sequences,
        pairs: Pairs,
        shifts: Ints,
        owners: Ints,
        ratios: Floats | float,
    ) -> Trials:
        units: Floats | float = SIXTEENTH
        if self.model.tempo == "relative":
            units = queries.totals[pairs.queries] / queries.sizes[pairs.queries]
        placed = queries, targets, pairs, shifts, owners
        return Trials(*placed, self.pricing, self._similarities, units, ratios)

    def _similarities(self, scores: Ints, a: Ints, b: Ints) -> Floats:
        costs, _, k2 = self.pricing
        if self.mode == "within":
            return np.asarray(1 - scores / (costs.k1 * a))
        # Quality counts against the query's length, so that the longest passage ranks first.
        most = 2 * k2 * (np.minimum(a, b) if self.model.tempo == "written" else a)
        return np.asarray(np.minimum((scores + (k2 - costs.k2) * (a + b)) / most, 1))
