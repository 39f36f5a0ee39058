from pathlib import Path
from typing import Any

import click

from gpualign.cli.command import INPUT, OUTPUT, Command
from gpualign.cli.options import comparing, html, printing, reading
from gpualign.cli.output import Printer


@click.command(cls=Command)
@click.argument("a", type=INPUT)
@click.argument("b", type=INPUT)
@comparing
@reading
@printing
@html
@click.option("--plot", type=OUTPUT, help="Also draw the trace, as PNG, SVG or PDF.")
@click.option("--midi", type=OUTPUT, help="Also write the aligned pair as two tracks.")
def compare(
    a: str,
    b: str,
    html: Path | None,
    plot: Path | None,
    midi: Path | None,
    options: Any,
    read: Any,
    printer: Printer,
) -> None:
    """Show how far apart two melodies are, and why.

    A and B are files, or notes typed as in "C4 D4 E4:2". If A is much shorter than B it is sought
    inside B, unless --mode says otherwise.
    """
    from gpualign.api.search import search
    from gpualign.cli.inputs import melody_from
    from gpualign.engine.alignment import Alignment
    from gpualign.report.rows import STEP_COLUMNS, step_rows

    first, second = melody_from(a, read), melody_from(b, read)
    alignment = search([second], first, **options)[0].alignment
    assert isinstance(alignment, Alignment)
    heading = [f"distance {alignment.distance:g}, similarity {alignment.similarity:.3f}"]
    printer.rows(step_rows(alignment), STEP_COLUMNS, heading=heading)
