from pathlib import Path
from typing import Any

import click

from gpualign.cli.command import INPUT, OUTPUT, PICTURE, Command
from gpualign.cli.options import comparing, html, printing, reading
from gpualign.cli.output import Printer
from gpualign.errors import GpualignError
from gpualign.files import replacing


@click.command(cls=Command)
@click.argument("a", type=INPUT)
@click.argument("b", type=INPUT)
@comparing
@reading
@printing
@html
@click.option("--plot", type=PICTURE, help="Also draw the trace, as PNG, SVG or PDF.")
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
    from gpualign.engine.traceback import check_traceable
    from gpualign.progress import progress
    from gpualign.report import rows

    if midi and options.get("method", "sequence") != "sequence":
        raise GpualignError("--midi needs the sequence method")
    first, second = melody_from(a, read), melody_from(b, read)
    check_traceable(len(first), len(second))
    (hit,) = search([second], first, **options)
    with progress("Tracing", None):
        alignment = hit.alignment
    scores: dict[str, object] = {"distance": alignment.distance, "similarity": alignment.similarity}
    steps, heading = rows.step_rows(alignment), [rows.summary(alignment)]
    if isinstance(alignment, Alignment):
        scores |= {"mode": alignment.mode, "quality": alignment.quality, **rows.place_of(alignment)}
    if printer.format == "json":
        printer.record({"a": first.name, "b": second.name, **scores, "steps": steps})
    else:
        printer.rows(steps, rows.STEP_COLUMNS, brief=rows.STEP_COLUMNS[:-2], heading=heading)

    if plot:
        from gpualign.report.plots import save
        from gpualign.report.trace_picture import trace_scene

        save(trace_scene(alignment), plot)
    if html:
        from gpualign.report.page import traced, write_list

        sections = [("", [traced(scores, alignment)])]
        write_list(html, f"{first.name} and {second.name}", ("similarity", "distance"), sections)
    if midi and isinstance(alignment, Alignment):
        from gpualign.io.pretty import midi_bytes
        from gpualign.report.duet import duet

        with replacing(midi) as file:
            file.write(midi_bytes(duet(alignment)))
