"""Groups near-duplicates, each group around the one melody that is best kept.

Every member is similar to that melody itself, so that deleting the others loses no tune, and a
chain of small changes never joins its two ends.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from gpualign.backends.problems import Block
from gpualign.core.loops import SILENCE, histograms
from gpualign.core.notation import REST
from gpualign.core.packed import Packed
from gpualign.corpus.collection import Corpus
from gpualign.engine.gather import first_of_each_query
from gpualign.support.arrays import Bools, Floats, Ints

LINKS_KEPT = 32
"""For each melody, the links to the most preferred others. A large family needs no more."""

# Short or monotonous melodies resemble each other by chance. Tolerance is 0 at the first value of
# each pair, and rises to 1 at the second.
PITCHES_HELD = (6, 24)
SHARE_OFF_COMMONEST_PITCH = (0.2, 0.5)


class PartFeatures(NamedTuple):
    """One value for each melody."""

    digests: Any
    """Equal for melodies that differ only in key, tempo, or the silence around them."""
    notes: Ints
    performed: Bools
    tolerance: Floats
    """The share of 1 − threshold by which a copy of this melody may differ."""


class Grouper:
    """Finds exact copies by hashing, ranks melodies by preference, and groups the similar pairs."""

    def __init__(self, corpus: Corpus) -> None:
        parts = map(_summary, corpus.segments())
        summary = PartFeatures(*map(np.concatenate, zip(*parts, strict=True)))
        name_lengths = np.array([len(name) for name in corpus.names])
        self.order = np.lexsort(
            (corpus.name_ranks, name_lengths, -summary.notes, summary.performed)
        )
        """The melodies, from the one most worth keeping. All that follows counts in this order."""
        self._ranks = np.argsort(self.order).astype(np.int32)
        self._tolerance = summary.tolerance[self.order]
        _, first, which = np.unique(
            summary.digests[self.order], return_index=True, return_inverse=True
        )
        self._originals = first[which]
        self.to_compare = np.sort(self.order[first[self._tolerance[first] > 0]])
        """One of each set of exact copies, but none that is too plain to have a near copy."""

    def groups(self, found: Iterable[Block], threshold: float) -> list[list[tuple[int, float]]]:
        """Each group's members, with their similarity to the first, which is the one to keep."""
        links = first_of_each_query(self._links(found, threshold), _by_preference, LINKS_KEPT)
        pairs = zip(links.targets.tolist(), links.queries.tolist(), strict=True)
        similarity = dict(zip(pairs, links.similarities.tolist(), strict=True))

        keeper = list(range(len(self.order)))
        members: dict[int, list[int]] = {}
        for a, b in sorted(similarity, key=lambda pair: (-similarity[pair], pair)):
            better, worse = sorted((keeper[a], keeper[b]))
            joining = members.get(worse, [worse])
            if better != worse and all((better, each) in similarity for each in joining):
                members.setdefault(better, [better]).extend(members.pop(worse, joining))
                for each in joining:
                    keeper[each] = better

        groups: dict[int, list[tuple[int, float]]] = {}
        for melody, original in zip(self.order.tolist(), self._originals.tolist(), strict=True):
            kept = keeper[original]
            groups.setdefault(kept, []).append((melody, similarity.get((kept, original), 1.0)))
        return [
            sorted(group, key=lambda member: -member[1])
            for group in groups.values()
            if len(group) > 1
        ]

    def _links(self, found: Iterable[Block], threshold: float) -> Iterator[Block]:
        """The pairs that are close enough, by rank, with the less preferred melody as the query."""
        for block in found:
            a, b = self._ranks[block.queries], self._ranks[block.targets]
            tolerance = np.minimum(self._tolerance[a], self._tolerance[b])
            close = block.similarities >= threshold + (1 - threshold) * (1 - tolerance)
            links = block._replace(queries=np.maximum(a, b), targets=np.minimum(a, b))
            yield links.take(np.flatnonzero(close))


def _by_preference(links: Block) -> Ints:
    return np.lexsort((links.targets, links.queries))


def _summary(melodies: Packed) -> PartFeatures:
    count, everything = len(melodies), melodies["pitches"]
    sounding = np.flatnonzero(everything.used != REST)
    owners = np.arange(count).repeat(everything.sizes)[sounding]
    pitches, ticks = everything.used[sounding].astype(np.int64), melodies["lengths"].used
    starts = owners.searchsorted(np.arange(count + 1))
    firsts, lasts = starts[:-1], starts[1:] - 1

    # A note lasts until the next one starts.
    lengths = np.add.reduceat(ticks, sounding, dtype=np.int64)
    lengths[lasts] = ticks[sounding[lasts]]
    shape = np.column_stack(
        [pitches - pitches[firsts][owners], lengths // np.gcd.reduceat(lengths, firsts)[owners]]
    )
    digests = [xxh3_128_digest(notes.tobytes()) for notes in np.split(shape, starts[1:-1])]

    # The effective number of pitches: the inverse Simpson index of their durations.
    moves = np.flatnonzero(np.diff(12 * owners + pitches % 12, prepend=-1))
    held = np.add.reduceat(lengths, moves).astype(float)
    total = np.bincount(owners, lengths)
    pitches_held = total**2 / np.bincount(owners[moves], held**2)
    times = histograms(starts, pitches, lengths)[:, :SILENCE]
    tolerance = np.minimum(
        np.interp(pitches_held, PITCHES_HELD, (0, 1)),
        np.interp(1 - times.max(axis=1) / total, SHARE_OFF_COMMONEST_PITCH, (0, 1)),
    )
    return PartFeatures(
        np.array(digests, "S16"), np.diff(starts), melodies["played"].sizes > 0, tolerance
    )
