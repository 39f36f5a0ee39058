from pathlib import Path
from typing import Any

import click

from gpualign.cli.command import INPUT, Command
from gpualign.cli.options import COUNT, comparing, html, printing, reading
from gpualign.cli.output import Printer


@click.command(cls=Command)
@click.argument("file", type=INPUT)
@click.argument("other", type=INPUT, required=False)
@click.option("--top", type=COUNT, metavar="N", default=10, help="How many to list. [default: 10]")
@comparing
@reading
@printing
@html
def motifs(
    file: str,
    other: str | None,
    top: int,
    html: Path | None,
    options: Any,
    read: Any,
    printer: Printer,
) -> None:
    """List the passages that recur in FILE, or that it shares with OTHER.

    In one file with several parts, passages that another part imitates are listed too, as in a
    canon. With --method tree, list the recurring subtrees instead.
    """
    from gpualign.api.pairs import imitations, motives, passages
    from gpualign.cli.inputs import melody_from, parts_from
    from gpualign.report import rows

    melody, second = melody_from(file, read), None if other is None else melody_from(other, read)
    if options.get("method", "sequence") != "sequence":
        found = motives(melody, second, top=top, **options)
        printer.rows(
            rows.motive_rows(found, melody, second), rows.MOTIVE_COLUMNS, brief=rows.MOTIVE_BRIEF
        )
        return
    if second is None and "track" not in read:
        best = imitations(melody, parts_from(file, read), top=top, **options)
    else:
        best = passages(melody, second, top=top, **options)
    printer.rows(rows.passage_rows(best), rows.PASSAGE_COLUMNS, brief=rows.PASSAGE_BRIEF)
