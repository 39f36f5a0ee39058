import logging
from typing import Any

import click

from gpualign.cli.command import INPUT, Command
from gpualign.cli.options import SIMILARITY, comparing_many, prefilter, printing, reading
from gpualign.cli.output import Printer
from gpualign.report.text import counted


@click.command(cls=Command)
@click.argument("corpus", type=INPUT)
@click.option("--threshold", type=SIMILARITY, help="How similar a copy must be. [default: 0.85]")
@prefilter
@comparing_many
@reading
@printing
def dedupe(
    corpus: str, threshold: float | None, prefilter: bool, options: Any, read: Any, printer: Printer
) -> None:
    """Group near-duplicates, in any key and tempo. No file is changed.

    The first of each group is the one to keep: written rather than performed, then with the most
    notes, then with the shortest name. The default model here is copies. A run that is killed
    resumes when it is run again.
    """
    from gpualign.api.duplicates import DEFAULT_THRESHOLD, dedupe
    from gpualign.cli.inputs import corpus_from

    melodies = corpus_from(corpus, read, options.get("threads"))
    threshold = DEFAULT_THRESHOLD if threshold is None else threshold
    groups = dedupe(melodies, threshold=threshold, prefilter=prefilter, **options)
    rows = (
        {
            "group": number,
            "match": melodies.names[index],
            "keep": index == group.indices[0],
            "similarity": similarity,
            "title": melodies.text_of("title", index),
        }
        for number, group in enumerate(groups, 1)
        for index, similarity in zip(group.indices, group.similarities, strict=True)
    )
    if groups or printer.format != "table" or printer.output:
        printer.rows(rows, ("group", "match", "keep", "similarity", "title"))
    spare = sum(len(group.names) - 1 for group in groups)
    logging.getLogger(__name__).info(
        f"Found {counted(spare, 'spare copy', 'spare copies')} in {counted(len(groups), 'group')}."
    )
