"""The subtrees that recur in a melody, or that two melodies share, exactly or nearly.

A motive is a subtree or a run of bars. With interval labels it may recur at any pitch, and as only
its tree counts, also in doubled or halved note values.
"""

from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpualign.backends.base import Backend
from gpualign.backends.selection import Keep, Selection
from gpualign.backends.subtrees import tree_ids
from gpualign.core.packed import Packed
from gpualign.melody import Melody
from gpualign.methods.trace import Span
from gpualign.methods.tree.encoding import EncodedTrees
from gpualign.methods.tree.labels import INNER_STEP, without_step
from gpualign.methods.tree.node import Node
from gpualign.model.tree.meter import barred
from gpualign.support.arrays import Ints, starts_of
from gpualign.support.table_writers import Row

if TYPE_CHECKING:
    from gpualign.methods.tree.method import TreeEdit

LEAST_SIMILARITY = 0.85
MIN_NOTES = 4
"""The fewest notes in a motive. For a near match, each edit first takes two off the count."""
RUNS = (2, 4, 8)
"""How many bars a motive longer than one may have."""
MAX_CELLS = 2 * 10**9
"""The budget of node pairs for approximate matching, spent on the commonest shapes first."""


class Occurrence(NamedTuple):
    melody: int
    """0 in the first melody, and 1 in the other."""
    notes: range
    """Indices of the melody's notes and rests."""
    first_bar: int
    last_bar: int
    tree: Node
    distance: float = 0.0
    """The edit distance from the motive's own tree."""
    similarity: float = 1.0


@dataclass(frozen=True, eq=False)
class Motive:
    """A subtree that recurs, with one of `rows` for each occurrence."""

    number: int
    tree: Node
    occurrences: tuple[Occurrence, ...]
    """In order. No two overlap."""
    melodies: tuple[Melody, ...]

    def rows(self) -> Iterator[Row]:
        for place in self.occurrences:
            melody = self.melodies[place.melody]
            row = {"motive": self.number, "melody": melody.name, "similarity": place.similarity}
            yield row | Span.of(melody, place.notes).row()


class _Shape(NamedTuple):
    """A tree in postorder."""

    symbols: list[int]
    spans: list[int]
    notes: int


def find_motives(
    method: "TreeEdit", melodies: tuple[Melody, ...], backend: Backend
) -> Iterator[Motive]:
    """Yield motives, those that cover the most notes first. Two melodies must both hold each."""
    candidates = [each for pair in enumerate(melodies) for each in _candidates(*pair, method)]
    if not candidates:
        return
    symbols, spans, notes = zip(*(shape for shape, _ in candidates), strict=True)
    starts = starts_of([len(each) for each in spans])
    flat_spans = np.concatenate(spans, dtype=np.int32)
    batch = EncodedTrees.of(starts, flat_spans, np.concatenate(symbols), np.array(notes))
    copies = defaultdict(list)
    for candidate, tree in enumerate(tree_ids(batch.trees).tolist()):
        copies[tree].append(candidate)
    commonest = sorted(copies.values(), key=len, reverse=True)
    places = {each[0]: [candidates[copy][1] for copy in each] for each in commonest}

    found = []
    for shape, matches in _matches(batch, np.array(list(places), np.int32), method, backend):
        occurrences = _non_overlapping(
            place._replace(distance=distance, similarity=similarity)
            for match, distance, similarity in matches
            for place in places[match]
        )
        if len(occurrences) > 1 and len({place.melody for place in occurrences}) == len(melodies):
            saved = sum(notes[shape] - 2 * place.distance for place in occurrences) - notes[shape]
            found.append((saved, places[shape][0].tree, occurrences))

    motives: list[Motive] = []
    for _, root, occurrences in sorted(found, key=lambda item: (-item[0], item[1].start)):
        motive = Motive(len(motives) + 1, root, occurrences, melodies)
        if not any(_subsumes(better, motive) for better in motives):
            motives.append(motive)
            yield motive


def _candidates(
    index: int, melody: Melody, method: "TreeEdit"
) -> Iterator[tuple[_Shape, Occurrence]]:
    tree = method.trees(Packed.of([melody]))
    nodes, spans = method.nodes(barred(melody), tree), tree.forest.spans.tolist()
    symbols, openings = tree.symbols.tolist(), without_step(tree.symbols).tolist()
    leaves = np.flatnonzero(tree.forest.notes >= 0).tolist()
    leaves_before = starts_of(tree.forest.notes >= 0).tolist()

    def sounds(node: int) -> bool:
        return bool(leaves_before[node + 1] > leaves_before[node + 1 - spans[node]])

    bars = np.flatnonzero(tree.forest.levels == 1).tolist()
    subtrees = [[node] for node in range(len(nodes) - 1) if spans[node] > MIN_NOTES]
    runs = [bars[bar : bar + size] for size in RUNS for bar in range(len(bars) - size + 1)]
    for roots in subtrees + runs:
        first, stop = roots[0] + 1 - spans[roots[0]], roots[-1] + 1
        held = leaves[leaves_before[first] : leaves_before[stop]]
        if len(held) < MIN_NOTES or not (sounds(roots[0]) and sounds(roots[-1])):
            continue
        labels, sizes = symbols[first:stop], spans[first:stop]
        root, last = nodes[roots[0]], nodes[roots[-1]]
        if method.labels == "interval":
            labels[held[0] - first] = openings[held[0]]
        end = last.start + last.length
        if len(roots) > 1:
            labels, sizes = [*labels, INNER_STEP], [*sizes, len(sizes) + 1]
            children = tuple(nodes[bar] for bar in roots)
            root = Node("", root.start, end - root.start, root.bar, children=children)
        first_note = int(melody.onsets.searchsorted(max(int(root.start), 0), side="right")) - 1
        notes = range(first_note, min(int(melody.onsets.searchsorted(int(end))), len(melody)))
        shape = _Shape(labels, sizes, len(held))
        yield shape, Occurrence(index, notes, root.bar, last.bar, root)


def _matches(
    batch: EncodedTrees, shapes: Ints, method: "TreeEdit", backend: Backend
) -> Iterator[tuple[int, list[tuple[int, float, float]]]]:
    """Each shape, with (shape, distance, similarity) of itself and then of those near it."""
    cells = 0
    for shape in shapes.tolist():
        matches = [(shape, 0.0, 1.0)]
        if cells < MAX_CELLS:
            others = shapes[shapes != shape].astype(np.int32)
            selection = Selection(np.array([shape], np.int32), others)
            found = method.search(
                batch, batch, selection, Keep(threshold=LEAST_SIMILARITY), backend
            )
            # Only those of about its size are compared in full.
            sizes, notes = batch.sizes[others], batch.notes[shape] + batch.notes[others]
            near = abs(sizes - batch.sizes[shape]) <= (1 - LEAST_SIMILARITY) * notes
            cells += len(shapes) + int(batch.sizes[shape] * sizes[near].sum())
            places = np.argsort(shapes)[np.sort(shapes).searchsorted(found.targets)]
            found = found.take(np.lexsort((places, found.distances)))
            found = found.take(
                np.flatnonzero(batch.notes[shape] - 2 * found.distances >= MIN_NOTES)
            )
            matches += zip(*(column.tolist() for column in found[1:4]), strict=True)
        yield shape, matches


def _start_of(place: Occurrence) -> tuple[int, float]:
    return place.melody, place.tree.start


def _overlap(place: Occurrence, others: Sequence[Occurrence]) -> float:
    """The largest share of an occurrence inside one of `others`, which are sorted and disjoint."""
    at, x = bisect(others, _start_of(place), key=_start_of), place.tree
    nearest = (
        other.tree for other in others[max(at - 1, 0) : at + 1] if other.melody == place.melody
    )
    shared = (min(x.start + x.length, y.start + y.length) - max(x.start, y.start) for y in nearest)
    return max(shared, default=0) / x.length


def _non_overlapping(places: Iterable[Occurrence]) -> tuple[Occurrence, ...]:
    """Keep each occurrence that overlaps none kept before it, and return them in time order."""
    kept: list[Occurrence] = []
    for place in places:
        if _overlap(place, kept) <= 0:
            insort(kept, place, key=_start_of)
    return tuple(kept)


def _subsumes(better: Motive, motive: Motive) -> bool:
    """Whether a motive mostly recurs as a part, or a shifted copy, of a better one."""
    places = motive.occurrences
    inside = sum(_overlap(place, better.occurrences) >= 0.5 for place in places)
    return len(places) <= len(better.occurrences) and 2 * inside > len(places)
