"""Tells whether an index still matches the files that it was made from."""

import logging
import os
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from gpualign.corpus.decoding import Reading
from gpualign.corpus.index_file import IndexFile
from gpualign.corpus.sources import Sources, is_archive

log = logging.getLogger(__name__)


def changed_source(index: IndexFile) -> Path | None:
    """The folder or archive behind an index, if it has changed. Says so where it cannot tell."""
    if (root := source_of(index)) is None:
        return None
    if not root.exists():
        log.warning("%s is used as it is: its source, %s, is not there.", index.path, root)
        return None
    sources = Sources(root)
    if index.version > 1 and sources.list_quickly() == index.directory["listing"]:
        return None
    if is_archive(root) and index.directory.get("containers") == {"": root.stat().st_mtime_ns}:
        return None
    stored = (file for reading in readings_of(index, root) for file in reading.files)
    pairs = zip_longest(stored, sources)
    if not all(file and source and file.describes(source) for file, source in pairs):
        return root
    if index.version > 1:
        log.info("%s is up to date, but opens faster after `gpualign index`.", index.path)
    return None


def readings_of(index: IndexFile, root: Path) -> Iterator[Reading]:
    """What an index holds, with a stamp for each file.

    Version 1 has none, and knows a file by its size and time. So where two files share those,
    one that was renamed or touched since the index was written counts as changed.
    """
    if index.version > 1 or is_archive(root):
        yield from index.readings()
        return
    uses = Counter(file[1:3] for reading in index.readings() for file in reading.files)
    written = index.path.stat().st_ctime_ns
    stamps = {
        file.name: file.stamp
        for file in Sources(root)
        if uses[file[1:3]] < 2
        or not isinstance(file.content, str)
        or Path(file.content).stat().st_ctime_ns <= written
    }
    for files, melodies in index.readings():
        yield Reading([file._replace(stamp=stamps.get(file.name, 0)) for file in files], melodies)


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
