"""A corpus that stays ready to search, and the questions that the page asks of it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from gpualign.backends import BackendError, choose_backend
from gpualign.core.notation import REST
from gpualign.corpus.collection import Corpus
from gpualign.corpus.loading import melodies_given
from gpualign.corpus.options import ReadOptions
from gpualign.display.page.figures import melody_figure
from gpualign.engine.options import LocalExecution
from gpualign.melody import Melody
from gpualign.methods import method_for
from gpualign.support.errors import GpualignError
from gpualign.support.options import options_in, picked
from gpualign.support.text import counted
from gpualign.tasks.find import FEWEST_NOTES, find
from gpualign.tasks.hit import Hit
from gpualign.tasks.occurrence import Occurrence
from gpualign.tasks.options import PairOptions
from gpualign.tasks.search import search

MOST_NOTES, MOST_HITS, MOST_PIECES = 2_000, 200, 200
_REHEARSALS = ("C4 D E C E F G A", "C4:1 D E:2 C G:3/2 F:1/2 E D", "C4:1 D E F G:2 E:2 " * 8)
"""Pitches alone, an excerpt and a whole tune."""


class Query(NamedTuple):
    melody: Melody
    remark: str = ""
    source: str | None = None
    """The name of the hit that it was taken from, which would only find itself."""

    @classmethod
    def read(cls, content: str | bytes, name: str = "") -> "Query":
        """From typed notes, or from the bytes of a file, whose name gives only its format."""
        melody, *others = melodies_given(content, name)
        if len(melody) > MOST_NOTES:
            raise GpualignError(
                f"the query has {len(melody):,} notes, and this page takes {MOST_NOTES:,};"
                " gpualign batch takes longer ones"
            )
        if others:
            return cls(melody, f"This is the first of the file's {len(others) + 1:,} tunes.")
        return cls(melody, "No lengths are given, so the rhythm is ignored." * melody.untimed)

    @classmethod
    def like(cls, found: Hit | Occurrence) -> "Query":
        """The whole tune or, from a long piece or a list of occurrences, the passage."""
        if isinstance(found, Hit) and len(found.melody) <= MOST_NOTES:
            return cls(found.melody, source=found.match)
        notes = found.alignment.notes_aligned()[1][:MOST_NOTES]
        passage = replace(found.alignment.b[notes.start : notes.stop], name=found.match)
        return cls(passage, "The query is the passage that matched.")

    @property
    def is_searchable(self) -> bool:
        return int((self.melody.pitches != REST).sum()) >= FEWEST_NOTES


class Resident:
    def __init__(self, corpus: Corpus, name: str, options: PairOptions) -> None:
        self.corpus, self.name = corpus.with_lines(), name
        self._options: dict[str, Any] = {
            option: value
            for option, value in options.items()
            if option not in options_in(ReadOptions)
        }
        if options.get("backend", "auto") == "auto":
            # One search seldom repays starting a GPU, but a session does.
            with suppress(BackendError):
                kernels = method_for(options, "auto").kernels
                self._options["backend"] = choose_backend("cuda", kernels).name
        # The corpus is encoded, and the kernels and fonts are loaded, before anyone waits for them.
        for query in map(Query.read, _REHEARSALS):
            self.hits(query, None, 1)[0].trace()
            melody_figure(query.melody, MOST_NOTES, name="")
            find(query.melody, query.melody, **picked(LocalExecution, self._options))

    def hits(self, query: Query, mode: str | None, count: int) -> list[Hit]:
        options: dict[str, Any] = self._options | ({"mode": mode} if mode else {})
        hits = search(self.corpus, query.melody, top=count + bool(query.source), **options)
        hits = [hit for hit in hits if hit.match != query.source][:count]
        for rank, hit in enumerate(hits, 1):
            hit.rank = rank
        return hits

    def occurrences(self, query: Query, inversion: bool) -> list[Occurrence]:
        execution = picked(LocalExecution, self._options)
        return find(self.corpus, query.melody, inversion=inversion, pieces=MOST_PIECES, **execution)


def summary_of(found: Sequence[Occurrence]) -> str:
    pieces = len({each.match for each in found})
    summary = f"{counted(len(found), 'occurrence')} in {counted(pieces, 'piece')}."
    return summary + " These are the best pieces; gpualign find lists all." * (
        pieces >= MOST_PIECES
    )
