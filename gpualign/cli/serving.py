"""The command that opens a search page."""

import click

import gpualign as ga
from gpualign.cli.command import INPUT, Command
from gpualign.cli.options import comparing, reading
from gpualign.corpus.options import ReadOptions
from gpualign.server.options import Browser, Port
from gpualign.support.files import path_of
from gpualign.tasks.options import PairOptions


@click.command(cls=Command)
@click.argument("corpus", type=INPUT)
@comparing(many=False, port=Port, browser=Browser)
@reading
def serve(corpus: str, options: PairOptions, read: ReadOptions) -> None:
    """Open a search page for a corpus, until Ctrl-C.

    The corpus is read once and stays in memory, on the GPU where there is one. Only this computer
    can reach the page. CORPUS is as for batch.
    """
    ga.serve(path_of(corpus), **options, **read)  # type: ignore[misc]
