"""The commands about this machine."""

import platform

import click

import gpualign as ga
from gpualign.cli.command import Command
from gpualign.cli.options import flags, group, printing
from gpualign.cli.output import Printer
from gpualign.engine.options import LocalExecution
from gpualign.support.parallel import thread_count
from gpualign.support.text import counted


@click.command(cls=Command)
@printing
def info(printer: Printer) -> None:
    """Test which back ends work here and, if one does not, say why."""
    rows, threads = ga.info(), counted(thread_count(None), "thread")
    working = [row["backend"] for row in rows if row["works"]]
    small, large = "cpu" if "cpu" in working else working[0], working[0]
    switch = f", or {large} where it would finish sooner" * (small != large)
    machine = f"gpualign {ga.__version__}, Python {platform.python_version()}, {threads}"
    printer.rows(rows, list(rows[0]), heading=[machine, f"auto picks {small}{switch}."])


@click.command(cls=Command)
@group("options", flags(LocalExecution))
@printing
def bench(options: LocalExecution, printer: Printer) -> None:
    """Measure throughput on this machine.

    The tunes are synthetic, and have about 50 notes. GCUPS is 10⁹ pairs of notes, or of nodes, a
    second. A sample of each result is checked against the reference back end.
    """
    printer.rows(rows := ga.bench(**options), list(rows[0]))
