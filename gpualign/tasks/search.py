"""Ranks a corpus against queries."""

from typing import Unpack

from gpualign.backends import MODES
from gpualign.backends.selection import Keep
from gpualign.corpus.collection import Corpus, CorpusLike
from gpualign.corpus.loading import MelodyLike, as_melody
from gpualign.engine.gather import ranked
from gpualign.engine.jobs import blocks
from gpualign.methods import method_for
from gpualign.support.options import public
from gpualign.tasks.expansion import POOL, Expander
from gpualign.tasks.hit import Hit, Origin
from gpualign.tasks.options import DEFAULT_TOP, Expand, Hits, Options, Prefilter, Threshold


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
    method = method_for(options, "auto")
    queries, corpus = Corpus.of(queries, options), Corpus.of(corpus, options)
    corpus = corpus.with_lines() if method.searches_lines else corpus
    keep = Keep(count and max(count, POOL * expand), threshold)
    found = blocks(method, queries, corpus, options, keep=keep, prefilter=prefilter)
    best = ranked(found, corpus.name_ranks, keep.top)
    if expand:
        best = Expander(method.in_mode("global"), corpus, options, len(queries)).reranked(
            best, count
        )

    hits: list[list[Hit]] = [[] for _ in range(len(queries))]
    for run in best.by_query():
        origin = Origin(queries[query := int(best.queries[run.start])], corpus, method)
        rows = zip(*(column[run].tolist() for column in best[1:]), strict=True)
        for rank, (index, distance, similarity, mode) in enumerate(rows, 1):
            match, title = corpus.name_and_title(index)
            hit = Hit(origin.query.name, rank, match, similarity, distance, MODES[mode], title)
            hits[query].append(hit.located(origin, index))
    return hits
