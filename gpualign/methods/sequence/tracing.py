"""Aligns one pair, or finds its best passages: Mongeau & Sankoff, sections 6, 9 and 10."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpualign.backends.base import Backend
from gpualign.backends.problems import ONLY_PAIR
from gpualign.core.packed import Packed
from gpualign.melody import Melody
from gpualign.methods.sequence.alignment import Alignment, Step, operation_of
from gpualign.methods.sequence.encoding import EncodedMelodies, note_edges
from gpualign.methods.sequence.traceback import Notes, Path, check_traceable, optimal_path
from gpualign.support.arrays import Bools
from gpualign.support.errors import GpualignError
from gpualign.support.parallel import Result, interruptibly

if TYPE_CHECKING:
    from gpualign.methods.sequence.method import MongeauSankoff


class Placement(NamedTuple):
    """One transposition and tempo of a pair, with the back end's score for it."""

    query: EncodedMelodies
    shift: int
    score: int
    distance: float
    similarity: float


class Tracer:
    def __init__(self, method: "MongeauSankoff", a: Melody, b: Melody, backend: Backend) -> None:
        check_traceable(len(a), len(b))
        self._method, self._a, self._b = method, a, b
        self._query, self._target = (method.encode(Packed.of([each])) for each in (a, b))
        self._placements: list[Placement] = []
        for trials in method.trials(self._query, self._target, ONLY_PAIR):
            raw = self._waiting(
                partial(method.run, trials, self._target, backend), len(trials.shifts)
            )
            rows = zip(trials.shifts, raw, *method.scaled(raw, trials, self._target), strict=True)
            self._placements += (Placement(trials.queries, *row) for row in rows)

    def best(self) -> Alignment:
        placement = min(self._placements, key=lambda each: (-each.similarity, each.distance))
        return self._alignment(placement, self._path(placement, None))

    def passages(self) -> Iterator[Alignment]:
        """Local alignments that share no cell of the table, best first.

        Against itself, a melody has the diagonal and all below it masked, so that each repeat is
        found once, from its earlier place to its later one.
        """
        model = self._method.model
        if self._method.k2 > model.k1:
            raise GpualignError(f"k2 must be at most k1, {model.k1}, or every passage is the whole")
        shape = len(self._query.notes.codes) + 1, len(self._target.notes.codes) + 1
        used = np.tri(*shape, dtype=bool) if self._a is self._b else np.zeros(shape, bool)
        # Masking only lowers a quality, so a placement is traced again only when it leads.
        leaders = [
            (-each.score / self._unit(each), number, -1)
            for number, each in enumerate(self._placements)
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
            quality = paths[number].score / self._unit(placement)
            heapq.heapreplace(leaders, (-quality, number, found))

    def _unit(self, placement: Placement) -> float:
        unit = self._method.unit(placement.query, self._target, ONLY_PAIR)
        return self._method.pricing.scale * float(np.ravel(unit)[0])

    def _path(self, placement: Placement, used: Bools | None) -> Path:
        costs = self._method.pricing.costs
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
        method, unit = self._method, self._unit(placement)
        edges_a, edges_b = (
            note_edges(m.pitches, method.model).tolist() for m in (self._a, self._b)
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
        quality, similarity = method.pricing.k2 * aligned - cost, placement.similarity
        if method.mode == "local":
            similarity = method.local_similarities(quality, query.totals, target.totals)[0]
        ratio = float(placement.query.time_scales[0] / self._target.time_scales[0])
        scores = cost / unit, float(similarity), quality / unit
        return Alignment((self._a, self._b), method.mode, steps, scores, ratio)


def _cells_of(path: Path) -> Iterator[tuple[slice, slice]]:
    """For each step, the cells of the notes that it links, or else the one that it passes."""
    for (i, j), (down, across) in pairwise(path.corners.tolist()):
        yield slice(min(i + 1, down), down + 1), slice(min(j + 1, across), across + 1)
