"""The `gpualign` command. Commands import the engine when they run, so that `--help` is quick."""

import gc
import os
import sys

import click

from gpualign.cli.batch import batch
from gpualign.cli.bench import bench
from gpualign.cli.cluster import cluster
from gpualign.cli.command import INTERRUPTED
from gpualign.cli.compare import compare
from gpualign.cli.dedupe import dedupe
from gpualign.cli.evaluate import evaluate
from gpualign.cli.fit import fit
from gpualign.cli.index import index
from gpualign.cli.info import info
from gpualign.cli.matrix import matrix
from gpualign.cli.motifs import motifs
from gpualign.cli.show import show
from gpualign.corpus import processes


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="gpualign")
def cli() -> None:
    """Compare melodies exactly, by the million.

    \b
    Start with:  gpualign batch corpus/ query.mid
    """


for command in (
    batch,
    compare,
    motifs,
    show,
    index,
    matrix,
    cluster,
    dedupe,
    evaluate,
    fit,
    bench,
    info,
):
    cli.add_command(command)


def main() -> None:
    """Run the command line in a process of its own."""
    processes.owns_process = True
    # Loading Numba makes a great many lasting objects, and collecting among them is wasted time.
    gc.set_threshold(200_000)
    try:
        cli()
    except SystemExit as stop:
        if stop.code == INTERRUPTED:  # Python would wait for the tiles that are still running
            sys.stderr.flush()
            os._exit(INTERRUPTED)
        gc.freeze()
        raise
