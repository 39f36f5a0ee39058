"""Finds the melodies of a corpus that are copies of each other."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Unpack

from gpualign.corpus.collection import Corpus, CorpusLike
from gpualign.methods import method_for
from gpualign.support.errors import GpualignError
from gpualign.support.options import public
from gpualign.support.table_writers import Row
from gpualign.tasks.copy_links import CopyFinder
from gpualign.tasks.options import COPY_THRESHOLD, Candidates, CopyThreshold, Options
from gpualign.tasks.pair_lists import Aligner
from gpualign.transcribe.parts import part_of

DEFAULT_MODEL = "copies"
DUPLICATE_COLUMNS = ("group", "match", "keep", "similarity", "title", "part", "above_chance")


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
    above_chance: tuple[float | None, ...]
    """For a performance that its similarity does not prove, how far its pitches stand from the
    chance level, 0, towards those of the first, 1."""

    @property
    def keep(self) -> str:
        return self.names[0]

    def rows(self) -> Iterator[Row]:
        columns = self.names, self.similarities, self.titles, self.parts, self.above_chance
        for place, (name, *rest) in enumerate(zip(*columns, strict=True)):
            yield dict(zip(DUPLICATE_COLUMNS, (self.group, name, not place, *rest), strict=True))


@public
def dedupe(
    corpus: CorpusLike,
    *,
    threshold: CopyThreshold = None,
    prefilter: Candidates = None,
    **options: Unpack[Options],
) -> list[Duplicates]:
    """Group near-duplicates, in any key and tempo. A long call that is killed can be resumed.

    The one to keep is written rather than performed, then has the most notes, then is a file
    rather than a link, then has the shortest name.
    Each other member reaches the threshold against it. The model is `copies` unless given.
    With that model and no threshold given, a performance also counts if its pitches stand far
    above chance, and the kept file holds them.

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
    if method != method_for({"model": DEFAULT_MODEL}):
        threshold = threshold or COPY_THRESHOLD
    with Aligner(corpus, options) as aligner:
        finder = CopyFinder(aligner, method, threshold, prefilter)
        finder.link()
        finder.complete()
    groups = sorted(finder.grouper.groups(), key=lambda group: int(corpus.name_ranks[group[0][0]]))
    result = []
    for number, group in enumerate(groups, 1):
        indices, similarities = zip(*group, strict=True)
        names, titles = zip(*map(corpus.name_and_title, indices), strict=True)
        parts = tuple(part_of(corpus.origin_of(index)) for index in indices)
        originals = map(finder.grouper.originals.item, indices)
        margins = tuple(finder.margins.get((each, indices[0])) for each in originals)
        result.append(Duplicates(number, names, titles, indices, similarities, parts, margins))
    return result
