"""Lets long work report how far it is, without knowing who is watching."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Watcher = Callable[[str, float | None], AbstractContextManager[Advance]]

watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def progress(description: str, total: float | None) -> AbstractContextManager[Advance]:
    """A context whose value is called with each amount done. `total` is None if unknown."""
    watch = watcher.get()
    return watch(description, total) if watch else nullcontext(lambda _: None)
