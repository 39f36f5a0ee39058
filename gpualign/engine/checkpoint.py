"""Keeps the finished tiles of a long job on disk, so that a job that is killed can be resumed.

A job's file is named after all that its scores depend on: the items, the method and the code. It is
a log of records, each a header and a tile's outcome. A tile is found by the pairs that it covers.
"""

import logging
import shutil
import struct
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import numpy as np
from xxhash import xxh3_64_intdigest, xxh3_128, xxh3_128_digest

from gpualign.backends.selection import Block
from gpualign.engine.interface import Collection
from gpualign.engine.tiles import Job, Outcome, Runner, Tile
from gpualign.support.cache import cache_folder, code_digest

log = logging.getLogger(__name__)

SECONDS_BEFORE_SAVING = 1.0
DAYS_KEPT = 30
BYTES_LEFT_FREE = 1 << 28
TILES_WAITING = 16
"""A disk that falls further behind than this is left out of some tiles, not waited for."""

_HEADER = struct.Struct("<16sQQ")  # The tile's key, and its outcome's size and hash.
_PAIR = np.dtype(list(zip(Block._fields, Block.types(), strict=True)))


def folder() -> Path:
    return cache_folder("resume")


class Checkpoint:
    """A context for one job and the writing of its result. On success, it deletes the tiles."""

    def __init__(self) -> None:
        self._path: Path | None = None
        self._writer = ThreadPoolExecutor(1)
        self._waiting: deque[Future[None]] = deque()
        self._broken = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._writer.shutdown(cancel_futures=failure is None)
        if self._path and failure is None:
            with suppress(OSError):
                self._path.unlink()

    def resume(
        self, run: Runner, corpora: Sequence[Collection], job: Job, tiles: Iterator[Tile]
    ) -> Iterator[tuple[Tile, Outcome]]:
        """Like `run`, but only tiles that were not saved are computed."""
        saved: dict[bytes, int] = {}
        with self._optional():
            if any(folder().glob("*.tiles")):
                self._path = _path_for(corpora, job)
                saved = _offsets_in(self._path) if self._path.exists() else {}
        if saved:
            log.info("Resuming from %s finished tiles.", f"{len(saved):,}")

        skipped: deque[tuple[Tile, int]] = deque()

        def unsaved(tiles: Iterator[Tile]) -> Iterator[Tile]:
            for tile in tiles:
                if saved and (key := _key_of(tile)) in saved:
                    skipped.append((tile, saved[key]))
                else:
                    yield tile

        damaged: list[Tile] = []

        def loaded() -> Iterator[tuple[Tile, Outcome]]:
            while skipped:
                tile, offset = skipped.popleft()
                if (outcome := self._load(offset, bool(job.keep.dense))) is None:
                    damaged.append(tile)
                else:
                    yield tile, outcome

        due = time.monotonic() + (0 if saved else SECONDS_BEFORE_SAVING)
        for tile, outcome in run(unsaved(tiles)):
            while self._waiting and self._waiting[0].done():
                self._waiting.popleft().result()
            if len(self._waiting) < TILES_WAITING and time.monotonic() >= due:
                self._waiting.append(self._writer.submit(self._save, corpora, job, tile, outcome))
            yield from loaded()
            yield tile, outcome
        yield from loaded()
        yield from run(iter(damaged))

    def _save(self, corpora: Sequence[Collection], job: Job, tile: Tile, outcome: Outcome) -> None:
        if self._broken:
            return
        if isinstance(outcome, Block):
            outcome = np.rec.fromarrays(outcome, dtype=_PAIR)
        content = outcome.view(np.uint8).data
        with self._optional():
            path = self._path = self._path or _path_for(corpora, job)
            if not path.exists():
                _prepare_folder()
            with path.open("ab") as file:
                # The result itself may need as much room on this disk.
                if shutil.disk_usage(path.parent).free < file.tell() + BYTES_LEFT_FREE:
                    raise OSError("the disk is nearly full")
                file.write(_HEADER.pack(_key_of(tile), len(content), xxh3_64_intdigest(content)))
                file.write(content)

    def _load(self, offset: int, dense: bool) -> Outcome | None:
        assert self._path
        with suppress(OSError, struct.error), self._path.open("rb") as file:
            file.seek(offset)
            _, size, checksum = _HEADER.unpack(file.read(_HEADER.size))
            if xxh3_64_intdigest(content := bytearray(file.read(size))) == checksum:
                values = np.frombuffer(content, float if dense else _PAIR)
                return (
                    values if dense else Block._make(values[name].copy() for name in Block._fields)
                )
        return None

    @contextmanager
    def _optional(self) -> Iterator[None]:
        """A checkpoint that fails must not stop the job."""
        try:
            yield
        except (OSError, RuntimeError) as error:
            log.warning("Progress is no longer being saved: %s", error)
            self._broken = True


def _prepare_folder() -> None:
    folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    oldest = time.time() - DAYS_KEPT * 86400
    for other in folder().glob("*.tiles*"):
        with suppress(FileNotFoundError):
            if other.stat().st_mtime < oldest:
                other.unlink()


def _offsets_in(path: Path) -> dict[bytes, int]:
    """Where each tile's record starts. A last one that was cut short is removed."""
    offsets, at, end = {}, 0, path.stat().st_size
    with path.open("r+b") as file:
        while at + _HEADER.size <= end:
            file.seek(at)
            key, size, _ = _HEADER.unpack(file.read(_HEADER.size))
            if at + _HEADER.size + size > end:
                break
            offsets[key], at = at, at + _HEADER.size + size
        file.truncate(at)
    return offsets


def _path_for(corpora: Sequence[Collection], job: Job) -> Path:
    """All back ends give the same bits, so the back end is no part of the name."""
    items = b"".join(corpus.digest() for corpus in dict.fromkeys(corpora))
    return folder() / f"{xxh3_128(repr(job).encode() + items + code_digest()).hexdigest()}.tiles"


def _key_of(tile: Tile) -> bytes:
    rows, columns = tile.selection.rows, tile.selection.targets
    corner = np.array([tile.queries.first, tile.targets.first, len(rows), tile.selection.listed])
    return xxh3_128_digest(corner.tobytes() + rows.tobytes() + columns.tobytes())
