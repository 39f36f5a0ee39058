"""Everything that goes to stderr: notices, skipped files and progress bars."""

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from gpualign.progress import Advance, watcher
from gpualign.report.text import printable

SECONDS_BEFORE_A_BAR = 0.5

_one_bar = threading.Lock()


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

    if not _one_bar.acquire(blocking=False):  # a job within a job
        yield lambda _: None
        return
    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(description, total=total)
    # On a timer, since the first step of a job may be a long one.
    timer = threading.Timer(SECONDS_BEFORE_A_BAR, bar.start)
    timer.start()
    try:
        yield lambda amount: bar.advance(task, amount)
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
        _one_bar.release()
