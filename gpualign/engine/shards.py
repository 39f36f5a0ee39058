"""Runs of a collection that are encoded together, and cached for the next query."""

from collections import OrderedDict
from threading import Lock
from weakref import WeakKeyDictionary, proxy

from gpualign.engine.interface import Collection, Opaque, Scorer

SHARDS_KEPT = 32


class Shard:
    """Some consecutive segments of a collection. It pickles as just their items."""

    def __init__(self, collection: Collection, segments: range, method: Scorer) -> None:
        self.first, self.stop = collection.segment_starts[[segments.start, segments.stop]].tolist()
        self.key = id(collection), segments
        """Tells the shards of one job apart, even if one is evicted and made again."""
        self._collection: Collection = proxy(collection)
        self._segments, self._method, self._lock = segments, method, Lock()
        self._items: list[Opaque] = []
        self._encoded: Opaque = None

    def encoded(self) -> Opaque:
        with self._lock:
            if self._encoded is None:
                items = self._items or self._collection.segments(self._segments, joined=True)
                (self._encoded,) = map(self._method.encode, items)
            return self._encoded

    def __getstate__(self) -> dict[str, object]:
        items = self._items or list(self._collection.segments(self._segments, joined=True))
        return vars(self) | dict.fromkeys(("_collection", "_encoded", "_lock")) | {"_items": items}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _lock=Lock())


_kept: WeakKeyDictionary[Collection, OrderedDict[tuple[range, Scorer], Shard]] = WeakKeyDictionary()
_keeping = Lock()


def shard_of(collection: Collection, segments: range, method: Scorer) -> Shard:
    """From a least-recently-used cache, which also keeps the shard's copy on a device alive."""
    if len(collection.segment_starts) - 1 > SHARDS_KEPT * len(segments):
        # A scan of so large a collection would evict each shard before its next use.
        return Shard(collection, segments, method)
    with _keeping:
        shards, key = _kept.setdefault(collection, OrderedDict()), (segments, method)
        shards[key] = shard = shards.pop(key, None) or Shard(collection, segments, method)
        if len(shards) > SHARDS_KEPT:
            shards.popitem(last=False)
        return shard
