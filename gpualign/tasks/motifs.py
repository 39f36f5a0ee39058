"""What recurs in a melody, or what two melodies share."""

from itertools import islice
from typing import Unpack

from gpualign.corpus.loading import MelodyLike, voices_in
from gpualign.methods.sequence.alignment import Alignment, Form, Passage
from gpualign.methods.tree.motive_search import Motive
from gpualign.support.errors import GpualignError
from gpualign.support.options import public
from gpualign.tasks.compare import prepared
from gpualign.tasks.occurrence import forms_of
from gpualign.tasks.options import DEFAULT_TOP, Imitations, Inversion, PairOptions, Top

SECONDS_APART = 0.1
"""Two voices that start a passage closer together than this double each other."""


@public
def passages(
    a: MelodyLike,
    b: MelodyLike | None = None,
    *,
    top: Top = DEFAULT_TOP,
    imitations: Imitations = False,
    inversion: Inversion = False,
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
    forms, found = forms_of(first, inversion), list[tuple[Alignment, Form]]()
    for form, sought in forms.items():
        shared = method.motifs(sought, second, backend)
        # Unlike a repeat, an inversion in one melody is found from both of its places.
        shared = filter(_comes_later, shared) if second is first is not sought else shared
        found += ((each, form) for each in islice(shared, top))
    voices = voices_in(a, options) if imitations and b is None else []
    for voice in voices if len(voices) > 1 else ():
        imitated = [
            (each, form)
            for form, sought in forms.items()
            for each in islice(method.motifs(sought, voice, backend), top)
        ]
        # The part that the melody was taken from would only list its repeats again.
        if imitated and not (_is_doubling(imitated[0][0]) and _covers_half(imitated[0][0])):
            found += (each for each in imitated if not _is_doubling(each[0]))
    found.sort(key=lambda each: -each[0].quality)
    return [
        Passage(each, rank, form, is_repeat=each.b is first)
        for rank, (each, form) in enumerate(found[:top], 1)
    ]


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


def _comes_later(found: Alignment) -> bool:
    earlier, later = found.notes_aligned()
    return earlier.start < later.start


def _covers_half(found: Alignment) -> bool:
    return 2 * len(found.notes_aligned()[0]) > len(found.a)


def _is_doubling(found: Alignment) -> bool:
    assert found.span_a
    assert found.span_b
    return abs(found.span_a.seconds[0] - found.span_b.seconds[0]) < SECONDS_APART
