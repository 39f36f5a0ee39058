"""Mongeau–Sankoff alignment: tries each pair's placements on a back end, and keeps the best.

A placement is one transposition and one tempo ratio.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from gpualign.backends import Kernel, Mode
from gpualign.backends.base import Backend
from gpualign.backends.problems import Pairs
from gpualign.core.notation import TICKS
from gpualign.core.packed import Packed
from gpualign.melody import Melody
from gpualign.methods.base import Method, Move, Scores
from gpualign.methods.sequence import DEFAULT_K2, placement
from gpualign.methods.sequence.alignment import Alignment
from gpualign.methods.sequence.bounds import gain_bounds
from gpualign.methods.sequence.costs import Pricing, pricing_of
from gpualign.methods.sequence.encoding import (
    EQUAL_TOTAL,
    MEAN_LENGTH,
    EncodedMelodies,
    Scaling,
    encode,
)
from gpualign.methods.sequence.tracing import Tracer
from gpualign.methods.sequence.tuning import moves_for
from gpualign.model.weights import Model, check_weight
from gpualign.support.arrays import Floats, Ints
from gpualign.support.errors import GpualignError
from gpualign.support.jit import jit

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SIZES_SAMPLED = 50_000
SIXTEENTH = TICKS // 4
OVERFLOW = 2**31


class Trials(NamedTuple):
    """Alignments at one tempo ratio. `owners` says which of the pairs asked for each one serves."""

    queries: EncodedMelodies
    pairs: Pairs
    shifts: Ints
    owners: Ints
    totals: tuple[Ints, Ints]
    """The total encoded length of each query, and of each target."""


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
        if self.equal_time and self.mode != "global":
            raise GpualignError("equal time compares whole melodies, so the mode must be global")
        model = self.model or Model.load("variants")
        vars(self)["model"] = replace(model, max_group=self.max_group or model.max_group)

    def in_mode(self, mode: Mode) -> Self:
        return replace(self, mode=mode, k2=self.k2 if mode == "local" else DEFAULT_K2)

    def modes_for(self, query_sizes: Ints, target_sizes: Ints) -> dict[Mode, Ints]:
        """A query that is much shorter than the usual target is sought inside the targets."""
        usual = np.median(target_sizes[:: len(target_sizes) // SIZES_SAMPLED + 1])
        short = (3 * query_sizes <= usual) | ((2 * query_sizes <= usual) & (query_sizes <= 32))
        short &= not self.equal_time
        return {"global": np.flatnonzero(~short), "within": np.flatnonzero(short)}

    def align(self, a: Melody, b: Melody, backend: Backend) -> Alignment:
        return Tracer(self, a, b, backend).best()

    def motifs(self, a: Melody, b: Melody, backend: Backend) -> Iterator[Alignment]:
        if self.mode != "local":
            raise GpualignError("passages need the local mode")
        return Tracer(self, a, b, backend).passages()

    def tuning(self) -> tuple[Model, list[Move]]:
        return self.model, list(moves_for(self.model))

    def features(self, melodies: Packed) -> "csr_array":
        if not self.pricing.costs.heaviest:
            raise GpualignError("the prefilter looks at pitch, which this model ignores")
        return super().features(melodies)

    @property
    def kernel(self) -> Kernel:
        return self.mode

    @cached_property
    def _model_in_mode(self) -> Model:
        return self.model if self.mode == "global" else self.model.for_passages()

    @cached_property
    def pricing(self) -> Pricing:
        return pricing_of(self._model_in_mode, self.mode, self.k2)

    @cached_property
    def scaling(self) -> Scaling:
        if self.equal_time:
            return Scaling.TOTAL
        if self.model.tempo == "written":
            return Scaling.NONE
        return Scaling.MEAN if self.mode == "global" else Scaling.DOUBLING

    @cached_property
    def _coarsening(self) -> float:
        """In equal time, the factor on lengths that keeps scores within 32 bits."""
        ratio, ceiling = 1.0, self.pricing.costs.ceiling(EQUAL_TOTAL, EQUAL_TOTAL)
        while self.equal_time and ratio * ceiling > 0.8 * OVERFLOW:  # rounding may add to a total
            ratio /= 2
        return ratio

    @cached_property
    def _tries_every_shift(self) -> bool:
        """A passage needs all twelve, as its key may differ from that of the whole melody."""
        model = self._model_in_mode
        return model.pitch == "overlay" and self.mode != "global" and any(model.semitones)

    @property
    def passes(self) -> int:
        tempos = placement.TEMPOS_TRIED if self.scaling == Scaling.DOUBLING else 1
        return tempos * (12 if self._tries_every_shift else 1)

    @property
    def symmetric(self) -> bool:
        return self.mode == "global" or (self.mode == "local" and self.scaling == Scaling.NONE)

    def encode(self, melodies: Packed) -> EncodedMelodies:
        return encode(melodies, self._model_in_mode, self.scaling, self._coarsening)

    def score(
        self, queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs, backend: Backend
    ) -> Scores:
        count = len(pairs.queries)
        best = Scores(np.empty(count), np.full(count, -np.inf))
        for trials in self.trials(queries, targets, pairs):
            scores = self.scaled(self.run(trials, targets, backend), trials, targets)
            _keep_best(trials.owners, *scores, *best)
        return best

    def upper_bounds(
        self, queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs
    ) -> Floats:
        if self.mode != "global":
            return np.ones(len(pairs.queries))
        a, b = queries.notes.totals[pairs.queries], targets.notes.totals[pairs.targets]
        gains = gain_bounds(queries.notes, targets.notes, pairs, self.pricing.costs)
        return self.global_similarities(gains, a, b)

    def trials(
        self, queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs
    ) -> Iterator[Trials]:
        """Every placement to align, for each pair."""
        if self.model.pitch == "tonic":
            shift_masks = placement.nearest_octaves(queries, targets, pairs)
        elif self.mode == "global":
            shift_masks = placement.optimal_transpositions(queries, targets, pairs)
        else:
            mask = placement.EVERY_SEMITONE if self._tries_every_shift else 1
            shift_masks = np.full(len(pairs.queries), mask, np.int32)

        by_tempo = [(1.0, shift_masks)]
        if self.scaling == Scaling.DOUBLING:
            tempo_masks = placement.plausible_tempos(queries, targets, pairs)
            ratios = enumerate(placement.TEMPO_RATIOS)
            by_tempo = [(ratio, shift_masks * (tempo_masks >> bit & 1)) for bit, ratio in ratios]
        for ratio, masks in by_tempo:
            owners, shifts = placement.set_bits(masks)
            if len(owners):
                tried = Pairs(pairs.queries.take(owners), pairs.targets.take(owners))
                scaled = queries.scaled(ratio)
                a, b = scaled.notes.totals, targets.notes.totals
                totals = a.take(tried.queries), b.take(tried.targets)
                yield Trials(scaled, tried, shifts, owners, totals)

    def run(self, trials: Trials, targets: EncodedMelodies, backend: Backend) -> Ints:
        """The back end's integer score for each trial."""
        (queries, pairs, shifts), costs = trials[:3], self.pricing.costs
        a, b = trials.totals
        if costs.ceiling(int(a.max()), int(b.max())) >= OVERFLOW:
            sides = (queries, pairs.queries[a.argmax()]), (targets, pairs.targets[b.argmax()])
            side, index = sides[int(b.max() > a.max())]
            name = side.recipe[0].text("name", index) or "a melody"
            raise GpualignError(f"{name} is too long for this model: its score would overflow")
        return backend.sequence_scores(queries.notes, targets.notes, pairs, shifts, costs)

    def scaled(self, raw: Ints, trials: Trials, targets: EncodedMelodies) -> Scores:
        """Integer scores as distances in the model's units, and as similarities."""
        (costs, scale, k2), (a, b) = self.pricing, trials.totals
        if self.mode == "local":
            # The shortfall from a perfect match's quality serves as a distance.
            raw = costs.k2 * (a + b) - raw
            similarities = self.local_similarities(k2 * (a + b) - raw, a, b)
        elif self.mode == "within":
            similarities = 1 - raw / (costs.k1 * a)
        else:
            similarities = self.global_similarities(costs.k1 * (a + b) - raw, a, b)
        distances = raw / (scale * self.unit(trials.queries, targets, trials.pairs))
        return Scores(distances, similarities)

    def global_similarities(self, gains: Floats | Ints, a: Ints, b: Ints) -> Floats:
        """The gain over deleting one melody and inserting the other, as a share of its maximum."""
        both = 2 * np.sqrt(a * b) if self.model.mean == "geometric" else a + b
        return np.asarray(gains / (self.pricing.costs.k1 * both))

    def local_similarities(self, qualities: Floats | float, a: Ints, b: Ints) -> Floats:
        """Quality over the query's length, so that the longest passage ranks first."""
        most = 2 * self.pricing.k2 * (np.minimum(a, b) if self.symmetric else a)
        return np.asarray(np.minimum(qualities / most, 1))

    def unit(
        self, queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs
    ) -> Floats | float:
        """The encoded length of the unit of distance: a sixteenth, or a mean note."""
        if self.scaling == Scaling.NONE:
            return SIXTEENTH
        if self.scaling == Scaling.MEAN:
            return MEAN_LENGTH
        if self.scaling == Scaling.DOUBLING:
            return np.asarray(queries.notes.totals[pairs.queries] / queries.sizes[pairs.queries])
        # In equal time, both melodies last the mean of their two totals.
        if self.model.tempo == "relative":
            notes = queries.sizes[pairs.queries] + targets.sizes[pairs.targets]
            return np.asarray(2 * EQUAL_TOTAL * self._coarsening / notes)
        ticks = 1 / queries.time_scales[pairs.queries] + 1 / targets.time_scales[pairs.targets]
        return np.asarray(2 * SIXTEENTH / ticks)


@jit
def _keep_best(
    owners: Ints, distances: Floats, similarities: Floats, least: Floats, highest: Floats
) -> None:
    for trial, owner in enumerate(owners):
        gained = similarities[trial] - highest[owner]
        if gained > 0 or (gained == 0 and distances[trial] < least[owner]):
            least[owner], highest[owner] = distances[trial], similarities[trial]
