"""Turns arguments into melodies."""

import logging
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gpualign.corpus.collection import Corpus
from gpualign.corpus.loading import ReadKeywords, load, read_file, read_options
from gpualign.io.extract import LOWER_VOICE, VOICES
from gpualign.melody import Melody
from gpualign.report.text import counted

log = logging.getLogger(__name__)

_TYPED = re.compile(r"(?i)\s*([a-gr][#b♯♭]?\d?|\d+|rest)(:\S+)?[\s,][^.]*(\.\d[^.]*)*")


def melody_from(argument: str, read: ReadKeywords) -> Melody:
    """A file, or notes as typed."""
    if not _is_typed(argument):
        return load(argument, **read)
    from gpualign.io.typed import parse_notes

    return replace(parse_notes(argument), key=read_options(**read).key)


def parts_from(argument: str, read: ReadKeywords) -> list[Melody]:
    """The top line of each part of a file, or the two voices of its only part."""
    if _is_typed(argument):
        return []
    parts = read_file(Path(argument), replace(read_options(**read), track=VOICES))[0]
    return [
        replace(part, name=LOWER_VOICE) if part.origin.startswith(LOWER_VOICE) else part
        for part in parts
    ]


def queries_from(arguments: Sequence[str], read: ReadKeywords, threads: int | None) -> Corpus:
    """Files, folders and typed notes, as one corpus."""
    parts = [
        Corpus([melody_from(each, read)])
        if _is_typed(each)
        else Corpus(each, threads=threads, **read)
        for each in arguments
    ]
    if len(parts) == 1:
        return parts[0]
    uses = Counter(name for part in parts for name in part.names)

    def told_apart(melody: Melody, argument: str) -> Melody:
        folder = argument if os.path.isdir(argument) else os.path.dirname(argument)
        clash = uses[melody.name] > 1 and folder and not _is_typed(argument)
        return replace(melody, name=f"{folder.rstrip('/')}/{melody.name}") if clash else melody

    return Corpus(
        [told_apart(m, a) for part, a in zip(parts, arguments, strict=True) for m in part]
    )


def corpus_from(argument: str, read: ReadKeywords, threads: int | None) -> Corpus:
    corpus = Corpus(argument, threads=threads, **read)
    log.info(
        "Read %s; skipped %d.", counted(len(corpus), "melody", "melodies"), len(corpus.skipped)
    )
    return corpus


def _is_typed(argument: str) -> bool:
    return bool(_TYPED.fullmatch(argument)) and not os.path.exists(argument)
