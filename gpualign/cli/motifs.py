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

    In one file, passages that another part or voice imitates are listed too, as in a
    canon. With --method tree, list the recurring subtrees instead.
    """
    from gpualign.api.pairs import imitations, motives, passages
    from gpualign.cli.inputs import melody_from, parts_from
    from gpualign.report import rows

    melody, second = melody_from(file, read), None if other is None else melody_from(other, read)
    as_trees = options.get("method", "sequence") != "sequence"
    if as_trees:
        recurring = motives(melody, second, top=top, **options)
        table, brief = list(rows.motive_rows(recurring, melody, second)), rows.MOTIVE_BRIEF
        printer.rows(table, rows.MOTIVE_COLUMNS, brief=brief)
    else:
        if second is None and "track" not in read:
            best = imitations(melody, parts_from(file, read), top=top, **options)
        else:
            best = passages(melody, second, top=top, **options)
        table, brief = list(rows.passage_rows(best)), rows.PASSAGE_BRIEF
        printer.rows(table, rows.PASSAGE_COLUMNS, brief=brief)

    if html:
        from gpualign.report import page

        if as_trees:
            entries = page.of_motives(table, recurring, melody, second or melody)
        else:
            entries = map(page.traced, table, best)
        title = f"Passages in {melody.name}" + (f" and {second.name}" if second else "")
        page.write_list(html, title, brief, [("", entries)])
