"""What dedupe knows of each melody before aligning any: its exact copies and its size."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_128, xxh3_128_digest

from gpualign.core.loops import SILENCE, histograms
from gpualign.core.notation import REST, TICKS
from gpualign.core.packed import Packed
from gpualign.corpus.collection import Corpus
from gpualign.corpus.loading import file_of, score_in
from gpualign.methods.ngrams import distinct_figures
from gpualign.methods.sequence.encoding import Scaling, encode
from gpualign.model.weights import Model
from gpualign.support.arrays import Bools, Floats, Ints
from gpualign.transcribe.parts import ONLY_PART

# Short or monotonous melodies resemble each other by chance. Tolerance is 0 at the first value of
# each pair, and rises to 1 at the second.
PITCHES_HELD = (6, 24)
SHARE_OFF_COMMONEST_PITCH = (0.2, 0.5)
RIFF_NOTES, RIFF_PLAYS = (18, 48), (3, 8)
"""A line that folds to 18 notes is a riff if it plays them 3 times, and one of 48 if 8 times."""
MOST_LINKS = 40


class Summary(NamedTuple):
    """One value for each melody."""

    digests: Any
    """Equal for melodies that are certainly copies, and that the method cannot tell apart."""
    notes: Ints
    """With repeats counted once."""
    played_notes: Ints
    figures: Floats
    """The effective number of interval n-grams, which a loop or a sequence does not raise."""
    performed: Bools
    chordal: Bools
    """Whether the line is the skyline of a part with chords."""
    tolerance: Floats
    """The share of 1 − threshold by which a copy of this melody may differ."""


def summary_of(corpus: Corpus, ignores: set[str]) -> Summary:
    """`ignores` is that of the method."""
    parts = (_summary(segment, ignores) for segment in corpus.segments())
    summary = Summary(*map(np.concatenate, zip(*parts, strict=True)))
    # A riff, a drone or a chord may stand in many different pieces, so all their notes must agree.
    _, which, counts = np.unique(summary.digests, return_inverse=True, return_counts=True)
    for index in np.flatnonzero((summary.tolerance == 0) & (counts[which] > 1)).tolist():
        summary.digests[index] = xxh3_128_digest(
            summary.digests[index] + _notes_of_piece(corpus, index)
        )
    return summary


def links_to_file(path: Path | None) -> int:
    """How many symbolic links lead from this name to its file."""
    links, path = 0, path and file_of(path)
    while path and path.is_symlink() and links < MOST_LINKS:
        links, path = links + 1, path.parent / path.readlink()
    return links


def _is_whole_piece(origin: str) -> bool:
    return not origin or origin.endswith(ONLY_PART)


def _notes_of_piece(corpus: Corpus, index: int) -> bytes:
    """The notes of all parts, in any key and tempo unless they are one chord."""
    melody, path = corpus[index], corpus.path_of(index)
    if path and (score := score_in(path, corpus.options)):
        onsets = np.concatenate([part.onsets for part in score.parts])
        pitches = np.concatenate([part.pitches for part in score.parts]).astype(np.int64)
    elif not _is_whole_piece(melody.origin):
        # Its other parts cannot be seen, so it is no proven copy.
        return str(index).encode()
    else:
        sounding = np.append(np.flatnonzero(melody.pitches != REST), melody.chords[:, 0])
        onsets = melody.onsets[sounding] / TICKS
        pitches = np.append(melody.pitches[melody.pitches != REST], melody.chords[:, 1]).astype(
            np.int64
        )
    if np.ptp(onsets):
        onsets, pitches = (onsets - onsets.min()) / np.ptp(onsets), pitches - pitches.min()
    else:
        onsets = 0 * onsets
    notes = np.column_stack([np.rint(onsets * 2**16 + 0.01), pitches])
    return np.unique(notes, axis=0).tobytes()


def _summary(melodies: Packed, ignores: set[str]) -> Summary:
    count, everything = len(melodies), melodies["pitches"]
    sounding = np.flatnonzero(everything.used != REST)
    owners = np.arange(count).repeat(everything.sizes)[sounding]
    pitches, ticks = everything.used[sounding].astype(np.int64), melodies["lengths"].used
    starts = owners.searchsorted(np.arange(count + 1))
    firsts, lasts = starts[:-1], starts[1:] - 1

    # A note lasts until the next one starts.
    lengths = np.add.reduceat(ticks, sounding, dtype=np.int64)
    lengths[lasts] = ticks[sounding[lasts]]
    shape = np.column_stack(
        [
            pitches - pitches[firsts][owners] if "key" in ignores else pitches,
            lengths // np.gcd.reduceat(lengths, firsts)[owners] if "tempo" in ignores else lengths,
        ]
    )
    heeded = {
        "key": ["keys"],
        "rests": ["pitches", "lengths"],
        "meter": ["meters"],
        "chords": ["chords"],
    }
    columns = [melodies[name] for kind in heeded.keys() - ignores for name in heeded[kind]]
    digests = []
    for melody, notes in enumerate(np.split(shape, starts[1:-1])):
        digest = xxh3_128(notes.tobytes())
        for column in columns:
            digest.update(column[melody].tobytes())
        digests.append(digest.digest())

    # The effective number of pitches: the inverse Simpson index of their durations.
    moves = np.flatnonzero(np.diff(12 * owners + pitches % 12, prepend=-1))
    held = np.add.reduceat(lengths, moves).astype(float)
    total = np.bincount(owners, lengths)
    pitches_held = total**2 / np.bincount(owners[moves], held**2)
    times = histograms(starts, pitches, lengths)[:, :SILENCE]
    tolerance = np.minimum(
        np.interp(pitches_held, PITCHES_HELD, (0, 1)),
        np.interp(1 - times.max(axis=1) / total, SHARE_OFF_COMMONEST_PITCH, (0, 1)),
    )
    forms = encode(melodies, Model.load("copies"), Scaling.NONE)
    once = forms.written.sizes[forms.summaries.folded]
    figures, performed = distinct_figures(melodies), melodies["played"].sizes > 0
    looped = forms.sizes >= once * np.interp(once, RIFF_NOTES, RIFF_PLAYS, right=np.inf)
    # Slips keep a performed riff from folding, but add little to its figures.
    looped |= performed & (figures < np.minimum(RIFF_NOTES[0], forms.sizes / RIFF_PLAYS[1]))
    for melody in np.flatnonzero(looped).tolist():
        tolerance[melody] *= _is_whole_piece(melodies.text("origin", melody))
    return Summary(
        np.array(digests, "S16"),
        once,
        forms.sizes,
        figures,
        performed,
        melodies["chords"].sizes > 0,
        tolerance,
    )
