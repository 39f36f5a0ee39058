"""Keeps the encodings of large indexes in the user's cache folder, for the next run.

A file is named after the items, the method's encoding and the code, so it is never stale. It is
only a cache: one that is damaged, missing or cannot be written costs time and nothing else.
"""

import io
import os
import pickle
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_128_digest, xxh3_128_hexdigest

from gpualign.engine.interface import Opaque
from gpualign.support.cache import cache_folder, code_digest
from gpualign.support.errors import GpualignError
from gpualign.support.files import replacing

MOST_BYTES = 4 << 30
BYTES_LEFT_FREE = 8 << 30
DAYS_KEPT = 30
SECONDS_IN_USE = 3600
"""A file used this recently is not evicted, or a corpus too large to fit would evict itself."""
_CHECKSUM = 16


def stored(key: str | None, make: Callable[[], Opaque]) -> Opaque:
    if key is None:
        return make()
    path = None
    with suppress(OSError, RuntimeError):
        path = cache_folder("encodings") / xxh3_128_hexdigest(key.encode() + code_digest())
        content = memoryview(path.read_bytes())
        if content[:_CHECKSUM] == xxh3_128_digest(content[_CHECKSUM:]):
            os.utime(path)
            return pickle.loads(content[_CHECKSUM:])
    value = make()
    with suppress(OSError, GpualignError):
        if path and _made_room(path.parent):
            _Narrowing(buffer := io.BytesIO(), protocol=5).dump(value)
            with replacing(path) as file:
                file.writelines([xxh3_128_digest(buffer.getbuffer()), buffer.getbuffer()])
    return value


class _Narrowing(pickle.Pickler):
    """Stores integers in the least type that holds them, which about halves a file."""

    def reducer_override(self, value: Any) -> Any:
        if (
            type(value) is np.ndarray
            and value.dtype.kind == "i"
            and value.size
            and value.min() >= 0
        ):
            narrow = np.min_scalar_type(value.max())
            if narrow.itemsize < value.itemsize:
                return np.asarray, (value.astype(narrow), value.dtype)
        return NotImplemented


def _made_room(folder: Path) -> bool:
    """Evict the old, and the least recently used until the rest fits. Say whether it does."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    files = []
    for path in folder.iterdir():
        with suppress(FileNotFoundError):  # Another thread has just renamed its draft.
            files.append((path.stat().st_mtime, path.stat().st_size, path))
    total = sum(size for _, size, _ in files)
    for used, size, path in sorted(files):
        idle = time.time() - used
        if idle > DAYS_KEPT * 86400 or (total > MOST_BYTES and idle > SECONDS_IN_USE):
            path.unlink(missing_ok=True)
            total -= size
    return total <= MOST_BYTES and shutil.disk_usage(folder).free > BYTES_LEFT_FREE
