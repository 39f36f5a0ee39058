"""A corpus: many melodies, from a folder, an archive, an index or a list."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self, Union, Unpack, overload

import numpy as np

from gpualign.arrays import Ints, ranks_of, runs_within, starts_of
from gpualign.corpus.index_file import IndexFile, is_index
from gpualign.corpus.indexing import changed_source, no_melodies, options_of, write_index
from gpualign.corpus.loading import MelodyLike, ReadKeywords, as_melody, read_file, read_options
from gpualign.corpus.reading import SEGMENT_NOTES, Known, read_all
from gpualign.corpus.sources import Sources, is_archive
from gpualign.corpus.workers import Reading
from gpualign.errors import GpualignError
from gpualign.files import StrPath
from gpualign.io.piece import ReadOptions
from gpualign.io.read import Skipped
from gpualign.melody import Melody
from gpualign.packed import Packed

log = logging.getLogger(__name__)

CorpusLike = Union["Corpus", MelodyLike, Iterable[MelodyLike]]


class Corpus(Sequence[Melody]):
    """Melodies, read once and packed. Keep one to search it many times.

    `source` is a folder (searched recursively), a zip or tar archive, an index, one file, or a list
    of melodies and files. A file in a folder or an archive that cannot be read is logged, and
    listed with its cause in `skipped`.

    >>> corpus = Corpus([Melody.from_notes([(60, 1), (62, 1)], name="two notes")])
    >>> corpus.names
    ['two notes']
    """

    def __init__(
        self, source: CorpusLike, *, threads: int | None = None, **reading: Unpack[ReadKeywords]
    ) -> None:
        self.skipped: list[Skipped] = []
        self._options = read_options(**reading)
        self._index: IndexFile | None = None
        self._segments: list[Packed] = []
        where: object = "the corpus"
        if isinstance(source, str | os.PathLike):
            if source == "":  # as from an unset variable; `Path` would make it the current folder
                raise GpualignError("the name of a file or folder is empty")
            where = source
            self._open(Path(source), threads)
        elif isinstance(source, Packed):
            self._keep(source, source["pitches"].sizes)
        else:
            items = source if isinstance(source, Iterable) else [source]
            melodies = [melody for item in items for melody in self._melodies_in(item)]
            self._keep(Packed.of(melodies), np.array([len(melody) for melody in melodies]))
        counts = self._index.counts if self._index else [len(each) for each in self._segments]
        self.segment_starts = starts_of(counts)
        """Melodies are stored in runs of about a million notes. Each run starts at one of these."""
        if not len(self):
            raise no_melodies(where, self.skipped)
        log_skipped(self.skipped)

    @classmethod
    def of(cls, source: CorpusLike, threads: int | None = None) -> Self:
        """`source` itself, if it is a corpus already."""
        return source if isinstance(source, cls) else cls(source, threads=threads)

    def _open(self, path: Path, threads: int | None) -> None:
        known = Known()
        if is_index(path):
            index = IndexFile(path)
            if self._options not in (ReadOptions(), options_of(index)):
                raise GpualignError(
                    f"{path} was made with another track, key or repeats; index the files again"
                )
            self._options = options_of(index)
            source = changed_source(index)
            if source is None:
                self._index = index
                self.skipped = [Skipped(*each) for each in index.directory["skipped"]]
                return
            log.warning(
                "%s is out of date, so what changed is read from %s; `gpualign index` updates it.",
                path,
                source,
            )
            path, known = source, Known(index.readings())
        elif not path.is_dir() and not is_archive(path):
            melodies, self.skipped = read_file(path, self._options)
            self._segments = [Packed.of(melodies)]
            return
        for files, packed in read_all(Sources(path), self._options, threads, known):
            self._segments.append(packed)
            self.skipped += (each for file in files for each in file.skipped)

    def _melodies_in(self, item: MelodyLike) -> list[Melody]:
        if not isinstance(item, str | os.PathLike):
            return [as_melody(item, self._options)]
        melodies, skipped = read_file(Path(item), self._options)
        self.skipped += skipped
        return melodies

    def _keep(self, melodies: Packed, sizes: Ints) -> None:
        self._segments = [melodies.slice(*run) for run in runs_within(sizes, SEGMENT_NOTES)]

    def __len__(self) -> int:
        return int(self.segment_starts[-1])

    def __repr__(self) -> str:
        return f"<Corpus of {len(self):,} melodies>"

    def __iter__(self) -> Iterator[Melody]:
        for segment in self.segments():
            yield from segment

    @overload
    def __getitem__(self, which: int | str) -> Melody: ...
    @overload
    def __getitem__(self, which: slice) -> list[Melody]: ...
    def __getitem__(self, which: int | str | slice) -> Melody | list[Melody]:
        """A melody by its position or its name."""
        if isinstance(which, slice):
            return [self[index] for index in range(len(self))[which]]
        segment, place = self._locate(self._positions[which] if isinstance(which, str) else which)
        return segment.melody(place)

    def text_of(self, field: str, index: int) -> str:
        """The `name` or `title` of one melody, without unpacking its notes."""
        segment, place = self._locate(index)
        return segment.text(field, place)

    @cached_property
    def names(self) -> list[str]:
        return [name.decode("utf-8", "surrogateescape") for name in self._encoded_names()]

    @cached_property
    def sizes(self) -> Ints:
        """The number of notes and rests in each melody."""
        if self._index:
            return self._index.summary("sizes").astype(np.int64)
        return np.concatenate([segment["pitches"].sizes for segment in self._segments])

    @cached_property
    def name_ranks(self) -> Ints:
        """The place of each melody in order of name, which breaks ties in a ranking."""
        return self._index.summary("ranks") if self._index else ranks_of(self._encoded_names())

    def segment(self, number: int) -> Packed:
        return self._index.melodies(number) if self._index else self._segments[number]

    def release(self, number: int) -> None:
        """Note that a segment will not be needed for a while."""
        if self._index:
            self._index.release(number)

    def save(self, path: StrPath) -> None:
        """Write these melodies as an index that stands alone, tied to no files."""
        readings = (Reading([], segment) for segment in self.segments())
        write_index(readings, Path(path), self._options, None)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def _encoded_names(self) -> list[bytes]:
        return [name for segment in self.segments() for name in segment.encoded_names()]

    def segments(self) -> Iterator[Packed]:
        """Each segment in turn, released once the next is asked for."""
        for number in range(len(self.segment_starts) - 1):
            yield self.segment(number)
            self.release(number)

    def _locate(self, index: int) -> tuple[Packed, int]:
        index = range(len(self))[index]
        number = int(self.segment_starts.searchsorted(index, side="right")) - 1
        return self.segment(number), index - int(self.segment_starts[number])


def log_skipped(skipped: list[Skipped]) -> None:
    for name, cause in skipped:
        log.warning("Skipped %s: %s", name, cause)
