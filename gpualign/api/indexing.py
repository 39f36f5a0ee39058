"""Reads a corpus once, into a file that serves in its place."""

from pathlib import Path
from typing import Unpack

from gpualign.corpus.collection import log_skipped
from gpualign.corpus.index_file import is_index
from gpualign.corpus.indexing import IndexSummary, update_index
from gpualign.corpus.loading import ReadKeywords, read_options
from gpualign.errors import GpualignError
from gpualign.files import StrPath


def index(
    source: StrPath, output: StrPath, *, threads: int | None = None, **reading: Unpack[ReadKeywords]
) -> IndexSummary:
    """Index a folder, an archive or a file. An index at `output` is updated, all or nothing."""
    if not Path(source).exists():
        raise GpualignError(f"{source}: no such file or folder")
    if is_index(Path(source)):
        raise GpualignError(f"{source} is an index already; name the files that it was made from")
    summary = update_index(Path(source), Path(output), read_options(**reading), threads)
    log_skipped(summary.skipped)
    return summary
