"""An ordered, bounded map over threads that Ctrl-C does not have to wait for."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from gpualign.errors import GpualignError

Item = TypeVar("Item")
Result = TypeVar("Result")

CELLS_IN_A_MOMENT = 10**7


def thread_count(threads: int | None) -> int:
    """The number asked for, or else one for each core that this process may use."""
    if threads is None:
        return (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )
    if threads < 1:
        raise GpualignError("threads must be 1 or more")
    return threads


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
    """Python hears Ctrl-C only between compiled calls, so long work goes to another thread."""
    if cells < CELLS_IN_A_MOMENT:
        return work()
    return next(threaded_map(lambda job: job(), [work], 1))
