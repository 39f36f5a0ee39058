"""Lays the bars of a sheet end to end and joins its ties, which gives a `Score`."""

from itertools import accumulate, chain, pairwise

import numpy as np

from gpualign.core.score import Part, Score, TempoMark
from gpualign.io.bars import HALF_TICK, SLACK, Bar, Sheet, WrittenNote, meter_marks
from gpualign.io.repeats import unfolded
from gpualign.support.arrays import Bools, Floats
from gpualign.support.errors import GpualignError

MAX_SCORE_NOTES = 1_000_000
"""The limit over all staves after unfolding repeats. Each bar also counts as a note."""


def score_of(sheet: Sheet, repeats: bool | None) -> Score:
    """A part for each staff that has notes, as written unless `repeats` asks for playing order."""
    bars, size = [], 0
    for bar in (sheet.form or unfolded(sheet.bars)) if repeats else sheet.bars:
        bars.append(bar)
        if (size := size + len(bar.notes) + 1) > MAX_SCORE_NOTES:
            raise GpualignError(f"the score is over the limit of {MAX_SCORE_NOTES:,} notes")
    lines = [0.0, *accumulate([bar.length for bar in bars])]
    if not (parts := _parts_of(sheet, bars, lines)):
        raise GpualignError("the score has no pitched notes")
    tempos = [
        TempoMark(line, bar.qpm)
        for line, bar in zip(lines, bars, strict=False)
        if bar.qpm and 1 <= bar.qpm < 1000
    ]
    return Score(
        parts,
        meter_marks(lines, [bar.meter for bar in bars]),
        tuple(tempos),
        sheet.signature,
        sheet.title,
        engraved=True,
        remark=sheet.remark,
        bar_numbers=_bar_numbers(bars, lines),
    )


def _bar_numbers(bars: list[Bar], lines: list[float]) -> tuple[tuple[float, int], ...]:
    """The numbers that counting bars by the meter would not give."""
    listed, due_line, due_number = [], 0.0, None
    for line, bar in zip(lines, bars, strict=False):
        if bar.number is not None:
            if bar.number != due_number or abs(line - due_line) > HALF_TICK:
                listed.append((line, bar.number))
            due_line = line + bar.full_length
            due_number = bar.number + 1
    return tuple(listed)


def _parts_of(sheet: Sheet, bars: list[Bar], lines: list[float]) -> list[Part]:
    """Ties are joined after unfolding, since a repeat changes which notes meet."""
    notes = [bar.notes for bar in bars]
    fields = chain.from_iterable(chain.from_iterable(notes))
    table = np.fromiter(fields, float).reshape(-1, len(WrittenNote._fields))
    table[:, 1] += np.repeat(lines[:-1], list(map(len, notes)))
    order = np.lexsort(table.T[3::-1])
    table = table.take(order[table[order, 2] > 0], axis=0)
    if not len(table):
        return []
    staves, onsets, lengths, pitches, tied, voices, spellings = table.T
    if pitches.min() < 0 or pitches.max() > 127:
        raise GpualignError("a note is outside the range of MIDI pitches")
    ends, struck = onsets + lengths, np.ones(len(table), np.bool_)
    if tied.any():
        players = np.take(sheet.instruments, staves.astype(int)) if sheet.instruments else staves
        scopes = (staves * (voices.max() + 1) + voices, staves, players)
        links = _tie_links(onsets, ends, tied > 0, [scope * 128 + pitches for scope in scopes])
        for held, continuation in sorted(links, key=lambda link: -onsets[link[0]]):
            ends[held], struck[continuation] = ends[continuation], False
    columns = (
        onsets,
        ends,
        pitches.astype(np.int8),
        voices.astype(np.int16),
        spellings.astype(np.int8),
    )
    columns = tuple(column[struck] for column in columns)
    edges = np.searchsorted(staves[struck], np.arange(len(sheet.staves) + 1)).tolist()
    parts = []
    for staff, (first, last) in enumerate(pairwise(edges)):
        if first < last:
            onsets, ends, pitches, voices, spellings = (column[first:last] for column in columns)
            name, program = sheet.staves[staff], sheet.programs.get(staff)
            parts.append(Part(onsets, ends, pitches, name, voices, spellings, program))
    return parts


def _tie_links(
    onsets: Floats, ends: Floats, tied: Bools, scopes: list[Floats]
) -> list[tuple[int, int]]:
    """Pair each tied note with the note that starts where it ends, in the first scope that has one.

    A scope gives equal labels to notes that may be tied together. No note continues two others.
    """
    links: list[tuple[int, int]] = []
    waiting, free = np.flatnonzero(tied), np.arange(len(onsets))
    for labels in scopes:
        # Complex numbers sort by their real part, then by their imaginary part.
        places = labels[free] + 1j * onsets[free]
        order = np.argsort(places)
        slack = np.minimum(SLACK, (ends[waiting] - onsets[waiting]) / 2)
        due = labels[waiting] + 1j * ends[waiting]
        first, last = np.searchsorted(places[order], [due - 1j * slack, due + 1j * slack])
        found = np.flatnonzero(first < last)
        claimed, winners = np.unique(first[found], return_index=True)
        links += zip(waiting[found[winners]].tolist(), free[order[claimed]].tolist(), strict=True)
        if len(winners) == len(waiting):
            break
        waiting, free = np.delete(waiting, found[winners]), np.delete(free, order[claimed])
    return links
