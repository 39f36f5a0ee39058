"""Ranks a corpus against queries."""

import logging
from typing import Unpack

import numpy as np

from gpualign.backends import Mode
from gpualign.backends.problems import Keep
from gpualign.corpus.collection import Corpus, CorpusLike
from gpualign.corpus.loading import MelodyLike, as_melody
from gpualign.engine.gather import ranked
from gpualign.engine.jobs import blocks
from gpualign.methods import method_for
from gpualign.support.arrays import Ints
from gpualign.support.options import public
from gpualign.tasks.expansion import POOL, Expander
from gpualign.tasks.hit import Hit, Origin
from gpualign.tasks.options import DEFAULT_TOP, Expand, Hits, Options, Prefilter, Threshold

log = logging.getLogger(__name__)


@public
def search(
    corpus: CorpusLike,
    query: MelodyLike,
    *,
    top: Hits = "auto",
    threshold: Threshold = None,
    prefilter: Prefilter = False,
    expand: Expand = False,
    **options: Unpack[Options],
) -> list[Hit]:
    """Rank a corpus against one query.

    With no `mode`, a query that is much shorter than the corpus's melodies is sought within them.

    Parameters
    ----------
    corpus : Corpus, or whatever it takes
    query : Melody, or whatever `load` takes

    Returns
    -------
    list of Hit
        By similarity, then name. With `top=None`, all of them.

    Examples
    --------
    >>> [hit.match for hit in search(["E4 D:2 B", "C4 D E:2"], "F4 G A:2")]
    ['C4 D E:2', 'E4 D:2 B']
    """
    queries = [as_melody(query, options)]
    return search_many(
        corpus, queries, top=top, threshold=threshold, prefilter=prefilter, expand=expand, **options
    )[0]


@public
def search_many(
    corpus: CorpusLike,
    queries: CorpusLike,
    *,
    top: Hits = "auto",
    threshold: Threshold = None,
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
    count = (DEFAULT_TOP if threshold is None else None) if top == "auto" else top
    asked = method_for(options)
    queries, corpus = Corpus.of(queries, options), Corpus.of(corpus, options)
    modes: dict[Mode, Ints] = {asked.mode: np.arange(len(queries))}
    if "mode" not in options:
        modes = {
            m: some for m, some in asked.modes_for(queries.sizes, corpus.sizes).items() if len(some)
        }
        if "within" in modes:
            which = f"{len(modes['within']):,} of the queries" if len(queries) > 1 else "the query"
            log.info("The mode is within for %s, as the tunes are much longer.", which)
    expander = Expander(asked.in_mode("global"), corpus, options, len(queries)) if expand else None
    keep = Keep(count and max(count, POOL * expand), threshold)

    hits: list[list[Hit]] = [[] for _ in range(len(queries))]
    for mode, chosen in modes.items():
        method = asked.in_mode(mode)
        found = blocks(
            method, queries, corpus, options, chosen=chosen, keep=keep, prefilter=prefilter
        )
        best = ranked(found, corpus.name_ranks, keep.top)
        best = expander.reranked(best, count) if expander else best
        for run in best.by_query():
            origin = Origin(queries[query := int(best.queries[run.start])], corpus, method)
            rows = zip(*(column[run].tolist() for column in best[1:]), strict=True)
            for rank, (index, distance, similarity) in enumerate(rows, 1):
                match, title = corpus.name_and_title(index)
                hit = Hit(origin.query.name, rank, match, similarity, distance, mode, title)
                hits[query].append(hit.located(origin, index))
    return hits
