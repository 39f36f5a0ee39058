"""What recurs in a melody, or what two melodies share."""

from itertools import islice
from typing import Unpack

from gpualign.corpus.loading import MelodyLike, voices_in
from gpualign.methods.sequence.alignment import Alignment, Passage
from gpualign.methods.tree.motive_search import Motive
from gpualign.support.errors import GpualignError
from gpualign.support.options import public
from gpualign.tasks.compare import prepared
from gpualign.tasks.options import DEFAULT_TOP, Imitations, PairOptions, Top

SECONDS_APART = 0.1
"""Two voices that start a passage closer together than this double each other."""


@public
def passages(
    a: MelodyLike,
    b: MelodyLike | None = None,
    *,
    top: Top = DEFAULT_TOP,
    imitations: Imitations = False,
    **options: Unpack[PairOptions],
) -> list[Passage]:
    """The best local alignments that link no pair of notes twice.

    Parameters
    ----------
    a, b : Melody, or whatever `load` takes
        With no `b`, find the repeats in `a`.

    Returns
    -------
    list of Passage
        Each is an `Alignment`.

    Examples
    --------
    >>> (repeat,) = passages("C4 D E:2 C B4:3 C4 D E:2 C", top=1)
    >>> repeat.span_a.notes, repeat.span_b.notes
    (range(0, 4), range(5, 9))
    """
    method, first, second, backend = prepared(a, a if b is None else b, options, "local")
    found: list[Alignment] = list(islice(method.motifs(first, second, backend), top))
    voices = voices_in(a, options) if imitations and b is None else []
    for voice in voices if len(voices) > 1 else ():
        shared = list(islice(method.motifs(first, voice, backend), top))
        # The part that the melody was taken from would only list its repeats again.
        if shared and not (_is_doubling(shared[0]) and _covers_half(shared[0])):
            found += (each for each in shared if not _is_doubling(each))
    found.sort(key=lambda each: -each.quality)
    return [Passage(each, rank) for rank, each in enumerate(found[:top], 1)]


@public
def motives(
    a: MelodyLike,
    b: MelodyLike | None = None,
    *,
    top: Top = DEFAULT_TOP,
    **options: Unpack[PairOptions],
) -> list[Motive]:
    """The subtrees that recur, exactly or nearly. The method is `tree` unless given.

    Parameters
    ----------
    a, b : Melody, or whatever `load` takes
        With `b`, find the subtrees that both have.

    Returns
    -------
    list of Motive
        Those that account for the most notes come first.
    """
    options.setdefault("method", "tree")
    method, first, second, backend = prepared(a, a if b is None else b, options)
    if "tree" not in method.kernels:
        raise GpualignError("motives need the tree method")
    return list(islice(method.motifs(first, second, backend), top))


def _covers_half(found: Alignment) -> bool:
    return 2 * len(found.notes_aligned()[0]) > len(found.a)


def _is_doubling(found: Alignment) -> bool:
    assert found.span_a
    assert found.span_b
    return abs(found.span_a.seconds[0] - found.span_b.seconds[0]) < SECONDS_APART
