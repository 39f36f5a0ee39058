"""The view that aligns all of one melody with all of the other."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpualign.backends.problems import Pairs, Sequences
from gpualign.methods.sequence import placement
from gpualign.methods.sequence.bounds import gain_bounds
from gpualign.methods.sequence.costs import Pricing, pitch_pricing, pricing_of, unmarked_codes
from gpualign.methods.sequence.encoding import (
    EQUAL_TOTAL,
    MEAN_LENGTH,
    OUTLINE_POINTS,
    EncodedMelodies,
    Scaling,
    round_lengths,
)
from gpualign.methods.sequence.views import SIXTEENTH, Trials
from gpualign.model.weights import Model
from gpualign.support.arrays import Floats, Ints, starts_of
from gpualign.support.jit import jit

POINTS_IF_SIZES_DIFFER, POINTS_OTHERWISE = 14, 24
"""How many points two outlines must share for a further pass. By chance, about one pair of dance
tunes in five shares the first number, and under one in a hundred the second."""
ORNAMENT_TOTAL = EQUAL_TOTAL // 48
"""The most that keeps the scores of an ornamented pair within 16 bits."""
DIFFERENT = 1.3
"""The ratio from which two sizes differ."""
MOST_DIVIDED = 10
"""No ornaments multiply notes further, and the groups of a pass grow with this ratio."""
LONGEST_THEME = 128
"""Between longer melodies, a pass costs too much to try on outlines that barely agree."""
WORTH_HISTOGRAMS = 0.6
"""Under this floor, the bound from pitch-class histograms seldom rules a pair out."""


class _Placed(NamedTuple):
    forms: Pairs
    shifts: Ints
    owners: Ints

    def take(self, which: Ints) -> "_Placed":
        return _Placed(self.forms.take(which), self.shifts[which], self.owners[which])


@dataclass(frozen=True)
class WholeView:
    """Up to four passes: as played and as folded, each as encoded and in equal time.

    Counting time in mean notes suits variants, which gain and lose whole phrases, but it stretches
    an ornamented line. Equal time suits variations. It flatters unrelated pairs, so its distances
    are multiplied by the model's `ornaments`, and only pairs with similar outlines get that pass.
    """

    model: Model
    scaling: Scaling
    ratio: float
    """What `encode` was given."""

    def trials(
        self, queries: EncodedMelodies, targets: EncodedMelodies, pairs: Pairs, floors: Floats
    ) -> Iterator[Trials]:
        forms: list[tuple[Pairs, Ints, Pairs | None]] = [(pairs, np.arange(len(floors)), None)]
        if len(queries.notes) + len(targets.notes) > len(queries.folded) + len(targets.folded):
            folded = Pairs(
                *(side.folded[i] for side, i in zip((queries, targets), pairs, strict=True))
            )
            owners: Ints = np.flatnonzero(
                (folded.queries != pairs.queries) | (folded.targets != pairs.targets)
            )
            forms.append((folded.take(owners), owners, pairs.take(owners)))
        for chosen, owners, played in forms:
            yield from self._passes(queries, targets, chosen, owners, floors[owners], played)

    def _passes(
        self,
        queries: EncodedMelodies,
        targets: EncodedMelodies,
        forms: Pairs,
        owners: Ints,
        floors: Floats,
        played: Pairs | None,
    ) -> Iterator[Trials]:
        """`played` has the pairs' played forms, if `forms` are their folded ones."""
        wanted = self._reaching(queries, targets, forms, floors)
        candidates = np.arange(len(owners)) if self.model.ornaments else np.flatnonzero(wanted)
        masks = placement.shift_masks(self.model, queries, targets, forms.take(candidates))
        which, shifts = placement.set_bits(masks)
        placed = _Placed(forms.take(at := candidates[which]), shifts, owners[at])
        wanted, stretched = wanted[at], np.zeros(len(at), np.bool_)
        if self.model.ornaments:
            sides = tuple((side.outlines, side.notes.sizes) for side in (queries, targets))
            before = placed.forms if played is None else played.take(at)
            _gate(sides, (*placed.forms, *before, shifts), played is not None, wanted, stretched)
        for chosen, make in [(wanted, self._as_encoded), (stretched, self._in_equal_time)]:
            if count := np.count_nonzero(chosen):
                some = placed if count == len(chosen) else placed.take(np.flatnonzero(chosen))
                yield make(queries, targets, some, played is not None)

    def _reaching(
        self, queries: EncodedMelodies, targets: EncodedMelodies, forms: Pairs, floors: Floats
    ) -> Any:
        """Which pairs may reach their floors: by their lengths, then by their histograms."""
        if not np.count_nonzero(floors):
            return np.ones(len(floors), np.bool_)
        costs = self._pricing.costs
        a, b = queries.notes.totals[forms.queries], targets.notes.totals[forms.targets]
        needed = floors * self._whole_gain(a, b) * (1 - 1e-12)
        wanted = 2 * costs.k1 * np.minimum(a, b) >= needed
        if floors.min() >= WORTH_HISTOGRAMS:
            left = np.flatnonzero(wanted)
            bounds = gain_bounds(queries.notes, targets.notes, forms.take(left), costs)
            wanted[left] = bounds >= needed[left]
        return wanted

    @cached_property
    def _pricing(self) -> Pricing:
        return pricing_of(self.model, "global", 0)

    def _whole_gain(self, a: Ints, b: Ints) -> Any:
        """The gain that makes a similarity of 1."""
        both = 2 * np.sqrt(a * b) if self.model.mean == "geometric" else a + b
        return self._pricing.costs.k1 * both

    def _as_encoded(
        self, queries: EncodedMelodies, targets: EncodedMelodies, placed: _Placed, folded: bool
    ) -> Trials:
        (rows, columns), pricing = placed.forms, self._pricing
        scales = queries.time_scales[rows], targets.time_scales[columns]
        units: Any = SIXTEENTH if self.scaling == Scaling.NONE else MEAN_LENGTH
        # In equal time, both melodies last the mean of their two totals.
        if self.scaling == Scaling.TOTAL and self.model.tempo == "relative":
            sizes = queries.notes.sizes[rows] + targets.notes.sizes[columns]
            units = 2 * EQUAL_TOTAL * self.ratio / sizes
        elif self.scaling == Scaling.TOTAL:
            units = 2 * SIXTEENTH / (1 / scales[0] + 1 / scales[1])

        def similarities(scores: Ints, a: Ints, b: Ints) -> Floats:
            return np.asarray((pricing.costs.k1 * (a + b) - scores) / self._whole_gain(a, b))

        sides = queries.notes, targets.notes
        return Trials(
            *sides,
            placed.forms,
            *placed[1:],
            pricing,
            similarities,
            units,
            scales[0] / scales[1],
            folded,
        )

    def _in_equal_time(
        self, queries: EncodedMelodies, targets: EncodedMelodies, placed: _Placed, folded: bool
    ) -> Trials:
        (notes_a, rows, ticks_a), (notes_b, columns, ticks_b) = (
            _stretched(side, forms, unmarked_codes(self.model))
            for side, forms in zip((queries, targets), placed.forms, strict=True)
        )
        weight, sizes = self.model.ornaments, notes_a.sizes[rows] + notes_b.sizes[columns]
        return Trials(
            notes_a,
            notes_b,
            Pairs(rows, columns),
            *placed[1:],
            pitch_pricing(self.model),
            lambda scores, a, b: np.asarray(1 - weight * scores / (a + b)),
            2 * ORNAMENT_TOTAL / (sizes * weight),
            ticks_b[columns] / ticks_a[rows],
            folded,
        )


def _stretched(
    melodies: EncodedMelodies, forms: Ints, unmarked: Ints
) -> tuple[Sequences, Ints, Floats]:
    """The distinct forms at `ORNAMENT_TOTAL`, the place of each of `forms`, and their ticks."""
    used = np.zeros(len(melodies.notes), np.bool_)
    used[forms] = True
    distinct, notes = np.flatnonzero(used), melodies.notes
    starts = starts_of(notes.sizes[distinct])
    columns = np.empty(starts[-1], np.int16), np.empty(starts[-1], np.int32)
    totals, ticks = np.empty(len(distinct), np.int64), np.empty(len(distinct))
    stretched = starts, *columns, totals, ticks
    _stretch(notes.starts[distinct], notes.codes, unmarked, melodies.ticks, stretched)
    return Sequences(starts, *columns, totals), used.cumsum(dtype=np.int32)[forms] - 1, ticks


@jit
def _stretch(firsts: Ints, codes: Ints, unmarked: Ints, ticks: Ints, stretched: Any) -> None:
    starts, new_codes, lengths, totals, whole_ticks = stretched
    ends = np.empty(len(new_codes) + 1)
    for form in range(len(firsts)):
        start, count, total = starts[form], starts[form + 1] - starts[form], 0
        ends[0] = 0
        for note in range(count):
            source = np.uint64(firsts[form] + note)
            new_codes[np.uint64(start + note)] = unmarked[np.uint64(codes[source])]
            total += int(ticks[source])
            ends[note + 1] = total
        whole_ticks[form] = total
        totals[form] = round_lengths(ends, count, ORNAMENT_TOTAL / total, lengths, start)


@jit
def _gate(sides: Any, trials: Any, folded: bool, as_encoded: Any, in_equal_time: Any) -> None:
    """Choose the further passes that can pay: those where outlines agree, or where sizes say so."""
    ((query_outlines, query_sizes), (target_outlines, target_sizes)) = sides
    queries, targets, played_queries, played_targets, shifts = trials
    for trial in range(len(shifts)):
        query, target, shared = np.uint64(queries[trial]), np.uint64(targets[trial]), np.uint8(0)
        up, down = np.uint8(shifts[trial]), np.uint8(int(shifts[trial]) + 256 - 12)
        own, other = query_outlines[query], target_outlines[target]
        for point in range(OUTLINE_POINTS):
            apart = np.uint8(int(own[point]) - int(other[point]) & 255)
            shared = np.uint8(shared + np.uint8((apart == up) | (apart == down)))
        ratio = query_sizes[query] / target_sizes[target]
        ratio, alike = max(ratio, 1 / ratio), shared >= POINTS_OTHERWISE
        is_theme = min(query_sizes[query], target_sizes[target]) <= LONGEST_THEME
        may_be_ornamented = is_theme and ratio > DIFFERENT and shared >= POINTS_IF_SIZES_DIFFER
        in_equal_time[trial] = (alike or may_be_ornamented) and ratio <= MOST_DIVIDED
        if folded:
            before = query_sizes[played_queries[trial]] / target_sizes[played_targets[trial]]
            as_encoded[trial] &= alike or max(before, 1 / before) > DIFFERENT * ratio
