"""Everything that goes to stderr: notices, skipped files and progress bars."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from gpualign.progress import Advance, watcher
from gpualign.report.text import printable

SECONDS_BEFORE_A_BAR = 0.5


class _Notices(logging.Handler):
    """Prints each message once, however many jobs a command runs."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = printable(record.getMessage())
        if message not in self._said:
            self._said.add(message)
            print(message, file=sys.stderr, flush=True)


@contextmanager
def reporting() -> Iterator[None]:
    log, notices = logging.getLogger("gpualign"), _Notices()
    log.addHandler(notices)
    log.setLevel(logging.INFO)
    token = watcher.set(_bar if sys.stderr.isatty() else None)
    try:
        yield
    finally:
        watcher.reset(token)
        log.removeHandler(notices)
        log.setLevel(logging.NOTSET)


@contextmanager
def _bar(description: str, total: float | None) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, due = bar.add_task(description, total=total), time.monotonic() + SECONDS_BEFORE_A_BAR
    with ExitStack() as shown:

        def advance(amount: float) -> None:
            bar.advance(task, amount)
            if not bar.live.is_started and time.monotonic() > due:
                shown.enter_context(bar)

        yield advance
