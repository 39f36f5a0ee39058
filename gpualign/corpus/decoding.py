"""From files to named lines, in this process."""

from collections.abc import Sequence
from typing import NamedTuple

from gpualign.core.line import Line
from gpualign.core.packed import Packed
from gpualign.core.score import Score
from gpualign.corpus.options import ReadOptions
from gpualign.corpus.sources import Source
from gpualign.io.formats import read_scores
from gpualign.support.errors import GpualignError, attempt
from gpualign.transcribe.lines import lines_of
from gpualign.transcribe.parts import voices_of

Tunes = dict[str, Score | GpualignError]
"""The scores of one file by name. Tune N of several is `FILE#N`."""


class Skipped(NamedTuple):
    """A file, or one tune of a file, that gave no melody."""

    name: str
    cause: str


class FileRecord(NamedTuple):
    """What became of one file."""

    name: str
    size: int
    version: int
    melodies: int
    skipped: list[Skipped]
    stamp: int = 0
    checksum: int = 0

    def describes(self, source: Source) -> bool:
        """Whether the file is as it was. Its bytes are read only if its stamp alone has changed."""
        return self[:3] == source[:3] and (
            self.stamp == source.stamp or self.checksum == source.checksum()
        )


class Reading(NamedTuple):
    """A run of files, and their melodies in the same order."""

    files: list[FileRecord]
    melodies: Packed

    @staticmethod
    def join(parts: Sequence["Reading"]) -> "Reading":
        files = [file for part in parts for file in part.files]
        return Reading(files, Packed.concatenate([part.melodies for part in parts]))


def tunes_in(sources: Sequence[Source], options: ReadOptions) -> list[Tunes]:
    found = read_scores([(each.name, each.read()) for each in sources], options.get("repeats"))
    return [
        {f"{file.name}#{n}" if len(scores) > 1 else file.name: s for n, s in enumerate(scores, 1)}
        for file, scores in zip(sources, found, strict=True)
    ]


def lines_in(files: list[Tunes], options: ReadOptions) -> list[tuple[list[Line], list[Skipped]]]:
    """Each file's lines, and its tunes that failed. As in `read_scores`, files go step by step."""
    track, key = options.get("track"), options.get("key")
    voices = [[attempt(voices_of, score, track) for score in tunes.values()] for tunes in files]
    found = []
    for tunes, chosen in zip(files, voices, strict=True):
        lines, skipped = list[Line](), list[Skipped]()
        for (name, score), some in zip(tunes.items(), chosen, strict=True):
            if isinstance(
                written := attempt(lines_of, some, score, track, name, key), GpualignError
            ):
                skipped.append(Skipped(name, str(written)))
            else:
                lines += written
        found.append((lines, skipped))
    return found


def read_batch(sources: list[Source], options: ReadOptions) -> Reading:
    sources = [Source(s.name, s.size, s.version, s.read(), s.stamp) for s in sources]
    found = lines_in(tunes_in(sources, options), options)
    files = [
        FileRecord(s.name, s.size, s.version, len(lines), skipped, s.stamp, s.checksum())
        for s, (lines, skipped) in zip(sources, found, strict=True)
    ]
    return Reading(files, Packed.of([line for lines, _ in found for line in lines]))
