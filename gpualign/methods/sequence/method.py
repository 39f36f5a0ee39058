"""Mongeau–Sankoff alignment: runs the passes that a mode's views propose, and keeps the best."""

import math
from collections import deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from gpualign.backends import MODES, Kernel, Mode
from gpualign.backends.base import Backend
from gpualign.backends.board import Board, keep_best
from gpualign.backends.processor import Processor
from gpualign.backends.trials import Records
from gpualign.core.packed import Packed
from gpualign.melody import Melody
from gpualign.methods import AskedMode
from gpualign.methods.base import Method, Move, Tail
from gpualign.methods.sequence import DEFAULT_K2
from gpualign.methods.sequence.alignment import Alignment
from gpualign.methods.sequence.costs import pricing_of
from gpualign.methods.sequence.encoding import (
    EQUAL_TOTAL,
    EncodedMelodies,
    Scaling,
    encode,
)
from gpualign.methods.sequence.excerpts import ExcerptView
from gpualign.methods.sequence.lines import lines_of
from gpualign.methods.sequence.tracing import Tracer
from gpualign.methods.sequence.tuning import moves_for
from gpualign.methods.sequence.views import OVERFLOW, Pass, View
from gpualign.methods.sequence.whole import WholeView
from gpualign.model.weights import Model, check_weight
from gpualign.support.arrays import Ints
from gpualign.support.errors import GpualignError

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class MongeauSankoff(Method[EncodedMelodies]):
    model: Model
    k2: float
    max_group: int | None
    equal_time: bool

    def __post_init__(self) -> None:
        check_weight("k2", self.k2, positive=True)
        if self.k2 != DEFAULT_K2 and self.mode != "local":
            raise GpualignError("k2 applies only to the local mode")
        if self.equal_time and self.mode not in ("global", "auto"):
            raise GpualignError("equal time compares whole melodies, so the mode must be global")
        model = self.model or Model.load("variants")
        vars(self)["model"] = replace(model, max_group=self.max_group or model.max_group)

    def in_mode(self, mode: AskedMode) -> Self:
        return replace(self, mode=mode, k2=self.k2 if mode == "local" else DEFAULT_K2)

    @cached_property
    def _whole(self) -> WholeView | None:
        if self.mode not in ("global", "auto"):
            return None
        model, ratio = replace(self.model, leap=0), 1.0
        scaling = Scaling.NONE if model.tempo == "written" else Scaling.MEAN
        if self.equal_time:
            # Lengths shrink until finely graded weights fit 32 bits, with room for rounding.
            ceiling = pricing_of(model, "global", 0).costs.ceiling(EQUAL_TOTAL, EQUAL_TOTAL)
            scaling, ratio = (
                Scaling.TOTAL,
                0.5 ** max(math.ceil(math.log2(ceiling / (0.8 * OVERFLOW))), 0),
            )
        if scaling != Scaling.MEAN or model.pitch == "tonic" or not any(model.semitones):
            model = replace(model, ornaments=0)
        return WholeView(model, scaling, ratio, bool(self._excerpts))

    @cached_property
    def _excerpts(self) -> ExcerptView | None:
        if self.mode == "global" or self.equal_time:
            return None
        mode: Mode = "local" if self.mode == "local" else "within"
        return ExcerptView(
            self.model.for_passages(), mode, self.k2, self.mode == "auto", self.mode == "start"
        )

    @property
    def kernels(self) -> tuple[Kernel, ...]:
        whole: tuple[Kernel, ...] = ("global",) if self._whole else ()
        return (*whole, self._excerpts.mode) if self._excerpts else whole

    @property
    def passes(self) -> int:
        every_shift = self._excerpts and not self._whole and self.model.tempo == "written"
        return self._excerpts.shifts_tried if self._excerpts and every_shift else 1

    @property
    def symmetric(self) -> bool:
        return not self._excerpts

    @property
    def searches_lines(self) -> bool:
        return bool(self._excerpts)

    def tail(self, sizes: Ints) -> Tail:
        """A whole query's score is a mean over its notes, so its spread shrinks as their root.

        A passage is about e times less likely for each further note, as in BLAST's theory, and
        more so in a short query, which has fewer figures to offer.
        """
        roots, is_free = np.sqrt(sizes, dtype=float), self.model.tempo != "written"
        if self.mode != "local":
            return Tail(1.3, (5.4 if self.model.tempo == "none" else 3.7) * roots, trust=0.5)
        slopes = 1.1 * roots * np.maximum(roots, 6)
        return Tail(1, slopes, trust=0.85) if is_free else Tail(0.85, slopes, trust=0)

    @property
    def ignores(self) -> set[str]:
        model = self.model
        holds = {"key": model.pitch == "overlay", "tempo": model.tempo != "written"}
        holds |= {
            "rests": model.rest == "join",
            "meter": "accent" not in model.marks,
            "chords": True,
            "pitch": not any(model.semitone_weights) and not model.marks,
        }
        return {name for name, ignored in holds.items() if ignored}

    @property
    def encoding(self) -> Hashable:
        return self._encoding, self._excerpts and self._excerpts.model

    @cached_property
    def _encoding(self) -> tuple[Model, Scaling, float]:
        whole = self._whole
        return (
            (whole.model, whole.scaling, whole.ratio)
            if whole
            else (replace(self.model.for_passages(), longest=math.inf, leap=0), Scaling.NONE, 1)
        )

    @cached_property
    def _views(self) -> list[View]:
        """An excerpt's score is a floor that spares the whole view some work."""
        return [view for view in (self._excerpts, self._whole) if view]

    def encode(self, melodies: Packed) -> EncodedMelodies:
        encoded = encode(melodies, *self._encoding)
        if self._excerpts:
            encoded = replace(encoded, lines=lines_of(melodies, encoded, self._excerpts.model))
        for view in self._views:
            totals = view.totals(encoded)
            if len(totals) and view.pricing.costs.ceiling(*[int(totals.max())] * 2) >= OVERFLOW:
                name = melodies.text("name", int(encoded.written.totals[: len(melodies)].argmax()))
                raise GpualignError(
                    f"{name or 'a melody'} is too long for this model: its score would overflow"
                )
        return encoded

    def passes_run(
        self,
        queries: EncodedMelodies,
        targets: EncodedMelodies,
        processor: Processor,
        rows: Records,
        board: Board,
    ) -> Iterator[Pass]:
        """Run each pass, and yield it once its scores are on the board."""
        for view in self._views:
            for each in view.passes(queries, targets, processor, rows, board):
                costs = each.pricing.costs
                processor.align(each.rows, each.trials, each.queries, each.targets, costs)
                processor.run(keep_best, each.rows, each.trials, MODES.index(costs.mode), board)
                yield each

    def score(
        self,
        queries: EncodedMelodies,
        targets: EncodedMelodies,
        processor: Processor,
        rows: Records,
        board: Board,
    ) -> None:
        deque(self.passes_run(queries, targets, processor, rows, board), maxlen=0)

    def align(self, a: Melody, b: Melody, backend: Backend) -> Alignment:
        return Tracer(self, a, b, backend).best()

    def motifs(self, a: Melody, b: Melody, backend: Backend) -> Iterator[Alignment]:
        if not self._excerpts or self.mode != "local":
            raise GpualignError("passages need the local mode")
        if self.k2 > self.model.k1:
            raise GpualignError(
                f"k2 must be at most k1, {self.model.k1}, or every passage is the whole"
            )
        return Tracer(self, a, b, backend).passages(self._excerpts)

    def tuning(self) -> tuple[Model, list[Move]]:
        return self.model, list(moves_for(self.model))

    def features(self, melodies: Packed) -> "csr_array":
        if "pitch" in self.ignores:
            raise GpualignError("the prefilter looks at pitch, which this model ignores")
        return super().features(melodies)
