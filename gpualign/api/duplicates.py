"""Finds the melodies of a corpus that are copies of each other."""

from dataclasses import dataclass, replace
from typing import Unpack

from gpualign.analysis.duplicates import Survey
from gpualign.api.options import Options, split
from gpualign.corpus.collection import Corpus, CorpusLike
from gpualign.engine.jobs import blocks
from gpualign.errors import GpualignError

DEFAULT_THRESHOLD = 0.85
DEFAULT_MODEL = "copies"


@dataclass(frozen=True)
class Duplicates:
    """Two or more copies of one tune. The first is the one to keep."""

    names: tuple[str, ...]
    indices: tuple[int, ...]
    """Their positions in the corpus."""
    similarities: tuple[float, ...]
    """Of each to the first."""

    @property
    def keep(self) -> str:
        return self.names[0]


def dedupe(
    corpus: CorpusLike,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    prefilter: bool = False,
    **options: Unpack[Options],
) -> list[Duplicates]:
    """Groups of near-duplicates in any key and tempo, by the name of the one to keep.

    That one is written rather than performed, then has the most notes, then the shortest name.
    Each of the others is at least `threshold` similar to it, under the `copies` model unless
    another is given. A long call that is killed resumes when it is made again.

    >>> from gpualign import Melody
    >>> tune = Melody.from_notes([(60, 1), (62, 1), (67, 2)], name="tune")
    >>> slower = Melody.from_notes([(65, 2), (67, 2), (72, 4)], name="tune, slower")
    >>> [group.names for group in dedupe([slower, tune])]
    [('tune', 'tune, slower')]
    """
    from gpualign.engine.checkpoint import Checkpoint

    if not 0 < threshold <= 1:
        raise GpualignError("the threshold is a similarity, above 0 and up to 1")
    settings, execution = split(options)
    if settings.mode not in (None, "global"):
        raise GpualignError("dedupe compares whole melodies; batch finds the passages they share")
    if settings.method == "sequence":
        settings = replace(settings, model=settings.model or DEFAULT_MODEL)
    measure, corpus = settings.measure(), Corpus.of(corpus, execution.threads)
    survey = Survey(corpus)
    with Checkpoint() as checkpoint:
        found = blocks(
            measure,
            corpus,
            None,
            execution,
            chosen=survey.to_compare,
            threshold=threshold,
            prefilter=prefilter,
            checkpoint=checkpoint,
        )
        groups = survey.groups(found, threshold)
    return [
        Duplicates(tuple(corpus.names[index] for index, _ in group), *zip(*group, strict=True))
        for group in sorted(groups, key=lambda group: int(corpus.name_ranks[group[0][0]]))
    ]
