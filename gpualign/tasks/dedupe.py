"""Finds the melodies of a corpus that are copies of each other."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Unpack

from gpualign.backends.selection import Keep
from gpualign.corpus.collection import Corpus, CorpusLike
from gpualign.engine.checkpoint import Checkpoint
from gpualign.engine.jobs import blocks
from gpualign.methods import method_for
from gpualign.support.errors import GpualignError
from gpualign.support.options import public
from gpualign.support.table_writers import Row
from gpualign.tasks.duplicate_groups import Grouper
from gpualign.tasks.options import COPY_THRESHOLD, CopyThreshold, Options, Prefilter
from gpualign.transcribe.parts import part_of

DEFAULT_MODEL = "copies"
DUPLICATE_COLUMNS = ("group", "match", "keep", "similarity", "title", "part")


@dataclass(frozen=True)
class Duplicates:
    """Two or more copies of one tune. The first is the one to keep."""

    group: int
    names: tuple[str, ...]
    titles: tuple[str, ...]
    indices: tuple[int, ...]
    """Their positions in the corpus."""
    similarities: tuple[float, ...]
    """Of each to the first."""
    parts: tuple[str, ...]
    """The part of each file that was compared."""

    @property
    def keep(self) -> str:
        return self.names[0]

    def rows(self) -> Iterator[Row]:
        for place, (name, title) in enumerate(zip(self.names, self.titles, strict=True)):
            row = self.group, name, not place, self.similarities[place], title, self.parts[place]
            yield dict(zip(DUPLICATE_COLUMNS, row, strict=True))


@public
def dedupe(
    corpus: CorpusLike,
    *,
    threshold: CopyThreshold = COPY_THRESHOLD,
    prefilter: Prefilter = False,
    **options: Unpack[Options],
) -> list[Duplicates]:
    """Group near-duplicates, in any key and tempo. A long call that is killed can be resumed.

    The one to keep is written rather than performed, then has the most notes, then is a file
    rather than a link, then has the shortest name.
    Each other member reaches the threshold against it. The model is `copies` unless given.

    Parameters
    ----------
    corpus : Corpus, or whatever it takes

    Returns
    -------
    list of Duplicates
        By the name of the one to keep.

    Examples
    --------
    >>> [group.names for group in dedupe(["F4:2 G:2 C5:4", "C4 D G:2"])]
    [('C4 D G:2', 'F4:2 G:2 C5:4')]
    """
    if options.get("mode", "global") != "global":
        raise GpualignError("dedupe compares whole melodies; batch finds the passages they share")
    if options.get("method", "sequence") == "sequence":
        options.setdefault("model", DEFAULT_MODEL)
    method, corpus = method_for(options), Corpus.of(corpus, options)
    grouper, keep = Grouper(corpus, method.ignores), Keep(threshold=threshold)
    with Checkpoint() as checkpoint:
        found = blocks(
            method,
            corpus,
            None,
            options,
            chosen=grouper.to_compare,
            keep=keep,
            prefilter=prefilter,
            checkpoint=checkpoint,
        )
        groups = grouper.groups(found, threshold)
    result = []
    for number, group in enumerate(
        sorted(groups, key=lambda g: int(corpus.name_ranks[g[0][0]])), 1
    ):
        indices, similarities = zip(*group, strict=True)
        names, titles = zip(*map(corpus.name_and_title, indices), strict=True)
        parts = tuple(part_of(corpus.origin_of(index)) for index in indices)
        result.append(Duplicates(number, names, titles, indices, similarities, parts))
    return result
