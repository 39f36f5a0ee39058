"""Writes an index, and tells whether one still matches the files that it was made from."""

import logging
import os
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from gpualign import __version__
from gpualign.corpus.decoding import Reading, Skipped
from gpualign.corpus.index_file import IndexFile, IndexWriter, is_index
from gpualign.corpus.options import CorpusOptions, ReadOptions, read_options
from gpualign.corpus.reading import EarlierReading, read_all
from gpualign.corpus.sources import Sources, is_archive
from gpualign.support.errors import GpualignError
from gpualign.support.files import StrPath, path_of, replacing
from gpualign.support.options import public

log = logging.getLogger(__name__)

MAX_FILES_CHECKED = 200_000
"""Past this, looking at every file would take many times as long as a search."""


class IndexSummary(NamedTuple):
    melodies: int
    files: int
    unchanged: int
    """Files taken from the index that was there before."""
    skipped: list[Skipped]


def write_index(
    readings: Iterable[Reading], output: Path, options: ReadOptions, sources: Sources | None
) -> IndexWriter:
    if output.is_file() and output.stat().st_size and not is_index(output):
        raise GpualignError(f"{output} exists and is not an index; choose another name")
    with replacing(output) as file:
        writer = IndexWriter(file)
        for reading in readings:
            writer.add(reading)
        if not writer.melodies:
            raise no_melodies(sources.root if sources else "the corpus", writer.skipped)
        provenance: dict[str, Any] = {"gpualign": __version__, "options": options}
        if sources:
            root = sources.root.resolve()
            provenance |= {"source": str(root), "containers": sources.containers}
            provenance["place"] = str(output.resolve().parent)
        writer.finish(provenance)
    return writer


@public
def index(source: StrPath, output: StrPath, **options: Unpack[CorpusOptions]) -> IndexSummary:
    """Read a corpus once, into a file that serves in its place.

    Parameters
    ----------
    source : path
        A folder, an archive or a file.
    output : path
        The index. One that exists is updated, all or nothing, by reading only what changed.

    Returns
    -------
    IndexSummary
    """
    root, output, reading = path_of(source), path_of(output), read_options(options)
    if not root.exists():
        raise GpualignError(f"{source}: no such file or folder")
    if is_index(root):
        raise GpualignError(f"{source} is an index already; name the files that it was made from")
    known, sources = _reusable(output, reading), Sources(root)
    readings = read_all(sources, reading, options.get("threads"), known)
    writer = write_index(readings, output, reading, sources)
    log_skipped(writer.skipped)
    return IndexSummary(writer.melodies, writer.files, known.reused, writer.skipped)


def _reusable(path: Path, options: ReadOptions) -> EarlierReading:
    try:
        old = IndexFile(path) if is_index(path) else None
        if old and options_of(old) == options and old.directory["gpualign"] == __version__:
            return EarlierReading(old.readings())
    except GpualignError:
        log.warning("%s cannot be reused, so every file is read again.", path)
    return EarlierReading()


def options_of(index: IndexFile) -> ReadOptions:
    return read_options(index.directory["options"])


def log_skipped(skipped: list[Skipped]) -> None:
    for name, cause in skipped:
        log.warning("Skipped %s: %s", name, cause)


def changed_source(index: IndexFile) -> Path | None:
    """The folder or archive behind an index, if it has changed. Says so where it cannot tell."""
    if (root := source_of(index)) is None:
        return None
    if not root.exists():
        log.warning("%s is used as it is: its source, %s, is not there.", index.path, root)
        return None
    containers = index.directory["containers"].items()
    if all(_time_of(root / name) == time for name, time in containers):
        if is_archive(root):
            return None
        if index.directory["files"] > MAX_FILES_CHECKED:
            log.warning(
                "%s has too many files to check for edits; after one, run `gpualign index`.",
                index.path,
            )
            return None
    stored = (file[:3] for reading in index.readings() for file in reading.files)
    present = (source[:3] for source in Sources(root))
    return root if any(old != new for old, new in zip_longest(stored, present)) else None


def source_of(index: IndexFile) -> Path | None:
    """An index that was moved or copied along with its files belongs to those beside it."""
    if "source" not in index.directory:
        return None
    root, here = Path(index.directory["source"]), index.path.resolve().parent
    if str(here) == index.directory["place"] or root.drive != Path(index.directory["place"]).drive:
        return root
    beside = (here / os.path.relpath(root, index.directory["place"])).resolve()
    names = (file.name for file in next(index.readings()).files)
    return (
        beside if beside.is_file() or any(os.path.exists(beside / name) for name in names) else root
    )


def no_melodies(where: object, skipped: list[Skipped]) -> GpualignError:
    if not skipped:
        return GpualignError(f"{where} holds no music files")
    name, cause = skipped[0]
    return GpualignError(f"{where} holds no melody: {len(skipped):,} skipped, as {name}: {cause}")


def _time_of(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None
