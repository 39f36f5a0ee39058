"""Follows a theme through all the notes of a piece, for entries that pass from line to line.

Keyboard scores move a voice between staves and voice numbers, and no separation mends them all.
Two notes that agree with a step of the theme imply a key and a tempo. From there, each further
note is the nearest in pitch of those that start when it is due. The result is only a candidate,
which is then aligned like any other line.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpualign.core.loops import separate
from gpualign.core.notation import REST, TICKS
from gpualign.melody import Melody
from gpualign.support.arrays import Floats, Ints
from gpualign.support.jit import jit

FEWEST_NOTES = 8
"""A shorter theme can be pieced together from almost any texture."""
SUCCESSORS = 48
ON_TIME = 0.25
"""A note may be early or late by this share of the step that leads to it."""
SHORTEST, LONGEST = 0.6, 1.5
"""Times the length that is due. Any other note belongs to another figure."""
FAULTS = np.array([0, 0.25, 0.5])
"""By semitones of error. A missing note is one fault."""
FAULTS_PER_NOTE = 0.2
MISSING = -1


class Notes(NamedTuple):
    """In order of time, in seconds. A note that lies in several lines is listed for each."""

    onsets: Floats
    lengths: Floats
    pitches: Ints
    lines: Ints
    places: Ints
    """In its line."""


def notes_of(piece: Melody) -> Notes:
    columns = []
    for number, line in enumerate(piece.lines):
        places = np.flatnonzero(line.pitches != REST)
        onsets, ends = line.seconds()[places].astype(float).T
        pitches = line.pitches[places].astype(np.int64)
        columns.append((onsets, ends - onsets, pitches, np.full(len(places), number), places))
    joined = Notes(*map(np.concatenate, zip(*columns, strict=True)))
    order = np.lexsort((joined.pitches, joined.onsets.round(3)))
    return Notes._make(column[order] for column in joined)


def crossings(theme: Melody, piece: Melody) -> Iterator[Melody]:
    """Runs of notes that resemble the theme and lie in no one line of the piece."""
    sounding = theme.pitches != REST
    if not piece.others or theme.untimed or sounding.sum() < FEWEST_NOTES:
        return
    notes, lines = notes_of(piece), piece.lines
    is_first = (np.diff(notes.onsets.round(3), prepend=-1) != 0) | (
        np.diff(notes.pitches, prepend=REST) != 0
    )
    firsts = np.flatnonzero(is_first)
    shortest, longest = (each.reduceat(notes.lengths, firsts) for each in (np.minimum, np.maximum))
    own = theme.onsets[:-1][sounding], theme.lengths[sounding], theme.pitches[sounding]
    distinct = notes.onsets[firsts], shortest, longest, notes.pitches[firsts]
    holders = np.split(np.arange(len(is_first)), firsts[1:])
    for run in np.unique(_runs(tuple(each.astype(float) for each in own), distinct), axis=0):
        held = [holders[note] for note in run if note != MISSING]
        (line, count), *_ = Counter(notes.lines[np.concatenate(held)].tolist()).most_common()
        if count < len(held):
            chosen = np.array([each[notes.lengths[each].argmax()] for each in held])
            yield _as_melody(Notes._make(column[chosen] for column in notes), lines, line)


def _as_melody(run: Notes, lines: tuple[Melody, ...], chief: int) -> Melody:
    """It takes its bars from the line of its first note, and its name from the `chief` line."""
    frame = lines[int(run.lines[0])][int(run.places[0]) :]
    edges = np.append(run.onsets, run.onsets[-1] + run.lengths[-1])
    ticks = ((edges - edges[0]) * frame.tempos[0].qpm * TICKS / 60 + 0.5).astype(np.int64)
    separate(ticks)
    sources = [(lines[n].spellings, place) for n, place in zip(run.lines, run.places, strict=True)]
    spelled = [spellings[place] for spellings, place in sources if spellings is not None]
    return replace(
        frame,
        pitches=run.pitches,
        lengths=np.diff(ticks),
        played=np.column_stack([edges[:-1], edges[1:]]),
        chords=frame.chords[:0],
        spellings=np.array(spelled) if len(spelled) == len(sources) else None,
        part=lines[chief].part,
        origin="across voices",
    )


@jit
def _runs(theme: tuple[Floats, ...], piece: tuple[Floats, Floats, Floats, Ints]) -> Ints:
    """For each run, the note that answers each of the theme's."""
    (times, _, own), (onsets, _, _, pitches) = theme, piece
    count, found = len(own), []
    run = np.empty(count, np.int64)
    for seed in (count // 4, count // 2, 3 * count // 4):
        for first in range(len(onsets)):
            for second in range(first + 1, min(first + SUCCESSORS, len(onsets))):
                tempo = (onsets[second] - onsets[first]) / (times[seed + 1] - times[seed])
                shift = pitches[first] - own[seed]
                if tempo > 0 and abs(pitches[second] - shift - own[seed + 1]) <= 1:
                    run[seed], spare = first, FAULTS_PER_NOTE * count
                    for direction in (1, -1):
                        spare = _follow(theme, piece, run, seed, direction, tempo, shift, spare)
                    if spare >= 0:
                        found.append(run.copy())
    runs = np.empty((len(found), count), np.int64)
    for number, each in enumerate(found):
        runs[number] = each
    return runs


@jit
def _follow(
    theme: tuple[Floats, ...],
    piece: tuple[Floats, Floats, Floats, Ints],
    run: Ints,
    seed: int,
    direction: int,
    tempo: float,
    shift: float,
    spare: float,
) -> float:
    """Fill in the run on one side of its seed. Return how many faults may still be made."""
    (times, lengths, own), (onsets, shortest, longest, pitches) = theme, piece
    known, note = seed, seed + direction
    while 0 <= note < len(own) and spare >= 0:
        due = onsets[run[known]] + (times[note] - times[known]) * tempo
        slack = ON_TIME * abs(times[note] - times[note - direction]) * tempo
        # The first and last notes of an entry may have any length.
        length, is_end = lengths[note] * tempo, note in (0, len(own) - 1)
        run[note], least, other = MISSING, 1.0, run[known] + direction
        while 0 <= other < len(onsets) and (onsets[other] - due) * direction <= slack:
            error = int(abs(pitches[other] - shift - own[note]))
            lasts = longest[other] >= SHORTEST * length and shortest[other] <= LONGEST * length
            fits = abs(onsets[other] - due) <= slack and (lasts or is_end) and error < len(FAULTS)
            if fits and FAULTS[error] < least:
                run[note], least = other, FAULTS[error]
            other += direction
        known = known if run[note] == MISSING else note
        note, spare = note + direction, spare - least
    return spare
