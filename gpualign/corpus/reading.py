"""Reads the files under a path on all cores, reusing what an earlier reading still has right."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from gpualign.core.packed import Packed
from gpualign.corpus.decoding import FileRecord, Reading
from gpualign.corpus.options import ReadOptions
from gpualign.corpus.sources import Source, Sources
from gpualign.support.parallel import thread_count
from gpualign.support.progress import progress

BATCH_FILES = 256
FILES_FOR_A_WORKER = 64
BATCH_BYTES = 1 << 19
SEGMENT_NOTES = 1 << 20


class EarlierReading:
    """The files of an earlier reading. Those that failed are left out, to be tried again."""

    def __init__(self, readings: Iterable[Reading] = ()) -> None:
        self._places: dict[str, tuple[FileRecord, Packed, int]] = {}
        self.reused = 0
        for files, melodies in readings:
            first = 0
            for file in files:
                if file.melodies:
                    self._places[file.name] = file, melodies, first
                first += file.melodies

    def forget(self) -> None:
        """Unmap the earlier index, since Windows refuses to replace a file that is mapped."""
        self._places.clear()

    def holds(self, source: Source) -> bool:
        return source.name in self._places and self._places[source.name][0].describes(source)

    def recall(self, sources: list[Source]) -> Reading:
        places = [self._places[source.name] for source in sources]
        runs: list[tuple[Packed, int, int]] = []
        for file, melodies, first in places:
            follows = runs and runs[-1][0] is melodies and runs[-1][2] == first
            runs.append((melodies, runs.pop()[1] if follows else first, first + file.melodies))
        self.reused += len(sources)
        parts = [melodies.slice(start, stop) for melodies, start, stop in runs]
        files = [place[0]._replace(stamp=s.stamp) for place, s in zip(places, sources, strict=True)]
        return Reading(files, Packed.concatenate(parts))


def read_all(
    sources: Sources, options: ReadOptions, threads: int | None, known: EarlierReading
) -> Iterator[Reading]:
    """Readings of about `SEGMENT_NOTES` notes each, in the order of the sources."""

    from gpualign.corpus.pool import ReaderPool  # A search of an index need not load loky.

    def work() -> Iterator[list[Source] | Reading]:
        for unchanged, run in groupby(sources, known.holds):
            for batch in _batches(run):
                yield known.recall(batch) if unchanged else batch

    parts: list[Reading] = []
    notes = 0
    threads, count = thread_count(threads), sources.count()
    pool = ReaderPool(
        options, min(threads, -(-(count or threads * BATCH_FILES) // FILES_FOR_A_WORKER))
    )
    with progress("Reading", count) as advance:
        for part in pool.read(work()):
            advance(len(part.files))
            parts.append(part)
            notes += part.melodies.note_count
            if notes >= SEGMENT_NOTES:
                yield Reading.join(parts)
                parts, notes = [], 0
    known.forget()
    if parts:
        yield Reading.join(parts)


def _batches(sources: Iterable[Source]) -> Iterator[list[Source]]:
    batch, size = [], 0
    for source in sources:
        batch.append(source)
        size += source.size
        if len(batch) == BATCH_FILES or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
