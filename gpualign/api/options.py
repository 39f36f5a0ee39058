"""The keyword options that every comparison takes."""

from typing import Any, Literal, TypedDict

from gpualign.backends.problems import Mode
from gpualign.engine.jobs import Execution
from gpualign.engine.settings import Method, Settings
from gpualign.errors import GpualignError
from gpualign.files import StrPath
from gpualign.model.weights import Model


class Options(TypedDict, total=False):
    """Each means what it does on the command line. docs/python.md lists them."""

    method: Method
    mode: Mode | None
    model: StrPath | Model | None
    k2: float | None
    max_group: int | None
    equal_time: bool
    prune: str | int | None
    labels: Literal["interval", "pitch"] | None
    polyphonic: bool
    backend: str
    threads: int | None
    client: Any


def split(options: Options) -> tuple[Settings, Execution]:
    """What to compute, and where."""
    what: dict[str, Any] = dict(options)
    where = {name: what.pop(name) for name in Execution.__dataclass_fields__ if name in what}
    return Settings(**what), Execution(**where)


def check_top(top: int | None) -> None:
    if top is not None and top < 1:
        raise GpualignError("top must be 1 or more")
