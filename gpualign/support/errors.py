"""The one error type that callers need to catch."""

from collections.abc import Callable
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class GpualignError(ValueError):
    """Input or settings that gpualign cannot work with. The message is one line, for people."""


def cause_of(error: BaseException) -> str:
    """One line that describes any exception."""
    if isinstance(error, GpualignError):
        return str(error)
    first = next((line.strip() for line in str(error).splitlines() if line.strip("= ")), "")
    return f"{type(error).__name__}: {first[:200]}".removesuffix(": ")


def attempt(
    step: Callable[..., Result], item: Item | GpualignError, *arguments: object
) -> Result | GpualignError:
    """Run one step of a pipeline in which a failed item carries its cause to the end."""
    try:
        return item if isinstance(item, GpualignError) else step(item, *arguments)
    except Exception as error:
        # A fresh error has no traceback, which would keep the item in memory.
        return GpualignError(cause_of(error))
