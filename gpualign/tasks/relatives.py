"""Gathers the pieces that must not be parted: copies, performances, variants and quotations."""

import logging

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from gpualign.backends.problems import Pairs
from gpualign.engine.gather import ranked
from gpualign.methods import method_for
from gpualign.support.arrays import Floats, Ints
from gpualign.support.text import counted
from gpualign.tasks.copy_links import CopyFinder
from gpualign.tasks.dedupe import DEFAULT_MODEL
from gpualign.tasks.duplicate_groups import components
from gpualign.tasks.pair_lists import Aligner
from gpualign.tasks.shared_passages import shared_passages
from gpualign.tasks.significance import Significance

log = logging.getLogger(__name__)

VARIANT_THRESHOLD, VARIANT_EVALUE, VARIANTS_KEPT = 0.65, 0.01, 8
MARGIN = 0.45
"""A performance this far above chance is the same piece, even if it adds or leaves out much."""
CLOSE_VARIANT = 0.8
"""Whole tunes that are this similar always join, however many there are."""
COMMON_AMONG = (8, 16, 80, 640), (4, 8, 8, 64)
"""Among so many pieces, what more than so many hold is a common figure."""
CHAIN_SHARE, CHAIN_PIECES = 0.05, 32
"""Passages chain a group to at most this share of the pieces, or to so many if that is more."""


def related_groups(aligner: Aligner, prefilter: bool | None) -> Ints:
    """A group for each piece. Copies always join, and then count as one piece."""
    corpus = aligner.corpus
    finder = CopyFinder(aligner, method_for({"model": DEFAULT_MODEL}), None, prefilter)
    finder.link()
    finder.complete()
    grouper, everything = finder.grouper, np.arange(len(corpus))
    takes = np.array([pair for pair, margin in finder.margins.items() if margin >= MARGIN], int)
    edges = [
        Pairs(everything, grouper.originals),
        Pairs(*grouper.links[:2]),
        Pairs(*takes.reshape(-1, 2).T),
    ]
    if corpus.options["track"] == "all":
        files = [name.rpartition("@")[0] or name for name in corpus.names]
        _, firsts, which = np.unique(files, return_index=True, return_inverse=True)
        edges.append(Pairs(everything, firsts[which]))
    variants, similarities = _variants(aligner, finder, components(len(corpus), *np.hstack(edges)))
    plain = grouper.summary.tolerance < 1
    close = (similarities >= CLOSE_VARIANT) & ~plain[variants.queries] & ~plain[variants.targets]
    families = components(len(corpus), *np.hstack([*edges, variants.take(close)]))

    count = int(families.max()) + 1
    common = int(np.interp(count, *COMMON_AMONG))
    sets = DisjointSet()
    rare = _significant(aligner, variants.take(~close), similarities[~close])
    _join(sets, families, *rare, common)
    longest = max(CHAIN_PIECES, CHAIN_SHARE * count)
    if cut := _join(sets, families, *shared_passages(corpus, families, common), longest):
        log.warning(
            "To keep a chain of shared passages from becoming one group, it was cut in %s.",
            counted(cut, "place"),
        )
    groups = np.arange(count)
    groups[list(sets)] = [sets[family] for family in sets]
    return groups[families]


def _variants(aligner: Aligner, finder: CopyFinder, families: Ints) -> tuple[Pairs, Floats]:
    """The most similar whole tunes in other families, under the default model."""
    apart = (
        block.take(np.flatnonzero(families[block.queries] != families[block.targets]))
        for block in finder.similar(method_for({}), VARIANT_THRESHOLD)
    )
    found = ranked(apart, aligner.corpus.name_ranks, VARIANTS_KEPT)
    return Pairs(found.queries, found.targets), found.similarities


def _significant(aligner: Aligner, pairs: Pairs, similarities: Floats) -> tuple[Pairs, Floats]:
    """Those that are more alike than chance would make any in this corpus."""
    corpus, chosen = aligner.corpus, np.union1d(*pairs)
    chance = Significance(method_for({}), corpus, chosen, corpus, aligner.execution)
    least = chance.least_similarities(VARIANT_EVALUE)
    kept = similarities >= np.minimum(least[pairs.queries], least[pairs.targets])
    return pairs.take(kept), similarities[kept]


def _join(sets: DisjointSet, families: Ints, pairs: Pairs, strengths: Floats, most: float) -> int:
    """Follow the strongest links first. Count the pairs that would make a set too large."""
    refused = set()
    for a, b in families[np.column_stack(pairs)[np.argsort(-strengths, kind="stable")]].tolist():
        sets.add(a)
        sets.add(b)
        if sets.subset_size(a) + sets.subset_size(b) <= most:
            sets.merge(a, b)
        elif not sets.connected(a, b):
            refused.add((min(a, b), max(a, b)))
    return len(refused)
