"""The `gpualign` command. Each command calls the public function of the same job, and prints.

Modules that load NumPy are imported when a command runs, so that `--help` is quick.
"""

import gc
import os
import sys

import click

from gpualign import __version__
from gpualign.cli import collections, machine, pairs, searching, serving
from gpualign.cli.command import INTERRUPTED
from gpualign.support import parallel


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__)
def cli() -> None:
    """Compare melodies exactly, by the million.

    \b
    Start with:  gpualign batch corpus/ query.mid
    """


for module in (searching, serving, pairs, collections, machine):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            cli.add_command(command)


def main() -> None:
    """Run the command line in a process of its own."""
    parallel.owns_process = True
    # Loading Numba makes a great many lasting objects, and collecting among them is wasted time.
    gc.set_threshold(200_000)
    for number, name in [(1, "stdout"), (2, "stderr")]:
        if (
            getattr(sys, name) is None
        ):  # It was closed, so a file opened later would take its place.
            os.dup2(os.open(os.devnull, os.O_WRONLY), number)
            setattr(sys, name, os.fdopen(number, "w"))
    try:
        cli()
    except SystemExit as stop:
        if stop.code == INTERRUPTED:  # Python would wait for the tiles still running.
            sys.stderr.flush()
            os._exit(INTERRUPTED)
        gc.freeze()
        raise
