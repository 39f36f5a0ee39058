"""Options that mean the same in every command. Each group reaches its command as one argument."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import click

from gpualign.cli.command import INPUT, OUTPUT
from gpualign.cli.output import Printer

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def group(name: str, *options: click.Option, build: Callable[..., Any] = dict) -> Decorator:
    """Add options to a command, which gets `build(**those_given)` as the argument `name`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def bundled(**arguments: Any) -> Any:
            values = {option.name: arguments.pop(option.name or "") for option in options}
            given = {key: value for key, value in values.items() if value is not None}
            return command(**arguments, **{name: build(**given)})

        vars(bundled).setdefault("__click_params__", []).extend(reversed(options))
        return bundled

    return decorate


def choice(flag: str, values: str, help: str) -> click.Option:
    return click.Option([flag], type=click.Choice(values.split()), help=help)


def part(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def checked(**options: Any) -> Any:
    """Refuse a bad model or back end before a large corpus is read."""
    from gpualign.api.options import split
    from gpualign.backends import choose_backend

    settings, execution = split(cast(Any, options))
    settings.measure()
    if "client" not in options:
        choose_backend(execution.backend, 0)
    return options


COUNT = click.IntRange(min=1)
SIMILARITY = click.FloatRange(0, 1)

THREADS = click.Option(["--threads"], type=COUNT, metavar="N", help="[default: all cores]")
MODEL = click.Option(
    ["--model"],
    type=INPUT,
    metavar="NAME|FILE",
    help="variants (the default), paper, atonal, rhythm, copies (for dedupe), or a TOML file.",
)
EXECUTION = (
    choice("--backend", "auto cuda cpu reference", "Where to compute. [default: auto]"),
    THREADS,
)
TREES = (
    choice("--prune", "none full 5 6 7", "Trees: how far to prune."),
    choice("--labels", "interval pitch", "Trees: what leaves hold. [default: interval]"),
    click.Option(["--polyphonic"], is_flag=True, help="Trees: leaves hold whole chords."),
)
COMPARING = (
    choice("--method", "sequence tree string motives", "[default: sequence]"),
    MODEL,
    choice("--mode", "global within local", "Whole melodies, one inside the other, or a passage."),
    click.Option(
        ["--k2"], type=float, help="The higher, the longer local passages. [default: 0.05]"
    ),
    click.Option(["--max-group"], type=COUNT, metavar="N", help="Link a note to at most N notes."),
    click.Option(["--equal-time"], is_flag=True, help="Scale two melodies to one total length."),
    *TREES,
    *EXECUTION,
)

SCHEDULER = click.Option(
    ["--scheduler", "client"], metavar="ADDRESS", help="Compute on this Dask scheduler's workers."
)

comparing = group("options", *COMPARING, build=checked)
comparing_many = group("options", *COMPARING, SCHEDULER, build=checked)
prefilter = click.option(
    "--prefilter", is_flag=True, help="Align only pairs that share rare figures; not exhaustive."
)
expand = click.option(
    "--expand", is_flag=True, help="Rank through the corpus's neighbours: variants of variants."
)
reading = group(
    "read",
    click.Option(["--track"], type=part, metavar="N|NAME|all", help="The part to read."),
    click.Option(["--key"], metavar="KEY", help="The key of every melody, as in 'G minor'."),
    click.Option(["--repeats/--no-repeats"], default=None, help="Play out a score's repeats."),
)
printing = group(
    "printer",
    choice("--format", "table csv json", "[default: table, or as the output's name says]"),
    click.Option(["--output", "-o"], type=OUTPUT, help="Write to a file, not the terminal."),
    build=Printer,
)
html = click.option("--html", type=OUTPUT, help="Also write a page that works offline.")
