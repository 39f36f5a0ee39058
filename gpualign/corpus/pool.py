"""Reads files in other processes, so that one that crashes or hangs a parser costs only itself."""

import faulthandler
import gc
import multiprocessing
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress

import psutil
from loky import ProcessPoolExecutor

from gpualign.core.packed import Packed
from gpualign.corpus.decoding import FileRecord, Reading, Skipped, read_batch
from gpualign.corpus.options import ReadOptions
from gpualign.corpus.sources import MAX_FILE_BYTES, Source
from gpualign.support import parallel

SECONDS_ALLOWED = 30
SECONDS_PER_MEGABYTE = 60
MEMORY_ALLOWED = 6 << 30
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "PYTHONSAFEPATH": "1"}

Batch = list[Source] | Reading
"""Files to read, or a reading that only has to keep its place in the order."""


class ReaderPool:
    def __init__(self, options: ReadOptions, workers: int) -> None:
        self._options, self._workers = options, workers
        self._executor: ProcessPoolExecutor | None = None

    def read(self, batches: Iterable[Batch]) -> Iterator[Reading]:
        """In order, with a few batches in flight for each worker."""
        running: deque[tuple[Batch, Future[Reading]]] = deque()
        try:
            for batch in batches:
                running.append((batch, self._submit(batch)))
                if len(running) > 3 * self._workers:
                    yield from self._finished(running)
            while running:
                yield from self._finished(running)
        finally:
            self._stop()

    def _finished(self, running: deque[tuple[Batch, Future[Reading]]]) -> Iterator[Reading]:
        if not isinstance(running[0][1].exception(), BrokenExecutor):
            yield running.popleft()[1].result()
            return
        # A crash fails every batch in flight, so their files are read singly to find the culprit.
        self._stop()
        while running:
            batch, _ = running.popleft()
            yield batch if isinstance(batch, Reading) else Reading.join([*map(self._alone, batch)])

    def _alone(self, source: Source) -> Reading:
        try:
            return self._submit([source]).result()
        except BrokenExecutor:
            self._stop()
        skipped = Skipped(source.name, "the reader crashed, or ran out of time or memory")
        return Reading([FileRecord(*source[:3], 0, [skipped])], Packed.of([]))

    def _submit(self, batch: Batch) -> Future[Reading]:
        future: Future[Reading] = Future()
        if isinstance(batch, Reading):
            future.set_result(batch)
        elif multiprocessing.current_process().daemon:  # Such a process may have no children.
            future.set_result(read_batch(batch, self._options))
        else:
            size = sum(source.size for source in batch if source.size <= MAX_FILE_BYTES)
            seconds = SECONDS_ALLOWED + SECONDS_PER_MEGABYTE * size / 2**20
            try:
                future = self._started().submit(_timed, seconds, read_batch, batch, self._options)
            except BrokenExecutor as error:
                future.set_exception(error)
        return future

    def _started(self) -> ProcessPoolExecutor:
        """A fork is ready at once, while a fresh interpreter takes most of a second."""
        self._executor = self._executor or ProcessPoolExecutor(
            self._workers,
            context=multiprocessing.get_context("fork") if parallel.can_fork() else None,
            initializer=_prepare_worker,
            initargs=(os.getpid(),),
            env=ENVIRONMENT,
        )
        return self._executor

    def _stop(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)
        self._executor = None


# The rest runs in the workers.


def _prepare_worker(parent: int) -> None:
    os.environ.update(ENVIRONMENT)  # A fork has yet to load SciPy's copy of BLAS.
    for stream in (1, 2):  # Parsers print.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_ALLOWED, hard))
    gc.set_threshold(200_000)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    with suppress(psutil.Error):
        psutil.Process(parent).wait()
    os._exit(1)


def _timed(seconds: float, read: Callable[..., Reading], *arguments: object) -> Reading:
    # This watchdog needs no GIL, which a hung parser would hold.
    faulthandler.dump_traceback_later(seconds, exit=True, file=2)
    try:
        return read(*arguments)
    finally:
        faulthandler.cancel_dump_traceback_later()
