"""Exact melody comparison by the million.

Names are imported on first use, so that `gpualign --help` need not wait for Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpualign.api.public import *  # noqa: F403


def __getattr__(name: str) -> Any:
    if name.startswith("_") and name != "__all__":
        raise AttributeError(name)
    public = import_module("gpualign.api.public")
    if name != "__all__" and name not in public.__all__:
        raise AttributeError(f"module 'gpualign' has no attribute {name!r}")
    globals()[name] = getattr(public, name)
    return globals()[name]


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
