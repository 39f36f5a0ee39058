from pathlib import Path
from typing import Any

import click

from gpualign.cli.command import INPUT, OUTPUT, Command
from gpualign.cli.options import THREADS, group, reading
from gpualign.report.text import counted, printable


@click.command(cls=Command)
@click.argument("corpus", type=INPUT)
@click.option("--output", "-o", type=OUTPUT, required=True, help="The index to write or update.")
@group("execution", THREADS)
@reading
def index(corpus: str, output: Path, execution: Any, read: Any) -> None:
    """Read a corpus once, into a file that serves in its place.

    Run again, it reads only the files that changed.
    """
    from gpualign.api.indexing import index

    melodies, files, unchanged, skipped = index(corpus, output, **execution, **read)
    click.echo(
        f"{printable(str(output))} holds {counted(melodies, 'melody', 'melodies')}: "
        f"read {counted(files - unchanged, 'file')}, kept {unchanged:,} unchanged, "
        f"skipped {len(skipped):,}.",
        err=True,
    )
