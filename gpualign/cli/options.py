"""Makes command-line options from the declarations that the Python functions use."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from os import PathLike
from typing import TYPE_CHECKING, Any

import click

import gpualign as ga
from gpualign.backends import choose_backend
from gpualign.cli.command import INPUT, OUTPUT
from gpualign.cli.output import Printer
from gpualign.corpus.options import ReadOptions
from gpualign.engine.options import Execution, LocalExecution
from gpualign.methods import MethodOptions, method_for
from gpualign.support.errors import GpualignError
from gpualign.support.files import path_of
from gpualign.support.options import Option, options_in
from gpualign.support.text import counted

if TYPE_CHECKING:
    from gpualign.tasks.options import Options

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

log = logging.getLogger(__name__)


class _Declared(click.ParamType):  # type: ignore[type-arg]
    name = "value"

    def __init__(self, option: Option) -> None:
        self._option = option

    def convert(self, value: Any, parameter: click.Parameter | None, context: Any) -> object:
        for number in {int, float}.intersection(self._option.types):
            with suppress(ValueError):
                value = value if value in self._option.words else number(value)
        try:
            self._option.check("it", value)
        except GpualignError as error:
            self.fail(str(error))
        return value


def flag(name: str, declared: Any) -> click.Option:
    """The option for an `Option`, or for an annotation that holds one."""
    option = declared if isinstance(declared, Option) else Option.of(declared)
    spelling, text = option.flag or f"--{name.replace('_', '-')}", option.help
    if bool in option.types:
        spelling += f"/--no-{name}" * (option.default is None)
        return click.Option([spelling, name], is_flag=True, default=None, help=text)
    numbers = ["N"] if int in option.types else ["X"] * (float in option.types)
    return click.Option(
        [spelling, name],
        type=INPUT if PathLike in option.types else _Declared(option),
        metavar=option.metavar or "|".join([*option.words, *numbers]),
        help=text if option.default is None else f"{text} [default: {option.default}]",
    )


def flags(*tables: type, **others: object) -> list[click.Option]:
    declared = others | {name: each for t in tables for name, each in options_in(t).items()}
    return [flag(name, each) for name, each in declared.items() if getattr(each, "flag", 0) != ""]


def group(name: str, options: list[click.Option], build: Callable[..., object] = dict) -> Decorator:
    """Add options to a command, which gets `build(**those_given)` as the argument `name`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def bundled(**arguments: object) -> None:
            values = {str(option.name): arguments.pop(str(option.name)) for option in options}
            given = {key: value for key, value in values.items() if value is not None}
            command(**arguments, **{name: build(**given)})

        vars(bundled).setdefault("__click_params__", []).extend(reversed(options))
        return bundled

    return decorate


def comparing(*, many: bool = True, **own: object) -> Decorator:
    """The command's own options and those of a comparison, as `options`."""
    return group(
        "options", flags(MethodOptions, Execution if many else LocalExecution, **own), checked
    )


def checked(**options: object) -> dict[str, object]:
    """Refuse a bad model or back end before a large corpus is read."""
    kernels = method_for(options, "local" if "k2" in options else "global").kernels
    if "client" not in options:
        choose_backend(str(options.get("backend", "auto")), kernels)
    return options


def corpus_at(path: str, read: ReadOptions, options: "Options") -> "ga.Corpus":
    corpus = ga.Corpus(path_of(path), threads=options.get("threads"), **read)
    log.info(
        "Read %s; skipped %d.", counted(len(corpus), "melody", "melodies"), len(corpus.skipped)
    )
    return corpus


reading = group("read", flags(ReadOptions))
printing = group(
    "printer",
    [
        click.Option(
            ["--format"],
            type=click.Choice(["table", "csv", "json"]),
            help="[default: table, or as the output's name says]",
        ),
        click.Option(["--output", "-o"], type=OUTPUT, help="Write to a file, not the terminal."),
    ],
    Printer,
)
html = click.option("--html", type=OUTPUT, help="Also write a page that works offline.")
