"""The ways to compare two melodies. To add one, write a `Method` and list it here."""

from collections.abc import Mapping
from dataclasses import fields
from functools import lru_cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict

from gpualign.backends import Mode
from gpualign.methods.sequence import SequenceOptions
from gpualign.methods.tree import TreeOptions
from gpualign.model.weights import PRESETS, Model
from gpualign.support.errors import GpualignError
from gpualign.support.files import StrPath
from gpualign.support.options import Option, options_in

if TYPE_CHECKING:
    from gpualign.methods.base import AnyMethod

FoundMode = Literal[Mode, "start"]
AskedMode = Literal["auto", FoundMode]
METHODS = {
    "sequence": "gpualign.methods.sequence.method:MongeauSankoff",
    "tree": "gpualign.methods.tree.method:TreeEdit",
    "string": "gpualign.methods.tree.method:StringEdit",
    "motives": "gpualign.methods.tree.method:MotiveEdit",
}
ModelOption = Annotated[
    StrPath | Model | None,
    Option(f"The weights: a TOML file, or one of {', '.join(PRESETS)}.", metavar="NAME|FILE"),
]


class _SharedOptions(TypedDict, total=False):
    method: Annotated[str, Option("How melodies are compared.", "sequence", choices=METHODS)]
    model: ModelOption
    mode: Annotated[
        AskedMode | None,
        Option(
            "Align whole melodies (global), one inside the other (within) or at its opening "
            "(start), a passage of each (local), or the better of the first two (auto)."
        ),
    ]


class MethodOptions(_SharedOptions, SequenceOptions, TreeOptions, total=False):
    """A method takes the options that it has fields for, and refuses the others."""


def method_for(options: Mapping[str, Any], mode: AskedMode = "global") -> "AnyMethod":
    """The method that the options describe, in `mode` unless they name another."""
    declared = options_in(MethodOptions)
    given = {k: v for k, v in options.items() if k in declared and v != declared[k].default}
    if "model" in given:  # A model file is read each time, since it may have been edited.
        given["model"] = Model.load(given["model"])
    return _built(**{"mode": mode} | given)


@lru_cache(maxsize=64)
def _built(**given: object) -> "AnyMethod":
    defaults = {name: option.default for name, option in options_in(MethodOptions).items()}
    name = str(given.pop("method", defaults["method"]))
    kind = resolve_name(METHODS[name])
    taken = [field.name for field in fields(kind)]
    if refused := [option for option in given if option not in taken]:
        raise GpualignError(f"{refused[0]} does not apply to the {name} method")
    method: AnyMethod = kind(**{option: given.get(option, defaults[option]) for option in taken})
    return method
