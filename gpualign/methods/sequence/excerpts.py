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
from gpualign.methods.sequence.costs import Pricing, pricing_of
from gpualign.methods.sequence.encoding import EncodedMelodies
from gpualign.methods.sequence.lines import Lines
from gpualign.methods.sequence.tempos import Queries, scaled_queries
from gpualign.methods.sequence.views import OVERFLOW, Pass, Place
from gpualign.methods.sequence.windows import PLACE, Rules, Search, Windows
from gpualign.model.weights import Model
from gpualign.support.arrays import Ints

PITCH_AND_RHYTHM = StepScores(
    step=-5, same_interval=6, near_interval=0, same_ratio=2, tolerance=4, filled=1, gap=-5
)
RHYTHM_ONLY = PITCH_AND_RHYTHM._replace(same_interval=0, same_ratio=8, filled=-5)
PITCH_ONLY = PITCH_AND_RHYTHM._replace(step=-2, same_interval=5, same_ratio=0, gap=-3)
PITCHES_OF_A_PASSAGE = PITCH_ONLY._replace(step=-6, same_interval=9, filled=-3, gap=-7)
"""Harsher, or long stretches of unrelated steps would outscore a short passage."""
NEAR_INTERVAL = 4
"""For a model in which a semitone costs less than half a missing note."""
BY_CHANCE = {"within": 0.2, "local": 0.08}
MORE_WITHOUT_RHYTHM = {"within": 0.18, "local": 0.05}
ANY_PITCH = 6
OPENING_REACH = 2
LONGEST_BY_MODE = {"within": 2, "local": 1 / 3}
"""Times the model's `longest`. A few notes say less about what is long than a whole tune does. A
passage counts almost by its notes, or a few long ones would outweigh a copied phrase."""

_scaled: WeakKeyDictionary[EncodedMelodies, dict["ExcerptView", Queries]] = WeakKeyDictionary()


@dataclass(frozen=True)
class ExcerptView:
    model: Model
    """One `for_passages`."""
    mode: Mode
    k2: float
    selective: bool
    """Whether it takes only the pairs in which the query looks like an excerpt of the target."""
    opening: bool
    """Whether the query must open the target, but for a pickup."""

    @cached_property
    def pricing(self) -> Pricing:
        return pricing_of(self.model, self.mode, self.k2)

    @cached_property
    def shifts_tried(self) -> int:
        """Where no anchor chooses: a passage's key may differ from that of its whole melody."""
        return 12 if self.model.pitch == "overlay" and self._pitched else 1

    def totals(self, melodies: EncodedMelodies) -> Ints:
        return lines_in(melodies).written.totals[: None if self.model.tempo == "written" else 0]

    def passes(
        self,
        queries: EncodedMelodies,
        targets: EncodedMelodies,
        processor: Processor,
        rows: Records,
        board: Board,
    ) -> Iterator[Pass]:
        own, other, _ = search = Search(lines_in(queries), lines_in(targets), self._rules)
        rows, pairs = candidates(own.steps, other, self.selective, processor, rows, board)
        if not len(rows := rows[rows["count"] > 0]):
            return
        if self.model.tempo != "written" or self.opening:
            known = _scaled.setdefault(queries, {})
            if self not in known:
                known[self] = self.scaled(own, LONGEST_BY_MODE[self.mode] * self.model.longest)
            yield from self._anchored(search, known[self], processor, rows, pairs)
            return
        fill = partial(processor.run, windows.list_as_written, rows, pairs, search)
        room = rows["count"] * (self.shifts_tried + self._rules.tonal)
        rows, trials = listed(processor, rows, room, fill)
        yield Pass(rows, trials, own.written, other.written, self.pricing, _as_written)

    def scaled(self, queries: Lines, longest: float) -> Queries:
        """The queries on their own scales, with caps that keep any window's score in 32 bits."""
        notes = queries.written
        if self.model.tempo == "written":
            return Queries(
                notes, np.ones(len(notes.sizes)), np.full(len(notes.sizes), OVERFLOW - 1)
            )
        sizes = np.minimum(notes.sizes * self._rules.reach + windows.MARGIN, MAX_NOTES)
        return scaled_queries(
            notes, longest, (OVERFLOW - 1) // self.pricing.costs.ceiling(1, 1) // sizes
        )

    def _anchored(
        self, search: Search, scaled: Queries, processor: Processor, rows: Records, pairs: Records
    ) -> Iterator[Pass]:
        own, other, rules = search
        sizes, most = own.written.sizes[rows["query"]], ANCHORS * (1 + rules.tonal)
        window = np.minimum(sizes * rules.reach + windows.MARGIN, other.largest)
        for part, room in parts_of(rows, most * window + sizes, processor.notes_at_once()):
            anchors = processor.locate(part, pairs, own.steps, other.steps, self._step_scores)
            made = _empty_windows(processor, most * int(part["count"].sum()), room)
            arguments = pairs, anchors, search, scaled, self._shifted, made
            fill = partial(processor.run, windows.list_at_anchors, part, *arguments)
            part, trials = listed(processor, part, most * part["count"], fill)
            if len(part := part[part["count"] > 0]):
                place_of = partial(_place_of, processor, made.places)
                yield Pass(part, trials, scaled.notes, made.notes, self._unshifted, place_of)

    @cached_property
    def _step_scores(self) -> StepScores:
        model, scores = self.model, PITCH_AND_RHYTHM if self._pitched else RHYTHM_ONLY
        if self._pitched and model.tempo == "none":
            scores = PITCHES_OF_A_PASSAGE if self.mode == "local" else PITCH_ONLY
        elif self._pitched and model.semitone_weights[1] < model.k1 / 2:
            scores = scores._replace(near_interval=NEAR_INTERVAL)
        if self._pitched and model.leap and model.pitch == "overlay":
            # A quotation must outscore an earlier passage that differs from it only in octaves.
            scores = scores._replace(step=scores.step - 1, same_parity=1)
        return scores._replace(reach=OPENING_REACH) if self.opening else scores

    @cached_property
    def _by_chance(self) -> float:
        """Where wrong notes are cheap, a weak anchor rules nothing out."""
        if self._step_scores.near_interval or not self._pitched or self.opening:
            return 1.0
        return BY_CHANCE[self.mode] + MORE_WITHOUT_RHYTHM[self.mode] * (self.model.tempo == "none")

    @cached_property
    def _pitched(self) -> bool:
        return any(self.model.semitones + self.model.deg + self.model.ton)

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
            relative=self.model.tempo != "written",
            retimed=self.model.tempo == "relative",
            opening=self.opening,
            tonal=self.model.pitch == "tonic",
            pitched=self._pitched,
            slack=int(self._step_scores.near_interval > 0) if self._pitched else ANY_PITCH,
            selective=self.selective,
            by_chance=self._by_chance,
            reach=windows.EVERYWHERE if costs.k2 == costs.k1 else windows.REACH,
            codes=costs.shifted.shape[1],
            k1=costs.k1,
            reward=costs.k2,
            k2=float(k2),
            scale=float(scale),
        )


def lines_in(melodies: EncodedMelodies) -> Lines:
    assert melodies.lines
    return melodies.lines


def _as_written(_: int, line: int) -> Place:
    return Place(1.0, 0, line)


def _empty_windows(processor: Processor, count: int, notes: int) -> Windows:
    starts, sizes, totals = (processor.empty(count, np.int64) for _ in range(3))
    codes, lengths = processor.empty(notes, np.int16), processor.empty(notes, np.int32)
    places, used = processor.empty(count, PLACE), processor.zeros(1, np.int32)
    return Windows(Sequences(starts, sizes, codes, lengths, totals), places, used)


def _place_of(processor: Processor, places: Records, _: int, window: int) -> Place:
    return Place(*processor.download(places)[window].item())
