"""Runs of a collection that are encoded together, and cached for the next query."""

from collections import OrderedDict
from collections.abc import Iterator
from functools import cached_property
from threading import Lock
from weakref import WeakKeyDictionary, proxy

import numpy as np

from gpualign.engine.interface import Collection, Opaque, Scorer
from gpualign.engine.store import stored
from gpualign.support.arrays import Ints, remaining_from
from gpualign.support.parallel import memory_size

SEGMENTS_WORTH_STORING = 8
ITEMS_WORTH_SORTING = 2048
"""Fewer stay in the processor's cache in any order."""
SHARDS_KEPT = 32
"""So many are kept at once. More are kept for a collection that is searched again, if they fit."""
BYTES_FOR_A_SEGMENT = 1 << 27
"""Of the machine's memory: about four times what its encoding takes."""


class Shard:
    """Some consecutive segments of a collection. It pickles as just their items."""

    def __init__(
        self,
        collection: Collection,
        segments: range,
        method: Scorer,
        *,
        shared: bool = True,
        is_sorted: bool = False,
    ) -> None:
        """One that `is_sorted` is encoded `by_size`, so that a scan reads memory in order."""
        self.first, self.stop = collection.segment_starts[[segments.start, segments.stop]].tolist()
        self.key = (id(collection), segments, is_sorted) if shared else None
        """Tells the shards of a job apart, even if one is made again. None if one tile has it."""
        self._collection: Collection = proxy(collection)
        self._segments, self._method, self._lock = segments, method, Lock()
        self.is_sorted = is_sorted
        self._items: Opaque = None
        self._encoded: Opaque = None

    @cached_property
    def sizes(self) -> Ints:
        return self._collection.sizes[self.first : self.stop]

    @cached_property
    def remaining(self) -> Ints:
        """The total size of its items from each one on."""
        return remaining_from(self.sizes)

    @cached_property
    def by_size(self) -> Ints:
        """Largest first. The last vector of a run is partly empty, so it gets the shortest."""
        order = np.argsort(self.sizes.clip(max=2**16 - 1).astype(np.uint16), kind="stable")
        return order[::-1].astype(np.int32)

    def encoded(self) -> Opaque:
        with self._lock:
            if self._encoded is None:
                self._encoded = stored(self._store_key(), self._encode)
            return self._encoded

    def _store_key(self) -> str | None:
        if (
            self._items is not None
            or len(self._collection.segment_starts) <= SEGMENTS_WORTH_STORING
        ):
            return None
        items = self._collection.fingerprint(self._segments)
        return items and f"{items} {self.is_sorted} {self._method.encoding!r}"

    def _encode(self) -> Opaque:
        (encoded,) = map(self._method.encode, self._batches())
        return encoded

    def _batches(self) -> Iterator[Opaque]:
        """The only one. A collection may release its pages once the iterator ends."""
        if self._items is not None:
            yield self._items
            return
        for items in self._collection.segments(self._segments, joined=True):
            yield items.take(self.by_size) if self.is_sorted else items

    def __getstate__(self) -> dict[str, object]:
        (items,) = self._batches()
        state = {
            name: vars(self)[name] for name in ("first", "stop", "key", "_segments", "_method")
        }
        return state | {"_items": items, "_encoded": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _lock=Lock())


_kept: WeakKeyDictionary[Collection, OrderedDict[object, Shard | None]] = WeakKeyDictionary()
_keeping = Lock()


def shard_of(
    collection: Collection, segments: range, method: Scorer, *, scanned: bool = False
) -> Shard:
    """From a least-recently-used cache, which also keeps the shard's copy on a device alive."""
    first, stop = collection.segment_starts[[segments.start, segments.stop]].tolist()
    is_sorted = scanned and stop - first >= ITEMS_WORTH_SORTING
    count, room = -(-(len(collection.segment_starts) - 1) // len(segments)), SHARDS_KEPT
    if is_large := count > SHARDS_KEPT:
        room = memory_size() // BYTES_FOR_A_SEGMENT // len(segments)
    with _keeping:
        shards, key = (
            _kept.setdefault(collection, OrderedDict()),
            (segments, method.encoding, is_sorted),
        )
        # A scan of too large a collection would evict each shard before its next use.
        keeps = not is_large or (key in shards and count <= room)
        shard = shards.pop(key, None) or Shard(collection, segments, method, is_sorted=is_sorted)
        shards[key] = shard if keeps else None
        if len(shards) > max(room, SHARDS_KEPT):
            shards.popitem(last=False)
        return shard


_totals: WeakKeyDictionary[Collection, float] = WeakKeyDictionary()


def total_size(collection: Collection, chosen: Ints | None = None) -> float:
    if chosen is not None:
        return float(collection.sizes[chosen].sum())
    if collection not in _totals:
        _totals[collection] = float(collection.sizes.sum())
    return _totals[collection]
