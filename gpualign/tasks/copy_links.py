"""Finds which melodies of a corpus are copies of which, among all pairs or among candidates."""

import logging
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.sparse import vstack

from gpualign.backends.problems import Pairs
from gpualign.backends.selection import Block, Keep
from gpualign.engine.jobs import blocks
from gpualign.engine.neighbours import neighbours
from gpualign.methods.base import AnyMethod
from gpualign.methods.ngrams import sketches
from gpualign.support.arrays import Floats
from gpualign.support.errors import GpualignError
from gpualign.support.parallel import thread_count
from gpualign.tasks.above_chance import are_held, margins_of
from gpualign.tasks.duplicate_groups import Grouper
from gpualign.tasks.options import COPY_THRESHOLD
from gpualign.tasks.pair_lists import Aligner

log = logging.getLogger(__name__)

MOST_NOTES, MOST_MELODIES = 1_500_000, 20_000
"""In a larger corpus, aligning all pairs takes minutes, and grows with the square of its size."""
RECALL = "99%"
"""What `python -m bench.cleaning scale` measures, rounded down."""
KEEPERS_TRIED = 8
SHARE_OF_THE_KEPT = 2 / 3
"""A performance with less of a piece is an excerpt, and no copy."""


class CopyFinder:
    """With no `threshold`, a performance that stands far above chance is a copy too."""

    def __init__(
        self, aligner: Aligner, method: AnyMethod, threshold: float | None, prefilter: bool | None
    ) -> None:
        self._aligner, self._method = aligner, method
        if prefilter and "pitch" in method.ignores:
            raise GpualignError("the prefilter looks at pitch, which this model ignores")
        self.grouper = Grouper(aligner.corpus, method.ignores, threshold or COPY_THRESHOLD)
        self._by_chance = threshold is None and self.grouper.summary.performed.any()
        sizes = aligner.corpus.sizes[self.grouper.to_compare]
        if prefilter is None and "pitch" not in method.ignores:
            prefilter = sizes.sum() > MOST_NOTES or len(sizes) > MOST_MELODIES
            if prefilter:
                log.warning(
                    "The corpus is large, so only candidates that share rare n-grams are aligned. "
                    "Their measured recall is %s of near copies; --no-prefilter aligns all pairs.",
                    RECALL,
                )
        self._exhaustive = not prefilter
        self.margins: dict[tuple[int, int], float] = {}
        """Of the pairs whose pitches stand above chance, with the less preferred first."""

    def similar(self, method: AnyMethod, threshold: float) -> Iterator[Block]:
        """The pairs that reach a threshold. One melody stands for all of its exact copies."""
        aligner = self._aligner
        if not self._exhaustive:
            found = aligner.similarities(method, self._candidates, threshold)
            return iter([_block(self._candidates, found)])
        return blocks(
            method,
            aligner.corpus,
            None,
            aligner.execution,
            chosen=self.grouper.to_compare,
            keep=Keep(threshold=threshold),
            checkpoint=aligner.checkpoint(),
        )

    def link(self) -> None:
        """Give the grouper the links between copies."""
        self.grouper.add(
            map(self.grouper.close, self.similar(self._method, self.grouper.threshold))
        )
        if self._by_chance:
            self._link_performances(self._candidates)

    def complete(self) -> None:
        """Candidates only connect a family, whereas each spare must meet the one that is kept."""
        if self._exhaustive and not self._by_chance:
            return
        for place in range(KEEPERS_TRIED):
            if (pairs := self.grouper.unmet(place)) is None:
                break
            if not self._exhaustive:
                found = self._aligner.similarities(self._method, pairs, self.grouper.threshold)
                self.grouper.add([self.grouper.close(_block(pairs, found))])
            if self._by_chance:
                self._link_performances(pairs)

    @cached_property
    def _candidates(self) -> Pairs:
        corpus, chosen = self._aligner.corpus, self.grouper.to_compare
        bits = min(len(corpus).bit_length() + 6, 26)
        if not len(chosen):
            return Pairs(chosen, chosen)
        parts = (sketches(each, bits)[places] for each, places in corpus.segments_with(chosen))
        features = vstack(list(parts), format="csr")
        found = neighbours(features, thread_count(self._aligner.execution.get("threads")))
        return Pairs(chosen[found.queries], chosen[found.targets])

    def _link_performances(self, pairs: Pairs) -> None:
        aligner, grouper = self._aligner, self.grouper
        pairs = grouper.unlinked(pairs)
        margins = margins_of(aligner, grouper.summary, pairs)
        pairs, margins = pairs.take(margins > 0), margins[margins > 0]
        listed = zip(pairs.queries.tolist(), pairs.targets.tolist(), strict=True)
        self.margins.update(zip(listed, margins.tolist(), strict=True))
        notes = grouper.summary.played_notes
        pairs = pairs.take(are_held(aligner, notes, pairs, COPY_THRESHOLD))
        pairs = pairs.take(are_held(aligner, notes, Pairs(*pairs[::-1]), SHARE_OF_THE_KEPT))
        grouper.add([_block(pairs, aligner.similarities(self._method, pairs))])


def _block(pairs: Pairs, similarities: Floats) -> Block:
    """Of the pairs that have a similarity. Grouping needs no distance and no mode."""
    found = np.flatnonzero(similarities)
    return Block(*pairs.take(found), np.zeros(len(found)), similarities[found], 0 * found)
