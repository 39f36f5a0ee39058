"""Ranks a corpus against queries."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Unpack

import numpy as np

from gpualign.analysis.expansion import POOL, Expander
from gpualign.api.options import Options, check_top, split
from gpualign.api.pairs import align_with
from gpualign.arrays import Ints
from gpualign.backends import choose_backend
from gpualign.backends.problems import Mode
from gpualign.corpus.collection import Corpus, CorpusLike
from gpualign.corpus.loading import MelodyLike, as_melody
from gpualign.engine.alignment import Alignment
from gpualign.engine.jobs import blocks, ranked
from gpualign.engine.measure import AnyMeasure
from gpualign.engine.settings import Settings, is_excerpt
from gpualign.engine.tiles import Block
from gpualign.errors import GpualignError
from gpualign.melody import Melody

if TYPE_CHECKING:
    from gpualign.engine.tree_alignment import TreeAlignment

log = logging.getLogger(__name__)


class _Search(NamedTuple):
    """What a hit needs to fetch its melody and trace its alignment."""

    queries: Corpus
    corpus: Corpus
    measure: AnyMeasure
    backend: str


@dataclass(frozen=True)
class Hit:
    """One melody of the corpus, as it compares with a query."""

    query: str
    rank: int
    match: str
    similarity: float
    distance: float
    index: int
    """The match's position in the corpus."""
    mode: Mode
    _search: _Search = field(repr=False, compare=False)
    _query_index: int = field(repr=False, compare=False)

    @property
    def title(self) -> str:
        return self._search.corpus.text_of("title", self.index)

    @property
    def melody(self) -> Melody:
        return self._search.corpus[self.index]

    @cached_property
    def alignment(self) -> "Alignment | TreeAlignment":
        """The trace, with where the match lies. It is computed on first use."""
        queries, _, measure, backend = self._search
        query = queries[self._query_index]
        return align_with(measure, query, self.melody, choose_backend(backend, 0))


def search(
    corpus: CorpusLike,
    query: MelodyLike,
    *,
    top: int | None = 10,
    threshold: float | None = None,
    prefilter: bool = False,
    expand: bool = False,
    **options: Unpack[Options],
) -> list[Hit]:
    """The `top` best matches that reach the `threshold`, by similarity and then name.

    With no `mode`, a query that is much shorter than the corpus's melodies is sought within them.
    With `expand`, the corpus's neighbour graph sets the order, and the scores stay as they are.

    >>> up = Melody.from_notes([(60, 1), (62, 1), (64, 2)], name="up")
    >>> down = Melody.from_notes([(64, 1), (62, 2), (59, 1)], name="down")
    >>> [hit.match for hit in search([down, up], up.transposed(5))]
    ['up', 'down']
    """
    return search_many(
        corpus,
        [as_melody(query)],
        top=top,
        threshold=threshold,
        prefilter=prefilter,
        expand=expand,
        **options,
    )[0]


def search_many(
    corpus: CorpusLike,
    queries: CorpusLike,
    *,
    top: int | None = 10,
    threshold: float | None = None,
    prefilter: bool = False,
    expand: bool = False,
    **options: Unpack[Options],
) -> list[list[Hit]]:
    """`search` for each query, in one pass over the corpus."""
    check_top(top)
    if threshold is not None and not 0 <= threshold <= 1:
        raise GpualignError("the threshold is a similarity, from 0 to 1")
    settings, execution = split(options)
    queries, corpus = Corpus.of(queries, execution.threads), Corpus.of(corpus, execution.threads)
    modes = _queries_by_mode(settings, queries, corpus)
    expander, fetched = None, top
    if expand:
        graph = replace(settings, mode="global").measure()
        expander, fetched = Expander(graph, corpus, execution, len(queries)), top and max(top, POOL)

    hits: list[list[Hit]] = [[] for _ in range(len(queries))]
    for mode, chosen in modes.items():
        measure = settings.measure(mode)
        found = blocks(
            measure,
            queries,
            corpus,
            execution,
            chosen=chosen,
            top=fetched,
            threshold=threshold,
            prefilter=prefilter,
        )
        best = ranked(found, corpus.name_ranks, fetched)
        if expander:
            best = expander.reranked(best, top)
        for hit in _hits(best, mode, _Search(queries, corpus, measure, execution.backend)):
            hits[hit._query_index].append(hit)
    return hits


def _queries_by_mode(settings: Settings, queries: Corpus, corpus: Corpus) -> dict[Mode, Ints]:
    if settings.mode or settings.only_global:
        return {settings.mode or "global": np.arange(len(queries))}
    inside = is_excerpt(queries.sizes, corpus.sizes)
    if inside.any():
        which = "the query" if len(queries) == 1 else f"{inside.sum():,} of the queries"
        log.info("The mode is within for %s, as the tunes are much longer.", which)
    modes: dict[Mode, Ints] = {"global": np.flatnonzero(~inside), "within": np.flatnonzero(inside)}
    return {mode: chosen for mode, chosen in modes.items() if len(chosen)}


def _hits(best: Block, mode: Mode, search: _Search) -> Iterator[Hit]:
    for run in best.by_query():
        query = int(best.queries[run.start])
        name = search.queries.text_of("name", query)
        rows = zip(*(column[run].tolist() for column in best[1:]), strict=True)
        for rank, (index, distance, similarity) in enumerate(rows, 1):
            match = search.corpus.text_of("name", index)
            yield Hit(name, rank, match, similarity, distance, index, mode, search, query)
