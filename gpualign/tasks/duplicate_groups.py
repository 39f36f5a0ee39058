"""Groups near-duplicates, each group around the one melody that is best kept.

Every member is similar to that melody itself, so that deleting the others loses no tune, and a
chain of small changes never joins its two ends.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from gpualign.backends.selection import Block
from gpualign.corpus.collection import Corpus
from gpualign.engine.gather import first_of_each_query
from gpualign.support.arrays import Ints
from gpualign.tasks.exact_copies import links_to_file, summary_of

LINKS_KEPT = 32
"""For each melody, the links to the most preferred others. A large family needs no more."""
WITH_GRACE_NOTES = 1.1
"""A performance may have this many times the notes of its score, and hold no more music."""


class Grouper:
    """Ranks melodies by preference, and groups exact copies and the pairs that are similar."""

    def __init__(self, corpus: Corpus, ignores: set[str]) -> None:
        summary = summary_of(corpus, ignores)
        _, which, counts = np.unique(summary.digests, return_inverse=True, return_counts=True)
        # A link has the same melody as its file, so only exact copies need looking at.
        symlinks, files, distinct = (
            np.zeros(len(corpus), np.int64),
            set(),
            np.ones(len(corpus), np.bool_),
        )
        for index in np.flatnonzero(counts[which] > 1).tolist():
            if path := corpus.path_of(index):
                symlinks[index], place = links_to_file(path), path.parent.resolve() / path.name
                distinct[index] = place not in files  # One file may be listed by two routes.
                files.add(place)
        name_lengths = np.array([len(name) for name in corpus.names])
        keys = corpus.name_ranks, name_lengths, symlinks, -summary.played_notes, -summary.notes
        order = np.lexsort((*keys, summary.performed))
        self.order = order[distinct[order]]
        """The melodies, from the one most worth keeping. All that follows counts in this order."""
        self._ranks = np.zeros(len(corpus), np.int32)
        self._ranks[self.order] = np.arange(len(self.order))
        self._tolerance = summary.tolerance[self.order]
        self._sizes = np.array([summary.played_notes, summary.notes])[:, self.order]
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
            # A similarity counts against both lengths, but a longer spare must itself be covered.
            ratios = self._sizes[:, links.queries] / self._sizes[:, links.targets]
            longer = np.where(abs(np.log(ratios[0])) < abs(np.log(ratios[1])), ratios[0], ratios[1])
            close &= (
                block.similarities * (1 + 1 / np.maximum(longer / WITH_GRACE_NOTES, 1))
                >= 2 * threshold
            )
            yield links.take(np.flatnonzero(close))


def _by_preference(links: Block) -> Ints:
    return np.lexsort((links.targets, links.queries))
