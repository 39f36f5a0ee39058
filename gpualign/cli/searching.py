"""The commands that read a corpus in order to search it."""

from dataclasses import replace
from pathlib import Path

import click

import gpualign as ga
from gpualign.cli.command import INPUT, OUTPUT, Command
from gpualign.cli.options import comparing, corpus_at, flags, group, html, log, printing, reading
from gpualign.cli.output import Printer
from gpualign.corpus.options import CorpusOptions, ReadOptions
from gpualign.support.options import options_in
from gpualign.support.text import counted
from gpualign.tasks.options import Expand, Hits, Options, Prefilter, Threshold

_FOR_QUERIES = {
    f"query_{name}": replace(options_in(ReadOptions)[name], help=f"--{name} for the queries alone.")
    for name in ("track", "key")
}


@click.command(cls=Command)
@click.argument("corpus", type=INPUT)
@click.argument("queries", metavar="QUERY...", type=INPUT, nargs=-1, required=True)
@comparing(top=Hits, threshold=Threshold, prefilter=Prefilter, expand=Expand)
@reading
@group("query_read", flags(**_FOR_QUERIES), lambda **given: {k[6:]: v for k, v in given.items()})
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
    from gpualign.display.tables import each_row
    from gpualign.methods.trace import with_texts
    from gpualign.tasks.hit import HIT_COLUMNS

    source = queries if len(queries) > 1 else queries[0]
    asked = ga.Corpus(source, threads=options.get("threads"), **read | query_read)
    melodies = corpus_at(corpus, read, options)
    rankings = ga.search_many(melodies, asked, **options)
    if html:
        title = f"Matches in {Path(corpus).resolve().name}"
        ga.save(rankings, html, format="html", title=title, headings=asked.names)
    mixed = len({hit.mode for hits in rankings for hit in hits}) > 1
    places = ("query_bars",) * (options.get("mode") == "local") + ("notes", "bars", "time")
    brief = (*HIT_COLUMNS[:5], *("mode",) * mixed, *places, "semitones", "values", "title")
    printer.rows(map(with_texts, each_row(rankings)), HIT_COLUMNS, brief=brief)
    if threshold := options.get("threshold"):
        matched = len({hit.index for hits in rankings for hit in hits})
        log.info(
            f"At similarity {threshold:g} or more, {sum(map(bool, rankings)):,} of "
            f"{len(asked):,} queries match {matched:,} of {len(melodies):,} melodies."
        )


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
