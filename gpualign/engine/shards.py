"""Runs of a corpus that are encoded together, and kept for the next query."""

from collections import OrderedDict
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary, proxy

from gpualign.corpus.collection import Corpus
from gpualign.engine.measure import AnyMeasure
from gpualign.packed import Packed

SHARDS_KEPT = 32


class Shard:
    """Some consecutive segments of a corpus. It pickles as just those melodies."""

    def __init__(self, corpus: Corpus, segments: range, measure: AnyMeasure) -> None:
        self.first = int(corpus.segment_starts[segments.start])
        self.stop = int(corpus.segment_starts[segments.stop])
        self.key = id(corpus), segments
        """Tells the shards of one job apart, even if one is dropped and made again."""
        self._corpus: Corpus | None = proxy(corpus)
        self._segments, self._measure = segments, measure
        self._melodies: Packed | None = None
        self._encoded: Any = None
        self._lock = Lock()

    def encoded(self) -> Any:
        with self._lock:
            if self._encoded is None:
                self._encoded = self._measure.encode(self._packed())
                if self._corpus is not None:
                    for number in self._segments:
                        self._corpus.release(number)
            return self._encoded

    def _packed(self) -> Packed:
        if self._melodies is not None:
            return self._melodies
        assert self._corpus is not None
        parts = [self._corpus.segment(number) for number in self._segments]
        return parts[0] if len(parts) == 1 else Packed.concatenate(parts)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | dict(_corpus=None, _melodies=self._packed(), _encoded=None, _lock=None)  # noqa: C408

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=Lock())


_kept: WeakKeyDictionary[Corpus, OrderedDict[tuple[range, AnyMeasure], Shard]] = WeakKeyDictionary()
_keeping = Lock()


def shard_of(corpus: Corpus, segments: range, measure: AnyMeasure) -> Shard:
    """The same shard as last time, with its copy on a device, unless many others came between."""
    if len(corpus.segment_starts) - 1 > SHARDS_KEPT * len(segments):
        return Shard(corpus, segments, measure)  # a pass would push each out before its next use
    with _keeping:
        shards = _kept.setdefault(corpus, OrderedDict())
        key = segments, measure
        shards[key] = shard = shards.pop(key, None) or Shard(corpus, segments, measure)
        if len(shards) > SHARDS_KEPT:
            shards.popitem(last=False)
        return shard
