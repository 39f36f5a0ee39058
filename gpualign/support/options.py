"""Declares an option once, for the type checker, the signature, the docstring and the CLI.

An option is an annotation, `Annotated[int, Option("What it means.")]`. It stands on a parameter,
or in a `TypedDict` that a function takes as `**options: Unpack[...]`.
"""

import inspect
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache, wraps
from numbers import Integral, Real
from os import PathLike
from textwrap import fill
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    ParamSpec,
    TypedDict,
    TypeVar,
    Union,
    get_args,
    get_origin,
)

from gpualign.support.errors import GpualignError
from gpualign.support.progress import showing_progress

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_NUMBERS: dict[object, type] = {int: Integral, float: Real}
_NOUNS = {int: "a whole number", float: "a number", bool: "True or False", str: "text"}


@dataclass(frozen=True, eq=False)
class Option:
    help: str
    default: object = None
    choices: Collection[str] = ()
    least: float | None = None
    most: float | None = None
    flag: str | None = None
    """Its spelling on the command line, where that is not `--name`. Empty if it has none."""
    metavar: str | None = None
    annotation: Any = None

    @classmethod
    def of(cls, annotated: Any) -> "Option":
        annotation, option = get_args(annotated)
        assert isinstance(option, Option)
        return replace(option, annotation=annotation)

    @property
    def types(self) -> list[Any]:
        """The classes that the annotation allows."""
        kinds = (get_origin(kind) or kind for kind in self._members)
        return [kind for kind in kinds if kind not in (Literal, NoneType)]

    @property
    def words(self) -> list[str]:
        """The fixed values that it allows."""
        literals = (get_args(kind) for kind in self._members if get_origin(kind) is Literal)
        return [*self.choices, *(word for words in literals for word in words)]

    @property
    def _members(self) -> tuple[Any, ...]:
        is_union = get_origin(self.annotation) in (Union, UnionType)
        return get_args(self.annotation) if is_union else (self.annotation,)

    def check(self, name: str, value: Any) -> None:
        kinds = [] if self.choices else self.types
        if value is None or (isinstance(value, str) and value in self.words):
            return
        if bool in kinds and str(value) in ("True", "False", "1", "0"):
            return
        if isinstance(value, bool) or not any(isinstance(value, _NUMBERS.get(k, k)) for k in kinds):
            nouns = ("a path" if k is PathLike else _NOUNS.get(k, f"a {k.__name__}") for k in kinds)
            allowed = " or ".join(
                filter(None, ["one of " * bool(self.words) + ", ".join(self.words), *nouns])
            )
            raise GpualignError(f"{name} must be {allowed}, not {value!r:.40}")
        if self.least is not None and not self.least <= value <= (self.most or math.inf):
            span = f"from {self.least} to {self.most}" if self.most else f"{self.least} or more"
            raise GpualignError(f"{name} must be {span}, not {value}")


class WorkOptions(TypedDict, total=False):
    threads: Annotated[int | None, Option("How many cores to use; all by default.", least=1)]
    progress: Annotated[bool, Option("Show a bar, in a terminal or a notebook.", False, flag="")]


@cache
def options_in(table: type) -> dict[str, Option]:
    """The options that a `TypedDict` declares."""
    return {name: Option.of(annotated) for name, annotated in table.__annotations__.items()}


def picked(table: type, options: Mapping[str, object]) -> dict[str, Any]:
    """A value for each option of a `TypedDict`: the one given, or else its default."""
    return {name: options.get(name, option.default) for name, option in options_in(table).items()}


def public(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Spell out a function's options as named keywords, document them, and check their values.

    None counts as not given, unless the function's own parameter allows it.
    """
    signature, parameters = inspect.signature(function), list[inspect.Parameter]()
    own, unpacked = dict[str, Option](), dict[str, Option]()
    for each in signature.parameters.values():
        if each.kind is each.VAR_KEYWORD:
            unpacked = options_in(*get_args(each.annotation))
            parameters += (
                inspect.Parameter(
                    name, each.KEYWORD_ONLY, default=o.default, annotation=o.annotation
                )
                for name, o in unpacked.items()
            )
        elif get_origin(each.annotation) is Annotated:
            own[each.name] = Option.of(each.annotation)
            parameters.append(each.replace(annotation=own[each.name].annotation))
        else:
            parameters.append(each)
    declared = own | unpacked
    nullable = {name for name, option in own.items() if NoneType in get_args(option.annotation)}

    @wraps(function)
    def checked(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        for name, value in list(keywords.items()):
            if name in declared:
                declared[name].check(name, value)
            elif name not in signature.parameters or name == "options":
                raise GpualignError(f"{function.__qualname__} has no option {name!r}")
            if value is None and name in declared and name not in nullable:
                del keywords[name]
        if not keywords.get("progress"):
            return function(*arguments, **keywords)
        with showing_progress(0):
            return function(*arguments, **keywords)

    vars(checked)["__signature__"] = signature.replace(parameters=parameters)
    checked.__doc__ = _documented(inspect.getdoc(function) or "", declared)
    return checked


def _documented(docstring: str, options: dict[str, Option]) -> str:
    """Append the options to the Parameters section, which ends at the first blank line."""
    head, heading, rest = docstring.partition("Parameters\n----------")
    written, blank, tail = rest.partition("\n\n")
    for name, option in options.items():
        words = [f"{{{', '.join(map(repr, option.words))}}}"] * bool(option.words)
        kinds = " or ".join([*words, *(k.__name__ for k in option.types if not option.choices)])
        default = "optional" if option.default is None else f"default {option.default!r}"
        text = fill(option.help, 88, initial_indent="    ", subsequent_indent="    ")
        written += f"\n{name} : {kinds}, {default}\n{text}"
    return head + heading + written + blank + tail
