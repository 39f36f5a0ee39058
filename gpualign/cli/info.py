import click

from gpualign.cli.command import Command
from gpualign.cli.options import printing
from gpualign.cli.output import Printer


@click.command(cls=Command)
@printing
def info(printer: Printer) -> None:
    """Show which back ends work here and, if not, why."""
    import platform
    from importlib.metadata import version

    from gpualign.backends import BACKEND_NAMES, CELLS_WORTH_A_GPU, choose_backend, status_of
    from gpualign.parallel import thread_count
    from gpualign.report.text import counted

    small, large = (choose_backend("auto", cells).name for cells in (0, CELLS_WORTH_A_GPU))
    switch = f", and {large} from {CELLS_WORTH_A_GPU:,} pairs of notes up" if small != large else ""
    printer.rows(
        ({"backend": name, **status_of(name)._asdict()} for name in BACKEND_NAMES),
        ("backend", "works", "detail"),
        heading=[
            f"gpualign {version('gpualign')}, Python {platform.python_version()}, "
            f"{counted(thread_count(None), 'thread')}",
            f"auto picks {small}{switch}.",
        ],
    )
