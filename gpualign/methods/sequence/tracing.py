"""Aligns one pair, or finds its best passages: Mongeau & Sankoff, sections 6, 9 and 10."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from gpualign.backends import MODES
from gpualign.backends.base import Backend
from gpualign.backends.board import Board
from gpualign.backends.processor import Processor
from gpualign.backends.selection import ONLY_PAIR, Keep
from gpualign.backends.trials import Records
from gpualign.core.packed import Packed
from gpualign.melody import Melody
from gpualign.methods.sequence.alignment import Alignment, Step, operation_of
from gpualign.methods.sequence.encoding import source_notes
from gpualign.methods.sequence.excerpts import ExcerptView
from gpualign.methods.sequence.passages import everywhere
from gpualign.methods.sequence.traceback import Path, check_traceable, optimal_path
from gpualign.methods.sequence.views import Placement
from gpualign.support.arrays import Bools, Ints
from gpualign.support.parallel import Result, interruptibly

if TYPE_CHECKING:
    from gpualign.methods.sequence.method import MongeauSankoff

FEWEST_IN_A_MOTIF = 4
MOST_PASSED_OVER = 200
"""After this many passages of fewer notes, nothing that is left is worth its time."""


class Tracer:
    def __init__(self, method: "MongeauSankoff", a: Melody, b: Melody, backend: Backend) -> None:
        self._method, self._a, self._b, self._backend = method, a, b, backend
        self._query, self._target = (method.encode(Packed.of([each])) for each in (a, b))

    def best(self) -> Alignment:
        if "global" in self._method.kernels:
            check_traceable(len(self._a), len(self._b))
        placement = min(
            self._placements(),
            key=lambda p: (
                -p.similarity,
                MODES.index(p.pricing.costs.mode),
                p.distance,
                p.place.line,
            ),
        )
        return self._alignment(placement, self._path(placement, None), placement.similarity)

    def _placements(self) -> list[Placement]:
        """The trials of a search for this one pair."""
        found: list[Placement] = []

        def scoring(processor: Processor, rows: Records, board: Board) -> None:
            passes = self._method.passes_run(self._query, self._target, processor, rows, board)
            found[:] = [placement for each in passes for placement in each.placements(processor)]

        self._waiting(lambda: self._backend.search(scoring, ONLY_PAIR, Keep(dense="distances")))
        return found

    def passages(self, view: ExcerptView) -> Iterator[Alignment]:
        """Local alignments of several notes that share no cell of the table, best first.

        Against itself, a melody has the diagonal and all below it masked, so that each repeat is
        found once, from its earlier place to its later one.
        """
        check_traceable(len(self._a), len(self._b))
        placements = [each for each in self._placements() if not each.place.line]
        if view.model.tempo != "written":
            sides, tempos = (
                (self._query, self._target),
                [each.place.tempo_ratio for each in placements],
            )
            placements = self._waiting(
                lambda: everywhere(view, *sides, tempos, self._backend), view.shifts_tried
            )
        shape = self._query.sizes[0] + 1, self._target.sizes[0] + 1
        used = np.tri(*shape, dtype=bool) if self._a is self._b else np.zeros(shape, bool)
        # Masking only lowers a quality, so a placement is traced again only when it leads.
        leaders = [(-each.score / each.unit, number, -1) for number, each in enumerate(placements)]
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
        costs = placement.pricing.costs
        if costs.k2 == costs.k1 and used is None:
            costs = replace(costs, mode="global", k2=0)
        return self._waiting(lambda: optimal_path(placement.query, placement.target, costs, used))

    def _waiting(self, work: Callable[[], Result], tables: int = 1) -> Result:
        return interruptibly(work, len(self._a) * len(self._b) * tables)

    def _alignment(self, placement: Placement, path: Path, similarity: float | None) -> Alignment:
        """With no `similarity`, it is that of the aligned stretches to each other."""
        query, target, unit = placement.query, placement.target, placement.unit
        (top, left), (bottom, right) = path.corners[[0, -1]]
        aligned = int(query.lengths[top:bottom].sum() + target.lengths[left:right].sum())
        cost, (costs, scale, _) = int(path.costs.sum()), placement.pricing
        if similarity is None:
            similarity = 1 - cost / (costs.k1 * aligned)
        scores = cost / unit, float(similarity), (self._method.k2 * scale * aligned - cost) / unit
        tempo_ratio, first_note, line = placement.place
        corners, b = np.add(path.corners, (0, first_note)), self._b.lines[line] if line else self._b
        steps = tuple(self._steps(b, corners, (path.costs / unit).tolist(), placement.folded))
        if self._method.model.tempo == "none" and steps:
            links = [step for step in steps if step.a and step.b] or steps
            tempo_ratio = _time_of(b, links[0].b, links[-1].b) / _time_of(
                self._a, links[0].a, links[-1].a
            )
        return Alignment(
            (self._a, b), self._method.found_mode(costs.mode), steps, scores, tempo_ratio
        )

    def _steps(self, b: Melody, corners: Ints, costs: list[float], folded: bool) -> Iterator[Step]:
        """Steps over the melodies' own notes. A repeat that was folded away costs nothing."""
        notes = [source_notes(side, self._method.model, folded=folded) for side in (self._a, b)]
        ends = len(self._a), len(b)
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


def _time_of(melody: Melody, first: range, last: range) -> int:
    """From onset to onset, since any rest may follow the last note."""
    end = last.stop if last == first else last.start
    return max(int(melody.onsets[end] - melody.onsets[first.start]), 1)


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
