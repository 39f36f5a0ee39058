"""Writes and updates an index, and reports what could not be read."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from gpualign import __version__
from gpualign.corpus.decoding import Reading, Skipped
from gpualign.corpus.index_file import IndexFile, IndexWriter, is_index
from gpualign.corpus.options import CorpusOptions, ReadOptions, read_options
from gpualign.corpus.reading import EarlierReading, read_all
from gpualign.corpus.sources import Sources
from gpualign.io.formats import export_advice
from gpualign.support.errors import GpualignError
from gpualign.support.files import StrPath, path_of, replacing
from gpualign.support.options import public
from gpualign.support.text import counted

log = logging.getLogger(__name__)


class IndexSummary(NamedTuple):
    """How many melodies and files an index holds, and which files gave no melody."""

    melodies: int
    files: int
    unchanged: int
    """Files taken from the index that was there before."""
    skipped: list[Skipped]


def write_index(
    readings: Iterable[Reading],
    output: Path,
    options: ReadOptions,
    sources: Sources | None,
    *,
    lines: bool = True,
) -> IndexWriter:
    if output.is_file() and output.stat().st_size and not is_index(output):
        raise GpualignError(f"{output} exists and is not an index; choose another name")
    with replacing(output) as file:
        writer = IndexWriter(file)
        for reading in readings:
            writer.add(reading)
        if not writer.melodies:
            raise no_melodies(
                sources.root if sources else "the corpus",
                writer.skipped,
                sources.unread if sources else {},
            )
        provenance: dict[str, Any] = {"gpualign": __version__, "options": options, "lines": lines}
        if sources:
            root = sources.root.resolve()
            provenance |= {
                "source": str(root),
                "listing": sources.listing,
                "unread": sources.unread,
            }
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
        It keeps its `track`, `key` and `repeats`, unless others are given.

    Returns
    -------
    IndexSummary
    """
    root, output, reading = path_of(source), path_of(output), read_options(options)
    if not root.exists():
        raise GpualignError(f"{source}: no such file or folder")
    if is_index(root):
        raise GpualignError(f"{source} is an index already; name the files that it was made from")
    reading, known = _earlier(output, reading)
    sources = Sources(root)
    readings = read_all(sources, reading, options.get("threads"), known)
    writer = write_index(readings, output, reading, sources)
    log_skipped(writer.skipped, sources.unread)
    return IndexSummary(writer.melodies, writer.files, known.reused, writer.skipped)


def _earlier(path: Path, given: ReadOptions) -> tuple[ReadOptions, EarlierReading]:
    """The options for an update, and what it can take from the index at `path`."""
    options = given
    try:
        if is_index(path):
            stored = options_of(old := IndexFile(path))
            options = read_options(stored | {k: v for k, v in given.items() if v is not None})
            if options != given:
                kept = [f"{k}={v}" for k, v in options.items() if (k, v) not in given.items()]
                log.info("%s keeps %s; delete it to start afresh.", path, ", ".join(kept))
            if options == stored and old.has_lines and old.directory["gpualign"] == __version__:
                return options, EarlierReading(old.readings())
    except GpualignError:
        log.warning("%s cannot be reused, so every file is read again.", path)
    return options, EarlierReading()


def options_of(index: IndexFile) -> ReadOptions:
    return read_options(index.directory["options"])


def log_skipped(skipped: list[Skipped], unread: Mapping[str, int]) -> None:
    for name, cause in skipped:
        log.warning("Skipped %s: %s", name, cause)
    for advice in _advice_on(unread):
        log.warning("Passed over %s.", advice)


def no_melodies(where: object, skipped: list[Skipped], unread: Mapping[str, int]) -> GpualignError:
    if skipped:
        name, cause = skipped[0]
        count = f"{len(skipped):,} skipped"
        return GpualignError(f"{where} holds no melody: {count}, as {name}: {cause}")
    if unread:
        return GpualignError(f"{where} holds only {'; and '.join(_advice_on(unread))}")
    return GpualignError(f"{where} holds no music files")


def _advice_on(unread: Mapping[str, int]) -> list[str]:
    return [
        f"{counted(count, f'{program} file')}: {export_advice(program)}"
        for program, count in sorted(unread.items())
    ]
