from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gpualign.cli.command import INPUT, Command
from gpualign.cli.options import (
    COUNT,
    SIMILARITY,
    comparing_many,
    expand,
    html,
    part,
    prefilter,
    printing,
    reading,
)
from gpualign.cli.output import Printer

if TYPE_CHECKING:
    from gpualign.api.search import Hit

DEFAULT_TOP = 10
MOST_TRACES_IN_A_PAGE = 2000


@click.command(cls=Command)
@click.argument("corpus", type=INPUT)
@click.argument("queries", metavar="QUERY...", type=INPUT, nargs=-1, required=True)
@click.option("--top", type=COUNT, metavar="N", help="Hits for each query. [default: 10]")
@click.option("--threshold", type=SIMILARITY, help="List all hits that are at least this similar.")
@prefilter
@expand
@comparing_many
@reading
@click.option(
    "--query-track", type=part, metavar="N|NAME|all", help="--track for the queries alone."
)
@click.option("--query-key", metavar="KEY", help="--key for the queries alone.")
@printing
@html
def batch(
    corpus: str,
    queries: tuple[str, ...],
    top: int | None,
    threshold: float | None,
    prefilter: bool,
    expand: bool,
    query_track: int | str | None,
    query_key: str | None,
    html: Path | None,
    options: Any,
    read: Any,
    printer: Printer,
) -> None:
    """Rank a corpus against each query.

    CORPUS is a folder, a zip or tar archive, an index, or a file of tunes. A QUERY is any of those,
    or notes typed as in "C4 D4 E4:2 r:1/2". A query that is much shorter than the tunes is sought
    inside them, unless --mode says otherwise.
    """
    import logging

    from gpualign.api.search import search_many
    from gpualign.cli.inputs import corpus_from, queries_from
    from gpualign.report.rows import PLACE_COLUMNS

    for_queries = {"track": query_track or read.get("track"), "key": query_key or read.get("key")}
    asked = queries_from(queries, read | for_queries, options.get("threads"))
    melodies = corpus_from(corpus, read, options.get("threads"))
    top = top or (DEFAULT_TOP if threshold is None else None)
    rankings = search_many(
        melodies, asked, top=top, threshold=threshold, prefilter=prefilter, expand=expand, **options
    )

    columns = ("query", "rank", "match", "similarity", "distance")
    passage = ("query_bars",) if options.get("mode") == "local" else ()
    # A hit keeps its trace once it has one, so copies are traced and then let go.
    printer.rows(
        (_row(replace(hit)) for hits in rankings for hit in hits),
        (*columns, "mode", "title", *PLACE_COLUMNS),
        brief=(*columns, *passage, "notes", "bars", "time", "semitones", "values", "title"),
    )
    if html:
        _write_page(html, f"Matches in {Path(corpus).resolve().name}", asked.names, rankings)
    if threshold is not None:
        matched = len({hit.index for hits in rankings for hit in hits})
        logging.getLogger(__name__).info(
            f"At similarity {threshold:g} or more, {sum(map(bool, rankings)):,} of "
            f"{len(asked):,} queries match {matched:,} of {len(melodies):,} melodies."
        )


def _row(hit: "Hit") -> dict[str, object]:
    from gpualign.engine.alignment import Alignment
    from gpualign.report.rows import place_of

    row = vars(hit) | {"title": hit.title}
    if hit.mode != "global" and isinstance(hit.alignment, Alignment):
        row |= place_of(hit.alignment)
    return row


def _write_page(path: Path, title: str, queries: list[str], rankings: "list[list[Hit]]") -> None:
    from gpualign.report.page import Entry, traced, write_list

    ranks_traced = MOST_TRACES_IN_A_PAGE // len(rankings) or 1

    def entry(hit: "Hit") -> Entry:
        row = _row(copy := replace(hit))
        return traced(row, copy.alignment) if hit.rank <= ranks_traced else Entry(row)

    located = any(hits and hits[0].mode != "global" for hits in rankings)
    columns = ("rank", "match", "similarity", "distance", *(("bars", "time") if located else ()))
    sections = zip(queries, (map(entry, hits) for hits in rankings), strict=True)
    write_list(path, title, columns, sections)
