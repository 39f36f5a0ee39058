"""Groups near-duplicates, each group around the one melody that is best kept.

Every member is a copy of that melody itself, so that deleting the others loses no tune, and a
chain of small changes never joins its two ends.
"""

from collections.abc import Iterable
from itertools import chain

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gpualign.backends.problems import Pairs
from gpualign.backends.selection import Block
from gpualign.corpus.collection import Corpus
from gpualign.engine.gather import first_of_each_query
from gpualign.support.arrays import Ints
from gpualign.tasks.exact_copies import links_to_file, summary_of

LINKS_KEPT = 32
"""For each melody, the links to the most preferred others. A large family needs no more."""
WITH_GRACE_NOTES = 1.1
"""A performance may have this many times the notes of its score, and hold no more music."""


def components(count: int, a: Ints, b: Ints) -> Ints:
    """For each of `count` nodes, the number of its component in the graph with these edges."""
    graph = coo_array((np.ones(len(a), np.bool_), (a, b)), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


class Grouper:
    """Ranks melodies by preference, and groups exact copies and the pairs that are linked.

    A link has the less preferred melody as its query.
    """

    def __init__(self, corpus: Corpus, ignores: set[str], threshold: float) -> None:
        self.summary = summary = summary_of(corpus, ignores)
        self.threshold, self.links = threshold, Block.empty()
        _, which, counts = np.unique(summary.digests, return_inverse=True, return_counts=True)
        # A link has the same melody as its file, so only exact copies need looking at.
        symlinks, files = np.zeros(len(corpus), np.int64), set()
        distinct = np.ones(len(corpus), np.bool_)
        for index in np.flatnonzero(counts[which] > 1).tolist():
            if path := corpus.path_of(index):
                symlinks[index], place = links_to_file(path), path.parent.resolve() / path.name
                distinct[index] = place not in files  # One file may be listed by two routes.
                files.add(place)
        name_lengths = np.array([len(name) for name in corpus.names])
        keys = corpus.name_ranks, name_lengths, symlinks, -summary.played_notes, -summary.notes
        order = np.lexsort((*keys, summary.performed, ~distinct))
        self._order, self._ranks = order[distinct[order]], order.argsort()
        """The melodies from the one most worth keeping, and the place of each in that order."""
        self.originals = order[np.unique(which[order], return_index=True)[1]][which]
        """For each melody, the most preferred of its exact copies."""
        is_original = self.originals == np.arange(len(corpus))
        self.to_compare = np.flatnonzero(is_original & (summary.tolerance > 0))
        """One of each set of exact copies, but none that is too plain to have a near copy."""

    def close(self, found: Block) -> Block:
        """The pairs that are similar enough, as links."""
        summary, threshold = self.summary, self.threshold
        spares, kept = self._oriented(Pairs(found.queries, found.targets))
        tolerance = np.minimum(summary.tolerance[spares], summary.tolerance[kept])
        close = found.similarities >= threshold + (1 - threshold) * (1 - tolerance)
        # A similarity counts against both lengths, but a longer spare must itself be covered.
        played, once = (n[spares] / n[kept] for n in (summary.played_notes, summary.notes))
        longer = np.where(abs(np.log(played)) < abs(np.log(once)), played, once) / WITH_GRACE_NOTES
        close &= found.similarities * (1 + 1 / np.maximum(longer, 1)) >= 2 * threshold
        return found._replace(queries=spares, targets=kept).take(np.flatnonzero(close))

    def add(self, links: Iterable[Block]) -> None:
        def by_preference(links: Block) -> Ints:
            return np.lexsort((self._ranks[links.targets], links.queries))

        self.links = first_of_each_query(chain([self.links], links), by_preference, LINKS_KEPT)

    def unlinked(self, pairs: Pairs) -> Pairs:
        """Those that are no link yet, each turned as a link is."""
        pairs, count = self._oriented(pairs), np.int64(len(self._ranks))
        known = self.links.queries * count + self.links.targets
        return pairs.take(~np.isin(pairs.queries * count + pairs.targets, known))

    def unmet(self, place: int) -> Pairs | None:
        """Where links connect groups, the keeper in this place against those of the later groups.

        None if no groups are connected that far.
        """
        keepers, ranks = self._keepers(), self._ranks
        family = components(len(ranks), self.links.queries, self.links.targets)
        linked = np.union1d(self.links.queries, self.links.targets)
        heads = np.unique(keepers[linked])
        heads = heads[np.lexsort((ranks[heads], family[heads]))]
        places = np.arange(len(heads)) - family[heads].searchsorted(family[heads])
        if not (places > place).any():
            return None
        chosen = np.full(len(ranks), self._order[-1])
        chosen[family[heads[places == place]]] = heads[places == place]
        linked = linked[ranks[keepers[linked]] > ranks[chosen[family[linked]]]]
        return self.unlinked(Pairs(linked, chosen[family[linked]]))

    def groups(self) -> list[list[tuple[int, float]]]:
        """Each group's members, with their similarity to the first, which is the one to keep."""
        similarity, keepers = self._similarities(), self._keepers()[self.originals]
        grouped = np.bincount(keepers[self._order])[keepers[self._order]] > 1
        groups: dict[int, list[tuple[int, float]]] = {}
        for melody in self._order[grouped].tolist():
            link = self.originals.item(melody), keepers.item(melody)
            groups.setdefault(link[1], []).append((melody, similarity.get(link, 1.0)))
        return [sorted(group, key=lambda member: -member[1]) for group in groups.values()]

    def _oriented(self, pairs: Pairs) -> Pairs:
        a, b = pairs
        turned = self._ranks[a] < self._ranks[b]
        return Pairs(np.where(turned, b, a), np.where(turned, a, b))

    def _similarities(self) -> dict[tuple[int, int], float]:
        """Of the links, closest first."""
        links, ranks = self.links, self._ranks
        order = np.lexsort((ranks[links.queries], ranks[links.targets], -links.similarities))
        pairs = zip(links.queries[order].tolist(), links.targets[order].tolist(), strict=True)
        return dict(zip(pairs, links.similarities[order].tolist(), strict=True))

    def _keepers(self) -> Ints:
        """Two groups merge if the better keeper has a link from every member of the other."""
        links, keepers = self._similarities(), np.arange(len(self._ranks))
        members: dict[int, list[int]] = {}
        for link in links:
            better, worse = sorted(map(keepers.item, link), key=self._ranks.item)
            joining = members.get(worse, [worse])
            if better != worse and all((each, better) in links for each in joining):
                members.setdefault(better, [better]).extend(members.pop(worse, joining))
                keepers[joining] = better
        return keepers
