"""A corpus: many melodies, from a folder, an archive, an index or a list."""

import logging
import os
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Self, Union, Unpack, overload

import numpy as np
from xxhash import xxh3_128

from gpualign.core.line import Line
from gpualign.core.packed import COLUMNS, TEXT_COLUMNS, Packed
from gpualign.corpus.decoding import Reading, Skipped
from gpualign.corpus.freshness import changed_source, readings_of, source_of
from gpualign.corpus.index_file import IndexFile, is_index
from gpualign.corpus.indexing import log_skipped, no_melodies, options_of, write_index
from gpualign.corpus.loading import MelodyLike, are_notes, file_of, melodies_in
from gpualign.corpus.options import DEFAULTS, CorpusOptions, read_options
from gpualign.corpus.reading import SEGMENT_NOTES, EarlierReading, read_all
from gpualign.corpus.sources import Sources, is_archive
from gpualign.io.objects import library_of
from gpualign.melody import Melody
from gpualign.support.arrays import Ints, ranks_of, runs_within, starts_of
from gpualign.support.errors import GpualignError
from gpualign.support.files import StrPath, path_of
from gpualign.support.options import picked, public

log = logging.getLogger(__name__)

CorpusLike = Union["Corpus", MelodyLike, Iterable[MelodyLike]]


class Corpus(Sequence[Melody]):
    """Melodies, read once and packed. Keep one to search it many times.

    It is a sequence that is also indexed by name. `names` lists the melodies, and `skipped` the
    files that gave none.
    """

    @public
    def __init__(self, source: CorpusLike, **options: Unpack[CorpusOptions]) -> None:
        """Read a corpus. A file in a folder or archive that fails is listed in `skipped`.

        Parameters
        ----------
        source : path, melody or iterable of these
            A folder (searched recursively), a zip or tar archive, an index, or whatever `load`
            takes. In a list, a name that clashes with another gets its folder as a prefix.

        Examples
        --------
        >>> Corpus([Melody.from_notes("C4 D4", name="step"), "C4 G4"]).names
        ['step', 'C4 G4']
        """
        self.skipped: list[Skipped] = []
        self.options, self._threads = read_options(options), options.get("threads")
        self._index: IndexFile | None = None
        self._root: Path | None = None
        self._files: list[Path | None] = []
        self._segments: list[Packed] = []
        self._unread: Mapping[str, int] = {}
        self._has_lines = True
        lines: list[Line] = []
        self._with_lines: Corpus | None = None
        if _is_container(source):
            self._open(path_of(source))  # type: ignore[arg-type]
        elif isinstance(source, Packed):
            self._keep(source, source["pitches"].sizes)
        else:
            single = isinstance(source, str | bytes) or library_of(source)
            lines = self._listed(
                source if isinstance(source, Iterable) and not single else [source]
            )
            self._keep(Packed.of(lines), np.array([len(line) for line in lines]))
        counts = self._index.counts if self._index else [len(each) for each in self._segments]
        self.segment_starts = starts_of(counts)
        """Melodies are stored in runs of about a million notes. Each run starts at one of these."""
        self.untimed = np.zeros(len(self), bool)
        """Which melodies were typed with no lengths."""
        self.untimed[: len(lines)] = [getattr(line, "untimed", False) for line in lines]
        if not len(self):
            raise no_melodies(
                source if _is_container(source) else "the corpus", self.skipped, self._unread
            )
        log_skipped(self.skipped, self._unread)

    @classmethod
    def of(cls, source: CorpusLike, options: CorpusOptions) -> Self:
        """`source` itself, if it is a corpus already. Options for other purposes are ignored."""
        if not isinstance(source, cls):
            return cls(source, **picked(CorpusOptions, options))
        if read_options(options) not in (DEFAULTS, source.options):
            raise GpualignError(
                "a Corpus is already read; give track, key and repeats to it instead"
            )
        return source

    def with_lines(self) -> "Corpus":
        """This corpus with every part and voice, which an index of version 1 does not hold.

        They are then read from the index's source, once. If that is gone, a notice says so, and
        the corpus is returned as it is.
        """
        if self._has_lines:
            return self
        if self._root and self._root.exists():
            if self._with_lines is None:
                log.warning(
                    "The index holds only main lines, so the others are read from %s; "
                    "`gpualign index` upgrades it.",
                    self._root,
                )
                self._with_lines = Corpus(self._root, threads=self._threads, **self.options)
            return self._with_lines
        log.warning(
            "The index holds only main lines; for every voice, run `gpualign index` on its files."
        )
        return self

    def _open(self, path: Path) -> None:
        known = EarlierReading()
        if is_index(path):
            index = IndexFile(path)
            if self.options not in (DEFAULTS, options_of(index)):
                raise GpualignError(
                    f"{path} was made with another track, key or repeats; index the files again"
                )
            self.options, self._has_lines = options_of(index), index.has_lines
            source = changed_source(index)
            if source is None:
                self._index, self._root = index, source_of(index)
                self.skipped = [Skipped(*each) for each in index.directory["skipped"]]
                self._unread = index.directory.get("unread", {})
                return
            log.warning(
                "%s is out of date, so what changed is read from %s; `gpualign index` updates it.",
                path,
                source,
            )
            path, known = source, EarlierReading(readings_of(index, source))
        sources = Sources(path)
        self._root, self._unread = path, sources.unread
        for files, packed in read_all(sources, self.options, self._threads, known):
            self._segments.append(packed)
            self.skipped += (each for file in files for each in file.skipped)

    def _listed(self, items: Iterable[MelodyLike]) -> list[Line]:
        found: list[tuple[str, Line]] = []
        for item in items:
            is_path = isinstance(item, str | os.PathLike) and not are_notes(item)
            if isinstance(item, Corpus) or _is_container(item):
                inner = Corpus.of(
                    item, {**self.options, "threads": self._threads, "progress": False}
                )
                melodies, folder = list(inner), os.fspath(item) if is_path else ""  # type: ignore[arg-type]
                self._files += map(inner.path_of, range(len(inner)))
                self._has_lines &= inner._has_lines
            else:
                melodies, skipped = melodies_in(item, self.options)
                self.skipped += skipped
                file = file_of(Path(item)) if is_path else None  # type: ignore[arg-type]
                self._files += (file and file.with_name(melody.name) for melody in melodies)
                folder = os.path.dirname(item) if is_path else ""  # type: ignore[arg-type]
            found += ((folder.rstrip("/"), melody) for melody in melodies)
        uses = Counter(line.name for _, line in found)
        return [
            replace(line, name=f"{folder}/{line.name}") if folder and uses[line.name] > 1 else line
            for folder, line in found
        ]

    def _keep(self, melodies: Packed, sizes: Ints) -> None:
        self._segments = [melodies.slice(*run) for run in runs_within(sizes, SEGMENT_NOTES)]

    def __getstate__(self) -> dict[str, object]:
        """An index's melodies go into the pickle, so that it depends on no file."""
        return vars(self) | {"_index": None, "_segments": list(self.segments())}

    def __contains__(self, item: object) -> bool:
        """Whether it holds this melody, or one of this name."""
        return item in self._positions if isinstance(item, str) else super().__contains__(item)

    def __len__(self) -> int:
        return int(self.segment_starts[-1])

    def __repr__(self) -> str:
        return f"<Corpus of {len(self):,} melodies>"

    def __iter__(self) -> Iterator[Melody]:
        for segment in self.segments():
            yield from map(Melody.of, segment)

    @overload
    def __getitem__(self, which: int | str) -> Melody: ...
    @overload
    def __getitem__(self, which: slice) -> list[Melody]: ...
    def __getitem__(self, which: int | str | slice) -> Melody | list[Melody]:
        """A melody by its position or its name."""
        if isinstance(which, slice):
            return [self[index] for index in range(len(self))[which]]
        segment, place = self._locate(self._positions[which] if isinstance(which, str) else which)
        return Melody.of(segment.line(place))

    def path_of(self, index: int) -> Path | None:
        """What `load` would take for one melody, if it came from a file that is still there."""
        path = self._files[index] if self._files else None
        if self._root and not is_archive(self._root):
            name = self.name_and_title(index)[0]
            path = self._root / name if os.path.isdir(self._root) else self._root.with_name(name)
        return path if path and os.path.isfile(file_of(path)) else None

    def origin_of(self, index: int) -> str:
        segment, place = self._locate(index)
        return segment.text("origin", place)

    def part_of(self, index: int) -> str:
        segment, place = self._locate(index)
        return segment.text("part", place)

    def name_and_title(self, index: int) -> tuple[str, str]:
        """Those of one melody, without unpacking its notes."""
        segment, place = self._locate(index)
        return segment.text("name", place), segment.text("title", place)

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

    def save(self, path: StrPath) -> None:
        """Write these melodies as an index that stands alone, tied to no files."""
        readings = (Reading([], segment) for segment in self.segments())
        write_index(readings, path_of(path), self.options, None, lines=self._has_lines)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def _encoded_names(self) -> list[bytes]:
        return [name for segment in self.segments() for name in segment.encoded_names()]

    def segments(self, numbers: range | None = None, *, joined: bool = False) -> Iterator[Packed]:
        """All segments, or these. An index's pages are released once the next is asked for."""
        numbers = range(len(self.segment_starts) - 1) if numbers is None else numbers
        if joined and len(numbers) > 1:
            yield Packed.concatenate(list(self.segments(numbers)))
            return
        for number in numbers:
            yield self._segment(number)
            if self._index:
                self._index.release(number)

    def segments_with(self, indices: Ints) -> Iterator[tuple[Packed, Ints]]:
        """Each segment that holds some of these rising indices, with their places in it."""
        edges = indices.searchsorted(self.segment_starts)
        for number in np.flatnonzero(np.diff(edges)).tolist():
            places = indices[edges[number] : edges[number + 1]] - self.segment_starts[number]
            for segment in self.segments(range(number, number + 1)):
                yield segment, places

    def fingerprint(self, numbers: range) -> str | None:
        """The hashes of these segments of an index."""
        stored = self._index and self._index.directory["segments"]
        return repr([stored[number]["hash"] for number in numbers]) if stored else None

    def digest(self) -> bytes:
        """A hash of the music in all lines, leaving out names and titles."""
        digest, music = xxh3_128(), sorted(COLUMNS.keys() - TEXT_COLUMNS)
        for segment in self.segments():
            digest.update(segment.other_starts.tobytes())
            for lines, name in product((segment, segment.others), music):
                digest.update(lines[name].sizes.tobytes() + lines[name].used.tobytes())
        return digest.digest()

    def _segment(self, number: int) -> Packed:
        return self._index.melodies(number) if self._index else self._segments[number]

    def _locate(self, index: int) -> tuple[Packed, int]:
        index = range(len(self))[index]
        number = bisect_right(self.segment_starts, index) - 1
        return self._segment(number), index - int(self.segment_starts[number])


def _is_container(source: object) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    return os.path.isdir(path := path_of(source)) or is_archive(path) or is_index(path)
