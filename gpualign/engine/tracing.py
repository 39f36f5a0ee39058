"""Aligns one pair, or finds its best passages: Mongeau & Sankoff, sections 6, 9 and 10."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpualign.arrays import Bools
from gpualign.backends import Backend
from gpualign.backends.problems import ONLY_PAIR
from gpualign.engine.alignment import Alignment, Step, operation_of
from gpualign.engine.sequences import SequenceMeasure
from gpualign.engine.traceback import Notes, Path, check_traceable, optimal_path
from gpualign.errors import GpualignError
from gpualign.melody import Melody
from gpualign.model.encoding import EncodedMelodies, note_edges
from gpualign.packed import Packed
from gpualign.parallel import Result, interruptibly


class Placement(NamedTuple):
    """One transposition and tempo of a pair, with the back end's score for it."""

    query: EncodedMelodies
    shift: int
    similarity: float
    distance: float


class Tracer:
    def __init__(self, measure: SequenceMeasure, a: Melody, b: Melody, backend: Backend) -> None:
        check_traceable(len(a), len(b))
        self._measure, self._a, self._b = measure, a, b
        self._query, self._target = (measure.encode(Packed.of([each])) for each in (a, b))
        self._placements: list[Placement] = []
        for trials in measure.trials(self._query, self._target, ONLY_PAIR):
            distances, similarities = self._waiting(
                partial(measure.run, trials, self._target, backend), len(trials.shifts)
            )
            for shift, similarity, distance in zip(
                trials.shifts, similarities, distances, strict=True
            ):
                self._placements.append(Placement(trials.queries, shift, similarity, distance))

    def best(self) -> Alignment:
        placement = min(self._placements, key=lambda each: (-each.similarity, each.distance))
        return self._alignment(placement, self._path(placement, None))

    def passages(self) -> Iterator[Alignment]:
        """Local alignments that share no cell of the table, best first.

        Against itself, a melody has the diagonal and all below it masked, so that each repeat is
        found once, from its earlier place to its later one.
        """
        model = self._measure.model
        if self._measure.k2 > model.k1:
            raise GpualignError(f"k2 must be at most k1, {model.k1}, or every passage is the whole")
        shape = len(self._query.notes.codes) + 1, len(self._target.notes.codes) + 1
        used = np.tri(*shape, dtype=bool) if self._a is self._b else np.zeros(shape, bool)
        # Masking only lowers a quality, so a placement is traced again only when it leads.
        leaders = [
            (-self._worth(each, None), number, -1) for number, each in enumerate(self._placements)
        ]
        paths: dict[int, Path] = {}
        heapq.heapify(leaders)
        found = 0
        while leaders[0][0] < 0:
            _, number, as_of = leaders[0]
            placement = self._placements[number]
            if as_of == found:
                yield self._alignment(placement, paths[number])
                for cells in _cells_of(paths[number]):
                    used[cells] = True
                found += 1
                continue
            if number not in paths or any(used[at].any() for at in _cells_of(paths[number])):
                paths[number] = self._path(placement, used)
            heapq.heapreplace(leaders, (-self._worth(placement, paths[number]), number, found))

    def _worth(self, placement: Placement, path: Path | None) -> float:
        """The quality of a path, or else the most that the placement can have."""
        costs, unit = self._measure.pricing.costs, self._unit(placement)
        if path is not None:
            return path.score / unit
        whole = costs.k2 * int(placement.query.notes.totals[0] + self._target.notes.totals[0])
        return round(whole - placement.distance * unit) / unit

    def _unit(self, placement: Placement) -> float:
        unit = self._measure.unit(placement.query, self._target, ONLY_PAIR)
        return self._measure.pricing.scale * float(np.ravel(unit)[0])

    def _path(self, placement: Placement, used: Bools | None) -> Path:
        costs = self._measure.pricing.costs
        if costs.k2 == costs.k1 and used is None:
            costs = replace(costs, mode="global", k2=0)
        query, target = placement.query.notes, self._target.notes
        shifted = Notes(costs.shifted[placement.shift, target.codes], target.lengths)
        return self._waiting(
            partial(optimal_path, Notes(query.codes, query.lengths), shifted, costs, used)
        )

    def _waiting(self, work: Callable[[], Result], tables: int = 1) -> Result:
        return interruptibly(work, len(self._a) * len(self._b) * tables)

    def _alignment(self, placement: Placement, path: Path) -> Alignment:
        measure, unit = self._measure, self._unit(placement)
        edges_a, edges_b = (
            note_edges(m.pitches, measure.model).tolist() for m in (self._a, self._b)
        )
        moves = zip(pairwise(path.corners.tolist()), path.costs.tolist(), strict=True)
        steps = tuple(
            Step(
                operation_of(down - i, across - j),
                range(edges_a[i], edges_a[down]),
                range(edges_b[j], edges_b[across]),
                cost / unit,
            )
            for ((i, j), (down, across)), cost in moves
        )
        query, target = placement.query.notes, self._target.notes
        (top, left), (bottom, right) = path.corners[[0, -1]]
        aligned = int(query.lengths[top:bottom].sum() + target.lengths[left:right].sum())
        cost = int(path.costs.sum())
        quality, similarity = measure.pricing.k2 * aligned - cost, placement.similarity
        if measure.mode == "local":
            similarity = measure.local_similarities(quality, query.totals, target.totals)[0]
        ratio = float(placement.query.stretch[0] / self._target.stretch[0])
        return Alignment(
            self._a,
            self._b,
            measure.mode,
            steps,
            cost / unit,
            float(similarity),
            quality / unit,
            ratio,
        )


def _cells_of(path: Path) -> Iterator[tuple[slice, slice]]:
    """For each step, the cells of the notes that it links, or else the one that it passes."""
    for (i, j), (down, across) in pairwise(path.corners.tolist()):
        yield slice(min(i + 1, down), down + 1), slice(min(j + 1, across), across + 1)
