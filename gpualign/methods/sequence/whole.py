"""The view that aligns all of one melody with all of the other."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from math import sqrt
from typing import NamedTuple

import numpy as np

from gpualign.backends.board import Board, pair_at
from gpualign.backends.portable import along, bit_count, each_row, local_ints, lowest_bit, portable
from gpualign.backends.processor import Processor
from gpualign.backends.trials import Lists, Records, describe, listed, reserve, similarity_of
from gpualign.methods.sequence.bounds import Rates, gain_bound, rates_of
from gpualign.methods.sequence.candidates import is_fragment_of
from gpualign.methods.sequence.costs import Pricing, pitch_pricing, pricing_of
from gpualign.methods.sequence.encoding import (
    EQUAL_TOTAL,
    MEAN_LENGTH,
    ORNAMENT_TOTAL,
    OUTLINE_POINTS,
    EncodedMelodies,
    Scaling,
    Summaries,
    Timing,
)
from gpualign.methods.sequence.placement import (
    PROFILE_WORDS,
    nearest_octaves,
    optimal_transpositions,
    pack_profile,
)
from gpualign.methods.sequence.views import SIXTEENTH, Pass, Place
from gpualign.model.weights import Model
from gpualign.support.arrays import Ints

POINTS_IF_SIZES_DIFFER, POINTS_OTHERWISE = 14, 24
"""How many points two outlines must share for a further pass. By chance, about one pair of dance
tunes in five shares the first number, and under one in a hundred the second."""
BEYOND_THE_OUTLINE = 0.2
"""In equal time, a similarity may exceed the share of those points by so much. Few would."""
DIFFERENT = 1.3
"""The ratio from which two sizes differ."""
MOST_DIVIDED = 10
"""No ornaments multiply notes further, and the groups of a pass grow with this ratio."""
LONGEST_THEME = 128
"""Between longer melodies, a pass costs too much to try on outlines that barely agree."""
SHARES_OF_PAIRS = np.array([[1.125], [0.5], [0.5], [0.25]])
"""The room first made for each pass. A pair with two equally good shifts has two trials."""
SPARE_TRIALS = 12
ANY_SHIFT = -1

FIXED, BY_NOTES, BY_TICKS = range(3)
"""What a distance counts in. In equal time, both melodies last the mean of their two totals."""

_Pair = tuple[int, int, int, float]
"""Its query, its target, its cell and its floor."""


class _Scale(NamedTuple):
    """How a pass turns its scores into similarities and distances."""

    worst: float
    """The score of no similarity, for each unit of length in the two melodies."""
    geometric: bool
    unit: float
    counting: int
    k1: int
    rates: Rates


class _Rules(NamedTuple):
    tonal: bool
    forms: int
    """2 if any melody has repeats."""
    timings: int
    """2 for a model with `ornaments`."""
    rows: int
    leaves_fragments: bool


class _Timed(NamedTuple):
    """The queries and the targets on one scale of time."""

    scale: _Scale
    own: Timing
    other: Timing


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
    leaves_fragments: bool
    """Whether a fragment of a target is left to the view for excerpts, but for equal time."""

    @cached_property
    def pricing(self) -> Pricing:
        return pricing_of(self.model, "global", 0)

    def totals(self, melodies: EncodedMelodies) -> Ints:
        return melodies.scaled.totals

    def passes(
        self,
        queries: EncodedMelodies,
        targets: EncodedMelodies,
        processor: Processor,
        rows: Records,
        board: Board,
    ) -> Iterator[Pass]:
        forms = 1 + (queries.has_repeats or targets.has_repeats)
        timings = 1 + bool(self.model.ornaments)
        rules = _Rules(
            self.model.pitch == "tonic", forms, timings, len(rows), self.leaves_fragments
        )
        timed = (
            _Timed(self._scales[0], queries.scaled, targets.scaled),
            _Timed(self._scales[1], queries.stretched, targets.stretched),
        )
        room = SHARES_OF_PAIRS[: forms * timings] * rows["count"] + SPARE_TRIALS
        arguments = rows, board, queries.summaries, targets.summaries, *timed, rules
        found, trials = listed(
            processor, rows, room.ravel(), partial(processor.run, _list, *arguments)
        )
        for number, some in enumerate(found.reshape(room.shape)):
            folded, stretched = divmod(number, timings)
            if len(some := some[some["count"] > 0]):
                if folded:
                    some["query"] = queries.summaries.folded[some["query"]]
                notes = queries.notes(timed[stretched].own), targets.notes(timed[stretched].other)
                pricing = pitch_pricing(self.model) if stretched else self.pricing
                place_of = partial(_place_of, queries, targets, bool(stretched))
                yield Pass(some, trials, *notes, pricing, place_of, bool(folded))

    @cached_property
    def _scales(self) -> tuple[_Scale, _Scale]:
        model, (costs, scale, _) = self.model, self.pricing
        unit, counting = float(SIXTEENTH if self.scaling == Scaling.NONE else MEAN_LENGTH), FIXED
        if self.scaling == Scaling.TOTAL and model.tempo != "written":
            unit, counting = 2 * EQUAL_TOTAL * self.ratio, BY_NOTES
        elif self.scaling == Scaling.TOTAL:
            unit, counting = 2 * SIXTEENTH, BY_TICKS
        geometric, rates = model.mean == "geometric", rates_of(costs)
        scaled = _Scale(float(costs.k1), geometric, scale * unit, counting, costs.k1, rates)
        if not model.ornaments:
            return scaled, scaled
        costs, scale, _ = pitch_pricing(model)
        unit, worst = scale * 2 * ORNAMENT_TOTAL / model.ornaments, costs.k1 / model.ornaments
        return scaled, _Scale(worst, False, unit, BY_NOTES, costs.k1, rates_of(costs))


def _place_of(
    queries: EncodedMelodies, targets: EncodedMelodies, stretched: bool, query: int, target: int
) -> Place:
    if stretched:
        return Place(float(targets.written.totals[target] / queries.written.totals[query]))
    scales = queries.summaries.time_scales[query], targets.summaries.time_scales[target]
    return Place(float(scales[0] / scales[1]))


@portable
def _list(
    rows: Records,
    board: Board,
    own: Summaries,
    other: Summaries,
    scaled: _Timed,
    stretched: _Timed,
    rules: _Rules,
    lists: Lists,
) -> None:
    """Give each pair the passes that can pay: those where outlines agree, or sizes say so."""
    words = local_ints(PROFILE_WORDS)
    for number in each_row(rows):
        row = rows[number]
        for folded in range(rules.forms):
            query = int(own.folded[row["query"]] if folded else row["query"])
            first_list = folded * rules.timings * rules.rows + number
            pack_profile(own.pitch_profiles[query], words)
            for place in along(row["count"]):
                played, cell, floor = pair_at(board, row, place)
                target = int(other.folded[played]) if folded else played
                if floor > 1 or (folded and query == row["query"] and target == played):
                    continue
                pair, ratio = (query, target, cell, floor), _ratio(own, other, query, target)
                is_excerpt = rules.leaves_fragments and is_fragment_of(
                    own.sizes[row["query"]], other.sizes[target]
                )
                may_scale = not is_excerpt and _reaches(scaled, pair, ANY_SHIFT)
                may_stretch = rules.timings > 1 and ratio <= MOST_DIVIDED
                if not (may_scale or may_stretch):
                    continue

                # The points that the outlines must share for each of the two passes.
                to_scale, to_stretch = 0, POINTS_OTHERWISE
                if (
                    folded
                    and rules.timings > 1
                    and _ratio(own, other, row["query"], played) <= DIFFERENT * ratio
                ):
                    to_scale = POINTS_OTHERWISE
                if (
                    ratio > DIFFERENT
                    and min(own.sizes[query], other.sizes[target]) <= LONGEST_THEME
                ):
                    to_stretch = POINTS_IF_SIZES_DIFFER

                shifts, as_scaled, as_stretched = 0, 0, 0
                mean, other_mean = own.mean_pitches[query], other.mean_pitches[target]
                if rules.tonal:
                    shifts = nearest_octaves(mean, other_mean)
                else:
                    shifts = optimal_transpositions(
                        words, mean, other.pitch_profiles[target], other_mean
                    )
                while shifts:
                    shift, shared = lowest_bit(shifts), 0
                    if rules.timings > 1:
                        shared = _shared_points(own.outlines[query], other.outlines[target], shift)
                    if may_scale and shared >= to_scale:
                        as_scaled |= (
                            int(_reaches(scaled, pair, 0 if rules.tonal else shift)) << shift
                        )
                    if may_stretch and shared >= to_stretch and _most_for(shared) >= floor:
                        as_stretched |= int(_reaches(stretched, pair, shift)) << shift
                    shifts &= shifts - 1
                if as_scaled:
                    _add(lists, first_list, own, other, scaled, pair, as_scaled, False)
                if as_stretched:
                    _add(
                        lists,
                        first_list + rules.rows,
                        own,
                        other,
                        stretched,
                        pair,
                        as_stretched,
                        True,
                    )


@portable
def _ratio(own: Summaries, other: Summaries, query: int, target: int) -> float:
    m, n = own.sizes[query], other.sizes[target]
    return float(max(m, n) / min(m, n))


@portable
def _shared_points(outline: Ints, other: Ints, shift: int) -> int:
    """The arithmetic is in bytes, so that a vector takes many points."""
    up, down, shared = np.uint8(shift), np.uint8(shift + 256 - 12), np.uint8(0)
    for point in range(OUTLINE_POINTS):
        apart = np.uint8(int(outline[point]) - int(other[point]) & 255)
        shared = np.uint8(shared + np.uint8((apart == up) | (apart == down)))
    return int(shared)


@portable
def _most_for(shared: int) -> float:
    return shared / OUTLINE_POINTS + BEYOND_THE_OUTLINE


@portable
def _zero_and_span(scale: _Scale, a: int, b: int) -> tuple[float, float]:
    return scale.worst * (a + b), -scale.worst * (
        2 * sqrt(float(a * b)) if scale.geometric else a + b
    )


@portable
def _reaches(timed: _Timed, pair: _Pair, shift: int) -> bool:
    """Whether the pair may reach its floor: by its lengths or, given a shift, its pitch classes."""
    query, target, _, floor = pair
    if floor <= 0:
        return True
    a, b, rates = int(timed.own.totals[query]), int(timed.other.totals[target]), timed.scale.rates
    gain = rates.alike * min(a, b)
    if shift != ANY_SHIFT:
        times, other_times = timed.own.class_times[query], timed.other.class_times[target]
        gain = gain_bound(rates, times, other_times, shift, min(a, b))
    zero, span = _zero_and_span(timed.scale, a, b)
    return similarity_of(timed.scale.k1 * (a + b) - gain, zero, span) >= floor


@portable
def _add(
    lists: Lists,
    number: int,
    own: Summaries,
    other: Summaries,
    timed: _Timed,
    pair: _Pair,
    shifts: int,
    by_outline: bool,
) -> None:
    (query, target, cell, _), scale = pair, timed.scale
    zero, span = _zero_and_span(scale, timed.own.totals[query], timed.other.totals[target])
    slot, unit = reserve(lists, number, bit_count(shifts)), scale.unit
    if scale.counting == BY_NOTES:
        unit /= own.sizes[query] + other.sizes[target]
    elif scale.counting == BY_TICKS:
        unit /= 1 / own.time_scales[query] + 1 / other.time_scales[target]
    while shifts and slot >= 0:
        describe(lists.trials[slot], cell, target, lowest_bit(shifts), zero, span)
        lists.trials[slot]["unit"] = unit
        if by_outline:
            shared = _shared_points(own.outlines[query], other.outlines[target], lowest_bit(shifts))
            lists.trials[slot]["most"] = _most_for(shared)
        slot, shifts = slot + 1, shifts & shifts - 1
