"""Progress bars for long work, in a terminal or a notebook, shown only on request."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_delay: ContextVar[float | None] = ContextVar("seconds before a bar appears", default=None)


@contextmanager
def showing_progress(after_seconds: float | None) -> Iterator[None]:
    """Within this context, work that lasts this long shows a bar. None hides all bars."""
    token = _delay.set(after_seconds)
    try:
        yield
    finally:
        _delay.reset(token)


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], object]]:
    """Yield a function to call with each amount done. `total` is None if unknown."""
    if (delay := _delay.get()) is None:
        yield lambda _: None
        return
    from tqdm.auto import tqdm

    tqdm.monitor_interval = 0  # Its thread would rule out forking the readers.
    layout = "{l_bar}{bar}| {elapsed}<{remaining}" if total else "{desc}: {n} in {elapsed}"
    with tqdm(desc=description, total=total, delay=delay, leave=False, bar_format=layout) as bar:
        yield lambda amount: bar.update(min(amount, total - bar.n) if total else amount)
