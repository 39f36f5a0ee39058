"""The view that seeks a query inside a target (`within`), or a passage of it there (`local`).

In free tempo, anchors give the key and the tempo, and a window around each is aligned. A verbatim
quotation has the highest anchor score that there is, so it is always tried.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from weakref import WeakKeyDictionary

import numpy as np

from gpualign.backends import Mode
from gpualign.backends.anchors import ANCHORS, StepScores
from gpualign.backends.board import Board
from gpualign.backends.problems import Sequences
from gpualign.backends.processor import Processor
from gpualign.backends.trials import Records, listed, parts_of
from gpualign.core.line import MAX_NOTES
from gpualign.methods.sequence import windows
from gpualign.methods.sequence.candidates import candidates
from gpualign.methods.sequence.costs import Pricing, passage_pricing
from gpualign.methods.sequence.encoding import EncodedMelodies
from gpualign.methods.sequence.tempos import Queries, scaled_queries
from gpualign.methods.sequence.views import OVERFLOW, Pass, Place
from gpualign.methods.sequence.windows import PLACE, Rules, Search, Windows
from gpualign.model.weights import Model
from gpualign.support.arrays import Ints

PITCH_AND_RHYTHM = StepScores(step=-5, same_interval=6, same_ratio=2, tolerance=4, filled=1, gap=-5)
RHYTHM_ONLY = PITCH_AND_RHYTHM._replace(same_interval=0, same_ratio=8, filled=-5)
LONGER_IN_AN_EXCERPT = 2
"""Times the model's `longest`: a few notes say less about what is long than a whole tune does."""

_scaled: WeakKeyDictionary[EncodedMelodies, dict["ExcerptView", Queries]] = WeakKeyDictionary()


@dataclass(frozen=True)
class ExcerptView:
    model: Model
    """The one that the melodies were encoded with."""
    mode: Mode
    k2: float
    longest: float
    selective: bool
    """Whether it takes only the pairs in which the query looks like an excerpt of the target."""

    @cached_property
    def pricing(self) -> Pricing:
        return passage_pricing(self.model, self.mode, self.k2)

    @cached_property
    def shifts_tried(self) -> int:
        """Where no anchor chooses: a passage's key may differ from that of its whole melody."""
        return 12 if self.model.pitch == "overlay" and self._pitched else 1

    def totals(self, melodies: EncodedMelodies) -> Ints:
        return melodies.lines.written.totals[: None if self.model.tempo == "written" else 0]

    def passes(
        self,
        queries: EncodedMelodies,
        targets: EncodedMelodies,
        processor: Processor,
        rows: Records,
        board: Board,
    ) -> Iterator[Pass]:
        rows, pairs = candidates(
            queries.steps, targets.lines, self.selective, processor, rows, board
        )
        if not len(rows := rows[rows["count"] > 0]):
            return
        if self.model.tempo == "relative":
            yield from self._anchored(queries, targets, processor, rows, pairs)
            return
        search = Search(queries.lines, targets.lines, self._rules)
        fill = partial(processor.run, windows.list_as_written, rows, pairs, search)
        rows, trials = listed(
            processor, rows, rows["count"] * (self.shifts_tried + self._rules.tonal), fill
        )
        yield Pass(
            rows,
            trials,
            queries.written,
            targets.lines.written,
            self.pricing,
            lambda _, line: Place(1.0, 0, line),
        )

    def scaled(self, queries: EncodedMelodies, longest: float) -> Queries:
        """The queries on their own scales, with caps that keep any window's score in 32 bits."""
        sizes = np.minimum(queries.written.sizes * self._rules.reach + windows.MARGIN, MAX_NOTES)
        most = (OVERFLOW - 1) // self.pricing.costs.ceiling(1, 1) // sizes
        return scaled_queries(queries.written, longest, most)

    def _anchored(
        self,
        queries: EncodedMelodies,
        targets: EncodedMelodies,
        processor: Processor,
        rows: Records,
        pairs: Records,
    ) -> Iterator[Pass]:
        known = _scaled.setdefault(queries, {})
        if (scaled := known.get(self)) is None:
            scaled = known[self] = self.scaled(queries, LONGER_IN_AN_EXCERPT * self.longest)
        scores = PITCH_AND_RHYTHM if self._pitched else RHYTHM_ONLY
        search, most = (
            Search(queries.lines, targets.lines, self._rules),
            ANCHORS * (1 + self._rules.tonal),
        )
        sizes = queries.written.sizes[rows["query"]]
        notes = (
            most * np.minimum(sizes * self._rules.reach + windows.MARGIN, targets.largest) + sizes
        )
        for part, room in parts_of(rows, notes, processor.notes_at_once()):
            anchors = processor.locate(part, pairs, queries.steps, targets.lines.steps, scores)
            made = _empty_windows(processor, most * int(part["count"].sum()), room)
            arguments = pairs, anchors, search, scaled, self._shifted, made
            fill = partial(processor.run, windows.list_at_anchors, part, *arguments)
            part, trials = listed(processor, part, most * part["count"], fill)
            if len(part := part[part["count"] > 0]):
                place_of = partial(_place_of, processor, made.places)
                yield Pass(part, trials, scaled.notes, made.notes, self._unshifted, place_of)

    @cached_property
    def _pitched(self) -> bool:
        return bool(self.pricing.costs.weights[:-1, :-1].any())

    @cached_property
    def _shifted(self) -> Ints:
        return self.pricing.costs.shifted.ravel()

    @cached_property
    def _unshifted(self) -> Pricing:
        """For windows, whose codes are already shifted."""
        codes = np.arange(self.pricing.costs.weights.shape[1], dtype=np.int16)
        return self.pricing._replace(costs=replace(self.pricing.costs, shifted=codes[None]))

    @cached_property
    def _rules(self) -> Rules:
        costs, scale, k2 = self.pricing
        return Rules(
            local=self.mode == "local",
            relative=self.model.tempo == "relative",
            tonal=self.model.pitch == "tonic",
            pitched=self._pitched,
            selective=self.selective,
            reach=windows.EVERYWHERE if costs.k2 == costs.k1 else windows.REACH,
            codes=costs.shifted.shape[1],
            k1=costs.k1,
            reward=costs.k2,
            k2=float(k2),
            scale=float(scale),
        )


def _empty_windows(processor: Processor, count: int, notes: int) -> Windows:
    starts, sizes, totals = (processor.empty(count, np.int64) for _ in range(3))
    codes, lengths = processor.empty(notes, np.int16), processor.empty(notes, np.int32)
    places, used = processor.empty(count, PLACE), processor.zeros(1, np.int32)
    return Windows(Sequences(starts, sizes, codes, lengths, totals), places, used)


def _place_of(processor: Processor, places: Records, _: int, window: int) -> Place:
    return Place(*processor.download(places)[window].item())
