"""Keeps the finished tiles of a long job on disk, so that a job that is killed can be resumed.

A job's file is named after all that its scores depend on: the items, the method and the code.
Within it, a tile is found by the pairs that it covers.
"""

import logging
import shutil
import sqlite3
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import numpy as np
from platformdirs import user_cache_path
from xxhash import xxh3_128, xxh3_128_digest

from gpualign.backends.problems import BLOCK_TYPES, Block
from gpualign.engine.interface import Collection
from gpualign.engine.tiles import Job, Runner, Tile

log = logging.getLogger(__name__)

SECONDS_BEFORE_SAVING = 1.0
DAYS_KEPT = 30
BYTES_LEFT_FREE = 1 << 28

_RECORD = np.dtype(list(zip(Block._fields, BLOCK_TYPES, strict=True)))


def folder() -> Path:
    return user_cache_path("gpualign", appauthor=False) / "resume"


class Checkpoint:
    """A context for one job and the writing of its result. On success, it deletes the tiles."""

    def __init__(self) -> None:
        self._path: Path | None = None
        self._store: sqlite3.Connection | None = None
        self._broken = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._close(delete=failure is None)

    def resume(
        self, run: Runner, corpora: Sequence[Collection], job: Job, tiles: Iterator[Tile]
    ) -> Iterator[tuple[Tile, Block]]:
        """Like `run`, but only tiles that were not saved are computed."""
        saved: set[bytes] = set()
        with self._optional():
            if any(folder().glob("*.tiles")):
                self._path = _path_for(corpora, job)
            if self._path and self._path.exists():
                saved = {key for (key,) in self._open().execute("SELECT key FROM tiles")}
        if saved:
            log.info("Resuming from %s finished tiles.", f"{len(saved):,}")

        skipped: deque[Tile] = deque()

        def unsaved(tiles: Iterator[Tile]) -> Iterator[Tile]:
            for tile in tiles:
                if saved and _key_of(tile) in saved:
                    skipped.append(tile)
                else:
                    yield tile

        damaged: list[Tile] = []

        def loaded() -> Iterator[tuple[Tile, Block]]:
            while skipped:
                if (block := self._load(tile := skipped.popleft())) is None:
                    damaged.append(tile)
                else:
                    yield tile, block

        due = time.monotonic() + (0 if saved else SECONDS_BEFORE_SAVING)
        for tile, block in run(unsaved(tiles)):
            if not self._broken and time.monotonic() >= due:
                with self._optional():
                    self._path = self._path or _path_for(corpora, job)
                    self._save(self._path, tile, block)
            yield from loaded()
            yield tile, block
        yield from loaded()
        yield from run(iter(damaged))

    def _open(self) -> sqlite3.Connection:
        assert self._path
        if self._store is None:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            oldest = time.time() - DAYS_KEPT * 86400
            for other in self._path.parent.glob("*.tiles*"):
                with suppress(FileNotFoundError):
                    if other != self._path and other.stat().st_mtime < oldest:
                        other.unlink()
            self._store = sqlite3.connect(self._path, isolation_level=None)
            # Checksums catch what a power cut would leave, so no tile waits for the disk.
            self._store.execute("PRAGMA synchronous = OFF")
            self._store.execute("CREATE TABLE IF NOT EXISTS tiles (key PRIMARY KEY, sum, pairs)")
        return self._store

    def _save(self, path: Path, tile: Tile, block: Block) -> None:
        store, key = self._open(), _key_of(tile)
        # The result itself may need as much room on this disk.
        if shutil.disk_usage(path.parent).free < path.stat().st_size + BYTES_LEFT_FREE:
            raise OSError("the disk is nearly full")
        pairs = np.rec.fromarrays(block, dtype=_RECORD).tobytes()
        store.execute("REPLACE INTO tiles VALUES (?, ?, ?)", (key, _sum_of(key, pairs), pairs))

    def _load(self, tile: Tile) -> Block | None:
        key = _key_of(tile)
        with suppress(sqlite3.Error, TypeError):
            query = self._open().execute("SELECT sum, pairs FROM tiles WHERE key = ?", (key,))
            checksum, pairs = query.fetchone()
            if checksum == _sum_of(key, pairs):
                records = np.frombuffer(pairs, _RECORD)
                return Block(*(records[name].copy() for name in Block._fields))
        return None

    @contextmanager
    def _optional(self) -> Iterator[None]:
        """A checkpoint that fails must not stop the job."""
        try:
            yield
        except (OSError, RuntimeError, sqlite3.OperationalError) as error:
            log.warning("Progress is no longer being saved: %s", error)
            self._broken = True
        except sqlite3.DatabaseError:  # A damaged file is started afresh.
            self._close(delete=True)

    def _close(self, delete: bool) -> None:
        if self._store:
            self._store.close()
            self._store = None
        if self._path and delete:
            for suffix in (".tiles", ".tiles-journal"):
                with suppress(OSError):
                    self._path.with_suffix(suffix).unlink()


def _path_for(corpora: Sequence[Collection], job: Job) -> Path:
    """All back ends give the same bits, so the back end is no part of the name."""
    digest = xxh3_128(repr(job).encode() + b"".join(c.digest() for c in dict.fromkeys(corpora)))
    package = Path(__file__).parents[1]
    for part in ("backends", "core", "engine", "methods", "model"):
        for source in sorted([*(package / part).rglob("*.py"), *(package / part).rglob("*.cu")]):
            digest.update(source.read_bytes())
    return folder() / f"{digest.hexdigest()}.tiles"


def _key_of(tile: Tile) -> bytes:
    rows, columns, listed, _ = tile.selection
    corner = np.array([tile.queries.first, tile.targets.first, len(rows), listed])
    return xxh3_128_digest(corner.tobytes() + rows.tobytes() + columns.tobytes())


def _sum_of(key: bytes, pairs: bytes) -> bytes:
    return xxh3_128_digest(key + pairs)
