"""Ranks a corpus against queries."""

from functools import partial
from typing import Unpack

import numpy as np

from gpualign.backends import MODES
from gpualign.backends.selection import Block, Keep
from gpualign.corpus.collection import Corpus, CorpusLike
from gpualign.corpus.loading import MelodyLike, as_melody
from gpualign.engine.gather import ranked
from gpualign.engine.jobs import blocks
from gpualign.methods import method_for
from gpualign.support.options import public
from gpualign.tasks.expansion import POOL, Expander
from gpualign.tasks.hit import Hit, Origin
from gpualign.tasks.options import (
    DEFAULT_TOP,
    Expand,
    Hits,
    MaxEvalue,
    Options,
    Prefilter,
    Threshold,
)
from gpualign.tasks.significance import Significance


@public
def search(
    corpus: CorpusLike,
    query: MelodyLike,
    *,
    top: Hits = "auto",
    threshold: Threshold = None,
    max_evalue: MaxEvalue = None,
    prefilter: Prefilter = False,
    expand: Expand = False,
    **options: Unpack[Options],
) -> list[Hit]:
    """Rank a corpus against one query.

    The mode is `auto` unless given, so the query may be a whole tune or an excerpt of any length.

    Parameters
    ----------
    corpus : Corpus, or whatever it takes
    query : Melody, or whatever `load` takes

    Returns
    -------
    list of Hit
        By similarity, with whole matches first among equals, then by name. `top=None` gives all.

    Examples
    --------
    >>> [hit.match for hit in search(["E4 D:2 B", "C4 D E:2"], "F4 G A:2")]
    ['C4 D E:2', 'E4 D:2 B']
    """
    queries = [as_melody(query, options)]
    return search_many(
        corpus,
        queries,
        top=top,
        threshold=threshold,
        max_evalue=max_evalue,
        prefilter=prefilter,
        expand=expand,
        **options,
    )[0]


@public
def search_many(
    corpus: CorpusLike,
    queries: CorpusLike,
    *,
    top: Hits = "auto",
    threshold: Threshold = None,
    max_evalue: MaxEvalue = None,
    prefilter: Prefilter = False,
    expand: Expand = False,
    **options: Unpack[Options],
) -> list[list[Hit]]:
    """`search` for each query, in one pass over the corpus.

    Parameters
    ----------
    corpus, queries : Corpus, or whatever it takes

    Returns
    -------
    list of list of Hit
    """
    has_cut_off = threshold is not None or max_evalue is not None
    count = (None if has_cut_off else DEFAULT_TOP) if top == "auto" else top
    method = method_for(options, "auto")
    queries, corpus = Corpus.of(queries, options), Corpus.of(corpus, options)
    corpus = corpus.with_lines() if method.searches_lines else corpus
    keep = Keep(count and max(count, POOL * expand), threshold)
    hits: list[list[Hit]] = [[] for _ in range(len(queries))]
    chosen = np.arange(len(queries))
    significance = Significance(method, queries, chosen, corpus, options)
    least = None if max_evalue is None else significance.least_similarities(max_evalue)
    found = blocks(
        method, queries, corpus, options, chosen=chosen, keep=keep, least=least, prefilter=prefilter
    )
    best = ranked(found, corpus.name_ranks, keep.top)
    if expand:
        expander = Expander(method.in_mode("global"), corpus, options, len(queries))
        best = expander.reranked(best, count)
    for run in best.by_query():
        query = int(best.queries[run.start])
        origin = Origin(queries[query], corpus, method, partial(significance.evalue, query))
        hits[query] = _hits(best.take(run), origin, corpus)
    return hits


def _hits(ranking: Block, origin: Origin, corpus: Corpus) -> list[Hit]:
    hits, rows = [], zip(*(column.tolist() for column in ranking[1:]), strict=True)
    for rank, (index, distance, similarity, number) in enumerate(rows, 1):
        (match, title), mode = corpus.name_and_title(index), origin.method.found_mode(MODES[number])
        hit = Hit(origin.query.name, rank, match, similarity, distance, mode, title)
        hits.append(hit.located(origin, index, corpus.part_of(index)))
    return hits
