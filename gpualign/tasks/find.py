"""Every occurrence of a theme, in every line of each piece."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from statistics import median_high
from typing import NamedTuple, Unpack, cast

import numpy as np

from gpualign.backends import choose_backend
from gpualign.backends.base import Backend
from gpualign.backends.selection import Keep, Selection
from gpualign.core.notation import REST
from gpualign.core.packed import Packed
from gpualign.corpus.collection import Corpus, CorpusLike
from gpualign.engine.gather import ranked
from gpualign.engine.jobs import blocks
from gpualign.melody import Melody
from gpualign.methods import method_for
from gpualign.methods.base import AnyMethod
from gpualign.methods.crossings import crossings
from gpualign.methods.sequence.alignment import Alignment, Form
from gpualign.model.key import key_of
from gpualign.model.weights import Model
from gpualign.support.errors import GpualignError
from gpualign.support.options import public
from gpualign.support.progress import progress
from gpualign.tasks.occurrence import Occurrence, distinct, forms_of
from gpualign.tasks.options import FindOptions, Inversion, MaxEvalue, Pieces, ThemeThreshold
from gpualign.tasks.significance import Significance
from gpualign.tasks.untimed import for_untimed

FEWEST_NOTES = 3
CUT_OFF, CUT_OFF_NOTES, FOR_PITCHES_ALONE = 0.7, 1.3, 0.05
CHANCE_PIECES = 0.5
PIECES_AT_ONCE = 256


class _Stretch(NamedTuple):
    piece: int
    notes: Melody


@public
def find(
    corpus: CorpusLike,
    theme: CorpusLike,
    *,
    inversion: Inversion = False,
    threshold: ThemeThreshold = None,
    max_evalue: MaxEvalue = None,
    pieces: Pieces = None,
    **options: Unpack[FindOptions],
) -> list[Occurrence]:
    """List every occurrence of a theme, in any voice, key and note values.

    The model is `themes` unless given, which allows for tonal answers and changes of mode.

    Parameters
    ----------
    corpus : Corpus, or whatever it takes
    theme : Melody, or whatever `load` takes, or several of these

    Returns
    -------
    list of Occurrence
        By theme, then by piece, then in score order.

    Examples
    --------
    >>> piece = "C4 D E:2 C G A G:2 r:3 G4 A Bb:2 G D5 E D:2"
    >>> [(each.first_bar, each.transposition) for each in find(piece, "C4 D E:2 C G A G:2")]
    [(1, 0), (4, 7)]
    """
    corpus, found = Corpus.of(corpus, options).with_lines(), list[Occurrence]()
    by_pitch, keep = (
        replace(Model.load("themes"), tempo="none", max_group=1),
        Keep(pieces, threshold),
    )
    for each in Corpus.of(theme, options):
        asked = for_untimed(options, by_pitch) if each.untimed else options
        model = Model.load(asked.get("model") or "themes")
        forms = forms_of(_trimmed(each, model), inversion)
        found += _occurrences(corpus, forms, model, keep, max_evalue, options)
    return found


def cut_off(theme: Melody) -> float:
    """From 16 notes up, under one unrelated quartet movement in twenty reaches this."""
    notes = int(np.count_nonzero(theme.pitches != REST))
    return min(CUT_OFF + CUT_OFF_NOTES / notes + FOR_PITCHES_ALONE * theme.untimed, 1)


def _occurrences(
    corpus: Corpus,
    forms: dict[Form, Melody],
    model: Model,
    keep: Keep,
    max_evalue: float | None,
    options: FindOptions,
) -> Iterator[Occurrence]:
    """One search finds the pieces that hold the theme, and only those are gone through."""
    theme, queries = forms["original"], Corpus(Packed.of(list(forms.values())))
    method = method_for({"model": model}, "within")
    significance = Significance(method, queries, np.arange(len(forms)), corpus, options)
    least = to_hold = np.full(len(forms), keep.threshold or (0.0 if max_evalue else cut_off(theme)))
    if max_evalue:
        least = to_hold = np.maximum(least, significance.least_similarities(max_evalue))
    elif not keep.threshold:
        # A piece needs one entry that is exact, or that chance would give in few others.
        to_hold = significance.least_similarities(CHANCE_PIECES).clip(least, 1)
        least = np.where(to_hold < 1, least, 1)
    found = blocks(method, queries, corpus, options, keep=Keep(keep.top), least=to_hold)
    hits = ranked(found, corpus.name_ranks, keep.top)

    holders = np.unique(hits.targets)
    backend = choose_backend(options.get("backend"), method.kernels)
    with progress("Tracing", len(holders)) as advance:
        for start in range(0, len(holders), PIECES_AT_ONCE):
            pieces = [corpus[index] for index in holders[start : start + PIECES_AT_ONCE].tolist()]
            entries: list[list[Occurrence]] = [[] for _ in pieces]
            for query, (form, sought) in enumerate(forms.items()):
                for piece, entry in _entries(method, sought, pieces, least[query], backend):
                    evalue = significance.evalue(query, entry.similarity)
                    entries[piece].append(Occurrence.of(entry, form, pieces[piece], evalue))
            yield from chain.from_iterable(map(distinct, entries))
            advance(len(pieces))


def _trimmed(theme: Melody, model: Model) -> Melody:
    """Entries end in many ways, so in free tempo a long last note counts as a usual one."""
    sounding = np.flatnonzero(theme.pitches != REST)
    if len(sounding) < FEWEST_NOTES:
        raise GpualignError(f"the theme {theme.name!r} has fewer than {FEWEST_NOTES} notes")
    theme = theme[sounding[0] : sounding[-1] + 1]
    if model.tempo == "written":
        return theme
    *lengths, last = theme.lengths.tolist()
    return replace(theme, lengths=np.array([*lengths, min(last, median_high(lengths))]))


def _entries(
    method: AnyMethod, theme: Melody, pieces: list[Melody], least: float, backend: Backend
) -> Iterator[tuple[int, Alignment]]:
    """Each round traces the best match in each stretch, and goes on with both sides of it."""
    query, fewest = method.encode(Packed.of([theme])), len(theme) // 2
    stretches = [
        _Stretch(number, line if "key" in method.ignores else replace(line, key=key_of(line)))
        for number, piece in enumerate(pieces)
        for line in (piece[:], *piece.lines[1:], *crossings(theme, piece))
    ]
    while stretches:
        targets = method.encode(Packed.of([each.notes for each in stretches]))
        pairs = Selection(np.zeros(1, np.int32), np.arange(len(stretches), dtype=np.int32))
        hits = method.search(query, targets, pairs, Keep(threshold=least), backend)
        matched, stretches = [stretches[each] for each in np.sort(hits.targets)], []
        for piece, notes in matched:
            entry = cast(Alignment, method.align(theme, notes, backend))
            if entry.span_b:
                yield piece, entry
                stretches += (
                    _Stretch(piece, side) for side in _sides(notes, entry.span_b.notes, fewest)
                )


def _sides(line: Melody, entry: range, fewest: int) -> Iterator[Melody]:
    """One entry may end on the note that the next begins with."""
    for side in (
        slice(min(entry.start + 1, entry.stop - 1)),
        slice(max(entry.stop - 1, entry.start + 1), None),
    ):
        if np.count_nonzero(line.pitches[side] != REST) > fewest:
            yield line[side]
