import click

from gpualign.cli.command import Command


@click.command(cls=Command)
def motifs() -> None:
    """List repeated or shared passages."""
