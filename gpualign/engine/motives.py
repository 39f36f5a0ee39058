"""The subtrees that recur in a melody, or that two melodies share, exactly or nearly.

A motive is a subtree or a run of bars. With interval labels it may recur at any pitch, and as only
its tree counts, also in doubled or halved note values.
"""

from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpualign.arrays import Ints, starts_of
from gpualign.backends import Backend, choose_backend
from gpualign.backends.problems import Pairs
from gpualign.engine.trees import EncodedTrees, TreeMeasure
from gpualign.melody import Melody
from gpualign.model.tree.labels import INNER_STEP, without_step
from gpualign.model.tree.meter import barred
from gpualign.model.tree.node import Node
from gpualign.packed import Packed

FEWEST_NOTES = 4
"""In a motive. A near match must leave as many after losing two for each edit."""
RUNS = (2, 4, 8)
"""How many bars a motive longer than one may have."""
MAX_CELLS = 2 * 10**9
"""Near matches are sought for the commonest shapes first, until this many pairs of nodes."""


class Occurrence(NamedTuple):
    melody: int
    """0 in the first melody, and 1 in the other."""
    notes: range
    """Indices of the melody's notes and rests."""
    first_bar: int
    last_bar: int
    tree: Node
    distance: float = 0.0
    """From the motive's own tree."""
    similarity: float = 1.0


@dataclass(frozen=True, eq=False)
class Motive:
    tree: Node
    occurrences: tuple[Occurrence, ...]
    """In order. No two overlap."""


class _Shape(NamedTuple):
    """A tree in postorder, apart from where it occurs."""

    symbols: tuple[int, ...]
    spans: tuple[int, ...]
    notes: int


def find_motives(
    melody: Melody,
    other: Melody | None = None,
    *,
    measure: TreeMeasure | None = None,
    backend: Backend | None = None,
    top: int = 10,
    min_similarity: float = 0.85,
) -> list[Motive]:
    """The motives that account for the most notes first. With `other`, those found in both.

    >>> call = [(60, 1), (62, 1), (64, 1), (60, 1)]
    >>> tune = Melody.from_notes([*call, (67, 4), *call], meter="4/4")
    >>> [place.first_bar for place in find_motives(tune)[0].occurrences]
    [1, 3]
    """
    measure = measure or TreeMeasure()
    places = defaultdict(list)
    for index, each in enumerate([melody] if other is None else [melody, other]):
        for shape, place in _candidates(index, each, measure):
            places[shape].append(place)
    if not places:
        return []
    shapes = sorted(places, key=lambda shape: -len(places[shape]))

    found = []
    backend = backend or choose_backend("auto", 0)
    for shape, matches in zip(
        shapes, _matches(shapes, measure, backend, min_similarity), strict=True
    ):
        occurrences = _apart(
            place._replace(distance=distance, similarity=similarity)
            for match, distance, similarity in matches
            for place in places[shapes[match]]
        )
        if len(occurrences if other is None else {place.melody for place in occurrences}) > 1:
            saved = sum(shape.notes - 2 * place.distance for place in occurrences) - shape.notes
            found.append((saved, Motive(places[shape][0].tree, occurrences)))

    motives: list[Motive] = []
    for _, motive in sorted(found, key=lambda item: (-item[0], item[1].tree.start)):
        if len(motives) >= top:
            break
        if not any(_explains(better, motive) for better in motives):
            motives.append(motive)
    return motives


def _candidates(
    index: int, melody: Melody, measure: TreeMeasure
) -> Iterator[tuple[_Shape, Occurrence]]:
    tree = measure.trees(Packed.of([melody]))
    nodes, spans = measure.nodes(barred(melody), tree), tree.forest.spans.tolist()
    symbols, openings = tree.symbols.tolist(), without_step(tree.symbols).tolist()
    leaves = np.flatnonzero(tree.forest.notes >= 0).tolist()
    leaves_before = starts_of(tree.forest.notes >= 0).tolist()

    def sounds(node: int) -> bool:
        return bool(leaves_before[node + 1] > leaves_before[node + 1 - spans[node]])

    bars = np.flatnonzero(tree.forest.levels == 1).tolist()
    subtrees = [[node] for node in range(len(nodes) - 1) if spans[node] > FEWEST_NOTES]
    runs = [bars[bar : bar + size] for size in RUNS for bar in range(len(bars) - size + 1)]
    for roots in subtrees + runs:
        first, stop = roots[0] + 1 - spans[roots[0]], roots[-1] + 1
        held = leaves[leaves_before[first] : leaves_before[stop]]
        if len(held) < FEWEST_NOTES or not (sounds(roots[0]) and sounds(roots[-1])):
            continue
        labels, sizes = symbols[first:stop], spans[first:stop]
        root, last = nodes[roots[0]], nodes[roots[-1]]
        if measure.labels == "interval":
            labels[held[0] - first] = openings[held[0]]
        end = last.start + last.length
        if len(roots) > 1:
            labels, sizes = [*labels, INNER_STEP], [*sizes, len(sizes) + 1]
            children = tuple(nodes[bar] for bar in roots)
            root = Node("", root.start, end - root.start, root.bar, children=children)
        first_note = int(melody.onsets.searchsorted(max(int(root.start), 0), side="right")) - 1
        notes = range(first_note, min(int(melody.onsets.searchsorted(int(end))), len(melody)))
        shape = _Shape(tuple(labels), tuple(sizes), len(held))
        yield shape, Occurrence(index, notes, root.bar, last.bar, root)


def _matches(
    shapes: list[_Shape], measure: TreeMeasure, backend: Backend, least: float
) -> Iterator[list[tuple[int, float, float]]]:
    """For each shape, (index, distance, similarity) of itself and then of those near it."""
    symbols, spans, notes = zip(*shapes, strict=True)
    batch = EncodedTrees.of(
        starts_of([len(each) for each in spans]),
        np.concatenate(spans).astype(np.int32),
        np.concatenate(symbols),
        np.array(notes),
    )
    everything, cells = np.arange(len(shapes), dtype=np.int32), 0
    for index in range(len(shapes)):
        matches = [(index, 0.0, 1.0)]
        if cells < MAX_CELLS:
            bounds = measure.best_possible(batch, batch, _against(index, everything))
            near = everything[(bounds >= least) & (everything != index)]
            cells += len(shapes) + int(batch.sizes[index] * batch.sizes[near].sum())
            distances, similarities = measure.score(batch, batch, _against(index, near), backend)
            for i in np.argsort(distances, kind="stable"):
                if similarities[i] >= least and notes[index] - 2 * distances[i] >= FEWEST_NOTES:
                    matches.append((int(near[i]), float(distances[i]), float(similarities[i])))
        yield matches


def _against(query: int, targets: Ints) -> Pairs:
    return Pairs(np.full_like(targets, query), targets)


def _when(place: Occurrence) -> tuple[int, float]:
    return place.melody, place.tree.start


def _covered(place: Occurrence, others: Sequence[Occurrence]) -> float:
    """The most of its time that it shares with one of the others, which are in order and apart."""
    at, x = bisect(others, _when(place), key=_when), place.tree
    nearest = (
        other.tree for other in others[max(at - 1, 0) : at + 1] if other.melody == place.melody
    )
    shared = (min(x.start + x.length, y.start + y.length) - max(x.start, y.start) for y in nearest)
    return max(shared, default=0) / x.length


def _apart(places: Iterable[Occurrence]) -> tuple[Occurrence, ...]:
    """In order, leaving out each that overlaps one given before it."""
    kept: list[Occurrence] = []
    for place in places:
        if _covered(place, kept) <= 0:
            insort(kept, place, key=_when)
    return tuple(kept)


def _explains(better: Motive, motive: Motive) -> bool:
    """Whether a motive mostly recurs as a part, or a shifted copy, of a better one."""
    places = motive.occurrences
    inside = sum(_covered(place, better.occurrences) >= 0.5 for place in places)
    return len(places) <= len(better.occurrences) and 2 * inside > len(places)
