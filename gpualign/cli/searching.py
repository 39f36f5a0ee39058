"""The commands that read a corpus in order to search it."""

from dataclasses import fields, replace
from itertools import groupby
from pathlib import Path
from typing import cast

import click

import gpualign as ga
from gpualign.cli.command import INPUT, OUTPUT, Command
from gpualign.cli.options import (
    checked,
    comparing,
    corpus_at,
    flags,
    group,
    html,
    log,
    printing,
    reading,
)
from gpualign.cli.output import Printer
from gpualign.corpus.options import CorpusOptions, ReadOptions
from gpualign.support.options import options_in
from gpualign.support.text import counted
from gpualign.tasks.options import (
    Expand,
    Hits,
    Inversion,
    MaxEvalue,
    Options,
    Pieces,
    Prefilter,
    ThemeOptions,
    ThemeThreshold,
    Threshold,
)

_FOR_QUERIES = {
    f"query_{name}": replace(options_in(ReadOptions)[name], help=f"--{name} for the queries alone.")
    for name in ("track", "key")
}
_reading_queries = group(
    "query_read", flags(**_FOR_QUERIES), lambda **given: {k[6:]: v for k, v in given.items()}
)


@click.command(cls=Command)
@click.argument("corpus", type=INPUT)
@click.argument("queries", metavar="QUERY...", type=INPUT, nargs=-1, required=True)
@comparing(top=Hits, threshold=Threshold, max_evalue=MaxEvalue, prefilter=Prefilter, expand=Expand)
@reading
@_reading_queries
@printing
@html
def batch(
    corpus: str,
    queries: tuple[str, ...],
    options: Options,
    read: ReadOptions,
    query_read: ReadOptions,
    printer: Printer,
    html: Path | None,
) -> None:
    """Rank a corpus against each query.

    CORPUS is a folder, a zip or tar archive, an index, or a file of tunes. A QUERY is any of those,
    or notes typed as in "C4 D4 E4:2 r:1/2". Unless --mode says otherwise, each hit is a whole
    tune or an excerpt, whichever matches better.
    """
    from gpualign.display.summaries import chance_hits, copied_passages, overlap
    from gpualign.display.tables import each_row
    from gpualign.methods.trace import with_texts
    from gpualign.tasks.hit import HIT_COLUMNS

    asked = _queries(queries, read | query_read, options)
    melodies = corpus_at(corpus, read, options)
    rankings = ga.search_many(melodies, asked, **options)
    if html:
        title = f"Matches in {Path(corpus).resolve().name}"
        ga.save(rankings, html, format="html", title=title, headings=asked.names)
    modes = {hit.mode for hits in rankings for hit in hits}
    passage = ("matched_notes", "query_part", "query_bars") * (options.get("mode") == "local")
    part = ("part",) * (modes != {"global"})
    places = (*passage, *part, "notes", "bars", "time", "semitones", "values")
    brief = (*HIT_COLUMNS[:5], "E-value", *("mode",) * (len(modes) > 1), *places, "title")
    threshold, max_evalue = map(cast(dict[str, float], options).get, ("threshold", "max_evalue"))
    if not max_evalue:
        closing = list(chance_hits(rankings))
    elif passage:
        closing = list(copied_passages(rankings, len(melodies), max_evalue))
    else:
        closing = [overlap(rankings, len(melodies), f"an E-value of {max_evalue:g} or less")]
    printer.rows(map(with_texts, each_row(rankings)), HIT_COLUMNS, brief=brief, closing=closing)
    if threshold:
        log.info(overlap(rankings, len(melodies), f"similarity {threshold:g} or more"))


@click.command(cls=Command)
@click.argument("corpus", type=INPUT)
@click.argument("themes", metavar="THEME...", type=INPUT, nargs=-1, required=True)
@group(
    "options",
    flags(
        ThemeOptions,
        inversion=Inversion,
        threshold=ThemeThreshold,
        max_evalue=MaxEvalue,
        pieces=Pieces,
    ),
    checked,
)
@reading
@_reading_queries
@printing
@html
def find(
    corpus: str,
    themes: tuple[str, ...],
    options: Options,
    read: ReadOptions,
    query_read: ReadOptions,
    printer: Printer,
    html: Path | None,
) -> None:
    """List every occurrence of each theme, in any voice, in score order.

    It finds tonal answers, changes of mode, augmentations and diminutions. CORPUS and THEME are as
    for batch.
    """
    from gpualign.display.summaries import chance_hits
    from gpualign.display.tables import each_row
    from gpualign.methods.trace import with_texts

    asked = _queries(themes, read | query_read, options)
    found = ga.find(corpus_at(corpus, read, options), asked, **options)  # type: ignore[misc]
    if html:
        title = f"Occurrences in {Path(corpus).resolve().name}"
        ga.save(found, html, format="html", title=title)
    rows = (
        with_texts(row) | {"beat": f"{row['beat']:g}"} if printer.format == "table" else row
        for row in each_row(found)
    )
    brief = (
        *("query",) * (len(asked) > 1),
        *("match", "part", "first_bar", "beat", "last_bar", "form", "similarity"),
        *("E-value", "semitones", "values", "title"),
    )
    pieces = counted(len({each.match for each in found}), "piece")
    by_theme = [list(group) for _, group in groupby(found, lambda each: each.query)]
    columns = [each.name for each in fields(ga.Occurrence)]
    printer.rows(rows, columns, brief=brief, closing=list(chance_hits(by_theme)))
    log.info("Found %s in %s.", counted(len(found), "occurrence"), pieces)


def _queries(given: tuple[str, ...], read: ReadOptions, options: Options) -> "ga.Corpus":
    return ga.Corpus(given if len(given) > 1 else given[0], threads=options.get("threads"), **read)


@click.command(cls=Command)
@click.argument("corpus", type=INPUT)
@click.option("--output", "-o", type=OUTPUT, required=True, help="The index to write or update.")
@group("options", flags(CorpusOptions))
def index(corpus: str, output: Path, options: CorpusOptions) -> None:
    """Read a corpus once, into a file that serves in its place.

    Run again, it reads only the files that changed.
    """
    melodies, files, unchanged, skipped = ga.index(corpus, output, **options)
    log.info(
        "%s holds %s: read %s, kept %s unchanged, skipped %s.",
        output,
        counted(melodies, "melody", "melodies"),
        counted(files - unchanged, "file"),
        f"{unchanged:,}",
        f"{len(skipped):,}",
    )
