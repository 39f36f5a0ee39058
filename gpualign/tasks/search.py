"""Ranks a corpus against queries."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Unpack

import numpy as np

from gpualign.backends import MODES
from gpualign.backends.selection import Block, Keep
from gpualign.corpus.collection import Corpus, CorpusLike
from gpualign.corpus.loading import MelodyLike, as_melody
from gpualign.engine.gather import ranked
from gpualign.engine.jobs import blocks
from gpualign.model.figuration import without_figuration
from gpualign.support.arrays import Floats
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
from gpualign.tasks.untimed import methods_by_query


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
    The `local` mode with `max_evalue` is a check for copying, and takes every line of the query.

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
    queries, corpus = Corpus.of(queries, options), Corpus.of(corpus, options)
    search_lines = partial(_rankings, corpus, max_evalue, prefilter, expand, options)
    if max_evalue is None or options.get("mode") != "local":
        return search_lines(Keep(count, threshold), queries, np.ones(len(queries)))
    pieces = [[replace(line, others=()) for line in piece.lines] for piece in queries]
    sizes = np.array([len(lines) for lines in pieces])
    lines, tries = list(chain.from_iterable(pieces)), sizes.repeat(sizes)
    found = search_lines(Keep(None, threshold), Corpus(lines), tries)
    # A pair has one passage, so shared figuration may have taken the place of a copy.
    again = [n for n, hits in enumerate(found) if any(hit.evalue > max_evalue for hit in hits)]
    if again:
        masked = [replace(lines[n], pitches=without_figuration(lines[n].pitches)) for n in again]
        beneath = search_lines(Keep(None, threshold), Corpus(masked), tries[again])
        for number, hits in zip(again, beneath, strict=True):
            hidden = {hit.index for hit in found[number] if hit.evalue > max_evalue}
            found[number] += (hit for hit in hits if hit.index in hidden)
    by_line = iter(found)
    by_piece = (chain.from_iterable(islice(by_line, size)) for size in sizes)
    return [_most_significant(hits, max_evalue)[:count] for hits in by_piece]


def _rankings(
    corpus: Corpus,
    max_evalue: float | None,
    prefilter: bool,
    expand: bool,
    options: Options,
    keep: Keep,
    queries: Corpus,
    tries: Floats,
) -> list[list[Hit]]:
    """Each query is one of so many `tries`, as the lines of one piece are."""
    count, hits = keep.top, dict[int, list[Hit]]()
    keep = keep._replace(top=count and max(count, POOL * expand))
    for method, chosen in methods_by_query(queries, corpus, options, "auto"):
        corpus = corpus.with_lines() if method.searches_lines else corpus
        significance = Significance(method, queries, chosen, corpus, options, tries)
        least = None if max_evalue is None else significance.least_similarities(max_evalue)
        job = method, queries, corpus, options
        found = blocks(*job, chosen=chosen, keep=keep, least=least, prefilter=prefilter)
        best = ranked(found, corpus.name_ranks, keep.top)
        if expand:
            expander = Expander(method.in_mode("global"), corpus, options, len(chosen))
            best = expander.reranked(best, count)
        for run in best.by_query():
            query = int(best.queries[run.start])
            origin = Origin(queries[query], corpus, method, partial(significance.evalue, query))
            hits[query] = _hits(best.take(run), origin, corpus)
    return [hits.get(query, []) for query in range(len(queries))]


def _most_significant(hits: Iterable[Hit], max_evalue: float) -> list[Hit]:
    """Each match once. Similarity is a share of a line, so it cannot rank several lines' hits."""
    best: dict[int, Hit] = {}
    for hit in sorted(hits, key=lambda hit: (hit.evalue, hit.match)):
        if hit.evalue > max_evalue:
            break
        hit.rank = len(best) + 1
        best.setdefault(hit.index, hit)
    return list(best.values())


def _hits(ranking: Block, origin: Origin, corpus: Corpus) -> list[Hit]:
    hits, rows = [], zip(*(column.tolist() for column in ranking[1:]), strict=True)
    for rank, (index, distance, similarity, number) in enumerate(rows, 1):
        (match, title), mode = corpus.name_and_title(index), origin.method.found_mode(MODES[number])
        hit = Hit(origin.query.name, rank, match, similarity, distance, mode, title)
        hits.append(hit.located(origin, index, corpus.part_of(index)))
    return hits
