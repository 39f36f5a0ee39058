"""Aligns one pair, or finds its best passages: Mongeau & Sankoff, sections 6, 9 and 10."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpualign.backends import MODES
from gpualign.backends.base import Backend
from gpualign.backends.problems import ONLY_PAIR, Sequences
from gpualign.core.packed import Packed
from gpualign.melody import Melody
from gpualign.methods.sequence.alignment import Alignment, Step, operation_of
from gpualign.methods.sequence.encoding import source_notes
from gpualign.methods.sequence.excerpts import ExcerptView
from gpualign.methods.sequence.traceback import Notes, Path, check_traceable, optimal_path
from gpualign.methods.sequence.views import Outcome, Trials
from gpualign.support.arrays import Bools, Floats, Ints
from gpualign.support.parallel import Result, interruptibly

if TYPE_CHECKING:
    from gpualign.methods.sequence.method import MongeauSankoff

FEWEST_IN_A_MOTIF = 4
MOST_PASSED_OVER = 200
"""After this many passages of fewer notes, nothing that is left is worth its time."""


class Placement(NamedTuple):
    """One of a batch of trials, with the back end's score for it."""

    trials: Trials
    number: int
    score: int
    distance: float
    similarity: float

    def of(self, values: Floats | Ints | float) -> float:
        """Its own among values that the trials have one each of, or share."""
        return float(np.broadcast_to(values, len(self.trials.shifts))[self.number])

    @property
    def unit(self) -> float:
        """The integer score that makes one unit of distance."""
        return self.trials.pricing.scale * self.of(self.trials.units)

    def notes(self) -> tuple[Notes, Notes]:
        """The query, and the target as shifted."""

        def one(batch: Sequences, items: Ints) -> Notes:
            span = slice(*batch.starts[items[self.number] :][:2])
            return Notes(batch.codes[span], batch.lengths[span])

        query, target = map(one, self.trials[:2], self.trials.pairs)
        shifted = self.trials.pricing.costs.shifted[self.trials.shifts[self.number], target.codes]
        return query, Notes(shifted, target.lengths)


class Tracer:
    def __init__(self, method: "MongeauSankoff", a: Melody, b: Melody, backend: Backend) -> None:
        check_traceable(len(a), len(b))
        self._method, self._a, self._b, self._backend = method, a, b, backend
        self._query, self._target = (method.encode(Packed.of([each])) for each in (a, b))

    def best(self) -> Alignment:
        found = self._method.outcomes(
            self._query, self._target, ONLY_PAIR, np.zeros(1), self._backend
        )
        placement = min(
            self._waiting(lambda: [each for outcome in found for each in _placements(*outcome)]),
            key=lambda p: (-p.similarity, MODES.index(p.trials.pricing.costs.mode), p.distance),
        )
        return self._alignment(placement, self._path(placement, None), placement.similarity)

    def passages(self, view: ExcerptView) -> Iterator[Alignment]:
        """Local alignments of several notes that share no cell of the table, best first.

        Against itself, a melody has the diagonal and all below it masked, so that each repeat is
        found once, from its earlier place to its later one.
        """
        melodies = self._query.melodies, self._target.melodies
        trials = view.motif_trials(self._query, self._target, ONLY_PAIR)
        outcome = self._waiting(
            lambda: trials.run(self._backend, melodies, ONLY_PAIR), len(trials.shifts)
        )
        placements = _placements(trials, outcome)
        shape = self._query.sizes[0] + 1, self._target.sizes[0] + 1
        used = np.tri(*shape, dtype=bool) if self._a is self._b else np.zeros(shape, bool)
        # Masking only lowers a quality, so a placement is traced again only when it leads.
        leaders = [(-each.score / each.unit, each.number, -1) for each in placements]
        paths: dict[int, Path] = {}
        heapq.heapify(leaders)
        found = too_short = 0
        while leaders[0][0] < 0 and too_short < MOST_PASSED_OVER:
            _, number, as_of = leaders[0]
            if as_of == found:
                if np.ptp(paths[number].corners, axis=0).min() >= FEWEST_IN_A_MOTIF:
                    yield self._alignment(placements[number], paths[number], None)
                else:
                    too_short += 1
                for cells in _cells_of(paths[number]):
                    used[cells] = True
                found += 1
                continue
            if number not in paths or any(used[at].any() for at in _cells_of(paths[number])):
                paths[number] = self._path(placements[number], used)
            heapq.heapreplace(
                leaders, (-paths[number].score / placements[number].unit, number, found)
            )

    def _path(self, placement: Placement, used: Bools | None) -> Path:
        costs = placement.trials.pricing.costs
        if costs.k2 == costs.k1 and used is None:
            costs = replace(costs, mode="global", k2=0)
        return self._waiting(lambda: optimal_path(*placement.notes(), costs, used))

    def _waiting(self, work: Callable[[], Result], tables: int = 1) -> Result:
        return interruptibly(work, len(self._a) * len(self._b) * tables)

    def _alignment(self, placement: Placement, path: Path, similarity: float | None) -> Alignment:
        """With no `similarity`, it is that of the aligned stretches to each other."""
        trials, unit, (query, target) = placement.trials, placement.unit, placement.notes()
        (top, left), (bottom, right) = path.corners[[0, -1]]
        aligned = int(query.lengths[top:bottom].sum() + target.lengths[left:right].sum())
        cost, (costs, scale, _) = int(path.costs.sum()), trials.pricing
        if similarity is None:
            similarity = 1 - cost / (costs.k1 * aligned)
        scores = cost / unit, float(similarity), (self._method.k2 * scale * aligned - cost) / unit
        steps = tuple(self._steps(path.corners, (path.costs / unit).tolist(), trials.folded))
        return Alignment(
            (self._a, self._b), costs.mode, steps, scores, placement.of(trials.tempo_ratios)
        )

    def _steps(self, corners: Ints, costs: list[float], folded: bool) -> Iterator[Step]:
        """Steps over the melodies' own notes. A repeat that was folded away costs nothing."""
        sides = self._query.melodies, self._target.melodies
        notes = [source_notes(side, self._method.model, folded=folded) for side in sides]
        ends = len(self._a), len(self._b)
        firsts = [[*side[0].tolist(), end] for side, end in zip(notes, ends, strict=True)]
        stops = [side[1].tolist() for side in notes]
        for (start, end), cost in zip(pairwise(corners.tolist()), costs, strict=True):
            operation = operation_of(end[0] - start[0], end[1] - start[1])
            runs = [_runs(firsts[side], stops[side], start[side], end[side]) for side in (0, 1)]
            at = [runs[0][0][0], runs[1][0][0]]
            yield Step(operation, at[0], at[1], cost)
            for side in (0, 1):
                for run, is_repeat in runs[side][1:]:
                    at = [range(at[0].stop, at[0].stop), range(at[1].stop, at[1].stop)]
                    at[side] = run
                    yield Step("repeat" if is_repeat else operation, at[0], at[1], 0.0)


def _placements(trials: Trials, outcome: Outcome) -> list[Placement]:
    return [Placement(trials, n, *row) for n, row in enumerate(zip(*outcome, strict=True))]


def _runs(firsts: list[int], stops: list[int], start: int, end: int) -> list[tuple[range, bool]]:
    """The notes behind encoded notes `start` to `end`, as runs that are or are not repeats."""
    runs, opening = [], firsts[start]
    for note in range(start, end):
        if stops[note] < firsts[note + 1]:
            runs += [
                (range(opening, stops[note]), False),
                (range(stops[note], firsts[note + 1]), True),
            ]
            opening = firsts[note + 1]
    return (
        runs if runs and opening == firsts[end] else [*runs, (range(opening, firsts[end]), False)]
    )


def _cells_of(path: Path) -> Iterator[tuple[slice, slice]]:
    """For each step, the cells of the notes that it links, or else the one that it passes."""
    for (i, j), (down, across) in pairwise(path.corners.tolist()):
        yield slice(min(i + 1, down), down + 1), slice(min(j + 1, across), across + 1)
