"""Reads files in other processes, so that one that crashes or hangs a parser costs only itself."""

import faulthandler
import gc
import os
import pickle
import sys
from collections.abc import Sequence
from threading import Lock
from typing import NamedTuple

from gpualign.corpus.processes import Child, can_fork, fork, spawn
from gpualign.corpus.sources import MAX_FILE_BYTES, Source
from gpualign.errors import GpualignError
from gpualign.io.piece import ReadOptions
from gpualign.io.read import Skipped, read_files
from gpualign.melody import Melody
from gpualign.packed import Packed

SECONDS_ALLOWED = 30
SECONDS_PER_MEGABYTE = 60
MEMORY_ALLOWED = 6 << 30


class FileRecord(NamedTuple):
    """What became of one file."""

    name: str
    size: int
    version: int
    melodies: int
    skipped: list[Skipped]


class Reading(NamedTuple):
    """A run of files, and their melodies in the same order."""

    files: list[FileRecord]
    melodies: Packed

    @staticmethod
    def join(parts: Sequence["Reading"]) -> "Reading":
        files = [file for part in parts for file in part.files]
        return Reading(files, Packed.concatenate([part.melodies for part in parts]))


def read_here(sources: list[Source], options: ReadOptions) -> Reading:
    """Read in this process."""
    files, melodies = [], []
    names, contents = [source.name for source in sources], [source.read() for source in sources]
    for source, outcome in zip(sources, read_files(names, contents, options), strict=True):
        found = outcome if isinstance(outcome, list) else [Skipped(source.name, str(outcome))]
        good = [each for each in found if isinstance(each, Melody)]
        skipped = [each for each in found if isinstance(each, Skipped)]
        files.append(FileRecord(*source[:3], len(good), skipped))
        melodies += good
    return Reading(files, Packed.of(melodies))


class Workers:
    """Reader processes. Beyond those forked at first, one starts when a thread finds none idle."""

    command = (sys.executable, "-P", "-c", f"from {__name__} import serve; serve()")

    def __init__(self, options: ReadOptions, expected: int) -> None:
        self._options = options
        self._running = {fork(serve) for _ in range(expected if can_fork() else 0)}
        self._idle = list(self._running)
        self._closed = False
        self._lock = Lock()

    def read(self, sources: list[Source]) -> Reading:
        worker = self._take()
        size = sum(source.size for source in sources if source.size <= MAX_FILE_BYTES)
        seconds = SECONDS_ALLOWED + SECONDS_PER_MEGABYTE * size / 2**20
        try:
            pickle.dump((sources, self._options, seconds), worker.requests)
            worker.requests.flush()
            reading: Reading = pickle.load(worker.replies)
        except (EOFError, OSError, pickle.UnpicklingError):
            self._stop(worker)
            if len(sources) > 1:
                return Reading.join([self.read([source]) for source in sources])
            cause = "the reader crashed, or ran out of time or memory"
            record = FileRecord(*sources[0][:3], 0, [Skipped(sources[0].name, cause)])
            return Reading([record], Packed.of([]))
        self._idle.append(worker)
        return reading

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for worker in list(self._running):
            self._stop(worker)

    def _take(self) -> Child:
        with self._lock:
            if self._closed:
                raise GpualignError("reading was stopped")
            worker = self._idle.pop() if self._idle else spawn(self.command)
            self._running.add(worker)
            return worker

    def _stop(self, worker: Child) -> None:
        with self._lock:
            if worker in self._running:
                self._running.remove(worker)
                worker.stop()


def serve() -> None:
    """A worker's life: answer each request on stdin, until the parent closes it."""
    requests, replies = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # parsers print
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_ALLOWED, hard))
    gc.set_threshold(200_000)
    while True:
        sources, options, seconds = pickle.load(requests)
        # This watchdog needs no GIL, which a hung parser would hold.
        faulthandler.dump_traceback_later(seconds, exit=True)
        reading = read_here(sources, options)
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(reading, replies)
        replies.flush()
