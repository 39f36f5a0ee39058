"""What the machine offers, and a bounded map over threads that Ctrl-C does not have to wait for."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

owns_process = False
BRIEF_CELLS = 10**7
"""Work this small ends before a thread could start, or a user could press Ctrl-C."""


def can_fork() -> bool:
    """Only the command line may: a library does not know which locks its caller holds."""
    return owns_process and sys.platform == "linux" and threading.active_count() == 1


@cache
def thread_count(threads: int | None) -> int:
    """The number asked for, or else one for each core that this process may use."""
    import psutil

    affinity = getattr(psutil.Process(), "cpu_affinity", list)  # macOS has none.
    return threads or len(affinity()) or int(psutil.cpu_count())


@cache
def memory_size() -> int:
    import psutil

    total: int = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # psutil does not see a container's limit.
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def threaded_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Like `map`. Only a few items for each thread are taken ahead, so memory stays flat."""
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 3 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def interruptibly(work: Callable[[], Result], cells: float) -> Result:
    """Run long work on another thread, since a compiled call delays Ctrl-C until it returns."""
    if cells < BRIEF_CELLS:
        return work()
    return next(threaded_map(lambda job: job(), [work], 1))
