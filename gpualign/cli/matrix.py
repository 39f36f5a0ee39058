import shutil
from pathlib import Path
from typing import Any

import click

from gpualign.cli.command import INPUT, OUTPUT, Command
from gpualign.cli.options import choice, comparing_many, group, reading
from gpualign.cli.output import Printer
from gpualign.errors import GpualignError

FORMAT = choice("--format", "csv npy json table", "[default: csv, or as the output's name says]")


@click.command(cls=Command)
@click.argument("corpus", type=INPUT)
@click.option("--similarity", is_flag=True, help="Write similarities, not distances.")
@comparing_many
@reading
@group("form", FORMAT)
@click.option("--output", "-o", type=OUTPUT, help="Write to a .csv, .npy or .json file.")
def matrix(
    corpus: str, similarity: bool, output: Path | None, options: Any, read: Any, form: Any
) -> None:
    """Write the distance between each two melodies, as a square matrix.

    With -o NAME.npy, the names go to NAME.names.txt. A run that is killed resumes when it is run
    again.
    """
    from gpualign.api.matrices import matrix_rows
    from gpualign.cli.inputs import corpus_from
    from gpualign.engine.checkpoint import Checkpoint
    from gpualign.report import matrices

    by_suffix = {".npy": "npy", ".json": "json"}.get(output.suffix.lower()) if output else None
    format = form.get("format") or by_suffix or "csv"
    if format == "npy" and output is None:
        raise GpualignError("the npy format needs a file: add -o NAME.npy")
    melodies = corpus_from(corpus, read, options.get("threads"))
    if output and (output.is_file() or not output.exists()):
        _check_room(output, (8 if format == "npy" else 2) * len(melodies) ** 2)
    with Checkpoint() as checkpoint:
        rows = matrix_rows(melodies, similarity, options, checkpoint)
        if output and format == "npy":
            matrices.write_npy(output, melodies.names, rows)
        else:
            with Printer(format, output).stream() as stream:
                matrices.WRITERS[format](stream, melodies.names, rows)


def _check_room(output: Path, least: int) -> None:
    if least > (free := shutil.disk_usage(output.resolve().parent).free):
        raise GpualignError(
            f"{output} needs at least {least / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free"
        )
