"""Mongeau–Sankoff as a measure: tries each pair's placements on a back end and keeps the best."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpualign.arrays import Floats, Ints
from gpualign.backends import Backend
from gpualign.backends.problems import Mode, Pairs
from gpualign.engine.bounds import most_gain
from gpualign.engine.measure import Scores
from gpualign.errors import GpualignError
from gpualign.jit import jit
from gpualign.model import placement
from gpualign.model.costs import Pricing, pricing_of
from gpualign.model.encoding import EQUAL_TOTAL, MEAN_LENGTH, EncodedMelodies, Scaling, encode
from gpualign.model.weights import Model
from gpualign.notation import TICKS
from gpualign.packed import Packed

SIXTEENTH = TICKS // 4
OVERFLOW = 2**31


class Trials(NamedTuple):
    """Alignments at one tempo ratio. `owners` says which of the pairs asked for each one serves."""

    queries: EncodedMelodies
    pairs: Pairs
    shifts: Ints
    owners: Ints


@dataclass(frozen=True)
class SequenceMeasure:
    model: Model
    mode: Mode = "global"
    k2: float = 0.05
    equal_time: bool = False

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
        """In equal time, what lengths shrink by so that finely graded weights still fit 32 bits."""
        ratio, ceiling = 1.0, self.pricing.costs.ceiling(EQUAL_TOTAL, EQUAL_TOTAL)
        while self.equal_time and ratio * ceiling > 0.8 * OVERFLOW:  # rounding may add to a total
            ratio /= 2
        return ratio

    @cached_property
    def _tries_every_shift(self) -> bool:
        """The pitch classes of a whole tune say little about a passage in it."""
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
            scores = self.run(trials, targets, backend)
            _keep_best(trials.owners, *scores, *best)
        return best

    def best_possible(
        self, queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs
    ) -> Floats:
        if self.mode != "global":
            return np.ones(len(pairs.queries))
        a, b = queries.notes.totals[pairs.queries], targets.notes.totals[pairs.targets]
        gains = most_gain(queries.notes, targets.notes, pairs, self.pricing.costs)
        return self.global_similarities(gains, a, b)

    def trials(
        self, queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs
    ) -> Iterator[Trials]:
        """Every placement to align, for each pair."""
        if self.model.pitch == "tonic":
            shift_masks = placement.nearest_octaves(queries, targets, pairs)
        elif self.mode == "global":
            shift_masks = placement.overlaying_shifts(queries, targets, pairs)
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
                yield Trials(queries.slowed(ratio), tried, shifts, owners)

    def run(self, trials: Trials, targets: EncodedMelodies, backend: Backend) -> Scores:
        """Align the trials, and turn the back end's integers into the model's units."""
        queries, pairs, shifts, _ = trials
        costs, scale, k2 = self.pricing
        a, b = queries.notes.totals.take(pairs.queries), targets.notes.totals.take(pairs.targets)
        if costs.ceiling(int(a.max()), int(b.max())) >= OVERFLOW:
            sides = (queries, pairs.queries[a.argmax()]), (targets, pairs.targets[b.argmax()])
            side, index = sides[int(b.max() > a.max())]
            name = side.recipe[0].text("name", index) or "a melody"
            raise GpualignError(f"{name} is too long for this model: its score would overflow")
        raw = backend.sequence_scores(queries.notes, targets.notes, pairs, shifts, costs)

        if self.mode == "local":
            # What the quality falls short of a perfect match is a distance, and is never negative.
            raw = costs.k2 * (a + b) - raw
            similarities = self.local_similarities(k2 * (a + b) - raw, a, b)
        elif self.mode == "within":
            similarities = 1 - raw / (costs.k1 * a)
        else:
            similarities = self.global_similarities(costs.k1 * (a + b) - raw, a, b)
        distances = raw / (scale * self.unit(queries, targets, pairs))
        return Scores(distances, similarities)

    def global_similarities(self, gains: Floats | Ints, a: Ints, b: Ints) -> Floats:
        """What the links save on deleting and inserting everything, over the most they could."""
        both = 2 * np.sqrt(a * b) if self.model.mean == "geometric" else a + b
        return np.asarray(gains / (self.pricing.costs.k1 * both))

    def local_similarities(self, qualities: Floats | float, a: Ints, b: Ints) -> Floats:
        """Against the query alone, the longest passage ranks first, however short its tune."""
        most = 2 * self.pricing.k2 * (np.minimum(a, b) if self.symmetric else a)
        return np.asarray(np.minimum(qualities / most, 1))

    def unit(
        self, queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs
    ) -> Floats | float:
        """The whole length in which distances are reported: a sixteenth, or a mean note."""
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
        ticks = 1 / queries.stretch[pairs.queries] + 1 / targets.stretch[pairs.targets]
        return np.asarray(2 * SIXTEENTH / ticks)


@jit
def _keep_best(
    owners: Ints, distances: Floats, similarities: Floats, least: Floats, highest: Floats
) -> None:
    for trial, owner in enumerate(owners):
        gained = similarities[trial] - highest[owner]
        if gained > 0 or (gained == 0 and distances[trial] < least[owner]):
            least[owner], highest[owner] = distances[trial], similarities[trial]
